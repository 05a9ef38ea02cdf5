//! Where a subscription stands after each step of its life.

use super::invoice::{Invoice, InvoiceReason, Period};
use super::truth::{InvoiceStatus, SubscriptionStatus as Status};
use super::{Change, Item, Life, LifeStep};
use crate::testkit::provider::story::DAY_SECONDS;

const LONGEST_TRIAL_SECONDS: i64 = 14 * DAY_SECONDS;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Subscription {
    pub status: Status,
    pub item: Item,
    /// The latest one, or the trial. `None` until the first begins.
    pub period: Option<Period>,
    pub trial: Option<Period>,
    /// When a scheduled cancellation takes effect, or took it.
    pub cancel_at: Option<i64>,
    pub cancel_requested_at: Option<i64>,
    pub ended_at: Option<i64>,
    pub is_collection_held: bool,
}

/// How an attempt to collect an invoice ended.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Attempt {
    Paid,
    Declined,
}

/// A subscription just after one step.
#[derive(Clone, Copy, Debug)]
pub struct LifeState {
    pub at: i64,
    pub change: Change,
    pub subscription: Subscription,
    pub status_changed_at: i64,
    /// The latest invoice. No earlier one is open.
    pub invoice: Option<Invoice>,
    /// Whether this step made that invoice.
    pub is_invoice_new: bool,
    /// This step's attempt to collect that invoice, if it made one.
    pub attempt: Option<Attempt>,
    /// Neither count includes a trial.
    pub periods_begun: i64,
    pub periods_paid: i64,
}

impl Life {
    /// The subscription after each of its steps, in order.
    pub(crate) fn states(&self) -> Vec<LifeState> {
        let mut states: Vec<LifeState> = Vec::with_capacity(self.steps.len());
        for &step in &self.steps {
            states.push(self.state_after(states.last().copied(), step));
        }
        states
    }

    pub(crate) fn final_state(&self) -> LifeState {
        self.states().pop().expect("a life has a step")
    }

    /// Each invoice as it stands in the end, oldest first.
    pub(crate) fn invoices(&self) -> Vec<Invoice> {
        let mut invoices = Vec::new();
        for invoice in self.states().iter().filter_map(|state| state.invoice) {
            invoices.truncate(invoice.position);
            invoices.push(invoice);
        }
        invoices
    }

    pub(super) fn state_after(&self, before: Option<LifeState>, step: LifeStep) -> LifeState {
        let before = before.unwrap_or_else(|| LifeState::before_first(step));
        let mut state = LifeState {
            at: step.at,
            change: step.change,
            is_invoice_new: false,
            attempt: None,
            ..before
        };
        state.bill(self);
        state.collect();
        state.change_terms();

        if let Some(status) = status_after(step.change)
            && status != before.subscription.status
        {
            state.subscription.status = status;
            state.status_changed_at = step.at;
        }
        state
    }
}

/// `None` for a change that leaves the status alone.
fn status_after(change: Change) -> Option<Status> {
    use Change::*;
    match change {
        Wait | FailStart => Some(Status::Incomplete),
        StartTrial => Some(Status::Trialing),
        Start | Renew | Recover | Resume | Restart => Some(Status::Active),
        FailRenewal => Some(Status::PastDue),
        GiveUp => Some(Status::Unpaid),
        Pause | PauseAtPeriodEnd => Some(Status::Paused),
        End | Cancel => Some(Status::Canceled),
        Expire => Some(Status::Expired),
        FailRetry | WriteOff | Switch(_) | Upgrade(_) => None,
        HoldCollection | ReleaseCollection | ScheduleCancel | WithdrawCancel => None,
    }
}

impl Subscription {
    pub fn period_end(&self) -> Option<i64> {
        self.period.map(|period| period.end)
    }

    /// The end of the trial, for as long as that runs.
    pub fn running_trial_end(&self) -> Option<i64> {
        self.period_end()
            .filter(|_| self.status == Status::Trialing)
    }
}

impl LifeState {
    /// How many attempts at the latest invoice were declined, unless it was paid after all.
    pub fn failures(&self) -> usize {
        let unpaid = self.invoice.filter(|invoice| !invoice.is_paid());
        unpaid.map_or(0, |invoice| invoice.attempts)
    }

    fn before_first(step: LifeStep) -> Self {
        let subscription = Subscription {
            status: Status::Incomplete,
            item: Item::FIRST,
            period: None,
            trial: None,
            cancel_at: None,
            cancel_requested_at: None,
            ended_at: None,
            is_collection_held: false,
        };
        Self {
            at: step.at,
            change: step.change,
            subscription,
            status_changed_at: step.at,
            invoice: None,
            is_invoice_new: false,
            attempt: None,
            periods_begun: 0,
            periods_paid: 0,
        }
    }

    /// Begins the period and makes the invoice that the change calls for, if any.
    fn bill(&mut self, life: &Life) {
        match self.change {
            Change::StartTrial => self.begin_trial(life),
            Change::Start | Change::FailStart => {
                self.begin_period(life, InvoiceReason::FirstPeriod, self.at);
            }
            Change::Restart => self.begin_period(life, InvoiceReason::Restart, self.at),
            Change::Renew | Change::FailRenewal => {
                self.begin_period(life, InvoiceReason::Renewal, self.period_end());
            }
            Change::Upgrade(item) => {
                let from = std::mem::replace(&mut self.subscription.item, item);
                let rest = Period {
                    start: self.at,
                    end: self.period_end(),
                };
                self.add_invoice(life, InvoiceReason::Upgrade { from }, rest);
            }
            _ => {}
        }
    }

    fn begin_trial(&mut self, life: &Life) {
        let trial = Period {
            start: self.at,
            end: self.at + life.period_seconds().min(LONGEST_TRIAL_SECONDS),
        };
        self.subscription.period = Some(trial);
        self.subscription.trial = Some(trial);
        self.add_invoice(life, InvoiceReason::Trial, trial);
        self.close_invoice(InvoiceStatus::Paid);
    }

    fn begin_period(&mut self, life: &Life, reason: InvoiceReason, start: i64) {
        let period = Period {
            start,
            end: start + life.period_seconds(),
        };
        self.subscription.period = Some(period);
        self.periods_begun += 1;
        self.add_invoice(life, reason, period);
    }

    fn add_invoice(&mut self, life: &Life, reason: InvoiceReason, period: Period) {
        let item = self.subscription.item;
        self.is_invoice_new = true;
        self.invoice = Some(Invoice {
            position: self.invoice.map_or(0, |earlier| earlier.position + 1),
            reason,
            item,
            period,
            total: life.total_of(reason, item, period),
            status: InvoiceStatus::Open,
            issued_at: self.at,
            attempts: 0,
            closed_at: None,
        });
    }

    /// Makes the change's attempt at the open invoice, or closes that without one.
    fn collect(&mut self) {
        use Change::*;
        match self.change {
            Start | Renew | Restart | Recover => {
                self.try_to_collect(Attempt::Paid);
                self.periods_paid += 1;
            }
            Upgrade(_) => self.try_to_collect(Attempt::Paid),
            FailStart | FailRenewal | FailRetry | GiveUp => self.try_to_collect(Attempt::Declined),
            Expire => self.close_invoice(InvoiceStatus::Void),
            WriteOff => self.close_invoice(InvoiceStatus::Uncollectible),
            _ => {}
        }
    }

    fn try_to_collect(&mut self, attempt: Attempt) {
        let invoice = self.invoice.as_mut().expect("a life bills, then collects");
        invoice.attempts += 1;
        self.attempt = Some(attempt);
        if attempt == Attempt::Paid {
            self.close_invoice(InvoiceStatus::Paid);
        }
    }

    fn close_invoice(&mut self, status: InvoiceStatus) {
        if let Some(invoice) = &mut self.invoice {
            invoice.close(status, self.at);
        }
    }

    fn change_terms(&mut self) {
        let subscription = &mut self.subscription;
        match self.change {
            Change::Switch(item) => subscription.item = item,
            Change::HoldCollection => subscription.is_collection_held = true,
            Change::ReleaseCollection => subscription.is_collection_held = false,
            Change::ScheduleCancel => {
                subscription.cancel_at = subscription.period_end();
                subscription.cancel_requested_at = Some(self.at);
            }
            Change::WithdrawCancel => {
                subscription.cancel_at = None;
                subscription.cancel_requested_at = None;
            }
            Change::Cancel => {
                subscription.cancel_at = None;
                subscription.cancel_requested_at = Some(self.at);
                subscription.ended_at = Some(self.at);
            }
            Change::End | Change::Expire => subscription.ended_at = Some(self.at),
            _ => {}
        }
    }

    fn period_end(&self) -> i64 {
        let end = self.subscription.period_end();
        end.expect("a life begins a period before it ends one")
    }
}
