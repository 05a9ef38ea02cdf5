//! The facts that a refund proves. It is booked once its money has left the balance.

use super::FactCollector;
use crate::domain::Timestamp;
use crate::domain::failure::Failure;
use crate::domain::ledger::Movement;
use crate::domain::payment::event_facts::Fact;
use crate::domain::payment::item::Item;
use crate::domain::payment::question::{OpenWhile, Question};
use crate::providers::json::Object;
use crate::providers::stripe::amounts::read_amount;
use crate::providers::stripe::catalog::{REFUND_STATUSES, RefundStatus};
use crate::providers::stripe::objects::{balance_transaction_time, linked_id};

/// A refund has this one stage, so its failure is final.
const REFUND_STAGE: i64 = 0;

impl FactCollector<'_> {
    /// Returns how much of its charge's `amount_refunded` the refund explains.
    pub(super) fn add_refund(&mut self, refund: &Object) -> Result<i64, Failure> {
        let status = read_status(refund)?;
        let currency = self.adopt_currency(refund)?;
        let amount = read_amount(refund.get("amount"), currency)?;
        if let Some(charge_id) = linked_id(refund.get("charge"))? {
            self.add_alias(charge_id);
        }
        let id = refund.get("id").id()?;

        if status == RefundStatus::UnderWay && has_moved_no_money(refund) {
            self.add_held_refund(id, amount);
            return Ok(amount);
        }

        let has_failed = status == RefundStatus::Failed;
        let item = Item::new(amount, REFUND_STAGE, has_failed);
        if has_failed {
            let returned_at = balance_transaction_time(refund.get("failure_balance_transaction"));
            let failed_at = returned_at.unwrap_or(self.source.at);
            self.add_item(Movement::Refund, id, failed_at, item);
            return Ok(0);
        }

        let refunded_at = self.refund_time(refund);
        self.add_item(Movement::Refund, id, refunded_at, item);
        Ok(amount)
    }

    /// Drops the charges' refunded totals if they may count a refund that is held back. Call it
    /// only once every refund has been added, since the refunds then say exactly what has moved.
    pub fn drop_totals_with_held_refunds(&mut self) {
        if self.has_held_refund {
            let facts = &mut self.collected.facts;
            facts.retain(|fact| !matches!(fact, Fact::RefundedTotal { .. }));
        }
    }

    /// A refund that Stripe holds back books nothing. But a charge's total does not say which
    /// refunds it counts, and may book it too soon.
    fn add_held_refund(&mut self, id: String, amount: i64) {
        let cause = format!(
            "Stripe holds the refund {id} back, but the charge's refunded total may count it"
        );
        let question = Question::new(Movement::Refund, id, -amount, cause)
            .answered_at_stage(REFUND_STAGE)
            .open_while(OpenWhile::TotalExceedsItems);
        self.add(Fact::Question(question));
        self.has_held_refund = true;
    }

    /// A refund that was held back leaves the balance long after it was created.
    fn refund_time(&self, refund: &Object) -> Timestamp {
        if self.source.money_just_moved {
            return self.source.at;
        }
        let moved_at = balance_transaction_time(refund.get("balance_transaction"));
        moved_at.unwrap_or_else(|| self.created_at(refund))
    }
}

fn read_status(refund: &Object) -> Result<RefundStatus, Failure> {
    let status = refund.get("status");
    if !status.is_present() {
        // The oldest refunds have no status.
        return Ok(RefundStatus::Succeeded);
    }
    REFUND_STATUSES.status(status)
}

/// Whether its `balance_transaction` is null. A refund that lacks the field says nothing.
fn has_moved_no_money(refund: &Object) -> bool {
    refund.has("balance_transaction") && !refund.get("balance_transaction").is_present()
}
