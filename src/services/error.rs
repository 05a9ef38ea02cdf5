//! The error of an operator's action.

use crate::db;
use crate::domain::access::RoleTooLow;

/// Why an operator's action was not done.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// With what was looked for, such as `event 7`.
    #[error("there is no {0}")]
    NotFound(String),
    /// The request is wrong in itself.
    #[error("{0}")]
    Invalid(String),
    #[error(transparent)]
    Forbidden(#[from] RoleTooLow),
    /// The action does not fit the state that things are in.
    #[error("{0}")]
    Refused(String),
    /// Too much of the same is waiting. It can be tried again soon.
    #[error("{0}")]
    Busy(String),
    /// A provider's API is down, has refused the key, or gave an answer that is of no use.
    #[error("{0}")]
    Provider(String),
    /// A confirmed action would have booked or erased something else than its preview showed.
    #[error("things have changed since the preview, so it was not done")]
    Outdated,
    /// An action of several transactions has failed after some had committed.
    #[error("{cause}. Only this part was done: {done}")]
    Halfway { cause: Box<Error>, done: String },
    #[error(transparent)]
    Database(#[from] db::Error),
}

impl Error {
    pub fn is_outdated(&self) -> bool {
        match self {
            Self::Halfway { cause, .. } => cause.is_outdated(),
            other => matches!(other, Self::Outdated),
        }
    }

    /// Refuses to apply an event whose endpoint is not configured, since its safeguards would be
    /// off.
    pub fn lacks_endpoint(name: &str) -> Self {
        Self::Refused(format!(
            "the configuration has no endpoint {name}, which received the event. Give a \
             --config that has it"
        ))
    }
}
