//! Reads bank entries and imports.

use chrono::NaiveDate;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::select::{Page, Select};
use crate::db::{Result, Session};
use crate::domain::Timestamp;

/// One entry of the bank statements.
#[derive(Serialize, JsonSchema, sqlx::FromRow)]
pub struct BankEntry {
    pub id: i64,
    pub bank_account: String,
    pub mode: String,
    pub booked_on: NaiveDate,
    pub currency: String,
    /// In minor units. Positive when money comes in.
    pub amount: i64,
    /// The bank's text. Null once it has expired, or if it could be that of an equal entry.
    pub reference: Option<String>,
    pub payout_id: Option<String>,
    /// What the match rests on: `reference`, `amount` or `person`.
    pub matched_by: Option<String>,
}

#[derive(Clone, Default, clap::Args, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[group(skip)]
pub struct Filter {
    /// Only this bank account, and those below its name
    #[arg(long, value_name = "NAME")]
    pub bank_account: Option<String>,
    /// Only those that match a payout
    #[arg(long, conflicts_with = "unmatched")]
    pub matched: bool,
    /// Only those that match no payout
    #[arg(long)]
    pub unmatched: bool,
    /// Only those of this payout
    #[arg(long, value_name = "ID")]
    pub payout: Option<String>,
    /// Only those of this import
    #[arg(long, value_name = "ID")]
    pub import: Option<i64>,
    /// Only those booked on this day or later, such as 2026-01-01
    #[arg(long, value_name = "DAY")]
    pub from: Option<NaiveDate>,
    /// Only those booked on this day or earlier
    #[arg(long, value_name = "DAY")]
    pub to: Option<NaiveDate>,
}

const SELECT_ENTRIES: &str = "
    SELECT b.*, (SELECT mode FROM hookledger.bank_entry_records WHERE id = b.id) AS mode,
           (SELECT basis FROM hookledger.bank_matches WHERE entry_id = b.id) AS matched_by
    FROM hookledger.bank_entries b";

pub async fn entries(conn: &mut Session, filter: &Filter, page: Page) -> Result<Vec<BankEntry>> {
    let mut select = Select::new(SELECT_ENTRIES);
    if filter.matched {
        select = select.require("payout_id IS NOT NULL");
    }
    if filter.unmatched {
        select = select.require("payout_id IS NULL");
    }

    let is_of_account = "bank_account = ? OR starts_with(bank_account, ? || '/')";
    let is_of_import = "id IN (SELECT entry_id FROM hookledger.bank_sightings WHERE import_id = ?)";
    select
        .filter(is_of_account, filter.bank_account.as_deref())
        .filter("payout_id = ?", filter.payout.as_deref().map(str::trim))
        .filter(is_of_import, filter.import)
        .filter("booked_on >= ?", filter.from)
        .filter("booked_on <= ?", filter.to)
        .page(conn, "id", page)
        .await
}

/// A bank file that has been imported.
#[derive(Serialize, JsonSchema, sqlx::FromRow)]
pub struct BankImport {
    pub id: i64,
    pub bank_account: String,
    pub mode: String,
    pub file_name: String,
    pub format: String,
    pub first_day: Option<NaiveDate>,
    pub last_day: Option<NaiveDate>,
    pub entries: i64,
    /// Those that no earlier import had.
    pub new_entries: i64,
    pub imported_at: Timestamp,
}

const SELECT_IMPORTS: &str = "
    SELECT id, bank_account, mode, file_name, format, first_day, last_day, entries, new_entries,
           imported_at
    FROM hookledger.bank_imports,
         LATERAL (SELECT min(first_day) AS first_day, max(last_day) AS last_day
                  FROM hookledger.bank_statements WHERE import_id = id) days";

pub async fn imports(conn: &mut Session, page: Page) -> Result<Vec<BankImport>> {
    Select::new(SELECT_IMPORTS)
        .require("imported_at IS NOT NULL")
        .page(conn, "id", page)
        .await
}
