//! The transaction that bills and collects one invoice of a life.

use serde_json::{Value, json};

use super::entities::{
    custom_data, customers_id, price, price_id, product, span, subscription_id, transaction_id,
};
use crate::testkit::provider::life::{Attempt, Invoice, InvoiceReason, Life, LifeState};
use crate::testkit::provider::stand_ins::common::{as_uuid, utc};
use crate::testkit::provider::stand_ins::paddle::events::dated_id;

/// Paddle keeps a twentieth of what it collects: of 1000, the seller earns 950.
const FEE_DIVISOR: i64 = 20;

pub struct Transaction<'a> {
    pub life: &'a Life,
    pub state: &'a LifeState,
    pub invoice: Invoice,
    pub status: &'static str,
}

impl Transaction<'_> {
    pub fn write(&self, updated_at: &str) -> Value {
        let Self { life, invoice, .. } = self;
        let is_completed = self.status == "completed";
        // A checkout makes its subscription only once it is paid.
        let has_subscription = invoice.position > 0 || is_completed;
        let is_billed = self.status != "ready";
        let has_number = is_completed && invoice.total > 0;
        let own_part = life.id("inv", invoice.position);

        json!({
            "id": transaction_id(life, invoice),
            "status": self.status,
            "customer_id": customers_id(life, "ctm"),
            "address_id": customers_id(life, "add"),
            "business_id": null,
            "custom_data": custom_data(life),
            "currency_code": life.currency,
            "origin": origin(invoice.reason),
            "subscription_id": has_subscription.then(|| subscription_id(life)),
            "invoice_id": has_number.then(|| dated_id("inv", invoice.issued_at, &own_part)),
            "invoice_number": has_number.then(|| format!("{}-{}", life.seed % 100_000, 10_000 + invoice.serial())),
            "collection_mode": "automatic",
            "discount_id": null,
            "billing_details": null,
            "billing_period": has_subscription.then(|| span(invoice.period)),
            "items": [{
                "price": price(life, &self.state.subscription),
                "price_id": price_id(life, invoice.item.tier),
                "quantity": invoice.item.quantity,
                "proration": self.proration(),
            }],
            "details": self.details(),
            "payments": self.attempts(),
            "checkout": { "url": "https://example.com/pay" },
            "created_at": utc(invoice.period.start),
            "updated_at": updated_at,
            "billed_at": is_billed.then(|| utc(invoice.period.start)),
            "revised_at": null,
        })
    }

    fn proration(&self) -> Option<Value> {
        let invoice = &self.invoice;
        let InvoiceReason::Upgrade { .. } = invoice.reason else {
            return None;
        };
        let whole = self.state.subscription.period?;
        let rate = (whole.end - invoice.period.start) as f64 / (whole.end - whole.start) as f64;
        Some(json!({ "rate": format!("{rate:.5}"), "billing_period": span(invoice.period) }))
    }

    fn details(&self) -> Value {
        let Self { life, invoice, .. } = self;
        let total = invoice.total.to_string();
        let fee = (self.status == "completed").then_some(invoice.total / FEE_DIVISOR);
        let sums = json!({ "subtotal": total, "discount": "0", "tax": "0", "total": total });
        let line_id = life.id("txnitm", invoice.position);
        json!({
            "tax_rates_used": [{ "tax_rate": "0", "totals": sums }],
            "totals": {
                "subtotal": total,
                "discount": "0",
                "tax": "0",
                "total": total,
                "credit": "0",
                "credit_to_balance": "0",
                "balance": (invoice.total - invoice.amount_paid()).to_string(),
                "grand_total": total,
                "fee": fee.map(|fee| fee.to_string()),
                "earnings": fee.map(|fee| (invoice.total - fee).to_string()),
                "currency_code": life.currency,
            },
            "payout_totals": null,
            "line_items": [{
                "id": dated_id("txnitm", invoice.period.start, &line_id),
                "price_id": price_id(life, invoice.item.tier),
                "quantity": invoice.item.quantity,
                "proration": self.proration(),
                "tax_rate": "0",
                "totals": sums,
                "product": product(invoice.item.tier),
            }],
        })
    }

    /// Newest first.
    fn attempts(&self) -> Vec<Value> {
        let life = self.life;
        let mut attempts = Vec::new();
        for tried in life.tries() {
            let is_made = tried.invoice.attempts <= self.invoice.attempts;
            if tried.invoice.position != self.invoice.position || !is_made {
                continue;
            }
            let is_paid = tried.outcome == Attempt::Paid;
            attempts.push(json!({
                "payment_attempt_id": as_uuid(&life.id("attempt", tried.position)),
                "stored_payment_method_id": as_uuid(&life.customers_id("card")),
                "payment_method_id": customers_id(life, "paymtd"),
                "amount": self.invoice.total.to_string(),
                "status": if is_paid { "captured" } else { "error" },
                "error_code": (!is_paid).then_some("not_enough_balance"),
                "method_details": {
                    "type": "card",
                    "card": {
                        "type": "visa",
                        "last4": "4242",
                        "expiry_month": 12,
                        "expiry_year": 2035,
                        "cardholder_name": "Test Customer",
                    },
                },
                "created_at": utc(tried.at),
                "captured_at": is_paid.then(|| utc(tried.at)),
            }));
        }
        attempts.reverse();
        attempts
    }
}

fn origin(reason: InvoiceReason) -> &'static str {
    match reason {
        InvoiceReason::Trial | InvoiceReason::FirstPeriod => "web",
        InvoiceReason::Renewal => "subscription_recurring",
        InvoiceReason::Restart | InvoiceReason::Upgrade { .. } => "subscription_update",
    }
}
