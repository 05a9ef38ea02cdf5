//! What can happen to a subscription at one provider.

use super::Change;

/// How a subscription can exist before its first payment.
#[derive(Clone, Copy, PartialEq)]
pub enum Waiting {
    /// It is made only once the customer has paid, or begun a trial.
    Never,
    /// With an open invoice, whose payment was declined.
    AfterDecline,
    /// With nothing billed yet.
    Unbilled,
}

/// When a subscription can become paused.
#[derive(Clone, Copy, PartialEq)]
pub enum Pausing {
    AnyTime,
    AtPeriodEnd,
    /// Only when its trial ends with no payment method.
    AtTrialEnd,
}

#[derive(Clone, Copy)]
pub struct BillingAbilities {
    pub trials: bool,
    pub waiting: Waiting,
    /// Whether a subscription that waits too long is closed.
    pub expires: bool,
    /// Whether a subscription outlives the provider's last attempt to collect.
    pub gives_up: bool,
    pub writes_off: bool,
    pub switches_items: bool,
    pub prorates: bool,
    pub pausing: Pausing,
    pub holds_collection: bool,
    pub cancels_at_once: bool,
    pub schedules_cancels: bool,
    pub withdraws_cancels: bool,
}

impl BillingAbilities {
    pub const USUAL: Self = Self {
        trials: true,
        waiting: Waiting::Unbilled,
        expires: false,
        gives_up: true,
        writes_off: false,
        switches_items: true,
        prorates: true,
        pausing: Pausing::AnyTime,
        holds_collection: false,
        cancels_at_once: true,
        schedules_cancels: true,
        withdraws_cancels: true,
    };

    /// Whether the change can ever happen here.
    pub(super) fn allow(self, change: Change) -> bool {
        use Change::*;
        match change {
            Start | Renew | FailRenewal | FailRetry | Recover => true,
            Wait => self.waiting == Waiting::Unbilled,
            FailStart => self.waiting == Waiting::AfterDecline,
            StartTrial => self.trials,
            Expire => self.expires,
            GiveUp => self.gives_up,
            WriteOff => self.writes_off,
            Switch(_) => self.switches_items,
            Upgrade(_) => self.prorates,
            Pause | Resume => self.pausing == Pausing::AnyTime,
            PauseAtPeriodEnd | Restart => self.pausing != Pausing::AnyTime,
            HoldCollection | ReleaseCollection => self.holds_collection,
            ScheduleCancel | End => self.schedules_cancels,
            WithdrawCancel => self.withdraws_cancels,
            Cancel => self.cancels_at_once,
        }
    }
}
