//! The facts that an adjustment proves: a refund, a chargeback, or the reversal of a chargeback.

use super::catalog::{ACTIONS, ADJUSTMENT_STATUSES, Action, AdjustmentStatus};
use crate::domain::failure::Failure;
use crate::domain::ledger::Movement;
use crate::domain::payment::item::Item;
use crate::providers::catalog::Handling;
use crate::providers::facts_builder::FactsBuilder;
use crate::providers::json::Object;

/// Whether its action is one that the catalog ignores, such as a credit.
pub fn moves_no_money(adjustment: &Object) -> bool {
    let action = adjustment.get("action").text().unwrap_or_default();
    matches!(ACTIONS.get(&action), Some(Handling::Ignore(_)))
}

pub fn add_facts(facts: &mut FactsBuilder, adjustment: &Object) -> Result<(), Failure> {
    let currency = adjustment.get("currency_code").currency()?;
    let total = adjustment.at("/totals/total", |total| total.minor_units(currency))?;
    let status = ADJUSTMENT_STATUSES.status(adjustment.get("status"))?;
    let action = ACTIONS.status(adjustment.get("action"))?;
    let id = adjustment.get("id").id()?;

    let amount = match status {
        AdjustmentStatus::Approved | AdjustmentStatus::Reversed => total,
        // What was never approved has no amount, so it cannot pass for a reversed chargeback.
        AdjustmentStatus::Pending | AdjustmentStatus::Rejected => 0,
    };
    let item = Item {
        amount,
        void: matches!(
            status,
            AdjustmentStatus::Rejected | AdjustmentStatus::Reversed
        ),
        // The chargeback itself may also turn `reversed`, and no field links it to its reversal.
        gives_back: action == Action::ChargebackReversal,
        ..Item::default()
    };

    let movement = match action {
        Action::Refund => Movement::Refund,
        Action::Chargeback | Action::ChargebackReversal => Movement::Dispute,
    };
    let updated_at = adjustment.get("updated_at").time();
    facts.item(movement, id, updated_at, currency, item)
}
