//! An action says truly what it will do, and what it did.

mod deliveries;
mod discards;
mod replays;
mod sending_again;

use serde_json::Value;

use crate::support::{ADMIN_TOKEN, App};

/// A result's only notice, which must be of this kind.
fn only_notice<'a>(result: &'a Value, kind: &str) -> &'a Value {
    let notices = result["notices"].as_array().unwrap();
    assert_eq!(notices.len(), 1, "{result:#}");
    assert_eq!(notices[0]["kind"], kind, "{result:#}");
    &notices[0]
}

/// The numbers of the events that a notice names.
fn named_events(notice: &Value) -> Vec<i64> {
    let events = notice["events"].as_array().unwrap().iter();
    events.map(|event| event["id"].as_i64().unwrap()).collect()
}

async fn post_action(app: &App, action: &Value) -> (u16, Value) {
    app.call(ADMIN_TOKEN, "POST", "actions", action).await
}

async fn last_recorded_result(app: &App) -> Value {
    let select = "SELECT result FROM hookledger.actions ORDER BY id DESC LIMIT 1";
    app.db.rows(select).await[0].clone()
}
