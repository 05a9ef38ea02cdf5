//! A destination that prints what it gets, so that `dev` shows messages arriving with no app.

use std::io;

use axum::routing::post;
use axum::{Json, Router};
use serde_json::Value;
use tokio::net::TcpListener;
use tokio_util::task::AbortOnDropHandle;

use crate::cli::output::{money, printable, say};
use crate::telemetry::Throttle;

/// Keeps a flood of messages from filling the terminal.
static PRINTED_LINES: Throttle = Throttle::new(30);

/// Prints messages until the handle is dropped.
pub fn serve(listener: TcpListener) -> AbortOnDropHandle<io::Result<()>> {
    let router = Router::new().route("/", post(print));
    let server = axum::serve(listener, router);
    AbortOnDropHandle::new(tokio::spawn(server.into_future()))
}

async fn print(Json(message): Json<Value>) {
    if !PRINTED_LINES.allows() {
        return;
    }

    let payment = &message["data"];
    let message_type = message["type"].as_str().unwrap_or_default();
    let payment_id = payment["payment_id"].as_str().unwrap_or_default();
    let amounts = positive_amounts(payment);

    let line = format!("  delivered {message_type:<25} {payment_id}  {amounts}");
    _ = say(printable(&line).trim_end());
}

/// What is captured, refunded and disputed, leaving out what is zero.
fn positive_amounts(payment: &Value) -> String {
    let currency = payment["currency"].as_str();

    let mut amounts = Vec::new();
    for name in ["captured", "refunded", "disputed"] {
        if let Some(amount) = payment[name].as_i64()
            && amount > 0
        {
            amounts.push(format!("{name} {}", money(amount, currency)));
        }
    }
    amounts.join(", ")
}
