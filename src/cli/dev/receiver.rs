//! A destination that prints what it gets, so that `dev` shows messages arriving with no app.

use axum::routing::post;
use axum::{Json, Router};
use serde_json::Value;
use tokio::net::TcpListener;
use tokio_util::task::AbortOnDropHandle;

use crate::cli::output::{money, printable, say};
use crate::telemetry::Throttle;

pub fn serve(listener: TcpListener) -> AbortOnDropHandle<std::io::Result<()>> {
    AbortOnDropHandle::new(tokio::spawn(
        axum::serve(listener, Router::new().route("/", post(print))).into_future(),
    ))
}

async fn print(Json(message): Json<Value>) {
    static LINES: Throttle = Throttle::new(30);
    let (data, text) = (&message["data"], |value: &Value| {
        value.as_str().unwrap_or_default().to_owned()
    });
    let amount = |name| {
        Some(format!(
            "{name} {}",
            money(
                data[name].as_i64().filter(|n| *n > 0)?,
                data["currency"].as_str()
            )
        ))
    };
    let amounts: Vec<_> = ["captured", "refunded", "disputed"]
        .into_iter()
        .filter_map(amount)
        .collect();
    if LINES.allows() {
        let line = format!(
            "  delivered {:<25} {}  {}",
            text(&message["type"]),
            text(&data["payment_id"]),
            amounts.join(", ")
        );
        _ = say(printable(&line).trim_end());
    }
}
