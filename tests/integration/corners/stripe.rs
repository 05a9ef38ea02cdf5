//! Stripe's corners.

mod accounts;
mod catalog;
mod money;

use serde_json::{Value, json};

use crate::support::App;
use crate::support::Database;
use crate::support::corners::{Scripted, orders_of};
use crate::support::provider::API_KEY;
use crate::support::stripe::{self, list};

/// Delivers the events that `story` gives in every order, each time for a new payment. Returns those payments.
async fn in_every_order(app: &App, name: &str, story: impl Fn(&str) -> Vec<Value>) -> Vec<String> {
    let mut payments = Vec::new();
    for (number, order) in orders_of(story(name).len()).into_iter().enumerate() {
        let payment = format!("{name}_{number}");
        let events = story(&payment);
        app.deliver(order.iter().map(|&place| &events[place])).await;
        payments.push(payment);
    }
    payments
}

/// An app whose endpoint `shop` asks an API with empty lists. `changes` are further settings.
async fn asking(changes: &str) -> (App, Scripted) {
    let api = Scripted::start().await;
    for route in [
        "charges",
        "payment_intents",
        "refunds",
        "disputes",
        "events",
    ] {
        api.answer(&format!("/v1/{route}"), list([]));
    }
    let settings = format!("{changes}\n[endpoints.shop]\n{}", api.api("off"));
    let mut app = App::stopped(Database::new().await, &settings);
    app.write("api.key", API_KEY);
    app.serve(&[]).await;
    (app, api)
}

async fn reconcile(app: &App, more: &[&str]) {
    app.cli(
        &[
            &["reconcile", "--endpoint", "shop", "--since", "2025-12-01"],
            more,
        ]
        .concat(),
    )
    .await
    .success();
}

/// Every event has succeeded, and no mismatch was ever opened.
async fn assert_nothing_needs_attention(app: &App) {
    assert_eq!(app.unfinished_events().await, json!([]));
    assert_eq!(
        app.db
            .rows("SELECT payment_id, kind FROM hookledger.mismatches")
            .await,
        json!([])
    );
}

/// An event that Stripe made this many days after the payment.
fn on_day(day: i64, event: Value) -> Value {
    stripe::with(event, json!({"created": stripe::CREATED + day * 86_400}))
}
