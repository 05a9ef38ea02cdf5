//! Reads the present state of payouts.

use chrono::NaiveDate;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::amount_argument::AmountArgument;
use super::bank::BankEntry;
use super::select::{self, Page, Scope, Select};
use super::typed;
use crate::db::{Result, Session};
use crate::domain::money::Currency;
use crate::domain::settlement::payout::PayoutStatus;
use crate::domain::{InboxId, Timestamp};

#[derive(Serialize, JsonSchema, sqlx::FromRow)]
pub struct Payout {
    pub id: i64,
    pub provider: String,
    pub account: String,
    pub mode: String,
    pub payout_id: String,
    pub status: String,
    pub currency: String,
    /// Positive when it goes to the bank.
    pub amount: i64,
    pub created_at: Timestamp,
    /// The day on which the bank is expected to book it.
    pub arrival_date: NaiveDate,
    /// The net of the lines that it pays out. Null if no line names it.
    pub lines_net: Option<i64>,
    pub line_count: i64,
    /// Its deposit, once that is on a statement.
    pub bank_entry_id: Option<i64>,
    /// What the bank has booked with that entry.
    pub deposited: Option<i64>,
    pub deposited_on: Option<NaiveDate>,
    /// False if it goes to something that has no bank statement.
    pub goes_to_bank: bool,
    /// What the statement may show of it beside its ID.
    pub bank_references: Vec<String>,
    /// The kinds of its open mismatches.
    pub open_mismatches: Vec<String>,
    /// The events that tell of it.
    pub inbox_ids: Vec<InboxId>,
    /// How we learn which lines it pays out.
    #[serde(skip)]
    pub members: String,
}

impl Payout {
    /// Exactly its account.
    pub fn scope(&self) -> Scope {
        Scope::of(&self.provider, &self.account, &self.mode)
    }
}

#[derive(Clone, Default, clap::Args, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[group(skip)]
pub struct Filter {
    #[command(flatten)]
    #[serde(flatten)]
    pub scope: Scope,
    /// Only this status: pending, paid, failed or canceled
    #[arg(long)]
    pub status: Option<PayoutStatus>,
    /// Only those of this amount, or whose deposit has it, as in 9412.07
    #[arg(long, allow_hyphen_values = true)]
    pub amount: Option<AmountArgument>,
    /// Only the payout with this ID
    #[arg(long, value_name = "ID", value_parser = typed::id_flag)]
    #[serde(deserialize_with = "typed::id_key")]
    pub payout: Option<String>,
}

const TABLE: &str = "hookledger.payout_records";

const SELECT: &str = "
    SELECT id, provider, account, mode, payout_id, status, currency, amount, created_at,
           arrival_date, lines_net, line_count, bank_entry_id, goes_to_bank, bank_references,
           inbox_ids, members, deposited, deposited_on,
           ARRAY(SELECT kind FROM hookledger.mismatches m
                 WHERE (m.payment_id, m.provider, m.account, m.mode)
                       = (p.payout_id, p.provider, p.account, p.mode)
                   AND resolved_at IS NULL
                 ORDER BY kind) AS open_mismatches
    FROM hookledger.payout_records p
    LEFT JOIN (SELECT id AS bank_entry_id, amount AS deposited, booked_on AS deposited_on
               FROM hookledger.bank_entry_records) deposit USING (bank_entry_id)";

const HAS_ID: &str = "payout_id = ?";

/// Each value is like `USD941207`.
const HAS_AMOUNT: &str =
    "currency || abs(amount) = ANY (?) OR currency || abs(deposited) = ANY (?)";

/// The latest to arrive comes first.
pub async fn list(conn: &mut Session, filter: &Filter, page: Page) -> Result<Vec<Payout>> {
    let amounts = match &filter.amount {
        Some(amount) => Some(in_each_currency(conn, amount).await?),
        None => None,
    };
    Select::new(SELECT)
        .scope(&filter.scope)
        .filter("status = ?", filter.status.map(|status| status.into_str()))
        .filter(HAS_ID, filter.payout.as_deref())
        .filter(HAS_AMOUNT, amounts)
        .page_by_time(conn, TABLE, "arrival_date", page)
        .await
}

/// What the typed amount is in each currency that has a payout.
async fn in_each_currency(conn: &mut Session, amount: &AmountArgument) -> Result<Vec<String>> {
    let codes = sqlx::query_scalar!("SELECT DISTINCT currency FROM hookledger.payout_records")
        .fetch_all(conn)
        .await?;

    let with_amount = |code: &String| {
        let currency: Currency = code.parse().ok()?;
        Some(format!("{code}{}", amount.minor_units(currency)?))
    };
    Ok(codes.iter().filter_map(with_amount).collect())
}

/// The payouts that have this ID, in any account of the scope, or else this row number.
pub async fn find(conn: &mut Session, id: &str, scope: &Scope) -> Result<Vec<Payout>> {
    select::by_id_or_number(conn, SELECT, HAS_ID, id, scope).await
}

pub async fn get(conn: &mut Session, id: i64) -> Result<Option<Payout>> {
    Select::new(SELECT).one(conn, "id = ?", id).await
}

/// The entries with which the bank has booked it, or given it back. The first comes first.
pub async fn bank_entries(conn: &mut Session, payout: &Payout) -> Result<Vec<BankEntry>> {
    let entries = sqlx::query_as!(
        BankEntry,
        r#"SELECT e.id AS "id!", e.bank_account AS "bank_account!", m.mode,
                  e.booked_on AS "booked_on!", e.currency AS "currency!", e.amount AS "amount!",
                  e.reference, e.payout_id, m.basis AS "matched_by?"
           FROM hookledger.bank_matches m
           JOIN hookledger.bank_entries e ON e.id = m.entry_id
           WHERE (m.payout_id, m.provider, m.account, m.mode) = ($1, $2, $3, $4)
           ORDER BY e.booked_on, e.id"#,
        payout.payout_id,
        payout.provider,
        payout.account,
        payout.mode,
    )
    .fetch_all(conn)
    .await?;
    Ok(entries)
}
