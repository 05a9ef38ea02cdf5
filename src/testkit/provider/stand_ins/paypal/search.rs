//! PayPal's transaction search.

use http::StatusCode;
use serde_json::json;

use super::events::search_time;
use crate::testkit::provider::stand_ins::common::{
    Answer, ApiRequest, Page, Query, Record, Refusal,
};
use crate::testkit::provider::story::DAY_SECONDS;

pub const ACCOUNT_NUMBER: &str = "TESTSELLER123";
/// How long a period's rows and balances take to show.
pub const LAG_SECONDS: i64 = 3 * 3600;
/// The one event code here whose rows leave the balance alone.
pub const AUTHORIZATION: &str = "T1300";

const LONGEST_SEARCH_SECONDS: i64 = 31 * DAY_SECONDS;
const HISTORY_SECONDS: i64 = 3 * 365 * DAY_SECONDS;
const LARGEST_RESULT: usize = 10_000;

const PARAMETERS: &[&str] = &[
    "start_date",
    "end_date",
    "page",
    "page_size",
    "fields",
    "balance_affecting_records_only",
    "transaction_id",
    "transaction_type",
    "transaction_status",
    "transaction_currency",
];

/// Up to when the search is complete. Payments that are of no period show at once.
pub fn refreshed_at(request: &ApiRequest) -> i64 {
    match request.books {
        Some(books) => books.now() - LAG_SECONDS,
        None => chrono::Utc::now().timestamp() + 1,
    }
}

/// Oldest first. Both ends of the time span are in it.
pub fn search_transactions(request: &ApiRequest) -> Answer {
    let query = request.query;
    query.allow_only(PARAMETERS)?;
    let start = query.time_or("start_date", 0)?;
    let end = query.time_or("end_date", i64::MAX)?;
    if end.saturating_sub(start) > LONGEST_SEARCH_SECONDS {
        return Err(Refusal::invalid("end_date"));
    }
    if let Some(books) = request.books
        && start < books.now() - HISTORY_SECONDS
    {
        return Err(Refusal::invalid("start_date"));
    }

    let mut found = request
        .records
        .list("transactions", |row| (start..=end).contains(&row.listed_at));
    found.retain(|row| passes_filters(row, query));
    if found.len() > LARGEST_RESULT {
        return Err(too_many_rows());
    }

    let page_number = query.count_or("page", 1, i32::MAX as usize)?;
    let asked_size = query.count_or("page_size", 100, 500)?;
    let size = asked_size.min(request.records.page_limit);
    let refreshed_at = refreshed_at(request);
    Ok(json!({
        "transaction_details": Page::of(&found, (page_number - 1) * size, size).bodies,
        "account_number": ACCOUNT_NUMBER,
        "page": page_number,
        "total_items": found.len(),
        "total_pages": found.len().div_ceil(size),
        "last_refreshed_datetime": search_time(refreshed_at),
    }))
}

fn passes_filters(row: &Record, query: Query) -> bool {
    let info = &row.body["transaction_info"];
    let event_code = &info["transaction_event_code"];
    let currency = &info["transaction_amount"]["currency_code"];
    let wants_all = query.text("balance_affecting_records_only") == Some("N");
    (wants_all || event_code != AUTHORIZATION)
        && query.admits("transaction_id", &info["transaction_id"])
        && query.admits("transaction_type", event_code)
        && query.admits("transaction_status", &info["transaction_status"])
        && query.admits("transaction_currency", currency)
}

fn too_many_rows() -> Refusal {
    Refusal {
        status: StatusCode::BAD_REQUEST,
        body: json!({
            "name": "RESULTSET_TOO_LARGE",
            "message": "The search has too many results. Narrow it.",
            "maximum_items": LARGEST_RESULT,
        }),
    }
}
