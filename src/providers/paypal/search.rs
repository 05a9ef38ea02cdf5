//! Reads the transaction search, one window of time after another.

use chrono::TimeDelta;

use super::api::{get, read};
use super::resources::Kind;
use super::row::{self, Effect};
use crate::domain::Timestamp;
use crate::domain::failure::{Failure, Reason};
use crate::domain::ledger::Movement;
use crate::providers::api::{
    ApiSession, ListPage, ListQuery, ListedPayment, PartialAnswers, RawJson, answers, elements,
    query, rfc3339,
};
use crate::providers::json::Object;

const ROWS_KEPT: TimeDelta = TimeDelta::days(3 * 365 - 1);
const LONGEST_WINDOW: TimeDelta = TimeDelta::days(30);
/// A transaction shows in the search within this time.
pub(super) const LONGEST_LAG: TimeDelta = TimeDelta::hours(3);
/// PayPal's error for a window with more rows than one search may have.
const TOO_MANY_ROWS: &str = "RESULTSET_TOO_LARGE";

/// One page of one window. A window includes both of its ends.
#[derive(Clone, Copy)]
struct Cursor {
    from: Timestamp,
    page: i64,
    length: TimeDelta,
}

impl Cursor {
    fn first_page(from: Timestamp, length: TimeDelta) -> Self {
        Self {
            from,
            page: 1,
            length,
        }
    }

    /// The first release wrote no length.
    fn parse(text: &str) -> Option<Self> {
        let mut words = text.split(' ');
        let from = words.next()?.parse().ok()?;
        let page = words.next()?.parse().ok()?;
        let seconds = words.next().and_then(|seconds| seconds.parse().ok());
        Some(Self {
            from,
            page,
            length: seconds.map_or(LONGEST_WINDOW, TimeDelta::seconds),
        })
    }

    fn text(self) -> String {
        format!(
            "{} {} {}",
            rfc3339(self.from),
            self.page,
            self.length.num_seconds()
        )
    }
}

pub async fn list(session: &ApiSession<'_>, asked: &ListQuery<'_>) -> Result<ListPage, Failure> {
    let oldest = chrono::Utc::now() - ROWS_KEPT;
    let mut listed = ListPage {
        complete_from: Some(oldest),
        ..ListPage::default()
    };
    if asked.until < oldest {
        return Ok(listed);
    }

    let first = Cursor::first_page(asked.since.max(oldest), LONGEST_WINDOW);
    let cursor = asked.after.and_then(Cursor::parse).unwrap_or(first);
    let window_end = asked.until.min(cursor.from + cursor.length);
    let half_window = TimeDelta::seconds((window_end - cursor.from).num_seconds() / 2);

    let page = match fetch_page(session, cursor, window_end).await {
        Ok(page) => page,
        Err(failure) if has_too_many_rows(&failure) && !half_window.is_zero() => {
            return Ok(ListPage {
                next: Some(Cursor::first_page(cursor.from, half_window).text()),
                ..listed
            });
        }
        // The search knows no start that is later than its data.
        Err(Failure::Permanent(Reason::NotFound, _)) if window_end == asked.until => {
            return Ok(ListPage {
                complete_until: Some(cursor.from),
                ..listed
            });
        }
        Err(failure) => return Err(failure),
    };
    let page = Object::of(&page)?;
    for details in elements(&page, "transaction_details")? {
        let row = Object::of(&details)?
            .get("transaction_info")
            .raw()?
            .to_owned();
        add_row(session, row, &mut listed).await?;
    }

    let refreshed_at = page.get("last_refreshed_datetime").time();
    let data_ends = refreshed_at.unwrap_or(chrono::Utc::now() - LONGEST_LAG);
    let is_past_the_data = data_ends < window_end;
    listed.complete_until = is_past_the_data.then_some(data_ends);

    if page
        .get("total_pages")
        .integer()
        .is_ok_and(|pages| pages > cursor.page)
    {
        listed.next = Some(
            Cursor {
                page: cursor.page + 1,
                ..cursor
            }
            .text(),
        );
    } else if window_end < asked.until && !is_past_the_data {
        // Windows grow again, or one busy hour would have years read by the minute.
        let length = LONGEST_WINDOW.min(cursor.length * 2);
        listed.next = Some(Cursor::first_page(window_end, length).text());
    }
    Ok(listed)
}

async fn fetch_page(
    session: &ApiSession<'_>,
    cursor: Cursor,
    window_end: Timestamp,
) -> Result<RawJson, Failure> {
    let query = query([
        ("start_date", &rfc3339(cursor.from)),
        ("end_date", &rfc3339(window_end)),
        ("page", &cursor.page),
        ("page_size", &500),
    ]);
    get(session, &["v1", "reporting", "transactions"], query).await
}

fn has_too_many_rows(failure: &Failure) -> bool {
    matches!(failure, Failure::Permanent(Reason::Rejected, cause) if cause.contains(TOO_MANY_ROWS))
}

async fn add_row(
    session: &ApiSession<'_>,
    raw_row: RawJson,
    listed: &mut ListPage,
) -> Result<(), Failure> {
    let row = Object::of(&raw_row)?;
    let own_id = row.get("transaction_id").id();
    let (payment, name) = match row::effect(&row) {
        Effect::Nothing => return Ok(()),
        Effect::PendingSale => {
            // Once it is known here, it is looked up until it ends. Its row will not be listed again.
            listed.payments.push(ListedPayment::named(own_id?));
            return Ok(());
        }
        Effect::Sale => {
            let id = own_id?;
            // The capture knows when it completed.
            if row::was_updated_later(&row) {
                listed.payments.push(ListedPayment::named(id.clone()));
            }
            (id, row::ANSWER)
        }
        Effect::Moves {
            payment, movement, ..
        }
        | Effect::Undone { payment, movement } => {
            if movement == Movement::Dispute && !is_a_capture(session, &payment).await? {
                (own_id?, row::STRAY_ANSWER)
            } else {
                // The payment can be older than the search.
                listed.payments.push(ListedPayment::named(payment.clone()));
                (payment, row::ANSWER)
            }
        }
        Effect::Unbookable(_) => (own_id?, row::ANSWER),
    };
    listed.parts.push(PartialAnswers {
        payment,
        answers: answers([(name, &[raw_row])]),
    });
    Ok(())
}

/// A dispute's row may refer to an earlier row of the dispute, and not to its payment.
async fn is_a_capture(session: &ApiSession<'_>, id: &str) -> Result<bool, Failure> {
    match read(session, Kind::Capture, id).await {
        Ok(_) => Ok(true),
        Err(Failure::Permanent(Reason::NotFound | Reason::Rejected, _)) => Ok(false),
        Err(failure) => Err(failure),
    }
}
