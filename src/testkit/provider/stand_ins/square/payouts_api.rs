//! Square's Payouts API.

use serde_json::{Value, json};

use super::settlement::{entries_of, write_payout};
use super::{LOCATIONS, MAIN_LOCATION};
use crate::testkit::provider::settlement::{Books, Payout};
use crate::testkit::provider::stand_ins::common::{Answer, ApiRequest, Refusal};
use crate::testkit::provider::story::DAY_SECONDS;

const LARGEST_PAGE: usize = 100;
const DEFAULT_SPAN_SECONDS: i64 = 365 * DAY_SECONDS;
const CURSOR_PREFIX: &str = "after-";
const PAGING_PARAMETERS: &[&str] = &["sort_order", "cursor", "limit"];
const FILTERS: &[&str] = &["location_id", "status", "begin_time", "end_time"];

/// Without a location, only the main one's payouts are listed.
pub fn list_payouts(request: &ApiRequest) -> Answer {
    let query = request.query;
    query.allow_only(&[FILTERS, PAGING_PARAMETERS].concat())?;
    let location = query.text("location_id").unwrap_or(MAIN_LOCATION);
    if !LOCATIONS.contains(&location) {
        return Err(Refusal::not_found());
    }
    let Some(books) = request.books else {
        return Ok(json!({}));
    };
    let begin = query.time_or("begin_time", books.now() - DEFAULT_SPAN_SECONDS)?;
    let end = query.time_or("end_time", books.now())?;

    let wanted = books.payouts().iter().filter(|payout| {
        LOCATIONS[payout.location] == location && (begin..=end).contains(&payout.key.created_at)
    });
    let written = wanted.map(|payout| write_payout(books, payout, books.now()));
    let found = written.filter(|payout| query.admits("status", &payout["status"]));
    page_of(request, "payouts", found.collect(), Value::clone)
}

pub fn get_payout(request: &ApiRequest, id: &str) -> Answer {
    let (books, payout) = find_payout(request, id)?;
    Ok(json!({ "payout": write_payout(books, payout, books.now()) }))
}

pub fn list_entries(request: &ApiRequest, payout_id: &str) -> Answer {
    request.query.allow_only(PAGING_PARAMETERS)?;
    let (books, payout) = find_payout(request, payout_id)?;
    let entries = entries_of(books, payout);
    page_of(request, "payout_entries", entries, |entry| {
        entry.write(books, payout)
    })
}

fn find_payout<'a>(request: &ApiRequest<'a>, id: &str) -> Result<(&'a Books, &'a Payout), Refusal> {
    let books = request.books.ok_or_else(Refusal::not_found)?;
    let found = books.payouts().iter().find(|payout| payout.id == id);
    Ok((books, found.ok_or_else(Refusal::not_found)?))
}

/// Takes the oldest first, and by default gives the newest first. A `limit` above the largest is
/// ignored. An empty list and the cursor of a last page are left out.
fn page_of<T>(
    request: &ApiRequest,
    list: &str,
    mut found: Vec<T>,
    write: impl Fn(&T) -> Value,
) -> Answer {
    let query = request.query;
    match query.text("sort_order") {
        None | Some("DESC") => found.reverse(),
        Some("ASC") => {}
        Some(_) => return Err(Refusal::invalid("sort_order")),
    }
    let limit = query.count_or("limit", LARGEST_PAGE, usize::MAX)?;
    let size = limit.min(LARGEST_PAGE).min(request.records.page_limit);
    let skip = match query.text("cursor") {
        Some(cursor) => position_in(cursor).ok_or_else(|| Refusal::invalid("cursor"))?,
        None => 0,
    };

    let on_page: Vec<_> = found.iter().skip(skip).take(size).map(write).collect();
    let seen = skip + on_page.len();
    let mut answer = json!({});
    if !on_page.is_empty() {
        answer[list] = on_page.into();
    }
    if seen < found.len() {
        answer["cursor"] = format!("{CURSOR_PREFIX}{seen}").into();
    }
    Ok(answer)
}

fn position_in(cursor: &str) -> Option<usize> {
    cursor.strip_prefix(CURSOR_PREFIX)?.parse().ok()
}
