//! The payment of one period, in each of the forms in which PayPal shows it.

use serde_json::{Value, json};

use super::subscription::{custom_id, payer_id, subscription_id};
use crate::testkit::provider::life::{Invoice, Life};
use crate::testkit::provider::stand_ins::common::utc;
use crate::testkit::provider::stand_ins::paypal::LINK_ORIGIN;
use crate::testkit::provider::stand_ins::paypal::events::search_time;
use crate::testkit::provider::stand_ins::paypal::resources::{ID_DIGITS, money_in};

/// The transaction search's event code for a subscription's payment.
const SUBSCRIPTION_PAYMENT: &str = "T0002";
/// PayPal keeps a twenty-fifth: of 1000, the seller gets 960.
const FEE_DIVISOR: i64 = 25;

pub fn sale_id(life: &Life, invoice: &Invoice) -> String {
    life.id("sale", invoice.position)[..ID_DIGITS].to_uppercase()
}

pub struct Sale<'a> {
    pub life: &'a Life,
    pub invoice: Invoice,
    pub paid_at: i64,
}

impl Sale<'_> {
    pub fn id(&self) -> String {
        sale_id(self.life, &self.invoice)
    }

    pub fn as_sale(&self) -> Value {
        let currency = self.life.currency;
        let total = &self.gross()["value"];
        let href = format!("{LINK_ORIGIN}/v1/payments/sale/{}", self.id());
        json!({
            "id": self.id(),
            "state": "completed",
            "billing_agreement_id": subscription_id(self.life),
            "amount": { "total": total, "currency": currency, "details": { "subtotal": total } },
            "payment_mode": "INSTANT_TRANSFER",
            "protection_eligibility": "ELIGIBLE",
            "protection_eligibility_type": "ITEM_NOT_RECEIVED_ELIGIBLE,UNAUTHORIZED_PAYMENT_ELIGIBLE",
            "transaction_fee": { "value": self.money(self.fee())["value"], "currency": currency },
            "custom": custom_id(self.life),
            "invoice_number": "",
            "create_time": utc(self.paid_at),
            "update_time": utc(self.paid_at),
            "links": [
                { "href": href, "rel": "self", "method": "GET" },
                { "href": format!("{href}/refund"), "rel": "refund", "method": "POST" },
            ],
        })
    }

    /// The v2 API shows a sale as a capture, which does not name the subscription.
    pub fn as_capture(&self) -> Value {
        json!({
            "id": self.id(),
            "status": "COMPLETED",
            "amount": self.gross(),
            "final_capture": true,
            "custom_id": custom_id(self.life),
            "seller_receivable_breakdown": {
                "gross_amount": self.gross(),
                "paypal_fee": self.money(self.fee()),
                "net_amount": self.net(),
            },
            "create_time": utc(self.paid_at),
            "update_time": utc(self.paid_at),
        })
    }

    /// As the subscription's own list of transactions has it.
    pub fn as_transaction(&self) -> Value {
        json!({
            "id": self.id(),
            "status": "COMPLETED",
            "amount_with_breakdown": {
                "gross_amount": self.gross(),
                "fee_amount": self.money(self.fee()),
                "net_amount": self.net(),
            },
            "payer_name": { "given_name": "Test", "surname": "Customer" },
            "payer_email": self.life.email(),
            "time": utc(self.paid_at),
        })
    }

    pub fn as_search_row(&self) -> Value {
        json!({
            "transaction_info": {
                "paypal_account_id": payer_id(self.life),
                "transaction_id": self.id(),
                "paypal_reference_id": subscription_id(self.life),
                "paypal_reference_id_type": "SUB",
                "transaction_event_code": SUBSCRIPTION_PAYMENT,
                "transaction_status": "S",
                "transaction_amount": self.gross(),
                "fee_amount": self.money(-self.fee()),
                "transaction_initiation_date": search_time(self.paid_at),
                "transaction_updated_date": search_time(self.paid_at),
                "custom_field": custom_id(self.life),
            },
        })
    }

    fn fee(&self) -> i64 {
        let step = self.life.base_price.step;
        self.invoice.total / FEE_DIVISOR / step * step
    }

    fn gross(&self) -> Value {
        self.money(self.invoice.total)
    }

    fn net(&self) -> Value {
        self.money(self.invoice.total - self.fee())
    }

    fn money(&self, amount: i64) -> Value {
        money_in(self.life.currency, amount)
    }
}
