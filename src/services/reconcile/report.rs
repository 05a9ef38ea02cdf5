//! Reconciliation from a report, for a provider without a read API.

use std::collections::BTreeMap;
use std::path::Path;

use super::mend::Mender;
use super::{Counts, Error, Report};
use crate::config::ConfigError;
use crate::providers::api::Part;
use crate::providers::endpoint::Endpoint;
use crate::services::Context;

const LARGEST_FILE: u64 = 256 << 20;
const PAYMENTS_AT_ONCE: usize = 200;

/// The whole file is read before anything is booked. It covers no known span, so coverage stays as it is.
pub async fn reconcile(
    context: &Context,
    endpoint: &Endpoint,
    file: &Path,
    quiet: bool,
) -> Result<Vec<Report>, Error> {
    let by_account = read(endpoint, file)
        .map_err(|cause| ConfigError::new(format!("cannot use {}: {cause}.", file.display())))?;
    let mut reports = Vec::new();
    for (sub_account, mut parts) in by_account {
        let account = &endpoint.account.with_sub_account(sub_account.as_deref());
        let (mender, mut counts) = (Mender { context, endpoint, account, quiet }, Counts::default());
        mender.book_queue().await?;
        while !parts.is_empty() {
            let (before, verdicts) =
                mender.weigh(parts.split_off(parts.len().saturating_sub(PAYMENTS_AT_ONCE))).await?;
            mender.settle(&before, &verdicts, &mut counts).await?;
        }
        reports.push(Report::of(context, account, counts).await?);
    }
    Ok(reports)
}

/// What the report says of each payment, by sub-account.
pub fn read(endpoint: &Endpoint, file: &Path) -> Result<BTreeMap<Option<String>, Vec<Part>>, String> {
    let reader = endpoint.provider.report_reader();
    let reader =
        reader.ok_or(format!("{} is not reconciled from a report. Use --since", endpoint.provider.name()))?;
    if std::fs::metadata(file).is_ok_and(|file| file.len() > LARGEST_FILE) {
        return Err("it is over 256 MiB. Download a shorter span".to_owned());
    }
    let mut by_account: BTreeMap<_, Vec<_>> = BTreeMap::new();
    let content = reader(&std::fs::read(file).map_err(|error| error.to_string())?)?;
    content.skipped.iter().for_each(|cause| tracing::warn!("a row of the report is left out: {cause}"));
    for (sub_account, part) in content.parts {
        by_account.entry(sub_account).or_default().push(part);
    }
    Some(by_account).filter(|found| !found.is_empty()).ok_or("no row of it is about a payment".to_owned())
}
