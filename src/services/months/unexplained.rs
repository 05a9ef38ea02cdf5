//! Lists what is still unexplained in a month, in words.

use serde_json::Value;

use super::deposits;
use crate::db::browse::Scope;
use crate::db::months::contents;
use crate::db::months::period::Period;
use crate::db::months::unexplained::{self, OpenMismatch};
use crate::db::{self, Result, Session};
use crate::domain::accounting::open_item::{OpenItem, OpenItemKind as Kind};
use crate::domain::money::Currency;
use crate::domain::settlement::journal::LedgerAccount;
use crate::domain::words::count;

/// More mismatches than this are only counted.
const MOST_MISMATCHES: i64 = 100;

/// For months that follow each other, oldest first.
pub async fn list(conn: &mut Session, periods: &[Period]) -> Result<Vec<OpenItem>> {
    let Some(last) = periods.last() else {
        return Ok(Vec::new());
    };

    let mut items = mismatches(conn, last).await?;
    for period in periods {
        items.extend(suspense(conn, period).await?);
        items.extend(sales_without_rate(conn, period).await?);
    }
    items.extend(short_coverage(conn, last).await?);
    items.extend(deposits::not_shown(conn, last).await?);
    items.extend(backlog(conn, last).await?);

    let restore = db::restores::latest(conn).await?;
    if restore.is_some_and(|restore| restore.finished_at.is_none()) {
        let text = "a restore is unfinished, so money may still be missing";
        items.push(OpenItem::new(Kind::Restore, text.to_owned()));
    }
    Ok(items)
}

async fn mismatches(conn: &mut Session, period: &Period) -> Result<Vec<OpenItem>> {
    let open = unexplained::mismatches(conn, period, MOST_MISMATCHES).await?;
    let mut items: Vec<_> = open.iter().map(mismatch_item).collect();

    let unlisted = open.first().map_or(0, |first| first.total) - open.len() as i64;
    if unlisted > 0 {
        let text = count(unlisted.unsigned_abs(), "more mismatch");
        items.push(OpenItem::new(Kind::Mismatch, text));
    }
    Ok(items)
}

/// Like `mismatch 7, deposit differs: po_1, ours $100.00, theirs $99.99`.
fn mismatch_item(mismatch: &OpenMismatch) -> OpenItem {
    let kind = mismatch.kind.replace('_', " ");
    let mut text = format!("mismatch {}, {kind}: {}", mismatch.id, mismatch.entity_id);
    for (whose, side) in [("ours", &mismatch.ours), ("theirs", &mismatch.theirs)] {
        if let Some(amount) = side.as_ref().and_then(amount_of) {
            text += &format!(", {whose} {amount}");
        }
    }
    OpenItem {
        mismatch: Some(mismatch.id),
        ..OpenItem::new(Kind::Mismatch, text)
    }
}

fn amount_of(side: &Value) -> Option<String> {
    let amount = side["amount"].as_i64().or(side["captured"].as_i64())?;
    Some(money(amount, side["currency"].as_str()?))
}

fn money(amount: i64, code: &str) -> String {
    match code.parse::<Currency>() {
        Ok(currency) => currency.pretty(amount),
        Err(_) => format!("{amount} {code}"),
    }
}

async fn suspense(conn: &mut Session, period: &Period) -> Result<Vec<OpenItem>> {
    let mut items = Vec::new();
    for sum in contents::sums(conn, period, &Scope::default()).await? {
        if sum.ledger_account == LedgerAccount::Suspense.into_str() {
            let amount = money(sum.amount, &sum.currency);
            let text = format!("{amount} went to suspense in {}", period.month);
            items.push(OpenItem::new(Kind::Suspense, text));
        }
    }
    Ok(items)
}

async fn sales_without_rate(conn: &mut Session, period: &Period) -> Result<Vec<OpenItem>> {
    let Some(book_currency) = period.settings.currency else {
        return Ok(Vec::new());
    };

    let mut items = Vec::new();
    for sales in unexplained::unsettled_foreign_sales(conn, period, book_currency).await? {
        let text = format!(
            "sales of {} in {}, such as {}, have not settled, and so have no rate to {}",
            sales.currency.pretty(sales.amount),
            period.month,
            sales.example,
            book_currency.code(),
        );
        items.push(OpenItem::new(Kind::NoRate, text));
    }
    Ok(items)
}

async fn short_coverage(conn: &mut Session, period: &Period) -> Result<Vec<OpenItem>> {
    let mut items = Vec::new();
    for short in unexplained::short_coverage(conn, period).await? {
        let how_far = match short.complete_until {
            Some(until) => format!("only until {}", until.format("%Y-%m-%d %H:%M UTC")),
            None => "only in part".to_owned(),
        };
        let account = format!("{}:{}", short.provider, short.account);
        let text = format!("the lines of {account} have been read {how_far}");
        items.push(OpenItem::new(Kind::Coverage, text));
    }
    Ok(items)
}

async fn backlog(conn: &mut Session, period: &Period) -> Result<Vec<OpenItem>> {
    let backlog = unexplained::backlog(conn, period).await?;

    let mut items = Vec::new();
    if backlog.has_settlement_work {
        let text = "lines, payments or payouts are still queued to be checked";
        items.push(OpenItem::new(Kind::QueuedWork, text.to_owned()));
    }
    if backlog.dead_letters > 0 {
        let text = count(backlog.dead_letters.unsigned_abs(), "dead letter");
        items.push(OpenItem::new(Kind::DeadLetters, text));
    }
    if backlog.unapplied_events > 0 {
        let events = count(backlog.unapplied_events.unsigned_abs(), "event");
        let text = format!("{events} not applied yet");
        items.push(OpenItem::new(Kind::UnappliedEvents, text));
    }
    Ok(items)
}
