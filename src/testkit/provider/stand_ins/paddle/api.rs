//! Paddle's read API.

use std::cmp::Ordering;

use serde_json::{Value, json};

use crate::testkit::provider::stand_ins::common::{
    Answer, ApiRequest, Page, Query, Record, RecordStore, Refusal, count_up_to, utc,
};

const PAGING_PARAMETERS: &[&str] = &["order_by", "per_page", "after"];

/// The filters that list the values which a field may have, and where that field is.
const FIELD_FILTERS: [(&str, &str); 9] = [
    ("id", "/id"),
    ("subscription_id", "/subscription_id"),
    ("customer_id", "/customer_id"),
    ("status", "/status"),
    ("action", "/action"),
    ("event_type", "/event_type"),
    ("origin", "/origin"),
    ("price_id", "/items/0/price/id"),
    ("scheduled_change_action", "/scheduled_change/action"),
];

struct ListRoute {
    kind: &'static str,
    largest_page: usize,
    /// The parameters that it takes besides those for paging.
    filters: &'static [&'static str],
}

const TRANSACTIONS: ListRoute = ListRoute {
    kind: "transactions",
    largest_page: 30,
    filters: &[
        "billed_at[LT]",
        "billed_at[LTE]",
        "billed_at[GT]",
        "billed_at[GTE]",
        "created_at[LT]",
        "created_at[LTE]",
        "created_at[GT]",
        "created_at[GTE]",
        "updated_at[LT]",
        "updated_at[LTE]",
        "updated_at[GT]",
        "updated_at[GTE]",
        "include",
        "subscription_id",
        "customer_id",
        "status",
        "origin",
    ],
};
const SUBSCRIPTIONS: ListRoute = ListRoute {
    kind: "subscriptions",
    largest_page: 200,
    filters: &[
        "id",
        "customer_id",
        "status",
        "price_id",
        "scheduled_change_action",
    ],
};
const ADJUSTMENTS: ListRoute = ListRoute {
    kind: "adjustments",
    largest_page: 50,
    filters: &["transaction_id", "id", "action", "status"],
};
const EVENTS: ListRoute = ListRoute {
    kind: "events",
    largest_page: 200,
    filters: &["event_type"],
};

pub fn answer(request: &ApiRequest) -> Answer {
    match request.route {
        ["transactions", id] => Ok(json!({ "data": request.records.get("transactions", id)? })),
        ["transactions"] => list(request, &TRANSACTIONS),
        ["subscriptions", id] => Ok(json!({ "data": request.records.get("subscriptions", id)? })),
        ["subscriptions"] => list(request, &SUBSCRIPTIONS),
        ["adjustments"] => list(request, &ADJUSTMENTS),
        ["events"] => list(request, &EVENTS),
        _ => Err(Refusal::not_found()),
    }
}

fn list(request: &ApiRequest, route: &ListRoute) -> Answer {
    let query = request.query;
    query.allow_only(&[route.filters, PAGING_PARAMETERS].concat())?;

    let transaction_id = query.text("transaction_id");
    let mut found = request.records.list(route.kind, |record| {
        transaction_id.is_none_or(|id| id == record.payment_id)
    });
    keep_in_time_spans(&mut found, query)?;

    for (filter, pointer) in FIELD_FILTERS {
        if query.text(filter).is_some() {
            found.retain(|record| {
                let field = record.body.pointer(pointer);
                field.is_some_and(|value| query.admits(filter, value))
            });
        }
    }

    found.sort_by_key(|record| &record.id);
    if query.text("order_by") != Some("id[ASC]") {
        found.reverse();
    }

    let asked_size = query.count_or("per_page", 10, route.largest_page)?;
    let size = asked_size.min(request.records.page_limit);
    let skip = count_up_to(&found, query.text("after"))?;
    let mut page = Page::of(&found, skip, size);
    if query.text("include") == Some("adjustments") {
        for transaction in &mut page.bodies {
            transaction["adjustments"] = adjustments_of(transaction, request.records);
        }
    }

    Ok(json!({
        "data": page.bodies,
        "meta": { "pagination": { "per_page": size, "has_more": page.has_more } },
    }))
}

/// Applies each filter such as `billed_at[GTE]`.
fn keep_in_time_spans(found: &mut Vec<&Record>, query: Query) -> Result<(), Refusal> {
    for (filter, _) in query.0 {
        let Some((field, operator)) = filter.split_once('[') else {
            continue;
        };
        let passes = match operator {
            "LT]" => Ordering::is_lt,
            "LTE]" => Ordering::is_le,
            "GT]" => Ordering::is_gt,
            _ => Ordering::is_ge,
        };
        let bound = query.time_or(filter, 0)?;
        let bound_as_text = utc(bound);
        found.retain(|record| match field {
            "updated_at" => passes(record.listed_at.cmp(&bound)),
            // Times that are written alike sort as text.
            _ => {
                let time = record.body[field].as_str();
                time.is_some_and(|time| passes(time.cmp(&bound_as_text)))
            }
        });
    }
    Ok(())
}

fn adjustments_of(transaction: &Value, records: &RecordStore) -> Value {
    let found = records.list("adjustments", |record| {
        transaction["id"] == record.payment_id
    });
    found.iter().map(|record| record.body.clone()).collect()
}
