use super::{Kind, Reader, linked_id, unknown_status};
use crate::domain::failure::Failure;
use crate::domain::item::Item;
use crate::domain::ledger::Movement;
use crate::providers::json::{Field, Object};
use crate::providers::stripe::amounts::amount;

impl Reader<'_> {
    /// Returns the money that the refund holds.
    pub(super) fn refund(&mut self, refund: &Object) -> Result<i128, Failure> {
        let void = match refund.get("status").optional(Field::id)?.as_deref() {
            // Stripe takes the money as soon as a refund is pending. The oldest refunds have no status.
            None | Some("pending" | "requires_action" | "succeeded") => false,
            Some("failed" | "canceled") => true,
            Some(other) => return Err(unknown_status(Kind::Refund, other)),
        };
        let currency = self.money_currency(refund)?;
        let item = Item { amount: amount(refund.get("amount"), currency)?, void, ..Item::default() };
        let at = match void {
            true => Self::settled_at(refund.get("failure_balance_transaction")).unwrap_or(self.context.at),
            false => self.created(refund),
        };
        let live = item.live();
        self.alias(linked_id(refund.get("charge"))?);
        self.item(Movement::Refund, refund.get("id").id()?, at, item);
        Ok(live)
    }
}
