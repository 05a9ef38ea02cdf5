//! Asks PayPal for its balances at the start of a span, for the span's rows, and for its balances
//! where those rows end.

use std::collections::BTreeSet;

use chrono::{SubsecRound, TimeDelta, Utc};
use futures_util::FutureExt;
use serde::{Deserialize, Serialize};
use serde_json::value::to_raw_value;

use super::balance::{BALANCE_FIELDS, RESOLUTION, observed_at};
use super::row::{ROW_FIELDS, content_of, disputed_reference};
use super::withdrawal::{is_withdrawal, returned_by};
use crate::domain::Timestamp;
use crate::domain::failure::{Failure, Reason};
use crate::providers::api::{
    Answers, ApiFuture, ApiSession, ListQuery, RawJson, answers, query, rfc3339, single_answer,
};
use crate::providers::json::Object;
use crate::providers::lines::only_fields_of_each;
use crate::providers::paypal::api::client::get;
use crate::providers::paypal::api::search::{self, is_a_capture, oldest_kept, rows_with_id};
use crate::providers::paypal::resources::LONGEST_PENDING;
use crate::providers::settlement::{SettlementApi, SettlementPage, only_fields};

// The lists of a stored page. The first two are the listings too.
pub const BALANCES: &str = "balances";
pub const ROWS: &str = "transactions";
/// The content of each row on an earlier page that equals one on this page.
pub const EQUAL_EARLIER_ROWS: &str = "equal_earlier_rows";
/// What the page's disputes refer to that is no payment.
pub const STRAY_REFERENCES: &str = "stray_references";
/// The rows of the withdrawals that the page returns.
pub const RETURNED_WITHDRAWALS: &str = "returned_withdrawals";

pub struct PayPalSettlement;

impl SettlementApi for PayPalSettlement {
    fn permissions(&self) -> &'static str {
        "the app's feature Transaction search"
    }

    fn oldest_kept(&self) -> Option<Timestamp> {
        Some(oldest_kept())
    }

    fn longest_provisional(&self) -> Option<TimeDelta> {
        Some(LONGEST_PENDING)
    }

    fn listings(&self) -> &'static [&'static str] {
        &[BALANCES, ROWS]
    }

    fn list<'a>(
        &self,
        session: &'a ApiSession,
        query: &'a ListQuery,
    ) -> ApiFuture<'a, SettlementPage> {
        list(session, query).boxed()
    }

    fn payout<'a>(&self, session: &'a ApiSession, id: &'a str) -> ApiFuture<'a, SettlementPage> {
        async move {
            let rows = get_withdrawal(session, id, Utc::now()).await?;
            Ok(SettlementPage {
                answers: (!rows.is_empty()).then(|| answers([(ROWS, &rows)])),
                ..SettlementPage::default()
            })
        }
        .boxed()
    }
}

/// Where the listing of rows stands. It is stored as JSON, so it survives a restart.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Cursor {
    Rows {
        /// The search's own cursor.
        after: Option<String>,
        last_second: LastSecond,
    },
    /// All rows are read, up to this time.
    Balances(Timestamp),
}

/// The rows of the last second so far. Equal rows have one time, and the search sorts by time, so
/// only these can be equal to a row on the next page.
#[derive(Default, Serialize, Deserialize)]
struct LastSecond {
    at: Option<Timestamp>,
    contents: Vec<String>,
}

impl LastSecond {
    fn note(&mut self, row: &Object) {
        let at = row.get("transaction_initiation_date").time();
        if at != self.at {
            self.at = at;
            self.contents.clear();
        }
        self.contents.push(content_of(row));
    }
}

async fn list(session: &ApiSession<'_>, asked: &ListQuery<'_>) -> Result<SettlementPage, Failure> {
    if asked.since < oldest_kept() {
        let cause = "PayPal keeps only three years of transactions. Give a later --since";
        return Err(Failure::Permanent(Reason::Rejected, cause.to_owned()));
    }

    // Rows have whole seconds, so the same ones come before this time as before `since`.
    let mut start = asked.since.trunc_subsecs(0);
    if start < asked.since {
        start += RESOLUTION;
    }
    if asked.listing == BALANCES {
        return read_balances(session, start, start).await;
    }

    match asked.after.and_then(|text| serde_json::from_str(text).ok()) {
        Some(Cursor::Balances(end)) => read_balances(session, start, end).await,
        Some(Cursor::Rows { after, last_second }) => {
            read_rows(session, asked, after.as_deref(), last_second).await
        }
        None => read_rows(session, asked, None, LastSecond::default()).await,
    }
}

/// The balances that hold all rows before `end`. Where PayPal has not got that far, it gives earlier
/// ones, which count unless they are from before `start`.
async fn read_balances(
    session: &ApiSession<'_>,
    start: Timestamp,
    end: Timestamp,
) -> Result<SettlementPage, Failure> {
    let params = query([("as_of_time", &rfc3339(end - RESOLUTION))]);
    let answer = get(session, &["v1", "reporting", BALANCES], params).await?;

    let mut page = SettlementPage::default();
    if (start..=end).contains(&observed_at(&Object::of(&answer)?)?) {
        let balances = only_fields(&answer, BALANCE_FIELDS)?;
        page.answers = Some(single_answer(BALANCES, &balances));
    }
    Ok(page)
}

async fn read_rows(
    session: &ApiSession<'_>,
    asked: &ListQuery<'_>,
    after: Option<&str>,
    mut last_second: LastSecond,
) -> Result<SettlementPage, Failure> {
    let since = first_row_to_read(asked);
    let found = search::read_page(
        session,
        &ListQuery {
            since,
            after,
            ..*asked
        },
    )
    .await?;
    let mut answers = None;
    if !found.rows.is_empty() {
        answers = Some(stored_page(session, &found.rows, &last_second).await?);
    }

    if found.window_goes_on {
        for row in &found.rows {
            last_second.note(&Object::of(row)?);
        }
    } else {
        last_second = LastSecond::default();
    }

    let rows_end = found.complete_until.unwrap_or(asked.until).trunc_subsecs(0);
    let next = match found.next {
        after @ Some(_) => Some(Cursor::Rows { after, last_second }),
        None if rows_end > asked.since => Some(Cursor::Balances(rows_end)),
        None => None,
    };
    Ok(SettlementPage {
        answers,
        next: next.map(|next| serde_json::to_string(&next).expect("plain fields serialise")),
        complete_until: found.complete_until,
    })
}

/// The ledger dates a capture by its last update, which can be this long after its row. Only that
/// row shows that such a sale is from before the start, so a sync from there begins earlier.
fn first_row_to_read(asked: &ListQuery) -> Timestamp {
    match asked.journal_start {
        Some(start) if asked.since.timestamp() <= start.timestamp() => {
            (asked.since - LONGEST_PENDING).max(oldest_kept())
        }
        _ => asked.since,
    }
}

/// The rows, with all else that their translation depends on.
async fn stored_page(
    session: &ApiSession<'_>,
    raw_rows: &[RawJson],
    before: &LastSecond,
) -> Result<Answers, Failure> {
    let mut contents = BTreeSet::new();
    let mut strays = Vec::new();
    let mut returned = Vec::new();
    for raw_row in raw_rows {
        let row = Object::of(raw_row)?;
        contents.insert(content_of(&row));

        if let Some(reference) = disputed_reference(&row)
            && !is_a_capture(session, &reference).await?
        {
            strays.push(as_json(&reference));
        }
        if let Some(withdrawal_id) = returned_by(&row)
            && let Some(returned_at) = row.get("transaction_initiation_date").time()
        {
            returned.extend(get_withdrawal(session, &withdrawal_id, returned_at).await?);
        }
    }

    let equal_earlier = before.contents.iter().filter(|it| contents.contains(*it));
    let equal_earlier: Vec<_> = equal_earlier.map(|content| as_json(content)).collect();
    Ok(answers([
        (ROWS, &only_fields_of_each(raw_rows, ROW_FIELDS)?),
        (EQUAL_EARLIER_ROWS, &equal_earlier),
        (STRAY_REFERENCES, &strays),
        (RETURNED_WITHDRAWALS, &returned),
    ]))
}

/// The withdrawal's row, if it was made in the month before `until`.
async fn get_withdrawal(
    session: &ApiSession<'_>,
    id: &str,
    until: Timestamp,
) -> Result<Vec<RawJson>, Failure> {
    let mut rows = rows_with_id(session, id, until).await?;
    rows.retain(|row| Object::of(row).is_ok_and(|row| is_withdrawal(&row)));
    only_fields_of_each(&rows, ROW_FIELDS)
}

fn as_json(text: &str) -> RawJson {
    to_raw_value(text).expect("text serialises")
}
