//! Turns a payment's steps into lines of the balance, with their rates and fees.

use super::abilities::{Chargeable, CurrencyRoute, SettlementAbilities};
use super::calendar::{banking_days_after, day_of, midnight};
use super::line::{Line, LineKind, PaymentPart};
use super::payment::Payment;
use super::rates::rate_at;
use super::sales::Sale;
use crate::testkit::provider::story::{Action, Fees, Movement, Settled, Story};

/// What one step does to a payment's money, in the payment's currency.
struct Moved {
    step_index: usize,
    movement: Movement,
    amount: i64,
    /// The time whose exchange rate applies.
    rated_at: i64,
}

/// The sale's story, with what each of its steps comes to.
pub fn priced(sale: Sale, provider: &SettlementAbilities) -> Story {
    let Sale { mut story, route } = sale;
    let movements = movements(&story, provider);
    story.settled.reserve_exact(movements.len());
    for moved in movements {
        let rate = rate_at(story.seed, route, moved.rated_at);
        let gross = rate.map_or(moved.amount, |rate| rate.convert(moved.amount));
        let fees = (provider.fees)(&Chargeable {
            story: &story,
            step_index: moved.step_index,
            movement: moved.movement,
            currency: route.settled_in,
            gross,
        });

        let at = story.steps[moved.step_index].at;
        let available_at = match moved.movement {
            Movement::Capture | Movement::ReleasedHold => available_at(at, provider),
            _ => at,
        };
        story.settled.push(Settled {
            step_index: moved.step_index,
            movement: moved.movement,
            amount: moved.amount,
            currency: route.settled_in,
            gross,
            fees,
            rate,
            available_at,
        });
    }
    story
}

/// From when a capture can be paid out.
pub fn available_at(captured_at: i64, provider: &SettlementAbilities) -> i64 {
    let day = banking_days_after(day_of(captured_at), provider.days_pending);
    midnight(day).max(captured_at)
}

/// The lines of the payment at this position in the books.
pub fn lines_of(number: usize, payment: &Payment, locations: usize) -> impl Iterator<Item = Line> {
    let story = &payment.story;
    story.settled.iter().map(move |settled| {
        let kind = LineKind::Payment(settled.movement);
        let at = story.steps[settled.step_index].at;
        let told_at = payment.told_at(settled.step_index);
        Line {
            shown_at: told_at,
            available_at: settled.available_at.max(told_at),
            location: story.serial as usize % locations,
            fees: settled.fees,
            payment: Some(PaymentPart {
                number,
                step_index: settled.step_index,
                currency: story.currency,
                amount: settled.amount,
                rate: settled.rate,
            }),
            ..Line::new(kind, at, settled.currency, settled.gross)
        }
    })
}

/// The two lines that exchange a payment's line, which is in the payment's own currency. A net of
/// 100 EUR at 1.08 gives -100 EUR and 108 USD.
pub fn exchange_of(line: &Line, route: CurrencyRoute, seed: u64) -> Option<[Line; 2]> {
    let rate = rate_at(seed, route, line.at)?;
    let part = line.payment?;
    let side = |currency, gross| Line {
        kind: LineKind::Conversion {
            payment: part.number,
            step_index: part.step_index,
        },
        currency,
        gross,
        fees: Fees::default(),
        payment: None,
        ..line.clone()
    };
    let sold = side(route.paid_in, -line.net());
    let bought = side(route.settled_in, rate.convert(line.net()));
    Some([sold, bought])
}

fn movements(story: &Story, provider: &SettlementAbilities) -> Vec<Moved> {
    let refunds_come_back = provider.habits.refunds_come_back;
    let mut movements = Vec::new();
    let mut on_hold = story.amount;
    let mut refunds = Vec::new();
    let mut disputed = 0;
    for (step_index, step) in story.steps.iter().enumerate() {
        let mut add = |movement, amount, rated_at| {
            movements.push(Moved {
                step_index,
                movement,
                amount,
                rated_at,
            });
        };
        match step.action {
            Action::Pay => add(Movement::Capture, story.amount, step.at),
            Action::Capture(amount) if provider.credits_whole_hold && amount < on_hold => {
                add(Movement::Capture, on_hold, step.at);
                add(Movement::ReleasedHold, amount - on_hold, step.at);
            }
            Action::Capture(amount) | Action::CapturePart(amount) => {
                on_hold -= amount;
                add(Movement::Capture, amount, step.at);
            }
            Action::Refund(amount) => {
                refunds.push((amount, step.at));
                let is_refused = story.refund_fails(refunds.len() - 1) && !refunds_come_back;
                if !is_refused {
                    add(Movement::Refund, -amount, step.at);
                }
            }
            Action::FailRefund(_) if !refunds_come_back => {}
            // Exactly what left comes back, so this has the refund's rate.
            Action::FailRefund(position) => {
                let (amount, refunded_at) = refunds[position];
                add(Movement::RefundFailure, amount, refunded_at);
            }
            Action::OpenDispute(amount) => {
                disputed = amount;
                add(Movement::Dispute, -amount, step.at);
            }
            Action::WinDispute => add(Movement::DisputeReversal, disputed, step.at),
            Action::FailCapture => panic!("no capture of a period fails"),
            Action::Decline
            | Action::StartDebit
            | Action::Authorize
            | Action::Void
            | Action::OpenInquiry(_)
            | Action::CloseInquiry
            | Action::LoseDispute => {}
        }
    }
    movements
}
