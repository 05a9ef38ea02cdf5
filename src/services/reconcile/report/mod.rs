//! Reconciliation from a report, for a provider without a read API.

mod batches;
mod checked;
mod grouping;
mod retries;
mod sort;

use std::io;

pub use checked::{CheckedReport, ReportFile};

use super::error::Error;
use super::importer::Importer;
use super::payments::comparison::Comparison;
use super::payments::mend::mend;
use super::progress::RunCounts;
use super::summary::AccountSummary;
use crate::config::ConfigError;
use crate::providers::endpoint::Endpoint;
use crate::providers::report::ReportSummary;
use crate::services::Context;
use batches::Batches;

/// Which file to reconcile, and with which endpoint's accounts.
pub struct FileRequest<'a> {
    pub endpoint: &'a Endpoint,
    pub file: &'a ReportFile,
    /// Book what is found, and tell the app nothing.
    pub quiet: bool,
}

/// The result of reconciling one file.
pub struct ReconciledFile {
    pub summary: ReportSummary,
    /// One for each sub-account in the file.
    pub accounts: Vec<AccountSummary>,
}

/// Checks the whole file, and then books what its rows add. A file covers no known span, so
/// coverage stays as it is.
pub async fn reconcile(
    context: &Context,
    request: FileRequest<'_>,
) -> Result<ReconciledFile, Error> {
    let FileRequest {
        endpoint,
        file,
        quiet,
    } = request;
    let refused = |refusal: String| ConfigError::new(format!("{refusal}."));
    let unreadable = |error: io::Error| refused(file.refusal(error));
    let mut report = file.check(endpoint).map_err(refused)?;
    let mut batches = Batches::of(&mut report).map_err(unreadable)?;

    let mut accounts = Vec::new();
    while let Some(sub_account) = batches.next_sub_account() {
        let account = endpoint.account.with_sub_account(Some(&sub_account));
        let importer = Importer {
            context,
            endpoint,
            account: &account,
            quiet,
        };
        importer.catch_up_with_queue().await?;

        let mut counts = RunCounts::default();
        while let Some(parts) = batches.next_of(&sub_account).map_err(unreadable)? {
            let comparison = Comparison::of_parts(importer, parts).await?;
            mend(importer, &comparison, &mut counts).await?;
            retries::check(importer, &comparison).await?;
        }
        accounts.push(AccountSummary::read(context, &account, counts).await?);
    }

    Ok(ReconciledFile {
        summary: report.summary,
        accounts,
    })
}
