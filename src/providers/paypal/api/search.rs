//! Reads PayPal's transaction search, one window of time after another.

use chrono::{TimeDelta, Utc};

use super::client::{get, get_resource};
use crate::domain::Timestamp;
use crate::domain::failure::{Failure, Reason};
use crate::domain::ledger::Movement;
use crate::providers::api::{
    ApiSession, ListPage, ListQuery, ListedPayment, PartialAnswers, RawJson, elements_if_any,
    query, rfc3339, single_answer,
};
use crate::providers::json::Object;
use crate::providers::paypal::catalog::ResourceKind;
use crate::providers::paypal::search_row::{self, ANSWER, ANSWER_WITHOUT_PAYMENT, RowEffect};

const ROUTE: &[&str] = &["v1", "reporting", "transactions"];
const ROWS_KEPT: TimeDelta = TimeDelta::days(3 * 365 - 1);
const LONGEST_WINDOW: TimeDelta = TimeDelta::days(30);
/// A transaction shows in the search within this time.
pub const LONGEST_LAG: TimeDelta = TimeDelta::hours(3);
const PAGE_SIZE: usize = 500;
/// PayPal's error for a window with more rows than one search may have.
const TOO_MANY_ROWS: &str = "RESULTSET_TOO_LARGE";

/// One page of one window. A window includes both of its ends.
#[derive(Clone, Copy)]
struct Cursor {
    window_start: Timestamp,
    page_number: i64,
    window_length: TimeDelta,
}

impl Cursor {
    fn first_page(window_start: Timestamp, window_length: TimeDelta) -> Self {
        Self {
            window_start,
            page_number: 1,
            window_length,
        }
    }

    fn next_page(self) -> Self {
        Self {
            page_number: self.page_number + 1,
            ..self
        }
    }

    /// Windows grow again, or one busy hour would have years read by the minute.
    fn next_window(self, window_end: Timestamp) -> Self {
        Self::first_page(window_end, LONGEST_WINDOW.min(self.window_length * 2))
    }

    fn parse(text: &str) -> Option<Self> {
        let mut words = text.split(' ');
        let window_start = words.next()?.parse().ok()?;
        let page_number = words.next()?.parse().ok()?;

        // The first release wrote no length.
        let seconds = words.next().and_then(|word| word.parse().ok());
        let window_length = seconds.map_or(LONGEST_WINDOW, TimeDelta::seconds);
        Some(Self {
            window_start,
            page_number,
            window_length,
        })
    }

    fn to_text(self) -> String {
        let start = rfc3339(self.window_start);
        let seconds = self.window_length.num_seconds();
        format!("{start} {} {seconds}", self.page_number)
    }
}

/// One page of the search.
#[derive(Default)]
pub struct SearchPage {
    /// The `transaction_info` of each row.
    pub rows: Vec<RawJson>,
    pub next: Option<String>,
    /// The next page is of the same window, so it does not repeat this one's last second.
    pub window_goes_on: bool,
    /// Where the search's data ends, if that is within this window.
    pub complete_until: Option<Timestamp>,
}

/// PayPal refuses a search that begins earlier.
pub fn oldest_kept() -> Timestamp {
    Utc::now() - ROWS_KEPT
}

pub async fn list(session: &ApiSession<'_>, query: &ListQuery<'_>) -> Result<ListPage, Failure> {
    let oldest_kept = oldest_kept();
    let mut page = ListPage {
        complete_from: Some(oldest_kept),
        ..ListPage::default()
    };
    if query.until < oldest_kept {
        return Ok(page);
    }

    let kept_span = ListQuery {
        since: query.since.max(oldest_kept),
        ..*query
    };
    let found = read_page(session, &kept_span).await?;
    for row in &found.rows {
        add_row(session, row, &mut page).await?;
    }
    page.next = found.next;
    page.complete_until = found.complete_until;
    Ok(page)
}

pub async fn read_page(
    session: &ApiSession<'_>,
    query: &ListQuery<'_>,
) -> Result<SearchPage, Failure> {
    let first_cursor = Cursor::first_page(query.since, LONGEST_WINDOW);
    let cursor = query.after.and_then(Cursor::parse).unwrap_or(first_cursor);
    let window_end = query.until.min(cursor.window_start + cursor.window_length);
    let is_last_window = window_end == query.until;
    let half_window = TimeDelta::seconds((window_end - cursor.window_start).num_seconds() / 2);

    let mut page = SearchPage::default();
    let raw_answer = match get_page(session, cursor, window_end).await {
        Ok(answer) => answer,
        Err(failure) if has_too_many_rows(&failure) && !half_window.is_zero() => {
            page.next = Some(Cursor::first_page(cursor.window_start, half_window).to_text());
            return Ok(page);
        }
        // The search answers "not found" to a start that is later than its data.
        Err(Failure::Permanent(Reason::NotFound, _)) if is_last_window => {
            page.complete_until = Some(cursor.window_start);
            return Ok(page);
        }
        Err(failure) => return Err(failure),
    };
    let answer = Object::of(&raw_answer)?;
    page.rows = rows_in(&answer)?;

    let refreshed_at = answer.get("last_refreshed_datetime").time();
    let data_end = refreshed_at.unwrap_or(Utc::now() - LONGEST_LAG);
    let is_past_the_data = data_end < window_end;
    if is_past_the_data {
        page.complete_until = Some(data_end);
    }

    let page_count = answer.get("total_pages").integer();
    page.window_goes_on = page_count.is_ok_and(|count| count > cursor.page_number);
    if page.window_goes_on {
        page.next = Some(cursor.next_page().to_text());
    } else if !is_last_window && !is_past_the_data {
        page.next = Some(cursor.next_window(window_end).to_text());
    }
    Ok(page)
}

/// The rows with this `transaction_id`, in the longest window that ends at `until`.
pub async fn rows_with_id(
    session: &ApiSession<'_>,
    id: &str,
    until: Timestamp,
) -> Result<Vec<RawJson>, Failure> {
    let since = oldest_kept().max(until - LONGEST_WINDOW);
    let params = query([
        ("transaction_id", &id),
        ("start_date", &rfc3339(since)),
        ("end_date", &rfc3339(until)),
        ("page_size", &PAGE_SIZE),
    ]);
    let answer = get(session, ROUTE, params).await?;

    let mut rows = rows_in(&Object::of(&answer)?)?;
    rows.retain(|row| Object::of(row).is_ok_and(|row| row.get("transaction_id").is(id)));
    Ok(rows)
}

fn rows_in(answer: &Object) -> Result<Vec<RawJson>, Failure> {
    let mut rows = Vec::new();
    for details in elements_if_any(answer, "transaction_details")? {
        let row = Object::of(&details)?.get("transaction_info").raw()?;
        rows.push(row.to_owned());
    }
    Ok(rows)
}

async fn get_page(
    session: &ApiSession<'_>,
    cursor: Cursor,
    window_end: Timestamp,
) -> Result<RawJson, Failure> {
    let params = query([
        ("start_date", &rfc3339(cursor.window_start)),
        ("end_date", &rfc3339(window_end)),
        ("page", &cursor.page_number),
        ("page_size", &PAGE_SIZE),
    ]);
    get(session, ROUTE, params).await
}

fn has_too_many_rows(failure: &Failure) -> bool {
    matches!(failure, Failure::Permanent(Reason::Rejected, cause) if cause.contains(TOO_MANY_ROWS))
}

/// Adds the row as a part of its payment, and names the payment where that needs a look-up.
async fn add_row(
    session: &ApiSession<'_>,
    raw_row: &RawJson,
    page: &mut ListPage,
) -> Result<(), Failure> {
    let row = Object::of(raw_row)?;
    let own_id = || row.get("transaction_id").id();
    let part = |payment: String, answer_name: &str| PartialAnswers {
        payment,
        answers: single_answer(answer_name, raw_row),
    };

    match search_row::effect(&row) {
        RowEffect::Nothing => {}
        RowEffect::PendingSale => {
            // Once the sale is known here, it is looked up until it ends. Its row will not be
            // listed again.
            page.payments.push(ListedPayment::name_only(own_id()?));
        }
        RowEffect::Sale => {
            let payment = own_id()?;
            // The capture knows when it completed.
            if search_row::was_updated_later(&row) {
                page.payments
                    .push(ListedPayment::name_only(payment.clone()));
            }
            page.partial_answers.push(part(payment, ANSWER));
        }
        RowEffect::Moves {
            payment, movement, ..
        }
        | RowEffect::Undone { payment, movement } => {
            if movement == Movement::Dispute && !is_a_capture(session, &payment).await? {
                page.partial_answers
                    .push(part(own_id()?, ANSWER_WITHOUT_PAYMENT));
            } else {
                // The payment can be older than the search.
                page.payments
                    .push(ListedPayment::name_only(payment.clone()));
                page.partial_answers.push(part(payment, ANSWER));
            }
        }
        RowEffect::Unbookable(_) => page.partial_answers.push(part(own_id()?, ANSWER)),
    }
    Ok(())
}

/// A dispute's row may refer to an earlier row of the dispute, and not to its payment.
pub async fn is_a_capture(session: &ApiSession<'_>, id: &str) -> Result<bool, Failure> {
    match get_resource(session, ResourceKind::Capture, id).await {
        Ok(_) => Ok(true),
        Err(Failure::Permanent(Reason::NotFound | Reason::Rejected, _)) => Ok(false),
        Err(failure) => Err(failure),
    }
}
