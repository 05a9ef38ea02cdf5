//! Razorpay's read API.

use serde_json::json;

use super::settlement::combined_recon;
use crate::testkit::provider::stand_ins::common::{Answer, ApiRequest, Page, Record, Refusal};

const INVOICE_FILTERS: &[&str] = &["subscription_id", "payment_id", "customer_id", "type"];

pub fn answer(request: &ApiRequest) -> Answer {
    match request.route {
        ["v1", "payments", id] => get(request, "payments", id),
        ["v1", "orders", id] => get(request, "orders", id),
        ["v1", "orders", id, "payments"] => payments_of_order(request, id),
        ["v1", kind @ ("subscriptions" | "invoices"), id] => get(request, kind, id),
        ["v1", "subscriptions"] => list_by_fields(request, "subscriptions", &["plan_id"]),
        ["v1", "invoices"] => list_by_fields(request, "invoices", INVOICE_FILTERS),
        ["v1", "orders"] => list_orders(request),
        ["v1", "payments", id, "refunds"] => list(request, "refunds", Some(id)),
        ["v1", kind @ ("payments" | "refunds" | "disputes")] => list(request, kind, None),
        ["v1", "settlements"] => list(request, "settlements", None),
        ["v1", "settlements", id] => get(request, "settlements", id),
        ["v1", "settlements", "recon", "combined"] => combined_recon(request),
        _ => Err(Refusal::not_found()),
    }
}

/// An unknown ID gets a 400, and not a 404.
fn get(request: &ApiRequest, kind: &str, id: &str) -> Answer {
    let found = request.records.get(kind, id);
    found.map_err(|_| Refusal::invalid("id"))
}

fn list(request: &ApiRequest, kind: &str, payment_id: Option<&str>) -> Answer {
    let query = request.query;
    query.allow_only(&["from", "to", "count", "skip"])?;
    let span = query.parse_or("from", 0)?..=query.parse_or("to", i64::MAX)?;

    let found = request.records.list(kind, |record| {
        span.contains(&record.listed_at) && payment_id.is_none_or(|id| id == record.payment_id)
    });
    newest_first(request, found)
}

/// Each of the `filters` is named after the field that it must equal.
fn list_by_fields(request: &ApiRequest, kind: &str, filters: &[&str]) -> Answer {
    let query = request.query;
    query.allow_only(&[filters, &["from", "to", "count", "skip"]].concat())?;
    let span = query.parse_or("from", 0)?..=query.parse_or("to", i64::MAX)?;

    let found = request.records.list(kind, |record| {
        let admits = |filter: &&str| query.admits(filter, &record.body[*filter]);
        span.contains(&record.listed_at) && filters.iter().all(admits)
    });
    newest_first(request, found)
}

/// The filter gives the orders whose receipts contain its text.
fn list_orders(request: &ApiRequest) -> Answer {
    request.query.allow_only(&["receipt", "count", "skip"])?;
    let wanted = request.query.text("receipt").unwrap_or_default();

    let found = request.records.list("orders", |order| {
        let receipt = order.body["receipt"].as_str();
        receipt.is_some_and(|receipt| receipt.contains(wanted))
    });
    newest_first(request, found)
}

fn payments_of_order(request: &ApiRequest, order_id: &str) -> Answer {
    get(request, "orders", order_id)?;
    let is_of_order = |payment: &Record| payment.body["order_id"] == order_id;
    newest_first(request, request.records.list("payments", is_of_order))
}

fn newest_first(request: &ApiRequest, mut found: Vec<&Record>) -> Answer {
    let query = request.query;
    found.reverse();

    let skip = query.parse_or("skip", 0)?;
    let size = query.count_or("count", 10, 100)?;
    let items = Page::of(&found, skip, size).bodies;
    Ok(json!({ "entity": "collection", "count": items.len(), "items": items }))
}
