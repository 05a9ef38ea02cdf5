//! Where a subscription, its invoices and its payments stand at the end of a life, which is what
//! the service must arrive at. A field that the provider does not show is `None`.

use chrono::{DateTime, Utc};
use serde::Serialize;

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct LifeTruth {
    #[serde(flatten)]
    pub subscription: SubscriptionTruth,
    /// Oldest first. Empty at a provider that has no invoices.
    pub invoices: Vec<InvoiceTruth>,
    /// Oldest first, with those that captured nothing.
    pub payments: Vec<PaymentTruth>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct SubscriptionTruth {
    pub subscription_id: String,
    pub customer_id: Option<String>,
    pub reference: Option<String>,
    pub status: SubscriptionStatus,
    pub provider_status: &'static str,
    pub items: Vec<ItemTruth>,
    pub current_period_end: Option<DateTime<Utc>>,
    pub trial_end: Option<DateTime<Utc>>,
    pub cancel_at: Option<DateTime<Utc>>,
    /// No webhook shows this state, so only the read API can give it.
    #[serde(skip)]
    pub needs_look_up: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct ItemTruth {
    pub price_id: String,
    pub product_id: Option<String>,
    pub quantity: Option<i64>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct InvoiceTruth {
    pub invoice_id: String,
    pub customer_id: String,
    pub subscription_id: String,
    pub status: InvoiceStatus,
    pub currency: &'static str,
    pub total: i64,
    pub amount_paid: i64,
    /// No webhook shows this invoice.
    #[serde(skip)]
    pub needs_look_up: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct PaymentTruth {
    pub payment_id: String,
    pub currency: &'static str,
    pub captured: i64,
    pub customer_id: String,
    pub invoice_id: Option<String>,
    pub subscription_id: String,
    /// The webhooks show the payment, but not all of its links.
    #[serde(skip)]
    pub needs_look_up: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, strum::IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum SubscriptionStatus {
    Incomplete,
    Trialing,
    Active,
    PastDue,
    Unpaid,
    Paused,
    Canceled,
    Expired,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, strum::IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum InvoiceStatus {
    Draft,
    Open,
    Paid,
    Void,
    Uncollectible,
}

impl SubscriptionStatus {
    pub fn as_str(self) -> &'static str {
        self.into()
    }
}

impl InvoiceStatus {
    pub fn as_str(self) -> &'static str {
        self.into()
    }
}
