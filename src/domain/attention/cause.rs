//! The kinds of problem.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, IntoStaticStr, VariantArray};

use crate::domain::words::UnknownWord;

// In order, the worst first.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum Urgency {
    /// Payments are not being taken, booked or told to the app.
    Now,
    /// Some money or some message may be wrong or missing.
    Today,
    /// It can wait a few days.
    Soon,
}

// Users filter by these names, and rows hold them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(rename = "AttentionCause")]
#[derive(Display, EnumString, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "snake_case", const_into_str)]
#[strum(parse_err_ty = UnknownWord, parse_err_fn = UnknownWord::of::<Self>)]
pub enum Cause {
    OldRelease,
    Restore,
    StalledLoop,
    UnservedWork,
    QueuedEvents,
    RefusedConnections,
    NoSender,
    PendingDeliveries,
    DeadLetters,
    RefusedRequests,
    RefusedAddresses,
    FailedDeliveries,
    Underpaid,
    Overpaid,
    PaidTwice,
    WrongCurrency,
    OtherAccount,
    Mismatches,
    UnexplainedLines,
    SettledAmounts,
    Payouts,
    ProviderBalance,
    Deposits,
    SettlementSync,
    Conflicts,
    ReplicasDisagree,
    OldTransaction,
    Reconciliation,
    HeldEvents,
    MissingStatements,
    UnknownEndpoint,
    KeyEnding,
    TokenExpiring,
}

impl Cause {
    /// Whether anyone who can reach the public port can bring it about.
    pub(super) fn can_be_provoked(self) -> bool {
        matches!(
            self,
            Self::RefusedRequests
                | Self::RefusedAddresses
                | Self::RefusedConnections
                | Self::UnknownEndpoint
        )
    }
}
