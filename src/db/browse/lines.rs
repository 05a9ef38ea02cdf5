//! Reads the lines of the providers' balances, their sums, and what each has posted.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::select::{self, Page, Scope, Select};
use super::typed;
use crate::db::{Result, Session};
use crate::domain::settlement::journal::Source;
use crate::domain::settlement::line::LineKind;
use crate::domain::{InboxId, Timestamp};

#[derive(Serialize, JsonSchema, sqlx::FromRow)]
pub struct SettlementLine {
    pub id: i64,
    pub provider: String,
    pub account: String,
    pub mode: String,
    pub line_id: String,
    pub kind: String,
    /// The provider's own word for the kind.
    pub provider_type: String,
    pub payment_id: Option<String>,
    /// The payout that paid it out.
    pub payout_id: Option<String>,
    /// The payout that leaves or comes back with it.
    pub about_payout: Option<String>,
    pub currency: String,
    /// Positive when money comes in.
    pub gross: i64,
    /// Positive when it is charged. It includes `fee_tax`.
    pub fee: i64,
    pub fee_tax: i64,
    /// Tax on the sale that the provider keeps.
    pub tax_withheld: i64,
    /// What the balance gains.
    pub net: i64,
    /// The gross in the payment's own currency, if that is another.
    pub original_amount: Option<i64>,
    pub original_currency: Option<String>,
    pub effective_at: Timestamp,
    /// The events that tell of it.
    pub inbox_ids: Vec<InboxId>,
}

impl SettlementLine {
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
    /// Only this kind: capture, refund, dispute, fee, reserve, transfer, adjustment, conversion,
    /// payout or unknown
    #[arg(long)]
    pub kind: Option<LineKind>,
    /// Only the lines that this payout pays out
    #[arg(long, value_name = "ID", value_parser = typed::id_flag)]
    #[serde(deserialize_with = "typed::id_key")]
    pub payout: Option<String>,
    /// Only the lines of this payment
    #[arg(long, value_name = "ID", value_parser = typed::id_flag)]
    #[serde(deserialize_with = "typed::id_key")]
    pub payment: Option<String>,
    /// Only the line with this ID
    #[arg(long, value_name = "ID", value_parser = typed::id_flag)]
    #[serde(deserialize_with = "typed::id_key")]
    pub line: Option<String>,
}

impl Filter {
    fn narrow(&self, select: Select) -> Select {
        select
            .scope(&self.scope)
            .filter("kind = ?", self.kind.map(|kind| kind.into_str()))
            .filter("payout_id = ?", self.payout.as_deref())
            .filter("payment_id = ?", self.payment.as_deref())
            .filter(HAS_ID, self.line.as_deref())
    }
}

const TABLE: &str = "hookledger.line_records";

const SELECT: &str = "
    SELECT id, provider, account, mode, line_id, kind, provider_type, payment_id, payout_id,
           about_payout, currency, gross, fee + fee_tax AS fee, fee_tax, tax_withheld, net,
           original_amount, original_currency, effective_at, inbox_ids
    FROM hookledger.line_records";

const HAS_ID: &str = "line_id = ?";

/// The time in a form that no index has. To find a large payout's lines, Postgres would otherwise
/// walk back through all the lines since.
const UNINDEXED_TIME: &str = "effective_at + interval '0'";

/// The latest comes first.
pub async fn list(conn: &mut Session, filter: &Filter, page: Page) -> Result<Vec<SettlementLine>> {
    let has_own_index = filter.payout.is_some() || filter.payment.is_some();
    let time = if has_own_index {
        UNINDEXED_TIME
    } else {
        "effective_at"
    };
    let select = filter.narrow(Select::new(SELECT));
    select.page_by_time(conn, TABLE, time, page).await
}

/// The lines with which a payout has left and come back, the latest first.
pub async fn about_payout(
    conn: &mut Session,
    payout_id: &str,
    scope: &Scope,
    page: Page,
) -> Result<Vec<SettlementLine>> {
    Select::new(SELECT)
        .scope(scope)
        .filter("about_payout = ?", Some(payout_id))
        .page_by_time(conn, TABLE, UNINDEXED_TIME, page)
        .await
}

/// The lines that have this ID, in any account of the scope, or else this row number.
pub async fn find(conn: &mut Session, id: &str, scope: &Scope) -> Result<Vec<SettlementLine>> {
    select::by_id_or_number(conn, SELECT, HAS_ID, id, scope).await
}

pub async fn get(conn: &mut Session, id: i64) -> Result<Option<SettlementLine>> {
    Select::new(SELECT).one(conn, "id = ?", id).await
}

/// The sums of the lines of one kind and currency.
#[derive(Serialize, JsonSchema, sqlx::FromRow)]
pub struct LineSums {
    pub kind: String,
    pub currency: String,
    pub count: i64,
    pub gross: i64,
    /// It includes `fee_tax`.
    pub fee: i64,
    pub fee_tax: i64,
    pub tax_withheld: i64,
    pub net: i64,
}

const SELECT_SUMS: &str = "
    SELECT kind, currency, count(*), sum(gross)::bigint AS gross, sum(fee + fee_tax)::bigint AS fee,
           sum(fee_tax)::bigint AS fee_tax, sum(tax_withheld)::bigint AS tax_withheld,
           sum(net)::bigint AS net
    FROM hookledger.line_records";

/// It reads each line that the filter finds, so that should name a payout or a payment.
pub async fn sums(conn: &mut Session, filter: &Filter) -> Result<Vec<LineSums>> {
    let select = filter.narrow(Select::new(SELECT_SUMS));
    let mut query = select.group_by("currency, kind");
    Ok(query.build_query_as().fetch_all(conn).await?)
}

/// A transfer of the journal that a line has posted.
#[derive(Serialize, JsonSchema)]
pub struct LineTransfer {
    pub kind: String,
    pub debit_account: String,
    pub credit_account: String,
    pub amount: i64,
    pub currency: String,
    pub effective_at: Timestamp,
}

/// In the order in which they were posted.
pub async fn transfers(conn: &mut Session, line: &SettlementLine) -> Result<Vec<LineTransfer>> {
    let source = Source::Line(line.line_id.clone()).to_string();
    let transfers = sqlx::query_as!(
        LineTransfer,
        "SELECT kind, debit_account, credit_account, amount, currency, effective_at
         FROM hookledger.settlement_transfers
         WHERE (source, provider, account, mode) = ($1, $2, $3, $4)
         ORDER BY sequence",
        source,
        line.provider,
        line.account,
        line.mode,
    )
    .fetch_all(conn)
    .await?;
    Ok(transfers)
}
