//! What a look-up asks about.

use crate::domain::billing::state::BillingKind;

/// A payment, another object of the provider's that belongs to one, a subscription or an invoice.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct LookupTarget {
    pub id: String,
    /// The kind of object, in the provider's words. `None` for a payment.
    pub kind: Option<String>,
}

impl LookupTarget {
    pub fn payment(id: &str) -> Self {
        Self {
            id: id.to_owned(),
            kind: None,
        }
    }

    pub fn of_billing(kind: BillingKind, id: &str) -> Self {
        Self::of_kind(kind.into_str(), id.to_owned())
    }

    /// `None` unless it is a subscription or an invoice. No provider uses those words for more.
    pub fn billing_kind(&self) -> Option<BillingKind> {
        self.kind.as_deref()?.parse().ok()
    }

    pub(in crate::providers) fn of_kind(kind: &str, id: String) -> Self {
        Self {
            id,
            kind: Some(kind.to_owned()),
        }
    }
}
