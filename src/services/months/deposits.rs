//! Names a month's payouts that no statement shows. No check misses a deposit until the statements
//! cover all days on which it can come.

use chrono::NaiveDate;

use crate::db::bank::matches;
use crate::db::browse::unchecked_payouts::{self, UncheckedPayouts};
use crate::db::months::period::Period;
use crate::db::{Result, Session};
use crate::domain::accounting::month::Month;
use crate::domain::accounting::open_item::{OpenItem, OpenItemKind};
use crate::domain::bank::days::DaySpan;
use crate::domain::words::count;

/// One item for each run of days whose statements are needed.
pub async fn not_shown(conn: &mut Session, period: &Period) -> Result<Vec<OpenItem>> {
    let closed_until = matches::closed_until(conn).await?;
    let mut days = unchecked_payouts::by_day(conn).await?;
    days.retain(|day| day.mode == period.mode && Month::of(day.arrival_date) <= period.month);
    days.retain(|day| !is_history(day, closed_until));

    Ok(days.chunk_by(need_one_statement).map(item).collect())
}

/// Whoever begins to import statements late accepts the earlier payouts once, and not each month.
fn is_history(day: &UncheckedPayouts, closed_until: Option<NaiveDate>) -> bool {
    let is_closed = closed_until.is_some_and(|last_day| day.arrival_date <= last_day);
    is_closed && day.precede_statements
}

fn need_one_statement(earlier: &UncheckedPayouts, later: &UncheckedPayouts) -> bool {
    earlier.currency == later.currency && window(later).first <= window(earlier).last
}

fn window(day: &UncheckedPayouts) -> DaySpan {
    DaySpan::of_deposit(day.arrival_date)
}

/// `days` are in order, and at least one.
fn item(days: &[UncheckedPayouts]) -> OpenItem {
    let (first, last) = (&days[0], &days[days.len() - 1]);
    let payouts: i64 = days.iter().map(|day| day.count).sum();
    let amounts = days.iter().map(|day| day.amount);
    let amount = amounts.fold(0, i64::saturating_add);

    let text = format!(
        "no bank statement shows {} of {}, such as {}. Import the statements in {} from {} to {}",
        count(payouts.unsigned_abs(), "payout"),
        first.currency.pretty(amount),
        first.example,
        first.currency.code(),
        window(first).first,
        window(last).last,
    );
    OpenItem::new(OpenItemKind::Coverage, text)
}
