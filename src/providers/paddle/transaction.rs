//! The facts that a transaction proves. Its status decides, not the type of its event.

use super::catalog::{ATTEMPT_STATUSES, AttemptStatus, TRANSACTION_STATUSES, TransactionStatus};
use crate::domain::Timestamp;
use crate::domain::billing::links::Link;
use crate::domain::failure::Failure;
use crate::domain::ledger::Movement;
use crate::domain::money::{Currency, Money};
use crate::domain::payment::event_facts::Fact;
use crate::domain::payment::question::{OpenWhile, Question};
use crate::providers::StoredEvent;
use crate::providers::facts_builder::FactsBuilder;
use crate::providers::json::Object;

/// A transaction with the parts that both its payment and its invoice need, each decoded once.
pub struct Transaction<'o, 'a> {
    pub object: &'o Object<'a>,
    attempts: Vec<Object<'a>>,
    /// The failure counts only for a transaction that must have a total.
    totals: Result<Object<'a>, Failure>,
}

impl<'o, 'a> Transaction<'o, 'a> {
    pub fn read(object: &'o Object<'a>) -> Result<Self, Failure> {
        Ok(Self {
            object,
            attempts: object.get("payments").any_objects()?,
            totals: object.at("/details/totals", |totals| totals.object()),
        })
    }

    pub fn add_facts(&self, facts: &mut FactsBuilder, stored: &StoredEvent) -> Result<(), Failure> {
        let transaction = self.object;
        facts.configured_reference(transaction, stored.reference_from);
        facts.link(Link::Customer, transaction.get("customer_id").link());
        facts.link(Link::Invoice, transaction.get("id").link());
        facts.link(
            Link::Subscription,
            transaction.get("subscription_id").link(),
        );

        let was_declined = self
            .attempts
            .iter()
            .any(|attempt| attempt_status(attempt) == Some(AttemptStatus::Declined));
        if was_declined {
            facts.add(Fact::AttemptFailed);
        }

        let currency = transaction.get("currency_code").currency()?;
        let status = TRANSACTION_STATUSES.status(transaction.get("status"))?;
        let captured_attempts = captured_attempts(&self.attempts, currency);

        if status == TransactionStatus::Paid {
            let total = self.grand_total(currency)?;
            facts.firm_price(total);
            facts.captured(total, paid_at(transaction, &self.attempts))?;
            return question_difference(facts, &captured_attempts, total);
        }

        if status == TransactionStatus::Canceled {
            facts.add(Fact::Canceled);
        }
        // A draft may have no total yet.
        let Ok(total) = self.grand_total(currency) else {
            return Ok(());
        };
        facts.provisional_price(total);
        question_partial_payments(facts, &captured_attempts, status, total)
    }

    /// What the customer pays: with tax, and less their credit.
    pub fn grand_total(&self, currency: Currency) -> Result<Money, Failure> {
        let totals = self.totals.as_ref().map_err(Failure::clone)?;
        totals.get("grand_total").money(currency)
    }

    /// What the transaction is for, with tax. It is negative for a downgrade that leaves a credit.
    pub fn total_before_credit(&self, currency: Currency) -> Result<Option<i64>, Failure> {
        let totals = match &self.totals {
            Ok(totals) => totals,
            // A draft may have no total yet.
            Err(_) if self.object.get("status").is("draft") => return Ok(None),
            Err(failure) => return Err(failure.clone()),
        };
        let total = match totals.get("total") {
            total if total.is_present() => total,
            _ => totals.get("grand_total"),
        };
        total.optional(|total| total.signed_minor_units(currency))
    }

    /// When it was paid, by the best date that it has which no later change moves.
    pub fn paid_at(&self) -> Option<Timestamp> {
        paid_at(self.object, &self.attempts).or(self.object.get("billed_at").time())
    }

    /// What the attempts have taken so far.
    pub fn amount_received(&self, currency: Currency) -> i64 {
        amount_received(&captured_attempts(&self.attempts, currency))
    }
}

fn attempt_status(attempt: &Object) -> Option<AttemptStatus> {
    let status = attempt.get("status").text().ok()?;
    ATTEMPT_STATUSES.booked(&status)
}

/// `None` if the time of the event or the last update is the best that is known.
fn paid_at(transaction: &Object, attempts: &[Object]) -> Option<Timestamp> {
    let last_captured_at = attempts
        .iter()
        .filter_map(|attempt| attempt.get("captured_at").time())
        .max();
    if last_captured_at.is_none() && transaction.get("revised_at").is_present() {
        // A customer can correct an invoice's address long after paying, which makes no new sale.
        return transaction.get("billed_at").time();
    }
    last_captured_at
}

/// An attempt that took money. An invoice can have several, since the customer chooses what to
/// transfer.
struct CapturedAttempt {
    id: String,
    amount: i64,
}

/// Attempts only check the transaction's own total, so one that cannot be read fails nothing.
fn captured_attempts(attempts: &[Object], currency: Currency) -> Vec<CapturedAttempt> {
    let mut captured = Vec::new();
    for attempt in attempts {
        if attempt_status(attempt) != Some(AttemptStatus::Captured) {
            continue;
        }
        let Ok(amount) = attempt.get("amount").minor_units(currency) else {
            continue;
        };
        if amount > 0 {
            let id = attempt.get("payment_attempt_id").id().unwrap_or_default();
            captured.push(CapturedAttempt { id, amount });
        }
    }
    captured
}

fn amount_received(attempts: &[CapturedAttempt]) -> i64 {
    let amounts = attempts.iter().map(|attempt| attempt.amount);
    amounts.fold(0, i64::saturating_add)
}

/// Questions a paid transaction whose attempts do not add up to its total. With a total of 100 and
/// transfers of 60 and 50, 100 is booked and the other 10 is questioned.
///
/// A transaction that lists no captured attempt is taken at its word.
fn question_difference(
    facts: &mut FactsBuilder,
    attempts: &[CapturedAttempt],
    total: Money,
) -> Result<(), Failure> {
    let booked = total.amount();
    let received = amount_received(attempts);
    if attempts.is_empty() || received == booked {
        return Ok(());
    }

    let cause = format!(
        "the total of {booked} is booked, but the transaction's payments add up to {received}"
    );
    let question = Question::new(Movement::Capture, "total", received - booked, cause);
    facts.question(question, Some(total.currency()))
}

/// Questions each attempt that took money for a transaction that is not paid, and so books nothing.
fn question_partial_payments(
    facts: &mut FactsBuilder,
    attempts: &[CapturedAttempt],
    status: TransactionStatus,
    total: Money,
) -> Result<(), Failure> {
    let (open_while, state) = if status == TransactionStatus::Canceled {
        (OpenWhile::Always, "is canceled")
    } else if amount_received(attempts) < total.amount() {
        (OpenWhile::Unpaid, "is not paid in full")
    } else {
        // The transaction is about to turn `paid`.
        return Ok(());
    };

    for CapturedAttempt { id, amount } in attempts {
        let cause = format!("a payment of {amount} is not booked, since its transaction {state}");
        let question = Question::new(Movement::Capture, id, *amount, cause).open_while(open_while);
        facts.question(question, Some(total.currency()))?;
    }
    Ok(())
}
