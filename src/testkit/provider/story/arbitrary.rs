//! Draws the actions of a random story: any sequence that could really happen to a payment.

use rand::RngExt;

use super::Action::{self, *};
use crate::testkit::provider::random::{SeededRng, pick};

const CHANCE_OF_ANOTHER_DECLINE: f64 = 0.25;
const CHANCE_THAT_A_DECLINE_IS_A_DEBIT: f64 = 0.2;
const CHANCE_OF_ANOTHER_PARTIAL_CAPTURE: f64 = 0.35;
const CHANCE_THAT_A_HOLD_STAYS_OPEN: f64 = 0.1;
const CHANCE_OF_ANOTHER_REFUND_STEP: f64 = 0.6;
const CHANCE_THAT_A_REFUND_FAILS: f64 = 0.35;
const CHANCE_OF_ANOTHER_DISPUTE: f64 = 0.25;
const CHANCE_OF_THE_WHOLE_AMOUNT: f64 = 0.4;

/// Every amount in the actions is a multiple of `price_step`.
pub fn arbitrary_actions(rng: &mut SeededRng, amount: i64, price_step: i64) -> Vec<Action> {
    let mut builder = ActionsBuilder {
        rng,
        price_step,
        actions: Vec::new(),
    };
    builder.add_declined_attempts();
    let refundable = builder.add_last_attempt(amount);
    if refundable > 0 {
        builder.add_refunds(refundable);
        builder.add_disputes(refundable);
    }
    builder.actions
}

struct ActionsBuilder<'a> {
    rng: &'a mut SeededRng,
    price_step: i64,
    actions: Vec<Action>,
}

/// A refund that has not failed.
struct StandingRefund {
    position: usize,
    amount: i64,
}

impl ActionsBuilder<'_> {
    fn add_declined_attempts(&mut self) {
        while self.rng.random_bool(CHANCE_OF_ANOTHER_DECLINE) {
            if self.rng.random_bool(CHANCE_THAT_A_DECLINE_IS_A_DEBIT) {
                self.actions.push(StartDebit);
            }
            self.actions.push(Decline);
        }
    }

    /// Returns what can be refunded or disputed.
    fn add_last_attempt(&mut self, amount: i64) -> i64 {
        let attempt: &[Action] = match self.rng.random_range(0..20) {
            0 => &[Decline],
            1 => &[Decline, Void],
            2 => &[StartDebit],
            3 => &[Authorize],
            4 => &[Authorize, Void],
            5..7 => &[StartDebit, Pay],
            7..14 => &[Pay],
            _ => return self.add_hold_and_captures(amount),
        };
        self.actions.extend(attempt);
        if attempt.contains(&Pay) { amount } else { 0 }
    }

    /// Returns what can be refunded or disputed, which is nothing while the hold stays open.
    fn add_hold_and_captures(&mut self, amount: i64) -> i64 {
        self.actions.push(Authorize);

        let mut held = amount;
        while held > self.price_step && self.rng.random_bool(CHANCE_OF_ANOTHER_PARTIAL_CAPTURE) {
            let part = self.part_of(held - self.price_step);
            self.actions.push(CapturePart(part));
            held -= part;
            if self.rng.random_bool(CHANCE_THAT_A_HOLD_STAYS_OPEN) {
                return 0;
            }
        }

        let captured_in_parts = amount - held;
        let last_capture = self.all_or_part_of(held);
        self.actions.push(Capture(last_capture));
        captured_in_parts + last_capture
    }

    fn add_refunds(&mut self, captured: i64) {
        let mut refundable = captured;
        let mut refunds_made = 0;
        let mut standing: Vec<StandingRefund> = Vec::new();
        while self.rng.random_bool(CHANCE_OF_ANOTHER_REFUND_STEP) {
            if !standing.is_empty() && self.rng.random_bool(CHANCE_THAT_A_REFUND_FAILS) {
                let failing = standing.swap_remove(self.rng.random_range(0..standing.len()));
                self.actions.push(FailRefund(failing.position));
                refundable += failing.amount;
            } else if refundable > 0 {
                let amount = self.all_or_part_of(refundable);
                self.actions.push(Refund(amount));
                standing.push(StandingRefund {
                    position: refunds_made,
                    amount,
                });
                refunds_made += 1;
                refundable -= amount;
            }
        }
    }

    fn add_disputes(&mut self, captured: i64) {
        while self.rng.random_bool(CHANCE_OF_ANOTHER_DISPUTE) {
            let amount = self.all_or_part_of(captured);
            let courses: [&[Action]; 5] = [
                &[OpenInquiry(amount), CloseInquiry],
                &[OpenInquiry(amount), OpenDispute(amount), LoseDispute],
                &[OpenDispute(amount)],
                &[OpenDispute(amount), WinDispute],
                &[OpenDispute(amount), LoseDispute],
            ];
            self.actions.extend(pick(self.rng, &courses));
        }
    }

    fn all_or_part_of(&mut self, amount: i64) -> i64 {
        if self.rng.random_bool(CHANCE_OF_THE_WHOLE_AMOUNT) {
            amount
        } else {
            self.part_of(amount)
        }
    }

    fn part_of(&mut self, amount: i64) -> i64 {
        self.rng.random_range(1..=amount / self.price_step) * self.price_step
    }
}
