use std::collections::BTreeMap;

use super::{Kind, Reader, linked_id, unknown_status};
use crate::domain::failure::Failure;
use crate::domain::item::Item;
use crate::domain::ledger::Movement;
use crate::providers::json::{Field, Object};
use crate::providers::stripe::amounts::{self, amount, signed_amount};

/// The statuses in the order in which a dispute can pass them, and whether money is held in each.
const STAGES: [(&str, bool); 11] = [
    ("warning_needs_response", false),
    ("warning_under_review", false),
    ("warning_closed", false),
    ("needs_response", true),
    ("under_review", true),
    ("prevented", false),
    ("charge_refunded", false),
    ("appeal_needs_response", true),
    ("appeal_under_review", true),
    ("lost", true),
    ("won", false),
];

impl Reader<'_> {
    /// The balance transactions decide. The status counts only where an event leaves them out.
    pub(super) fn dispute(&mut self, dispute: &Object) -> Result<(), Failure> {
        let id = dispute.get("id").id()?;
        let currency = self.money_currency(dispute)?;
        let base = Item { amount: amount(dispute.get("amount"), currency)?, ..Item::default() };
        self.alias(linked_id(dispute.get("charge"))?);

        let entries = dispute.get("balance_transactions").optional(Field::objects)?;
        for entry in entries.iter().flatten() {
            let settled_in = amounts::currency(entry)?;
            let converted = settled_in != currency;
            let field = entry.get("amount");
            let moved = if converted { field.integer()? } else { signed_amount(field, currency)? };
            let entries = BTreeMap::from([(entry.get("id").id()?, moved.saturating_neg())]);
            let item = Item { entries: Some(entries), converted, ..base.clone() };
            self.item(Movement::Dispute, id.clone(), self.created(entry), item);
        }
        if entries.as_ref().is_some_and(|entries| !entries.is_empty()) {
            return Ok(());
        }

        let status = dispute.get("status").id()?;
        let mut stages = (0..).zip(STAGES);
        let (stage, (_, held)) = stages
            .find(|(_, (name, _))| *name == status)
            .ok_or_else(|| unknown_status(Kind::Dispute, &status))?;
        // An empty list says that no money has moved yet, whatever the status.
        let (stage, held) = if entries.is_some() { (0, false) } else { (stage, held) };
        let at = if held { self.created(dispute) } else { self.context.at };
        self.item(Movement::Dispute, id, at, Item { stage, void: !held, ..base });
        Ok(())
    }
}
