//! The result of reading one account, as the operator sees it.

use serde::{Deserialize, Serialize};
use strum::VariantArray;

use crate::db;
use crate::db::settlement::{accounts, gaps};
use crate::domain::Timestamp;
use crate::domain::account::Account;
use crate::domain::settlement::checks::GapKind;
use crate::services::Context;

/// How much has been read. A line counts each time that a list shows it.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Counts {
    pub lines_read: u64,
    pub lines_new: u64,
    pub payouts_new: u64,
}

#[derive(Serialize)]
pub struct AccountSummary {
    pub account: String,
    #[serde(flatten)]
    pub counts: Counts,
    /// Those of the checks on lines, payments, payouts and the balance.
    pub open_mismatches: i64,
    pub start_at: Option<Timestamp>,
    pub complete_until: Option<Timestamp>,
}

impl AccountSummary {
    /// A run's counts, with the account as it stands now.
    pub async fn read(context: &Context, account: &Account, counts: Counts) -> db::Result<Self> {
        let mut conn = context.db.conn().await?;
        let settled = accounts::read(&mut conn, account).await?;
        let kinds: Vec<&str> = GapKind::VARIANTS
            .iter()
            .map(|kind| kind.into_str())
            .collect();

        Ok(Self {
            account: account.to_string(),
            counts,
            open_mismatches: gaps::count_open(&mut conn, account, &kinds).await?,
            start_at: settled.as_ref().map(|settled| settled.start.at),
            complete_until: settled.and_then(|settled| settled.complete_until),
        })
    }
}
