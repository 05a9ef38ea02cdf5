//! The names of the subscriptions' stories, which `send --story` takes.

// A name's position is part of its lives' IDs, so a new name goes at the end.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum, serde::Serialize, serde::Deserialize,
)]
pub enum LifeName {
    /// A subscription begins with a free trial, which is still running
    Trial,
    /// A subscription's trial ends, and two periods are paid
    TrialThenPaid,
    /// A subscription is paid, and renewed 30 days later
    Renewal,
    /// A subscription's renewal is declined twice, and then paid
    FailedRenewal,
    /// A subscription's renewal is declined, and is still open
    PastDue,
    /// A subscription moves to a dearer plan, and the rest of its period is charged at once
    Upgrade,
    /// A subscription is paused
    Pause,
    /// A subscription is paused, and then resumed
    PauseThenResume,
    /// A subscription is canceled in the middle of its period
    CancelNow,
    /// A subscription is set to end with its period, and does
    CancelAtPeriodEnd,
    /// Arbitrary valid subscriptions, with many changes in the same second
    RandomSubscription,
}
