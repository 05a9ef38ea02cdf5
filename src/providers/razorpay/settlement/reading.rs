//! Asks Razorpay for its settlements, and for the rows that were settled on each day.

use std::collections::BTreeSet;

use chrono::{Datelike, NaiveDate, TimeDelta};
use futures_util::FutureExt;

use super::payout::{SETTLEMENT_FIELDS, day_in_india};
use super::row::{ROW_FIELDS, dispute_of};
use crate::domain::Timestamp;
use crate::domain::failure::{Failure, Reason};
use crate::providers::api::{
    ApiFuture, ApiSession, ListQuery, RawJson, all_pages, answers, elements, query,
};
use crate::providers::json::Object;
use crate::providers::lines::only_fields_of_each;
use crate::providers::razorpay::api::client::{created_between, get, get_entity, get_page};
use crate::providers::settlement::{MOST_LINES_A_PAGE, SettlementApi, SettlementPage, only_fields};

// The lists of a stored page. The first two are the listings too.
pub const SETTLEMENTS: &str = "settlements";
pub const ROWS: &str = "settled_rows";
pub const DISPUTES: &str = "disputes";

/// A settlement's rows are assumed to be listed within this time of its creation.
const LONGEST_LAG: TimeDelta = TimeDelta::days(1);
/// A settlement that is held up by holidays is processed within this time.
const LONGEST_PROCESSING: TimeDelta = TimeDelta::days(7);
/// A processed settlement can still fail, and no event or row says so. It is listed for this long.
const LONGEST_UNTIL_FAILURE: TimeDelta = TimeDelta::days(14);

pub struct RazorpaySettlement;

impl SettlementApi for RazorpaySettlement {
    fn permissions(&self) -> &'static str {
        "access to settlements, which every API key has"
    }

    fn listings(&self) -> &'static [&'static str] {
        &[SETTLEMENTS, ROWS]
    }

    fn list<'a>(
        &self,
        session: &'a ApiSession,
        query: &'a ListQuery,
    ) -> ApiFuture<'a, SettlementPage> {
        if query.listing == SETTLEMENTS {
            list_settlements(session, query).boxed()
        } else {
            list_rows(session, query).boxed()
        }
    }

    fn payout<'a>(&self, session: &'a ApiSession, id: &'a str) -> ApiFuture<'a, SettlementPage> {
        async move {
            let settlement = get_entity(session, SETTLEMENTS, id).await?;
            page_of_settlements(&[settlement], None)
        }
        .boxed()
    }
}

async fn list_settlements(
    session: &ApiSession<'_>,
    asked: &ListQuery<'_>,
) -> Result<SettlementPage, Failure> {
    let start = asked.start();
    let since = (asked.since - LONGEST_UNTIL_FAILURE).max(start);
    let filter = created_between(since, asked.until);
    let cursor = asked.after.map(str::to_owned);
    let page = get_page(session, &[SETTLEMENTS], filter, cursor).await?;
    page_of_settlements(&page.objects, page.next)
}

fn page_of_settlements(
    settlements: &[RawJson],
    next: Option<String>,
) -> Result<SettlementPage, Failure> {
    let kept = only_fields_of_each(settlements, SETTLEMENT_FIELDS)?;
    Ok(SettlementPage {
        answers: (!kept.is_empty()).then(|| answers([(SETTLEMENTS, &kept)])),
        next,
        complete_until: None,
    })
}

/// One page of one day's rows.
struct Cursor {
    day: NaiveDate,
    skip: usize,
}

impl Cursor {
    fn parse(text: &str) -> Option<Self> {
        let (day, skip) = text.split_once(' ')?;
        Some(Self {
            day: day.parse().ok()?,
            skip: skip.parse().ok()?,
        })
    }

    fn after(self, row_count: usize) -> Option<Self> {
        if row_count >= MOST_LINES_A_PAGE {
            let skip = self.skip + row_count;
            return Some(Self { skip, ..self });
        }
        let day = self.day.succ_opt()?;
        Some(Self { day, skip: 0 })
    }
}

/// Razorpay does not say in which zone its days are, so these cover both UTC and India's.
async fn list_rows(
    session: &ApiSession<'_>,
    asked: &ListQuery<'_>,
) -> Result<SettlementPage, Failure> {
    let first_page = Cursor {
        day: asked.since.date_naive(),
        skip: 0,
    };
    let cursor = asked.after.and_then(Cursor::parse).unwrap_or(first_page);
    let mut rows = get_rows(session, &cursor).await?;

    let start = asked.start();
    let is_near_the_start = cursor.day <= day_in_india(start + LONGEST_PROCESSING);
    let next = (cursor.after(rows.len())).filter(|next| next.day <= day_in_india(asked.until));
    if is_near_the_start && !rows.is_empty() {
        drop_rows_of_earlier_settlements(session, &mut rows, start).await?;
    }

    let disputes = get_disputes_without_payment(session, &rows).await?;
    let rows = only_fields_of_each(&rows, ROW_FIELDS)?;
    Ok(SettlementPage {
        answers: (!rows.is_empty()).then(|| answers([(ROWS, &rows), (DISPUTES, &disputes)])),
        next: next.map(|next| format!("{} {}", next.day, next.skip)),
        complete_until: Some(asked.since.max(asked.until - LONGEST_LAG)),
    })
}

async fn get_rows(session: &ApiSession<'_>, cursor: &Cursor) -> Result<Vec<RawJson>, Failure> {
    let params = query([
        ("year", &cursor.day.year()),
        ("month", &format!("{:02}", cursor.day.month())),
        ("day", &format!("{:02}", cursor.day.day())),
        ("count", &MOST_LINES_A_PAGE),
        ("skip", &cursor.skip),
    ]);
    let answer = get(session, &[SETTLEMENTS, "recon", "combined"], params).await?;
    elements(&Object::of(&answer)?, "items")
}

/// Such a row would stay in `provider_funds` for ever, since its payout lies before the start.
async fn drop_rows_of_earlier_settlements(
    session: &ApiSession<'_>,
    rows: &mut Vec<RawJson>,
    start: Timestamp,
) -> Result<(), Failure> {
    let filter = created_between(start - LONGEST_PROCESSING, start - TimeDelta::seconds(1));
    let read_page = |cursor| get_page(session, &[SETTLEMENTS], filter.clone(), cursor);

    let mut earlier_ids = BTreeSet::new();
    for settlement in all_pages(read_page).await? {
        earlier_ids.extend(link_in(&settlement, "id"));
    }
    rows.retain(|row| link_in(row, "settlement_id").is_none_or(|id| !earlier_ids.contains(&id)));
    Ok(())
}

fn link_in(object: &RawJson, field: &str) -> Option<String> {
    Object::of(object).ok()?.get(field).link()
}

/// The row of a dispute that Razorpay does not know is stored without it, and opens a mismatch.
async fn get_disputes_without_payment(
    session: &ApiSession<'_>,
    rows: &[RawJson],
) -> Result<Vec<RawJson>, Failure> {
    let mut dispute_ids = BTreeSet::new();
    for row in rows.iter().filter_map(|row| Object::of(row).ok()) {
        if row.get("payment_id").link().is_none() {
            dispute_ids.extend(dispute_of(&row));
        }
    }

    let mut disputes = Vec::new();
    for id in &dispute_ids {
        match get_entity(session, DISPUTES, id).await {
            Ok(dispute) => disputes.push(only_fields(&dispute, &["id", "payment_id"])?),
            Err(Failure::Permanent(Reason::NotFound, _)) => {}
            Err(failure) => return Err(failure),
        }
    }
    Ok(disputes)
}
