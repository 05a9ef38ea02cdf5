//! What a payment is linked to: its customer, its invoice and its subscription.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::domain::Timestamp;

/// Something that a payment's own event names, by the provider's ID.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Link {
    Customer(String),
    Invoice(String),
    Subscription(String),
    /// The provider's own order, where an invoice names that in place of its payments.
    ProviderOrder(String),
}

/// An ID, and the Unix time of the newest event that named it. Of two, the newer stands.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct DatedId(i64, String);

/// The merged [`Link`]s of one payment. They are stored with it, so their keys are part of the
/// storage format.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct OwnLinks {
    #[serde(skip_serializing_if = "Option::is_none")]
    customer: Option<DatedId>,
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub invoices: BTreeSet<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    subscription: Option<DatedId>,
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub provider_orders: BTreeSet<String>,
}

impl OwnLinks {
    /// `at` is the time of the link's event. A link never goes away, so an event that lacks it
    /// changes nothing.
    pub fn merge(&mut self, link: &Link, at: Timestamp) {
        let dated = |id: &String| Some(DatedId(at.timestamp(), id.clone()));
        match link {
            Link::Customer(id) => self.customer = self.customer.take().max(dated(id)),
            Link::Subscription(id) => self.subscription = self.subscription.take().max(dated(id)),
            Link::Invoice(id) => _ = self.invoices.insert(id.clone()),
            Link::ProviderOrder(id) => _ = self.provider_orders.insert(id.clone()),
        }
    }

    /// The links that lead to an invoice or a subscription.
    pub fn to_billing(&self) -> impl Iterator<Item = Link> {
        let invoices = self.invoices.iter().cloned().map(Link::Invoice);
        let orders = self
            .provider_orders
            .iter()
            .cloned()
            .map(Link::ProviderOrder);
        let subscription = self.subscription().cloned().map(Link::Subscription);
        invoices.chain(orders).chain(subscription)
    }

    pub fn customer(&self) -> Option<&String> {
        Some(&self.customer.as_ref()?.1)
    }

    pub fn subscription(&self) -> Option<&String> {
        Some(&self.subscription.as_ref()?.1)
    }
}

/// A payment's links as its readers see them.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct PaymentLinks {
    pub customer_id: Option<String>,
    /// Of several, the lowest. The other fields follow from this one alone.
    pub invoice_id: Option<String>,
    pub subscription_id: Option<String>,
    /// The subscription's reference, for a payment that has none of its own. It pays no order, or
    /// each renewal would pay that order again.
    pub inherited_reference: Option<String>,
}
