//! What one item of a standard webhook proves. Its unsigned fields decide money only where basic auth vouches
//! for them. Otherwise they can only raise a question, which a signed item or a report's row answers.

use super::catalog::{EVENT_CODES, PAYMENT_METHODS, Taken};
use super::item::Notice;
use super::money::{self, Step};
use super::unsigned::{self, Action};
use crate::domain::Timestamp;
use crate::domain::failure::Failure;
use crate::domain::ledger::Movement;
use crate::domain::money::Money;
use crate::domain::payment::event_facts::{Adjustment, Fact};
use crate::domain::payment::item::{Item, SECOND_ATTEMPT};
use crate::domain::payment::question::{OpenWhile, Question, Unbooked};
use crate::providers::catalog::Handling;
use crate::providers::facts_builder::{FactsBuilder, build_facts};
use crate::providers::json::{Object, is_usable_id};
use crate::providers::settings::Capture;
use crate::providers::{Meaning, StoredEvent, Translated};

pub fn translate(item: &Object, stored: &StoredEvent) -> Translated {
    let notice = &Notice::read(item)?;
    let at = stored.occurred_at.unwrap_or(stored.received_at);

    let step = match (EVENT_CODES.get(&notice.code), notice.succeeded()) {
        (Some(Handling::Book(step)), true) => step,
        (Some(Handling::Book(Step::Authorised)), false) => Step::Refused,
        (Some(Handling::Book(step)), false) if step.comes_unasked() => {
            return not_booked(
                notice,
                at,
                "it has success false, which has no known meaning here",
            );
        }
        (Some(Handling::Mismatch(reason)), true) => return not_booked(notice, at, reason),
        (None, true) => return not_booked(notice, at, "it is not a known event code"),
        // A request that was refused has changed nothing.
        (Some(Handling::Ignore(_)), _) | (_, false) => return Ok(Meaning::NoPayment),
    };

    let is_of_the_payment_itself = matches!(
        step,
        Step::Authorised | Step::Refused | Step::Expired | Step::OfferClosed
    );
    if !is_of_the_payment_itself && notice.is_about_nothing() {
        return Ok(Meaning::NoPayment);
    }
    let Some(payment) = payment_of(notice, step) else {
        return not_booked(notice, at, "it names no payment");
    };
    if !is_usable_id(payment) || !is_usable_id(&notice.psp_reference) {
        return Err(
            Failure::format("originalReference or pspReference is missing or unusable").into(),
        );
    }

    let capture = stored.capture.ok_or_else(|| {
        Failure::Transient("its endpoint is not configured, so `capture` is unknown".into())
    })?;
    let event = Event {
        item,
        notice,
        stored,
        capture,
    };
    build_facts(payment.to_owned(), at, |facts| event.read(step, facts))
}

fn payment_of(notice: &Notice, step: Step) -> Option<&str> {
    let own = notice.psp_reference.as_str();
    match (step, notice.original_reference.as_str()) {
        (Step::Authorised | Step::Refused, _) => Some(own),
        (Step::Cancelled | Step::Expired | Step::OfferClosed, "") => Some(own),
        // Here it is the payment's own, or its dispute's, which the chargeback makes an alias.
        (Step::ChargebackReversed | Step::ChargedBackAgain, "") => Some(own),
        (_, "") => None,
        (_, original) => Some(original),
    }
}

/// Opens a mismatch: for the item's payment if it names one, and otherwise under its own reference.
fn not_booked(notice: &Notice, at: Timestamp, reason: &str) -> Translated {
    if notice.is_about_nothing() {
        return Ok(Meaning::NoPayment);
    }
    let name = format!("{} {}", notice.code, notice.psp_reference);
    let cause = format!("{name} is not booked: {reason}");
    if !is_usable_id(&notice.original_reference) {
        let id = notice.psp_reference.clone();
        return Ok(Meaning::Unbooked(Unbooked {
            id,
            money: notice.money().ok(),
            cause,
        }));
    }
    let question = Question::new(Movement::Capture, name, 0, cause);
    build_facts(notice.original_reference.clone(), at, |facts| {
        facts.question(question, None)
    })
}

struct Event<'a> {
    item: &'a Object<'a>,
    notice: &'a Notice,
    stored: &'a StoredEvent<'a>,
    /// The endpoint's setting.
    capture: Capture,
}

impl Event<'_> {
    fn read(&self, step: Step, facts: &mut FactsBuilder) -> Result<(), Failure> {
        // A modification can have a reference of its own.
        if matches!(step, Step::Authorised | Step::Refused) && is_usable_id(&self.notice.reference)
        {
            facts.final_reference(1, self.notice.reference.clone());
        }
        if let Some(ending) = step.ending() {
            facts.add(ending);
            return Ok(());
        }

        let money = self.notice.money()?;
        match step {
            Step::Authorised => {
                self.read_capture_mode(money, facts)?;
                self.read_gift_card(money, facts)?;
            }
            Step::Adjusted => self.read_adjustment(money, facts)?,
            Step::CancelledOrRefunded => self.read_action(money, facts)?,
            _ => {}
        }
        let stage = self.read_attempt(step, money, facts)?;
        money::add(
            facts,
            step,
            &self.notice.psp_reference,
            money,
            None,
            self.attempt(step, stage),
        )
    }

    /// A second attempt can have a reference of its own. Only their dates then tell its failure from the first's.
    fn attempt(&self, step: Step, stage: i64) -> Item {
        let at = self.stored.occurred_at.map(|at| at.timestamp());
        Item {
            stage,
            retried_at: at.filter(|_| stage == SECOND_ATTEMPT),
            failed_at: at.filter(|_| step.is_failure()),
            ..Item::default()
        }
    }

    fn is_vouched_for(&self) -> bool {
        unsigned::is_vouched_for(self.stored)
    }

    /// Whether the payment is known to need no `CAPTURE`.
    fn captures_by_itself(&self) -> bool {
        let taken =
            unsigned::payment_method(self.item).and_then(|method| PAYMENT_METHODS.booked(&method));
        self.capture == Capture::Automatic
            || (self.is_vouched_for() && taken == Some(Taken::AtOnce))
    }

    /// Whether an authorisation is also the sale.
    fn read_capture_mode(&self, money: Money, facts: &mut FactsBuilder) -> Result<(), Failure> {
        if self.captures_by_itself() {
            facts.add(Fact::CapturePresumed {
                amount: money.amount(),
                at: facts.or_event_time(None),
            });
            return Ok(());
        }
        // An authorisation of 0 only stores the shopper's details.
        let Some(method) = unsigned::payment_method(self.item).filter(|_| money.amount() > 0)
        else {
            return Ok(());
        };
        let reason = match PAYMENT_METHODS.get(&method) {
            Some(Handling::Book(Taken::OnCapture | Taken::FromGiftCard) | Handling::Ignore(_)) => {
                return Ok(());
            }
            Some(Handling::Book(Taken::AtOnce)) => {
                "it has no separate capture, but only basic_auth vouches for an item's method"
            }
            Some(Handling::Mismatch(reason)) => reason,
            None => "it is not known whether that method has a separate capture",
        };
        let cause =
            format!("the authorisation by {method} may be a sale that sends no CAPTURE: {reason}");
        let question = Question::new(Movement::Capture, "paymentMethod", money.amount(), cause);
        facts.question(
            question.open_while(OpenWhile::Unpaid),
            Some(money.currency()),
        )
    }

    /// Another issuer's card brings money. The merchant's own brought it when it was loaded.
    fn read_gift_card(&self, money: Money, facts: &mut FactsBuilder) -> Result<(), Failure> {
        let is_gift_card =
            |method: &String| PAYMENT_METHODS.booked(method) == Some(Taken::FromGiftCard);
        let Some(method) = unsigned::payment_method(self.item).filter(is_gift_card) else {
            return Ok(());
        };
        let cause = format!(
            "it is paid with a {method} gift card, which brings no new money if it is your own"
        );
        let question = Question::new(Movement::Capture, "giftCard", -money.amount(), cause);
        facts.question(
            question.open_while(OpenWhile::MoneyIsBooked),
            Some(money.currency()),
        )
    }

    fn read_adjustment(&self, money: Money, facts: &mut FactsBuilder) -> Result<(), Failure> {
        let stage = self.stored.occurred_at.map_or(0, |at| at.timestamp());
        facts.add(Fact::Adjusted(Adjustment {
            stage,
            amount: money.amount(),
        }));
        if self.capture == Capture::Manual || self.stored.occurred_at.is_some() {
            return Ok(());
        }
        let cause = "the last adjustment is what Adyen captures, but only basic_auth vouches for their dates";
        let question = Question::new(Movement::Capture, "AUTHORISATION_ADJUSTMENT", 0, cause);
        facts.question(question.open_while(OpenWhile::CaptureIsPresumed), None)
    }

    /// A `CANCEL_OR_REFUND` always counts as the refund of whatever was captured. This says whether it also
    /// cancels the payment, so that no capture is presumed or awaited.
    fn read_action(&self, money: Money, facts: &mut FactsBuilder) -> Result<(), Failure> {
        let action = unsigned::action(self.item);
        let cancels = match action.filter(|_| self.is_vouched_for()) {
            Some(action) => action == Action::Cancel,
            None => !self.captures_by_itself(),
        };
        if cancels {
            facts.add(Fact::Canceled);
            return Ok(());
        }
        if action != Some(Action::Cancel) {
            return Ok(());
        }
        let cause = "CANCEL_OR_REFUND is booked as a refund. It says that it came before the capture, \
                     but only basic_auth vouches for that";
        let question = Question::new(
            Movement::Capture,
            "CANCEL_OR_REFUND",
            -money.amount(),
            cause,
        );
        facts.question(
            question.open_while(OpenWhile::CaptureIsPresumed),
            Some(money.currency()),
        )
    }

    /// Returns the stage of the item's capture or refund.
    fn read_attempt(
        &self,
        step: Step,
        money: Money,
        facts: &mut FactsBuilder,
    ) -> Result<i64, Failure> {
        if !unsigned::is_retry(self.item) {
            return Ok(0);
        }
        if self.is_vouched_for() {
            return Ok(SECOND_ATTEMPT);
        }
        let movement = if step == Step::Captured {
            Movement::Capture
        } else {
            Movement::Refund
        };
        let id = &self.notice.psp_reference;
        let cause = format!(
            "the {movement} {id} has failed. It is said to be made again, but only basic_auth vouches for that"
        );
        let question = Question::new(movement, id, money.amount(), cause)
            .answered_at_stage(SECOND_ATTEMPT)
            .open_while(OpenWhile::ItsItemHasFailed);
        facts.question(question, Some(money.currency()))?;
        Ok(0)
    }
}
