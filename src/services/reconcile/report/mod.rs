//! Reconciliation from a report, for a provider without a read API.

mod checked;
mod retries;
mod sort;

use std::io;

use super::mend::Mender;
use super::{Counts, Error, Report};
use crate::config::ConfigError;
use crate::db;
use crate::providers::api::Part;
use crate::providers::endpoint::Endpoint;
use crate::providers::report::Overview;
use crate::services::Context;
use checked::ReportedPayment;
pub use checked::{CheckedReport, ReportFile};

const PAYMENTS_AT_ONCE: usize = 200;
const BYTES_AT_ONCE: usize = 1 << 20;

pub struct Reconciled {
    pub overview: Overview,
    /// One for each sub-account in the file.
    pub accounts: Vec<Report>,
}

/// The whole file is checked before anything is booked. It covers no known span, so coverage stays as it is.
pub async fn reconcile(
    context: &Context,
    endpoint: &Endpoint,
    file: &ReportFile,
    quiet: bool,
) -> Result<Reconciled, Error> {
    let refused = |refusal: String| ConfigError::new(format!("{refusal}."));
    let unreadable = |error: io::Error| refused(file.refusal(error));
    let report = file.check(endpoint).map_err(refused)?;
    let mut batches = Batches::of(report).map_err(unreadable)?;

    let mut accounts = Vec::new();
    while let Some(sub_account) = batches.next_sub_account() {
        let account = &endpoint.account.with_sub_account(Some(&sub_account));
        let mender = Mender {
            context,
            endpoint,
            account,
            quiet,
        };
        mender.let_queue_pass().await?;

        let mut counts = Counts::default();
        while let Some(parts) = batches.next_of(&sub_account).map_err(unreadable)? {
            compare(&mender, parts, &mut counts).await?;
        }
        accounts.push(Report::of(context, account, counts).await?);
    }
    Ok(Reconciled {
        overview: batches.report.overview,
        accounts,
    })
}

async fn compare(mender: &Mender<'_>, parts: Vec<Part>, counts: &mut Counts) -> db::Result<()> {
    let (before, verdicts) = mender.weigh(parts).await?;
    mender.settle(&before, &verdicts, counts).await?;
    retries::check(mender, &before, &verdicts).await
}

/// A report's payments, a few of one sub-account at a time.
struct Batches {
    report: CheckedReport,
    next: Option<ReportedPayment>,
}

impl Batches {
    fn of(mut report: CheckedReport) -> io::Result<Self> {
        let next = report.next_payment()?;
        Ok(Self { report, next })
    }

    fn next_sub_account(&self) -> Option<String> {
        self.next
            .as_ref()
            .map(|payment| payment.sub_account.clone())
    }

    /// `None` once the sub-account has no more payments.
    fn next_of(&mut self, sub_account: &str) -> io::Result<Option<Vec<Part>>> {
        let mut parts = Vec::new();
        let mut bytes = 0;
        while parts.len() < PAYMENTS_AT_ONCE && bytes < BYTES_AT_ONCE {
            let Some(payment) = self
                .next
                .take_if(|payment| payment.sub_account == sub_account)
            else {
                break;
            };
            bytes += payment.part.answers.get().len();
            parts.push(payment.part);
            self.next = self.report.next_payment()?;
        }
        Ok(Some(parts).filter(|parts| !parts.is_empty()))
    }
}
