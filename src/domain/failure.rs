//! Why an event could not be applied, and whether trying again can help.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, IntoStaticStr, VariantArray};

use super::account::Mode;
use super::words::UnknownWord;

/// Why an event is a dead letter.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[derive(Display, EnumString, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "snake_case", const_into_str)]
#[strum(parse_err_ty = UnknownWord, parse_err_fn = UnknownWord::of::<Self>)]
pub enum Reason {
    /// Not JSON, or without a usable ID or type.
    Unreadable,
    /// A field that the money depends on is missing or wrong.
    Format,
    UnknownStatus,
    CurrencyMismatch,
    /// It is live and came to a test endpoint, or an unsigned marker contradicts its endpoint's mode.
    WrongMode,
    /// The provider's API contradicts an event whose signature would also fit a forgery.
    Unconfirmed,
    /// A refund or dispute whose capture never came.
    MissingPayment,
    /// The provider's API refused the key, or there is no key.
    Permission,
    /// The provider's API does not know the object.
    NotFound,
    /// Postgres refused the event's data, or the provider's API the request.
    Rejected,
    RetriesExhausted,
    /// Applying the event panicked, or killed the process each time.
    Crashed,
}

/// An event's error begins with this where the fault lies with its look-up, and not with the event.
/// `rebuild` tells stored dead letters apart by it, so it must not change.
pub const FAILED_IN_LOOKUP: &str = "the look-up";

/// The kind alone decides between a retry and a dead letter.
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

    pub fn panicked() -> Self {
        let cause = "applying the event panicked; the log has the place";
        Self::Permanent(Reason::Crashed, cause.into())
    }

    /// Why its event is a dead letter, once no retry is left.
    pub fn reason(&self) -> Reason {
        match self {
            Self::Permanent(reason, _) => *reason,
            Self::Transient(_) => Reason::RetriesExhausted,
        }
    }

    /// For an event of the other mode, on an endpoint that has this one.
    pub fn wrong_mode(endpoint_mode: Mode) -> Self {
        let cause = match endpoint_mode {
            Mode::Test => "the event is live, but its endpoint had mode = \"test\"",
            Mode::Live => {
                "the request is marked as a test, but its endpoint had mode = \"live\", the default"
            }
        };
        Self::Permanent(
            Reason::WrongMode,
            format!("{cause}. Mend `mode`, restart, and replay it"),
        )
    }
}
