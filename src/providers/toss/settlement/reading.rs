//! Asks Toss for what it has paid out, a week at a time, and adds up each day's rows on the way.

use chrono::{Days, NaiveDate};
use futures_util::FutureExt;
use serde::{Deserialize, Serialize};
use serde_json::value::to_raw_value;

use super::row::{DayTotal, PayDay, ROW_FIELDS, read_net, time_of_payout};
use crate::domain::Timestamp;
use crate::domain::failure::Failure;
use crate::providers::api::{ApiFuture, ApiSession, ListQuery, RawJson, answers, query};
use crate::providers::json::Object;
use crate::providers::lines::only_fields_of_each;
use crate::providers::settlement::{SettlementApi, SettlementPage};
use crate::providers::toss::api::client::get;

// The lists of a stored page.
pub const ROWS: &str = "settlements";
pub const TOTALS: &str = "totals";

/// It leaves room on the last page for the lines of the week's payouts.
const PAGE_SIZE: usize = 400;
const DAYS_OF_A_WINDOW: u64 = 7;

pub struct TossSettlement;

impl SettlementApi for TossSettlement {
    fn permissions(&self) -> &'static str {
        "the secret key of the shop's API integration"
    }

    fn listings(&self) -> &'static [&'static str] {
        &[ROWS]
    }

    fn list<'a>(
        &self,
        session: &'a ApiSession,
        query: &'a ListQuery,
    ) -> ApiFuture<'a, SettlementPage> {
        list(session, query).boxed()
    }
}

/// One page of one window of days. It is stored as JSON, so the totals survive a restart.
#[derive(Serialize, Deserialize)]
struct Cursor {
    first_day: NaiveDate,
    page_number: u64,
    /// Of the window's earlier pages.
    totals: Vec<DayTotal>,
}

impl Cursor {
    fn first_page(first_day: NaiveDate) -> Self {
        Self {
            first_day,
            page_number: 1,
            totals: Vec::new(),
        }
    }

    fn add_to_totals(&mut self, day: PayDay, row: &Object) {
        let net = read_net(row, day.currency).ok().map(|net| net.amount());
        match self.totals.iter_mut().find(|total| total.day == day) {
            Some(total) => total.net = total.net.zip(net).and_then(|(sum, it)| sum.checked_add(it)),
            None => self.totals.push(DayTotal { day, net }),
        }
    }
}

async fn list(session: &ApiSession<'_>, asked: &ListQuery<'_>) -> Result<SettlementPage, Failure> {
    let stored_cursor = asked.after.and_then(|text| serde_json::from_str(text).ok());
    let mut cursor = stored_cursor.unwrap_or(Cursor::first_page(first_pay_day(asked.since)));
    let final_day = asked.until.date_naive();
    if cursor.first_day > final_day {
        return Ok(SettlementPage::default());
    }

    let last_day = final_day.min(cursor.first_day + Days::new(DAYS_OF_A_WINDOW - 1));
    let fetched = get_rows(session, &cursor, last_day).await?;
    let has_more_pages = fetched.len() >= PAGE_SIZE;
    let rows = add_up(fetched, &mut cursor, last_day);
    let rows = only_fields_of_each(&rows, ROW_FIELDS)?;

    let mut totals = Vec::new();
    if has_more_pages {
        cursor.page_number += 1;
    } else {
        let as_json = |total| to_raw_value(total).expect("plain fields serialise");
        totals = cursor.totals.iter().map(as_json).collect();
        cursor = Cursor::first_page(last_day + Days::new(1));
    }

    let is_empty = rows.is_empty() && totals.is_empty();
    let next = serde_json::to_string(&cursor).expect("plain fields serialise");
    Ok(SettlementPage {
        answers: (!is_empty).then(|| answers([(ROWS, &rows), (TOTALS, &totals)])),
        next: (cursor.first_day <= final_day).then_some(next),
        // The last day is not over, so the next sync reads it again.
        complete_until: Some(time_of_payout(final_day)),
    })
}

/// The first day whose payout is not made before `since`.
fn first_pay_day(since: Timestamp) -> NaiveDate {
    let day = since.date_naive();
    if time_of_payout(day) < since {
        return day + Days::new(1);
    }
    day
}

async fn get_rows(
    session: &ApiSession<'_>,
    cursor: &Cursor,
    last_day: NaiveDate,
) -> Result<Vec<RawJson>, Failure> {
    let params = query([
        ("startDate", &cursor.first_day),
        ("endDate", &last_day),
        ("dateType", &"paidOutDate"),
        ("page", &cursor.page_number),
        ("size", &PAGE_SIZE),
    ]);
    let answer = get(session, &[ROWS], params).await?;
    serde_json::from_str(answer.get())
        .map_err(|_| Failure::format("the settlements are not a list"))
}

/// Gives the rows to store. One of another window would give its day a total that is not whole. One
/// with no day is stored, and opens a mismatch.
fn add_up(mut rows: Vec<RawJson>, cursor: &mut Cursor, last_day: NaiveDate) -> Vec<RawJson> {
    rows.retain(|raw_row| {
        let Ok(row) = Object::of(raw_row) else {
            return true;
        };
        let Ok(day) = PayDay::of(&row) else {
            return true;
        };
        let is_in_window = (cursor.first_day..=last_day).contains(&day.date);
        if is_in_window {
            cursor.add_to_totals(day, &row);
        }
        is_in_window
    });
    rows
}
