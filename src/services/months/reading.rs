//! The list of months, one month, and its days.

use schemars::JsonSchema;
use serde::Serialize;

use super::calendar::Calendar;
use super::unexplained;
use crate::db;
use crate::db::browse::Scope;
use crate::db::months::contents;
pub use crate::db::months::contents::{AccountSum, DayTotals, LateTransfer, ListedMonth};
use crate::db::months::period::Period;
use crate::domain::Timestamp;
use crate::domain::account::Mode;
use crate::domain::accounting::month::Month;
use crate::domain::accounting::open_item::OpenItem;
use crate::services::{Context, Error};

const MOST_LATE_TRANSFERS: usize = 1000;

#[derive(Serialize, JsonSchema)]
pub struct MonthReport {
    pub month: Month,
    /// `open` or `closed`.
    pub status: &'static str,
    pub has_ended: bool,
    /// An earlier month that is still open, and must be closed first.
    pub waits_for: Option<Month>,
    pub time_zone: String,
    /// The book currency.
    pub currency: Option<&'static str>,
    /// Whose money the sums and late transfers are.
    pub mode: Mode,
    pub starts_at: Timestamp,
    pub ends_at: Timestamp,
    pub closed_at: Option<Timestamp>,
    pub reason: Option<String>,
    /// What stands in the way of closing it, or what was accepted when it was closed.
    pub unexplained: Vec<OpenItem>,
    /// Those that are posted to this month, and those of this month that are posted to a later one.
    pub late_transfers: Vec<LateTransfer>,
    /// Only the first 1,000 are listed.
    pub has_more_late_transfers: bool,
    /// How the month changes each account.
    pub sums: Vec<AccountSum>,
}

pub async fn list(context: &Context) -> db::Result<Vec<ListedMonth>> {
    contents::months(&mut *context.db.conn().await?).await
}

pub async fn period(context: &Context, month: Month) -> Result<Period, Error> {
    let mut conn = context.db.conn().await?;
    let calendar = Calendar::read(context, &mut conn).await?;
    calendar.period(&mut conn, month).await
}

pub async fn report(context: &Context, month: Month, scope: &Scope) -> Result<MonthReport, Error> {
    let mut tx = context.db.begin_long().await?;
    let calendar = Calendar::read(context, &mut tx).await?;
    let period = calendar.period(&mut tx, month).await?;
    let first_open = calendar.first_open(&mut tx).await?;
    let has_ended = db::now(&mut tx).await? >= period.ends_at;

    let closing = period.closing.as_ref();
    let unexplained = match closing {
        Some(closing) => closing.accepted.clone(),
        None => unexplained::list(&mut tx, std::slice::from_ref(&period)).await?,
    };

    let one_more = MOST_LATE_TRANSFERS as i64 + 1;
    let mut late_transfers = contents::late_transfers(&mut tx, &period, scope, one_more).await?;
    let has_more_late_transfers = late_transfers.len() > MOST_LATE_TRANSFERS;
    late_transfers.truncate(MOST_LATE_TRANSFERS);

    let sums = contents::sums(&mut tx, &period, scope).await?;
    tx.rollback().await?;

    Ok(MonthReport {
        month,
        status: closing.map_or("open", |_| "closed"),
        has_ended,
        waits_for: first_open.filter(|first_open| *first_open < month),
        time_zone: period.settings.time_zone.clone(),
        currency: period.settings.currency.map(|currency| currency.code()),
        mode: scope.mode.unwrap_or(period.mode),
        starts_at: period.starts_at,
        ends_at: period.ends_at,
        closed_at: closing.map(|closing| closing.at),
        reason: closing.and_then(|closing| closing.reason.clone()),
        unexplained,
        late_transfers,
        has_more_late_transfers,
        sums,
    })
}

pub async fn days(context: &Context, period: &Period, scope: &Scope) -> db::Result<Vec<DayTotals>> {
    let mut tx = context.db.begin_long().await?;
    let days = contents::days(&mut tx, period, scope).await?;
    tx.rollback().await?;
    Ok(days)
}
