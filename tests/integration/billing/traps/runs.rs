//! Sends a few events in every order to one service. Each order has IDs of its own.

use hookledger::testkit::provider::Dialect;
use serde_json::{Value, json};

use crate::support::corners::orders_of;
use crate::support::{App, unique_number};

/// One order of the events.
#[derive(Debug)]
pub struct Run {
    pub subscription: String,
    pub invoice: String,
    pub payment: String,
    /// The events' places in their list, as they arrived.
    order: Vec<usize>,
}

impl Run {
    fn new(order: Vec<usize>) -> Self {
        let number = unique_number();
        Self {
            subscription: format!("sub_{number}"),
            invoice: format!("in_{number}"),
            payment: format!("pi_{number}"),
            order,
        }
    }

    /// Whether the event at the first place in the list arrived before that at the second.
    pub fn came_before(&self, one: usize, other: usize) -> bool {
        let arrival = |event| self.order.iter().position(|place| *place == event);
        arrival(one) < arrival(other)
    }

    /// The messages of an entity with two states, in the events at places 0 and 1. The older has
    /// its message only if it arrives first.
    pub fn told_in_turn(&self, of_older: &str, of_newer: &str) -> Value {
        if self.came_before(0, 1) {
            json!([of_older, of_newer])
        } else {
            json!([of_newer])
        }
    }
}

/// For Stripe's events, which go to the endpoint `shop`.
pub async fn in_every_order<const N: usize>(
    app: &App,
    events_of: impl Fn(&Run) -> [Value; N],
) -> Vec<Run> {
    let runs: Vec<Run> = orders_of(N).into_iter().map(Run::new).collect();
    for run in &runs {
        let events = events_of(run);
        app.deliver(run.order.iter().map(|&place| &events[place]))
            .await;
    }
    runs
}

/// For another provider's events, which go to the endpoint `other`.
pub async fn in_every_order_as<const N: usize>(
    app: &App,
    dialect: Dialect,
    events_of: impl Fn(&Run) -> [Value; N],
) -> Vec<Run> {
    let runs: Vec<Run> = orders_of(N).into_iter().map(Run::new).collect();
    for run in &runs {
        let events = events_of(run);
        for &place in &run.order {
            deliver_as(app, dialect, &events[place]).await;
        }
    }
    runs
}

pub async fn deliver_as(app: &App, dialect: Dialect, event: &Value) {
    let transmission = unique_number().to_string();
    assert_eq!(app.post_as(dialect, &transmission, event).await, 200);
    app.settle().await;
}

/// The types of an entity's own messages, without the events that are forwarded.
pub async fn told(app: &App, subject: &str, id: &str) -> Value {
    let query = format!(
        "SELECT type FROM hookledger.outbox
         WHERE payment_id = '{id}' AND type LIKE '{subject}.%' ORDER BY id"
    );
    app.db.rows(&query).await
}

/// A time as the views give it in JSON.
pub async fn shown_time(app: &App, seconds: i64) -> Value {
    app.db
        .rows(&format!("SELECT to_timestamp({seconds})"))
        .await[0]
        .clone()
}

/// No event is a dead letter or still waits, no mismatch is open, and an audit agrees.
pub async fn assert_untroubled(app: &App) {
    assert_eq!(app.unfinished_events().await, json!([]));
    let open =
        "SELECT payment_id, kind, theirs FROM hookledger.mismatches WHERE resolved_at IS NULL";
    assert_eq!(app.db.rows(open).await, json!([]));
    app.cli(&["audit"]).await.success();
}
