//! Writes a Refund.

use super::ObjectWriter;
use crate::testkit::provider::stand_ins::stripe::json::Json::{self, Null};
use crate::testkit::provider::stand_ins::stripe::json::{object, only_if};
use crate::testkit::provider::stand_ins::stripe::objects::Refund;

impl<'a> ObjectWriter<'a> {
    pub(super) fn refund(self, refund: &'a Refund) -> Json<'a> {
        let failure_id = refund.failure.as_ref().map(|failure| &failure.id);
        let failed = failure_id.is_some();
        let status = if failed {
            "failed"
        } else if refund.is_held {
            "pending"
        } else {
            "succeeded"
        };
        let balance_transaction = if refund.is_held {
            None
        } else {
            self.objects.balance_transaction_of(refund)
        };

        object! {
            "id": &refund.id,
            "object": "refund",
            "amount": refund.amount,
            "balance_transaction": balance_transaction,
            "charge": self.charge_id(),
            "created": refund.created,
            "currency": &self.objects.currency,
            "failure_balance_transaction": only_if(failed, failure_id),
            "failure_reason": only_if(failed, "expired_or_canceled_card"),
            "metadata": object! {},
            "payment_intent": self.intent_id(),
            "reason": Null,
            "receipt_number": Null,
            "source_transfer_reversal": Null,
            "status": status,
            "pending_reason": only_if(refund.is_held, "insufficient_funds"),
            "transfer_reversal": Null,
        }
    }
}
