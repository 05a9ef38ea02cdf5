//! What a transaction and its adjustments prove. Their status decides, not the event's type.

use crate::domain::evidence::Fact;
use crate::domain::item::Item;
use crate::domain::ledger::Movement;
use crate::providers::StoredEvent;
use crate::providers::gather::{Gather, Gathered, unknown_status};
use crate::providers::json::Object;

pub fn transaction(facts: &mut Gather, transaction: &Object, stored: &StoredEvent) -> Gathered {
    facts.configured_reference(transaction, stored.reference_from);
    let attempts = transaction.get("payments").any_objects()?;
    if attempts.iter().any(|attempt| attempt.get("status").is("error")) {
        facts.add(Fact::AttemptFailed);
    }
    let currency = transaction.get("currency_code").currency()?;
    // With tax, and less the customer's credit.
    let total = transaction.at("/details/totals/grand_total", |total| total.minor_units(currency));
    match transaction.get("status").text()?.as_str() {
        "paid" | "completed" => {
            let money = (total?, currency);
            facts.price(money, true);
            return facts.captured(
                money,
                attempts.iter().filter_map(|attempt| attempt.get("captured_at").time()).max(),
            );
        }
        "canceled" => facts.add(Fact::Canceled),
        "draft" | "ready" | "billed" | "past_due" => {}
        _ => return Err(unknown_status(transaction.get("status"))),
    }
    total.into_iter().for_each(|total| facts.price((total, currency), false));
    Ok(())
}

/// A credit changes only an invoice or the customer's balance.
pub fn moves_no_money(adjustment: &Object) -> bool {
    ["credit", "credit_reverse"].iter().any(|action| adjustment.get("action").is(action))
}

pub fn adjustment(facts: &mut Gather, adjustment: &Object) -> Gathered {
    let currency = adjustment.get("currency_code").currency()?;
    let total = adjustment.at("/totals/total", |total| total.minor_units(currency))?;
    // What was never approved has no amount, so that it cannot pass for a chargeback that was reversed.
    let item = match adjustment.get("status").text()?.as_str() {
        "pending_approval" => Item::new(0, 0, false),
        "approved" => Item::new(total, 0, false),
        "rejected" => Item::new(0, 0, true),
        "reversed" => Item::new(total, 0, true),
        _ => return Err(unknown_status(adjustment.get("status"))),
    };
    let (movement, item) = match adjustment.get("action").text()?.as_str() {
        "refund" => (Movement::Refund, item),
        // On a warning, Paddle returns the money to the buyer too.
        "chargeback" | "chargeback_warning" => (Movement::Dispute, item),
        // The chargeback itself may also turn `reversed`, and no field links the two.
        "chargeback_reverse" | "chargeback_warning_reverse" => {
            (Movement::Dispute, Item { gives_back: true, ..item })
        }
        _ => return Err(unknown_status(adjustment.get("action"))),
    };
    facts.item(movement, adjustment.get("id").id()?, adjustment.get("updated_at").time(), currency, item)
}
