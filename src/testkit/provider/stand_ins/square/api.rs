//! Square's read API.

use serde::Deserialize;
use serde_json::{Value, json};

use super::payouts_api::{get_payout, list_entries, list_payouts};
use super::{LOCATIONS, MAIN_LOCATION, SELLER};
use crate::testkit::provider::stand_ins::common::{
    Answer, ApiRequest, Page, Record, Refusal, count_up_to, parse_rfc3339,
};

/// What the lists of payments and of refunds take.
const LIST_PARAMETERS: &[&str] = &[
    "begin_time",
    "end_time",
    "updated_at_begin_time",
    "updated_at_end_time",
    "location_id",
    "limit",
    "cursor",
];

// For subscriptions and invoices, neither of which can be filtered by time.
const DEFAULT_PAGE_SIZE: usize = 100;
const LARGEST_PAGE: usize = 200;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Search {
    cursor: Option<String>,
    limit: Option<usize>,
    #[serde(default)]
    query: SearchQuery,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct SearchQuery {
    filter: SearchFilter,
}

/// An empty list lets every subscription through.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct SearchFilter {
    customer_ids: Vec<Value>,
    location_ids: Vec<Value>,
}

pub fn answer(request: &ApiRequest) -> Answer {
    let records = request.records;
    match request.route {
        ["v2", "locations"] => {
            let locations = LOCATIONS.map(|id| json!({ "id": id, "merchant_id": SELLER }));
            Ok(json!({ "locations": locations }))
        }
        ["v2", "payments", id] => Ok(json!({ "payment": records.get("payments", id)? })),
        ["v2", "refunds", id] => Ok(json!({ "refund": records.get("refunds", id)? })),
        ["v2", "orders", id] => Ok(json!({ "order": records.get("orders", id)? })),
        ["v2", "subscriptions", "search"] => search_subscriptions(request),
        ["v2", "subscriptions", id] => {
            Ok(json!({ "subscription": records.get("subscriptions", id)? }))
        }
        ["v2", "invoices", id] => Ok(json!({ "invoice": records.get("invoices", id)? })),
        ["v2", "invoices"] => list_invoices(request),
        ["v2", "payments"] => list(request, "payments", LIST_PARAMETERS),
        ["v2", "refunds"] => list(request, "refunds", LIST_PARAMETERS),
        ["v2", "disputes"] => list(request, "disputes", &["cursor"]),
        ["v2", "payouts"] => list_payouts(request),
        ["v2", "payouts", id] => get_payout(request, id),
        ["v2", "payouts", id, "payout-entries"] => list_entries(request, id),
        _ => Err(Refusal::not_found()),
    }
}

fn list(request: &ApiRequest, kind: &str, parameters: &[&str]) -> Answer {
    let query = request.query;
    query.allow_only(parameters)?;
    let updated_from = query.time_or("updated_at_begin_time", 0)?;
    let updated_before = query.time_or("updated_at_end_time", i64::MAX)?;
    let created_from = query.time_or("begin_time", 0)?;
    let created_before = query.time_or("end_time", i64::MAX)?;

    let mut found = request.records.list(kind, |record| {
        let created_at = record.body["created_at"].as_str().and_then(parse_rfc3339);
        (updated_from..updated_before).contains(&record.listed_at)
            && created_at.is_some_and(|at| (created_from..created_before).contains(&at))
    });
    if kind == "payments" {
        // Without a location, only the main one's payments are listed.
        let location = query.text("location_id").unwrap_or(MAIN_LOCATION);
        found.retain(|record| record.body["location_id"] == location);
    }

    let size = query.count_or("limit", 100, 100)?;
    page_of(request, kind, &found, query.text("cursor"), size)
}

/// Its parameters are in the body of a POST.
fn search_subscriptions(request: &ApiRequest) -> Answer {
    request.query.allow_only(&[])?;
    let search = Search::deserialize(request.body).map_err(|_| Refusal::invalid("body"))?;
    let size = search.limit.unwrap_or(DEFAULT_PAGE_SIZE);
    if size == 0 {
        return Err(Refusal::invalid("limit"));
    }

    let filter = &search.query.filter;
    let admits = |ids: &[Value], id: &Value| ids.is_empty() || ids.contains(id);
    let found = request.records.list("subscriptions", |record| {
        admits(&filter.customer_ids, &record.body["customer_id"])
            && admits(&filter.location_ids, &record.body["location_id"])
    });
    let cursor = search.cursor.as_deref();
    page_of(
        request,
        "subscriptions",
        &found,
        cursor,
        size.min(LARGEST_PAGE),
    )
}

/// Newest first, and of one location.
fn list_invoices(request: &ApiRequest) -> Answer {
    let query = request.query;
    query.allow_only(&["location_id", "cursor", "limit"])?;
    let Some(location) = query.text("location_id") else {
        return Err(Refusal::invalid("location_id"));
    };

    let mut found = request
        .records
        .list("invoices", |record| record.body["location_id"] == location);
    found.reverse();
    let size = query.count_or("limit", DEFAULT_PAGE_SIZE, LARGEST_PAGE)?;
    page_of(request, "invoices", &found, query.text("cursor"), size)
}

fn page_of(
    request: &ApiRequest,
    kind: &str,
    found: &[&Record],
    cursor: Option<&str>,
    size: usize,
) -> Answer {
    let skip = count_up_to(found, cursor)?;
    let page = Page::of(found, skip, size.min(request.records.page_limit));
    let Some(last) = page.bodies.last() else {
        // An empty list is left out.
        return Ok(json!({}));
    };
    let cursor = if page.has_more {
        &last["id"]
    } else {
        &Value::Null
    };
    Ok(json!({ kind: page.bodies, "cursor": cursor }))
}
