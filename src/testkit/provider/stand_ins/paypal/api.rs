//! PayPal's read API.

use serde_json::json;

use super::LINK_ORIGIN;
use super::search::search_transactions;
use super::settlement::list_balances;
use crate::testkit::provider::stand_ins::common::{Answer, ApiRequest, Page, Refusal, utc};

pub const ACCESS_TOKEN: &str = "A21-test-provider";

pub fn answer(request: &ApiRequest) -> Answer {
    let records = request.records;
    match request.route {
        ["v1", "oauth2", "token"] => Ok(json!({
            "access_token": ACCESS_TOKEN,
            "token_type": "Bearer",
            "expires_in": 32400,
        })),
        ["v2", "checkout", "orders", id] => show_order(request, id),
        ["v2", "payments", "authorizations", id] => records.get("authorizations", id),
        ["v2", "payments", "captures", id] => show_capture(request, id),
        ["v2", "payments", "refunds", id] => records.get("refunds", id),
        ["v1", "payments", "sale", id] => records.get("sales", id),
        ["v1", "billing", "subscriptions", id] => records.get("subscriptions", id),
        ["v1", "billing", "subscriptions", id, "transactions"] => list_sales(request, id),
        ["v1", "customer", "disputes", id] => records.get("disputes", id),
        ["v1", "notifications", "webhooks-events", id] => records.get("events", id),
        ["v1", "notifications", "webhooks-events"] => list_events(request),
        ["v1", "reporting", "transactions"] => search_transactions(request),
        ["v1", "reporting", "balances"] => list_balances(request),
        _ => Err(Refusal::not_found()),
    }
}

/// An order shows what has been authorised, captured and refunded under it.
fn show_order(request: &ApiRequest, id: &str) -> Answer {
    let records = request.records;
    let Some(order) = records.list("orders", |order| order.id == id).pop() else {
        return Err(Refusal::not_found());
    };

    let mut payments = json!({});
    for list in ["authorizations", "captures", "refunds"] {
        let mut found = records.list(list, |record| record.payment_id == order.payment_id);
        // A chargeback's reversal is kept among the refunds, with a negative amount.
        found.retain(|record| {
            let amount = record.body["amount"]["value"].as_str();
            amount.is_some_and(|amount| !amount.starts_with('-'))
        });
        if !found.is_empty() {
            payments[list] = found.iter().map(|record| record.body.clone()).collect();
        }
    }

    let mut body = order.body.clone();
    body["purchase_units"][0]["payments"] = payments;
    Ok(body)
}

fn show_capture(request: &ApiRequest, id: &str) -> Answer {
    let records = request.records;
    let mut capture = records.get("captures", id)?;
    if let Some(order) = records.list("orders", |order| order.payment_id == id).pop() {
        capture["supplementary_data"] = json!({ "related_ids": { "order_id": order.id } });
    }
    Ok(capture)
}

/// One subscription's payments, newest first. Both ends of the time span must be given.
fn list_sales(request: &ApiRequest, subscription_id: &str) -> Answer {
    let ApiRequest { query, records, .. } = *request;
    records.get("subscriptions", subscription_id)?;
    query.allow_only(&["start_time", "end_time"])?;
    let time = |name| match query.text(name) {
        Some(_) => query.time_or(name, 0),
        None => Err(Refusal::invalid(name)),
    };
    let span = time("start_time")?..=time("end_time")?;

    let sales = records.list("sales", |sale| {
        sale.body["billing_agreement_id"] == subscription_id && span.contains(&sale.listed_at)
    });
    let mut transactions = Vec::new();
    for sale in sales.iter().rev() {
        transactions.push(records.get("subscription transactions", &sale.id)?);
    }
    if transactions.is_empty() {
        return Ok(json!({}));
    }
    Ok(json!({ "transactions": transactions }))
}

/// Newest first.
fn list_events(request: &ApiRequest) -> Answer {
    let query = request.query;
    query.allow_only(&["start_time", "end_time", "event_type", "page_size", "index"])?;
    let start = query.time_or("start_time", 0)?;
    let end = query.time_or("end_time", i64::MAX)?;

    let mut found = request
        .records
        .list("events", |event| (start..=end).contains(&event.listed_at));
    found.retain(|event| query.admits("event_type", &event.body["event_type"]));
    found.reverse();

    let skip = query.parse_or("index", 0)?;
    let asked_size = query.count_or("page_size", 10, 300)?;
    let size = asked_size.min(request.records.page_limit);
    let page = Page::of(&found, skip, size);

    let mut links = Vec::new();
    if page.has_more {
        let mut span = format!("start_time={}&end_time={}", utc(start), utc(end));
        if let Some(event_type) = query.text("event_type") {
            span += &format!("&event_type={event_type}");
        }
        let paging = format!("page_size={size}&index={}", skip + size);
        links.push(json!({
            "rel": "next",
            "method": "GET",
            "href": format!("{LINK_ORIGIN}/v1/notifications/webhooks-events?{span}&{paging}"),
        }));
    }
    Ok(json!({ "count": page.bodies.len(), "events": page.bodies, "links": links }))
}
