//! Hands out a report's payments, a few of one sub-account at a time.

use std::io;

use super::checked::{CheckedReport, ReportedPayment};
use crate::providers::api::PartialAnswers;

const PAYMENTS_AT_ONCE: usize = 200;
const BYTES_AT_ONCE: usize = 1 << 20;

pub struct Batches<'r> {
    report: &'r mut CheckedReport,
    /// The payment that was read ahead, to see which sub-account comes next.
    upcoming: Option<ReportedPayment>,
}

impl<'r> Batches<'r> {
    pub fn of(report: &'r mut CheckedReport) -> io::Result<Self> {
        let upcoming = report.next_payment()?;
        Ok(Self { report, upcoming })
    }

    /// `None` at the end of the report.
    pub fn next_sub_account(&self) -> Option<String> {
        Some(self.upcoming.as_ref()?.sub_account.clone())
    }

    /// `None` once the sub-account has no more payments.
    pub fn next_of(&mut self, sub_account: &str) -> io::Result<Option<Vec<PartialAnswers>>> {
        let is_of_sub_account = |payment: &mut ReportedPayment| payment.sub_account == sub_account;
        let mut parts = Vec::new();
        let mut bytes = 0;
        while parts.len() < PAYMENTS_AT_ONCE && bytes < BYTES_AT_ONCE {
            let Some(payment) = self.upcoming.take_if(is_of_sub_account) else {
                break;
            };
            bytes += payment.part.answers.get().len();
            parts.push(payment.part);
            self.upcoming = self.report.next_payment()?;
        }

        if parts.is_empty() {
            return Ok(None);
        }
        Ok(Some(parts))
    }
}
