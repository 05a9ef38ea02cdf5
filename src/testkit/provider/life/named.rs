//! The changes of each named life.

use super::abilities::Pausing;
use super::name::LifeName;
use super::{Change, Item, Tier};

const UPGRADED: Item = Item {
    tier: Tier::Plus,
    quantity: 1,
};

impl LifeName {
    /// `None` for the life whose changes are drawn.
    pub(super) fn changes(self, pausing: Pausing) -> Option<Vec<Change>> {
        use Change::*;
        let pause_and_resume = match pausing {
            Pausing::AnyTime => [Start, Pause, Resume],
            Pausing::AtPeriodEnd => [Start, PauseAtPeriodEnd, Restart],
            Pausing::AtTrialEnd => [StartTrial, PauseAtPeriodEnd, Restart],
        };
        let changes = match self {
            Self::Trial => vec![StartTrial],
            Self::TrialThenPaid => vec![StartTrial, Renew, Renew],
            Self::Renewal => vec![Start, Renew],
            Self::FailedRenewal => vec![Start, FailRenewal, FailRetry, Recover],
            Self::PastDue => vec![Start, FailRenewal],
            Self::Upgrade => vec![Start, Upgrade(UPGRADED)],
            Self::Pause => pause_and_resume[..2].to_vec(),
            Self::PauseThenResume => pause_and_resume.to_vec(),
            Self::CancelNow => vec![Start, Cancel],
            Self::CancelAtPeriodEnd => vec![Start, ScheduleCancel, End],
            Self::RandomSubscription => return None,
        };
        Some(changes)
    }
}
