//! A destination that prints what it gets, so that `dev` shows messages arriving with no app.

use std::collections::HashSet;
use std::io;
use std::sync::Arc;

use axum::extract::State;
use axum::routing::post;
use axum::{Json, Router};
use serde_json::Value;
use tokio::net::TcpListener;
use tokio_util::task::AbortOnDropHandle;

use crate::cli::output::{money, printable, say};
use crate::telemetry::Throttle;

/// Keeps a flood of messages from filling the terminal.
static PRINTED_LINES: Throttle = Throttle::new(100);

/// Prints messages until the handle is dropped, but none about the payments with these IDs.
pub fn serve(
    listener: TcpListener,
    unprinted: HashSet<String>,
) -> AbortOnDropHandle<io::Result<()>> {
    let router = Router::new()
        .route("/", post(print))
        .with_state(Arc::new(unprinted));
    let server = axum::serve(listener, router);
    AbortOnDropHandle::new(tokio::spawn(server.into_future()))
}

async fn print(State(unprinted): State<Arc<HashSet<String>>>, Json(message): Json<Value>) {
    let data = &message["data"];
    let payment_id = data["payment_id"].as_str().unwrap_or_default();
    if unprinted.contains(payment_id) || !PRINTED_LINES.allows() {
        return;
    }

    let message_type = message["type"].as_str().unwrap_or_default();
    let state = match message_type.split_once('.') {
        Some(("order", _)) => describe_order(data),
        Some(("subscription", _)) => describe_subscription(data),
        Some(("invoice", _)) => describe_invoice(data),
        _ => describe_payment(data),
    };

    let line = format!("  delivered {message_type:<25} {state}");
    _ = say(printable(&line).trim_end());
}

fn describe_payment(payment: &Value) -> String {
    let payment_id = payment["payment_id"].as_str().unwrap_or_default();
    format!("{payment_id}  {}", positive_amounts(payment).join(", "))
}

/// Like `order-1  underpaid: expected 400.00 USD, captured 4.00 USD`.
fn describe_order(order: &Value) -> String {
    let reference = order["reference"].as_str().unwrap_or_default();
    let status = order["status"].as_str().unwrap_or_default();
    let expected = order["amount"].as_i64().unwrap_or_default();

    let mut amounts = vec![format!(
        "expected {}",
        money(expected, order["currency"].as_str())
    )];
    amounts.extend(positive_amounts(order));
    format!("{reference}  {status}: {}", amounts.join(", "))
}

/// Like `sub_1  active for user-1, period ends 2026-02-01, cancels 2026-02-01`.
fn describe_subscription(subscription: &Value) -> String {
    let id = subscription["subscription_id"].as_str().unwrap_or_default();
    let status = subscription["status"].as_str().unwrap_or_default();
    let mut line = format!("{id}  {status}");
    if let Some(reference) = subscription["reference"].as_str() {
        line += &format!(" for {reference}");
    }
    if matches!(status, "canceled" | "expired") {
        return line;
    }

    for (label, field) in [
        ("period ends", "current_period_end"),
        ("cancels", "cancel_at"),
    ] {
        let time = subscription[field].as_str().unwrap_or_default();
        if let Some((date, _)) = time.split_once('T') {
            line += &format!(", {label} {date}");
        }
    }
    line
}

/// Like `in_1  open: total 29.00 USD, paid 0.00 USD`.
fn describe_invoice(invoice: &Value) -> String {
    let id = invoice["invoice_id"].as_str().unwrap_or_default();
    let status = invoice["status"].as_str().unwrap_or_default();
    let amount = |field| {
        let minor_units = Value::as_i64(&invoice[field]).unwrap_or_default();
        money(minor_units, invoice["currency"].as_str())
    };
    let total = amount("total");
    let paid = amount("amount_paid");
    format!("{id}  {status}: total {total}, paid {paid}")
}

/// What is captured, refunded and disputed, leaving out what is zero.
fn positive_amounts(data: &Value) -> Vec<String> {
    let currency = data["currency"].as_str();

    let mut amounts = Vec::new();
    for name in ["captured", "refunded", "disputed"] {
        if let Some(amount) = data[name].as_i64()
            && amount > 0
        {
            amounts.push(format!("{name} {}", money(amount, currency)));
        }
    }
    amounts
}
