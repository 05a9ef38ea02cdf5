//! What a subscription bills for one period, or for the rest of one.

use super::truth::InvoiceStatus;
use super::{Item, Life};
use crate::testkit::provider::story::DAY_SECONDS;

/// In Unix time.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Period {
    pub start: i64,
    pub end: i64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum InvoiceReason {
    /// It is for nothing, and so is paid from the start.
    Trial,
    FirstPeriod,
    Renewal,
    /// A new period after a pause.
    Restart,
    Upgrade {
        from: Item,
    },
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Invoice {
    /// Its position among the life's invoices.
    pub position: usize,
    pub reason: InvoiceReason,
    pub item: Item,
    /// The time that it pays for. The invoice is drafted when that begins.
    pub period: Period,
    pub total: i64,
    pub status: InvoiceStatus,
    /// When it was issued, and the first attempt to collect it was made.
    pub issued_at: i64,
    pub attempts: usize,
    /// When it was paid, voided or written off.
    pub closed_at: Option<i64>,
}

impl Invoice {
    pub fn is_paid(&self) -> bool {
        self.status == InvoiceStatus::Paid
    }

    pub fn paid_at(&self) -> Option<i64> {
        self.closed_at.filter(|_| self.is_paid())
    }

    pub fn amount_paid(&self) -> i64 {
        if self.is_paid() { self.total } else { 0 }
    }

    /// As it stood before it was issued, or before any attempt to collect it.
    pub fn untried(self, status: InvoiceStatus) -> Self {
        Self {
            status,
            attempts: 0,
            closed_at: None,
            ..self
        }
    }

    pub(super) fn close(&mut self, status: InvoiceStatus, at: i64) {
        self.status = status;
        self.closed_at = Some(at);
    }
}

impl Life {
    pub(super) fn total_of(&self, reason: InvoiceReason, item: Item, period: Period) -> i64 {
        match reason {
            InvoiceReason::Trial => 0,
            InvoiceReason::Upgrade { from } => {
                self.prorated(self.price_of(item) - self.price_of(from), period)
            }
            _ => self.price_of(item),
        }
    }

    /// The share of a whole period's amount that falls on the whole days of `rest`, rounded down
    /// but never to nothing: with 20 of 30 days left, 1000 is 666.
    pub(crate) fn prorated(&self, amount: i64, rest: Period) -> i64 {
        let step = self.base_price.step;
        let days_left = (rest.end - rest.start) / DAY_SECONDS;
        let steps = amount / step * days_left / self.period_days;
        steps.max(1) * step
    }
}
