//! What a transaction proves. Its status decides, not the type of its event.

use super::catalog::{ATTEMPT_STATUSES, AttemptStatus, TRANSACTION_STATUSES, TransactionStatus};
use crate::domain::Timestamp;
use crate::domain::failure::Failure;
use crate::domain::ledger::Movement;
use crate::domain::money::{Currency, Money};
use crate::domain::payment::event_facts::Fact;
use crate::domain::payment::question::{OpenWhile, Question};
use crate::providers::StoredEvent;
use crate::providers::facts_builder::FactsBuilder;
use crate::providers::json::Object;

pub fn add(
    facts: &mut FactsBuilder,
    transaction: &Object,
    stored: &StoredEvent,
) -> Result<(), Failure> {
    facts.configured_reference(transaction, stored.reference_from);
    let attempts = transaction.get("payments").any_objects()?;
    if attempts
        .iter()
        .any(|attempt| status_of(attempt) == Some(AttemptStatus::Declined))
    {
        facts.add(Fact::AttemptFailed);
    }

    let currency = transaction.get("currency_code").currency()?;
    let status = TRANSACTION_STATUSES.status(transaction.get("status"))?;
    // With tax, and less the customer's credit.
    let total = transaction.at("/details/totals/grand_total", |total| total.money(currency));
    let receipts = Receipt::all_of(&attempts, currency);

    if status == TransactionStatus::Paid {
        let total = total?;
        facts.firm_price(total);
        facts.captured(total, paid_at(transaction, &attempts))?;
        return question_difference(facts, &receipts, total);
    }
    if status == TransactionStatus::Canceled {
        facts.add(Fact::Canceled);
    }
    // A draft may have no total yet.
    let Ok(total) = total else { return Ok(()) };
    facts.provisional_price(total);
    question_part_payments(facts, &receipts, status, total)
}

fn status_of(attempt: &Object) -> Option<AttemptStatus> {
    ATTEMPT_STATUSES.booked(&attempt.get("status").text().ok()?)
}

/// `None` if the time of the event or the last update is the best that is known.
fn paid_at(transaction: &Object, attempts: &[Object]) -> Option<Timestamp> {
    let captured_at = attempts
        .iter()
        .filter_map(|attempt| attempt.get("captured_at").time())
        .max();
    if captured_at.is_none() && transaction.get("revised_at").is_present() {
        // A customer can correct an invoice's address long after paying it, which makes no new sale.
        return transaction.get("billed_at").time();
    }
    captured_at
}

/// An attempt that took money. An invoice can have several, since the customer chooses what to transfer.
struct Receipt {
    id: String,
    amount: i64,
}

impl Receipt {
    /// They only check the transaction's own total, so one that cannot be read fails nothing.
    fn all_of(attempts: &[Object], currency: Currency) -> Vec<Self> {
        let read = |attempt: &Object| {
            let amount = attempt.get("amount").minor_units(currency).ok()?;
            Some(Self {
                id: attempt.get("payment_attempt_id").id().unwrap_or_default(),
                amount,
            })
        };
        let captured = attempts
            .iter()
            .filter(|attempt| status_of(attempt) == Some(AttemptStatus::Captured));
        captured
            .filter_map(read)
            .filter(|receipt| receipt.amount > 0)
            .collect()
    }

    fn sum(receipts: &[Self]) -> i64 {
        receipts
            .iter()
            .map(|receipt| receipt.amount)
            .fold(0, i64::saturating_add)
    }
}

/// A paid transaction that lists no receipt is taken at its word.
fn question_difference(
    facts: &mut FactsBuilder,
    receipts: &[Receipt],
    total: Money,
) -> Result<(), Failure> {
    let received = Receipt::sum(receipts);
    if receipts.is_empty() || received == total.amount() {
        return Ok(());
    }
    let cause = format!(
        "the total of {} is booked, but the transaction's payments add up to {received}",
        total.amount()
    );
    facts.question(
        Question::new(Movement::Capture, "total", received - total.amount(), cause),
        Some(total.currency()),
    )
}

fn question_part_payments(
    facts: &mut FactsBuilder,
    receipts: &[Receipt],
    status: TransactionStatus,
    total: Money,
) -> Result<(), Failure> {
    let (condition, state) = match status {
        TransactionStatus::Canceled => (OpenWhile::Always, "is canceled"),
        _ if Receipt::sum(receipts) < total.amount() => (OpenWhile::Unpaid, "is not paid in full"),
        // It is about to turn `paid`.
        _ => return Ok(()),
    };
    for Receipt { id, amount } in receipts {
        let cause = format!("a payment of {amount} is not booked, since its transaction {state}");
        facts.question(
            Question::new(Movement::Capture, id, *amount, cause).open_while(condition),
            Some(total.currency()),
        )?;
    }
    Ok(())
}
