//! Confirming does what was previewed, and works once: in the console, the API and at a prompt.

mod api;
mod console;
mod outages;
mod prompt;
mod seldom_seen;

use serde_json::{Value, json};

use crate::support::App;

/// The sums that are captured, in the order of their payments' IDs.
async fn captured(app: &App) -> Value {
    let select = "SELECT captured FROM hookledger.payments WHERE captured > 0 ORDER BY payment_id";
    app.db.rows(select).await
}

/// Three dead letters worth $50, which a replay would book.
async fn app_with_dead_letters() -> App {
    let app = App::start().await;
    app.make_dead_letters(&[("pi_1", 1000), ("pi_2", 1500), ("pi_3", 2500)])
        .await;
    app
}

fn replay_all() -> Value {
    json!({"action": "replay_matching", "filter": {}})
}
