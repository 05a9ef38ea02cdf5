//! Writes a Dispute, with the balance transactions that it embeds.

use super::ObjectWriter;
use crate::testkit::provider::stand_ins::stripe::json::Json::{self, Null};
use crate::testkit::provider::stand_ins::stripe::json::object;
use crate::testkit::provider::stand_ins::stripe::objects::{
    BalanceTransaction, DISPUTE_FEE, Dispute,
};
use crate::testkit::provider::story::{DAY_SECONDS, Rate};

const WEEK_SECONDS: i64 = 7 * DAY_SECONDS;

impl<'a> ObjectWriter<'a> {
    pub(super) fn dispute(self, dispute: &'a Dispute) -> Json<'a> {
        let is_won = dispute.status == "won";
        let is_inquiry = dispute.status.starts_with("warning");
        let withdrawal = dispute.balance_transactions.first();
        let balance_transactions: Vec<_> = dispute
            .balance_transactions
            .iter()
            .map(|transaction| self.dispute_transaction(dispute, transaction))
            .collect();

        object! {
            "id": &dispute.id,
            "object": "dispute",
            "amount": dispute.amount,
            "balance_transaction": withdrawal.map(|transaction| &transaction.id),
            "balance_transactions": balance_transactions,
            "charge": self.charge_id(),
            "created": dispute.created,
            "currency": &self.objects.currency,
            "evidence": self.dispute_evidence(),
            "evidence_details": object! {
                "due_by": dispute.created + WEEK_SECONDS,
                "has_evidence": is_won,
                "past_due": false,
                "submission_count": i64::from(is_won),
            },
            "is_charge_refundable": is_inquiry || is_won,
            "livemode": false,
            "metadata": object! {},
            "payment_intent": self.intent_id(),
            "reason": "product_not_received",
            "status": dispute.status,
        }
    }

    fn dispute_evidence(self) -> Json<'a> {
        let customer = &self.objects.customer;
        object! {
            "access_activity_log": Null,
            "billing_address": &customer.postal_code,
            "cancellation_policy": Null,
            "cancellation_policy_disclosure": Null,
            "cancellation_rebuttal": Null,
            "customer_communication": Null,
            "customer_email_address": &customer.email,
            "customer_name": &customer.name,
            "customer_purchase_ip": Null,
            "customer_signature": Null,
            "duplicate_charge_documentation": Null,
            "duplicate_charge_explanation": Null,
            "duplicate_charge_id": Null,
            "product_description": &customer.purchase,
            "receipt": Null,
            "refund_policy": Null,
            "refund_policy_disclosure": Null,
            "refund_refusal_explanation": Null,
            "service_date": Null,
            "service_documentation": Null,
            "shipping_address": Null,
            "shipping_carrier": Null,
            "shipping_date": Null,
            "shipping_documentation": Null,
            "shipping_tracking_number": Null,
            "uncategorized_file": Null,
            "uncategorized_text": Null,
        }
    }

    fn dispute_transaction(
        self,
        dispute: &'a Dispute,
        transaction: &'a BalanceTransaction,
    ) -> Json<'a> {
        let simulated = transaction.settled;
        let settled = self.objects.settled(transaction);
        let is_withdrawal = settled.amount < 0;
        let direction = if is_withdrawal {
            "withdrawal"
        } else {
            "reversal"
        };

        // The fee is charged with the withdrawal, and is never returned: a withdrawal of 5000 has
        // a net of -6500, and its reversal one of 5000.
        let mut fee = 0;
        let mut fee_details = Vec::new();
        if is_withdrawal {
            fee = DISPUTE_FEE;
            fee_details.push(object! {
                "amount": fee,
                "application": Null,
                "currency": settled.currency.clone(),
                "description": "Dispute fee",
                "type": "stripe_fee",
            });
        }

        let usually_available_on = transaction.created + WEEK_SECONDS;
        let available_on = simulated.map_or(usually_available_on, |line| line.available_at);
        let is_available = available_on <= transaction.created;
        let rate = simulated.and_then(|line| line.rate);

        object! {
            "id": &transaction.id,
            "object": "balance_transaction",
            "amount": settled.amount,
            "available_on": available_on,
            "created": transaction.created,
            "currency": settled.currency,
            "description": format!("Chargeback {direction} for {}", self.charge_id()),
            "exchange_rate": rate.map(Rate::between_minor_units),
            "fee": fee,
            "fee_details": fee_details,
            "net": settled.amount - fee,
            "reporting_category": if is_withdrawal { "dispute" } else { "dispute_reversal" },
            "source": &dispute.id,
            "status": if is_available { "available" } else { "pending" },
            "type": "adjustment",
        }
    }
}
