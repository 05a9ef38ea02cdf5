//! The result of reconciling one account, as the operator sees it.

use serde::Serialize;

use super::RunCounts;
use crate::db::{self, reconciliations};
use crate::domain::Timestamp;
use crate::domain::account::Account;
use crate::services::Context;

#[derive(Serialize)]
pub struct AccountSummary {
    pub account: String,
    /// An interrupted run was finished first.
    pub resumed: bool,
    #[serde(flatten)]
    pub counts: RunCounts,
    pub open_mismatches: i64,
    /// The start of the account's coverage.
    pub complete_from: Option<Timestamp>,
    /// The end of the account's coverage.
    pub complete_until: Option<Timestamp>,
}

impl AccountSummary {
    /// A run's counts, with the account's coverage and open mismatches as they stand now.
    pub(super) async fn read(
        context: &Context,
        account: &Account,
        counts: RunCounts,
    ) -> db::Result<Self> {
        let mut conn = context.db.conn().await?;
        let coverage = reconciliations::coverage(&mut conn, account).await?;
        let open_mismatches = reconciliations::open_mismatches(&mut conn, account).await?;

        Ok(Self {
            account: account.to_string(),
            resumed: false,
            counts,
            open_mismatches,
            complete_from: coverage.map(|covered| covered.from),
            complete_until: coverage.map(|covered| covered.until),
        })
    }
}
