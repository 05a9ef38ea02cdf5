//! What a look-up asks about.

/// A payment, or another object of the provider's that belongs to one.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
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

    pub(in crate::providers) fn of_kind(kind: &str, id: String) -> Self {
        Self {
            id,
            kind: Some(kind.to_owned()),
        }
    }
}
