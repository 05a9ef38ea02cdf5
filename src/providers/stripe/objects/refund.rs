use super::{Reader, linked_id};
use crate::domain::Timestamp;
use crate::domain::failure::Failure;
use crate::domain::ledger::Movement;
use crate::domain::payment::event_facts::Fact;
use crate::domain::payment::item::Item;
use crate::domain::payment::question::{OpenWhile, Question};
use crate::providers::json::Object;
use crate::providers::stripe::amounts::amount;
use crate::providers::stripe::catalog::{REFUND_STATUSES, RefundStatus};

impl Reader<'_> {
    /// Returns how much of its charge's `amount_refunded` the refund explains.
    pub(super) fn refund(&mut self, refund: &Object) -> Result<i64, Failure> {
        let status = refund
            .get("status")
            .optional(|status| REFUND_STATUSES.status(status))?;
        // The oldest refunds have no status.
        let status = status.unwrap_or(RefundStatus::Succeeded);
        let currency = self.money_currency(refund)?;
        let amount = amount(refund.get("amount"), currency)?;
        self.alias(linked_id(refund.get("charge"))?);
        let id = refund.get("id").id()?;

        if status == RefundStatus::Failed {
            let returned_at = Self::settled_at(refund.get("failure_balance_transaction"));
            let at = returned_at.unwrap_or(self.context.at);
            self.item(Movement::Refund, id, at, Item::new(amount, 0, true));
            return Ok(0);
        }
        if status == RefundStatus::UnderWay && has_moved_no_money(refund) {
            self.held_back(id, amount);
            return Ok(amount);
        }
        self.item(
            Movement::Refund,
            id,
            self.refund_time(refund),
            Item::new(amount, 0, false),
        );
        Ok(amount)
    }

    /// It books nothing. But a charge's total does not say which refunds it counts, and may book it too soon.
    fn held_back(&mut self, id: String, amount: i64) {
        let cause = format!(
            "Stripe holds the refund {id} back, but the charge's refunded total may count it"
        );
        let question = Question::new(Movement::Refund, id, -amount, cause)
            .answered_at_stage(0)
            .open_while(OpenWhile::TotalExceedsItems);
        self.add(Fact::Question(question));
        self.has_held_refund = true;
    }

    /// A refund that was held back leaves the balance long after it was created.
    fn refund_time(&self, refund: &Object) -> Timestamp {
        if self.context.has_just_moved {
            return self.context.at;
        }
        Self::settled_at(refund.get("balance_transaction")).unwrap_or_else(|| self.created(refund))
    }

    /// For a reader that has had every refund. They then say exactly what the totals blur.
    pub fn drop_totals_with_held_refunds(&mut self) {
        if self.has_held_refund {
            self.event_facts
                .facts
                .retain(|fact| !matches!(fact, Fact::RefundedTotal { .. }));
        }
    }
}

fn has_moved_no_money(refund: &Object) -> bool {
    refund.has("balance_transaction") && !refund.get("balance_transaction").is_present()
}
