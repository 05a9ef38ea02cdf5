//! The facts that one item of a standard webhook proves.
//!
//! Its unsigned fields decide money only where basic auth vouches for them. Otherwise they can only
//! raise a question, which a signed item or a report's row answers.

use super::catalog::{MethodCapture, PAYMENT_METHODS};
use super::change::{Attempt, FIRST_ATTEMPT, PaymentChange, ReportedChange};
use super::signed_fields::SignedFields;
use super::unsigned_fields::{self, ModificationAction};
use crate::domain::billing::links::Link;
use crate::domain::failure::Failure;
use crate::domain::ledger::Movement;
use crate::domain::money::Money;
use crate::domain::payment::event_facts::{Adjustment, Fact};
use crate::domain::payment::item::{Origin, SECOND_ATTEMPT};
use crate::domain::payment::question::{OpenWhile, Question, UNKNOWN_AMOUNT};
use crate::providers::StoredEvent;
use crate::providers::catalog::Handling;
use crate::providers::facts_builder::FactsBuilder;
use crate::providers::json::{Object, is_usable_id};
use crate::providers::settings::Capture;

/// A signed `merchantReference` outranks the one in a report.
const SIGNED_REFERENCE_RANK: u8 = 1;
/// The stage of every adjustment without a date. Of those, the greatest stands.
const UNDATED_ADJUSTMENT_STAGE: i64 = 0;

/// An item that is booked, with all that its facts depend on.
pub struct BookedItem<'a> {
    pub change: PaymentChange,
    /// The whole item, for its unsigned fields.
    pub item: &'a Object<'a>,
    pub signed: &'a SignedFields,
    pub stored: &'a StoredEvent<'a>,
    /// The endpoint's `capture`.
    pub capture_setting: Capture,
}

impl BookedItem<'_> {
    pub fn add_facts(&self, facts: &mut FactsBuilder) -> Result<(), Failure> {
        // A modification can have a `merchantReference` of its own, which is not the order's.
        let order = &self.signed.merchant_reference;
        if self.change.is_authorisation_result() && is_usable_id(order) {
            facts.final_reference(SIGNED_REFERENCE_RANK, order.clone());
        }
        if self.is_vouched_for() {
            facts.link(
                Link::Customer,
                unsigned_fields::shopper_reference(self.item),
            );
        }
        if let Some(ending) = self.change.ending_fact() {
            facts.add(ending);
            return Ok(());
        }

        let money = self.signed.money()?;
        match self.change {
            PaymentChange::Authorised => {
                self.add_presumed_capture(facts, money)?;
                self.question_gift_card(facts, money)?;
            }
            PaymentChange::Adjusted => self.add_adjustment(facts, money)?,
            PaymentChange::CancelledOrRefunded => self.add_cancel_or_refund(facts, money)?,
            _ => {}
        }

        let mut stage = FIRST_ATTEMPT;
        if unsigned_fields::is_retry(self.item) {
            if self.is_vouched_for() {
                stage = SECOND_ATTEMPT;
            } else {
                self.question_retry(facts, money)?;
            }
        }

        let reported = ReportedChange {
            change: self.change,
            reference: &self.signed.psp_reference,
            money,
            at: None,
            origin: Origin::Event,
            attempt: self.dated_attempt(stage),
        };
        reported.add_facts(facts)
    }

    fn is_vouched_for(&self) -> bool {
        unsigned_fields::are_vouched_for(self.stored)
    }

    /// The item's `eventDate` in Unix seconds, if basic auth vouched for it.
    fn event_date(&self) -> Option<i64> {
        self.stored.occurred_at.map(|date| date.timestamp())
    }

    /// A second attempt can have a reference of its own. Only their dates then tell its failure
    /// from the first attempt's.
    fn dated_attempt(&self, stage: i64) -> Attempt {
        let mut attempt = Attempt {
            stage,
            ..Attempt::default()
        };
        if stage == SECOND_ATTEMPT {
            attempt.retried_at = self.event_date();
        }
        if self.change.is_failure() {
            attempt.failed_at = self.event_date();
        }
        attempt
    }

    /// Whether the payment is known to need no `CAPTURE`.
    fn captures_by_itself(&self) -> bool {
        if self.capture_setting == Capture::Automatic {
            return true;
        }
        let Some(method) = unsigned_fields::payment_method(self.item) else {
            return false;
        };
        self.is_vouched_for() && PAYMENT_METHODS.booked(&method) == Some(MethodCapture::Immediate)
    }

    /// Books an authorisation as the sale if it needs no capture, and questions it if it may not.
    fn add_presumed_capture(&self, facts: &mut FactsBuilder, money: Money) -> Result<(), Failure> {
        if self.captures_by_itself() {
            facts.add(Fact::CapturePresumed {
                amount: money.amount(),
                at: facts.or_event_time(None),
            });
            return Ok(());
        }

        // An authorisation of 0 only stores the shopper's details.
        if money.amount() == 0 {
            return Ok(());
        }
        let Some(method) = unsigned_fields::payment_method(self.item) else {
            return Ok(());
        };
        let Some(reason) = why_capture_may_not_come(&method) else {
            return Ok(());
        };

        let cause =
            format!("the authorisation by {method} may be a sale that sends no CAPTURE: {reason}");
        let question = Question::new(Movement::Capture, "paymentMethod", money.amount(), cause)
            .open_while(OpenWhile::Unpaid);
        facts.question(question, Some(money.currency()))
    }

    /// Another issuer's gift card brings money. The merchant's own brought it when it was loaded.
    fn question_gift_card(&self, facts: &mut FactsBuilder, money: Money) -> Result<(), Failure> {
        let Some(method) = unsigned_fields::payment_method(self.item) else {
            return Ok(());
        };
        if PAYMENT_METHODS.booked(&method) != Some(MethodCapture::GiftCard) {
            return Ok(());
        }

        let cause = format!(
            "it is paid with a {method} gift card, which brings no new money if it is your own"
        );
        let question = Question::new(Movement::Capture, "giftCard", -money.amount(), cause)
            .open_while(OpenWhile::MoneyIsBooked);
        facts.question(question, Some(money.currency()))
    }

    /// The latest adjustment stands. Without dates that is a guess, which an automatic capture
    /// would book.
    fn add_adjustment(&self, facts: &mut FactsBuilder, money: Money) -> Result<(), Failure> {
        let date = self.event_date();
        facts.add(Fact::Adjusted(Adjustment {
            stage: date.unwrap_or(UNDATED_ADJUSTMENT_STAGE),
            amount: money.amount(),
        }));
        if self.capture_setting == Capture::Manual || date.is_some() {
            return Ok(());
        }

        let id = "AUTHORISATION_ADJUSTMENT";
        let cause = "the last adjustment is what Adyen captures, but only basic_auth vouches for \
                     their dates";
        let question = Question::new(Movement::Capture, id, UNKNOWN_AMOUNT, cause)
            .open_while(OpenWhile::CaptureIsPresumed);
        facts.question(question, None)
    }

    /// A `CANCEL_OR_REFUND` always counts as the refund of whatever was captured. This says whether
    /// it also cancels the payment, so that no capture is presumed or awaited.
    fn add_cancel_or_refund(&self, facts: &mut FactsBuilder, money: Money) -> Result<(), Failure> {
        let action = unsigned_fields::modification_action(self.item);
        let says_cancel = action == Some(ModificationAction::Cancel);
        let cancels = if action.is_some() && self.is_vouched_for() {
            says_cancel
        } else {
            !self.captures_by_itself()
        };
        if cancels {
            facts.add(Fact::Canceled);
            return Ok(());
        }
        if !says_cancel {
            return Ok(());
        }

        let id = "CANCEL_OR_REFUND";
        let cause = "CANCEL_OR_REFUND is booked as a refund. It says that it came before the \
                     capture, but only basic_auth vouches for that";
        let question = Question::new(Movement::Capture, id, -money.amount(), cause)
            .open_while(OpenWhile::CaptureIsPresumed);
        facts.question(question, Some(money.currency()))
    }

    /// Questions a capture or refund that only an unsigned field calls a second attempt.
    fn question_retry(&self, facts: &mut FactsBuilder, money: Money) -> Result<(), Failure> {
        let movement = match self.change {
            PaymentChange::Captured => Movement::Capture,
            _ => Movement::Refund,
        };
        let id = &self.signed.psp_reference;
        let cause = format!(
            "the {movement} {id} has failed. It is said to be made again, but only basic_auth \
             vouches for that"
        );
        let question = Question::new(movement, id, money.amount(), cause)
            .answered_at_stage(SECOND_ATTEMPT)
            .open_while(OpenWhile::ItsItemHasFailed);
        facts.question(question, Some(money.currency()))
    }
}

/// The reason for the operator. `None` for a method that is known to send a `CAPTURE`.
fn why_capture_may_not_come(method: &str) -> Option<&'static str> {
    match PAYMENT_METHODS.get(method) {
        Some(Handling::Book(MethodCapture::Separate | MethodCapture::GiftCard)) => None,
        Some(Handling::Ignore(_)) => None,
        Some(Handling::Book(MethodCapture::Immediate)) => {
            Some("it has no separate capture, but only basic_auth vouches for an item's method")
        }
        Some(Handling::Mismatch(reason)) => Some(reason),
        None => Some("it is not known whether that method has a separate capture"),
    }
}
