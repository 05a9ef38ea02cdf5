//! What an adjustment proves: a refund, a chargeback, or the reversal of one.

use super::catalog::{ACTIONS, ADJUSTMENT_STATUSES, Action, AdjustmentStatus};
use crate::domain::failure::Failure;
use crate::domain::ledger::Movement;
use crate::domain::payment::item::Item;
use crate::providers::catalog::Handling;
use crate::providers::facts_builder::FactsBuilder;
use crate::providers::json::Object;

pub fn moves_no_money(adjustment: &Object) -> bool {
    let action = adjustment.get("action").text().unwrap_or_default();
    matches!(ACTIONS.get(&action), Some(Handling::Ignore(_)))
}

pub fn add(facts: &mut FactsBuilder, adjustment: &Object) -> Result<(), Failure> {
    let currency = adjustment.get("currency_code").currency()?;
    let total = adjustment.at("/totals/total", |total| total.minor_units(currency))?;

    // What was never approved has no amount, so that it cannot pass for a chargeback that was reversed.
    let item = match ADJUSTMENT_STATUSES.status(adjustment.get("status"))? {
        AdjustmentStatus::Pending => Item::new(0, 0, false),
        AdjustmentStatus::Approved => Item::new(total, 0, false),
        AdjustmentStatus::Rejected => Item::new(0, 0, true),
        AdjustmentStatus::Reversed => Item::new(total, 0, true),
    };
    let (movement, item) = match ACTIONS.status(adjustment.get("action"))? {
        Action::Refund => (Movement::Refund, item),
        Action::Chargeback => (Movement::Dispute, item),
        // The chargeback itself may also turn `reversed`, and no field links the two.
        Action::ChargebackReversal => (
            Movement::Dispute,
            Item {
                gives_back: true,
                ..item
            },
        ),
    };
    facts.item(
        movement,
        adjustment.get("id").id()?,
        adjustment.get("updated_at").time(),
        currency,
        item,
    )
}
