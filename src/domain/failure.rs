//! Why an event could not be applied, and whether trying again can help.

use super::words::words;

words! {
    /// Why an event is a dead letter.
    Reason {
        /// Not JSON, or without a usable ID or type.
        Unreadable = "unreadable",
        /// A field that the money depends on is missing or wrong.
        Format = "format",
        UnknownStatus = "unknown_status",
        CurrencyMismatch = "currency_mismatch",
        /// A refund or dispute whose capture never came.
        MissingPayment = "missing_payment",
        /// The provider's API refused the key, or there is no key.
        Permission = "permission",
        /// The provider's API does not know the object.
        NotFound = "not_found",
        /// Postgres refused the event's data, or the provider's API the request.
        Rejected = "rejected",
        RetriesExhausted = "retries_exhausted",
        /// Applying the event panicked, or killed the process each time.
        Crashed = "crashed",
    }
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Failure {
    #[error("{0}")]
    Transient(String),
    #[error("{1}")]
    Permanent(Reason, String),
}

impl Failure {
    pub fn format(cause: impl Into<String>) -> Self {
        Self::Permanent(Reason::Format, cause.into())
    }
}
