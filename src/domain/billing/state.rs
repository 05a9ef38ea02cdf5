//! Subscriptions and invoices as their readers see them. They are stored as JSON too, so their keys
//! are part of the storage format.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, IntoStaticStr, VariantArray};

use crate::domain::Timestamp;
use crate::domain::money::Currency;
use crate::domain::words::UnknownWord;

/// The kinds of entity that billing has. A customer is only an ID that they share.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[derive(Display, EnumString, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "snake_case", const_into_str)]
pub enum BillingKind {
    Subscription,
    Invoice,
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
#[derive(Display, EnumString, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "snake_case", const_into_str)]
#[strum(parse_err_ty = UnknownWord, parse_err_fn = UnknownWord::of::<Self>)]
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

impl SubscriptionStatus {
    /// The customer is in a trial, or has nothing overdue.
    pub fn is_running(self) -> bool {
        matches!(self, Self::Trialing | Self::Active)
    }

    pub fn is_in_arrears(self) -> bool {
        matches!(self, Self::PastDue | Self::Unpaid)
    }

    pub fn has_ended(self) -> bool {
        matches!(self, Self::Canceled | Self::Expired)
    }
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
#[derive(Display, EnumString, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "snake_case", const_into_str)]
#[strum(parse_err_ty = UnknownWord, parse_err_fn = UnknownWord::of::<Self>)]
pub enum InvoiceStatus {
    Draft,
    Open,
    Uncollectible,
    Paid,
    /// It was canceled, or deleted as a draft.
    Void,
}

/// One thing that a subscription is for.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub struct SubscriptionItem {
    /// The price or plan.
    pub price_id: Option<String>,
    pub product_id: Option<String>,
    /// A metered item has none.
    pub quantity: Option<i64>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct SubscriptionState {
    pub customer_id: Option<String>,
    /// The merchant's own ID.
    pub reference: Option<String>,
    pub status: SubscriptionStatus,
    /// The provider's own word for the status.
    pub provider_status: String,
    /// Sorted, so that the order in which the provider lists them is no change.
    pub items: Vec<SubscriptionItem>,
    pub current_period_end: Option<Timestamp>,
    pub trial_end: Option<Timestamp>,
    /// When a cancellation that has been scheduled takes effect.
    pub cancel_at: Option<Timestamp>,
}

/// Amounts are in minor units. The currency and the total are missing only where the provider tells
/// no more than that the invoice is deleted.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct InvoiceState {
    pub customer_id: Option<String>,
    pub subscription_id: Option<String>,
    pub status: InvoiceStatus,
    pub currency: Option<Currency>,
    /// Negative for a credit, as after a downgrade.
    pub total: Option<i64>,
    pub amount_paid: i64,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum BillingState {
    Subscription(SubscriptionState),
    Invoice(InvoiceState),
}

impl BillingState {
    pub fn kind(&self) -> BillingKind {
        match self {
            Self::Subscription(_) => BillingKind::Subscription,
            Self::Invoice(_) => BillingKind::Invoice,
        }
    }

    pub fn status(&self) -> &'static str {
        match self {
            Self::Subscription(subscription) => subscription.status.into_str(),
            Self::Invoice(invoice) => invoice.status.into_str(),
        }
    }

    pub fn of_subscription(&self) -> Option<&SubscriptionState> {
        match self {
            Self::Subscription(subscription) => Some(subscription),
            Self::Invoice(_) => None,
        }
    }

    pub fn of_invoice(&self) -> Option<&InvoiceState> {
        match self {
            Self::Invoice(invoice) => Some(invoice),
            Self::Subscription(_) => None,
        }
    }

    pub fn customer_id(&self) -> Option<&String> {
        match self {
            Self::Subscription(subscription) => subscription.customer_id.as_ref(),
            Self::Invoice(invoice) => invoice.customer_id.as_ref(),
        }
    }

    /// An invoice's subscription.
    pub fn subscription_id(&self) -> Option<&String> {
        self.of_invoice()?.subscription_id.as_ref()
    }

    pub fn reference(&self) -> Option<&String> {
        self.of_subscription()?.reference.as_ref()
    }

    /// The fields of its view, as JSON.
    pub fn fields(&self) -> serde_json::Value {
        match self {
            Self::Subscription(subscription) => serde_json::json!(subscription),
            Self::Invoice(invoice) => serde_json::json!(invoice),
        }
    }
}
