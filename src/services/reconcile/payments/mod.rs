//! Reconciles payments. Each page of them goes through the same steps:
//!
//! 1. [`snapshot`] reads our side.
//! 2. [`ask`] gets the provider's side, which [`provider_view`] turns into a state like ours.
//! 3. [`difference`] says how the two differ.
//! 4. [`mend`] opens mismatches, books the provider's answers, and closes what then agrees.
//!
//! [`stages`] says which payments a run looks at, and [`compare`] takes a page through the steps.

mod ask;
mod compare;
pub mod comparison;
mod difference;
pub mod mend;
mod preflight;
pub mod provider_view;
pub mod snapshot;
mod stages;

use std::time::Duration;

use super::error::Error;
use super::progress::RunCounts;
use super::run::{self, ActiveRun};
use stages::StageReader;

/// Does a run to its end, from where it stands. After a failure its progress is kept, and the
/// schedule waits for `pause` before it resumes.
pub async fn reconcile(mut run: ActiveRun<'_>, pause: Duration) -> Result<RunCounts, Error> {
    let db = &run.context.db;
    let row = run.row;
    let result = run::while_leased(db, row, Box::pin(check_and_compare(&mut run))).await;
    run.end(result, pause).await
}

async fn check_and_compare(run: &mut ActiveRun<'_>) -> Result<(), Error> {
    run.check_allowance().await?;
    run.importer().catch_up_with_queue().await?;
    preflight::check_member_accounts(run).await?;
    preflight::check_key(run).await?;

    StageReader::new(run).read_remaining_stages().await
}
