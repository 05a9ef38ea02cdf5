//! An app that stores the last message about each subscription, invoice and payment. It looks at no
//! revision and at no message ID, so it is right only if no message overtakes another.

use std::cell::Cell;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use axum::http::StatusCode;
use futures_util::{StreamExt, stream};
use hookledger::testkit::provider::{Dialect, RowKind, TrueRow};
use serde_json::Value;

use crate::support::billing::subscription_event;
use crate::support::lives::{Lives, REQUESTS_AT_ONCE, Rows, SentWebhook, assert_no_differences};
use crate::support::provider::Provider;
use crate::support::receiver::{Received, Receiver};
use crate::support::replicas::Replicas;
use crate::support::{App, eventually};

const EVENTS: &str = "events = ['subscription.*', 'invoice.*', 'payment.*']";
/// How long the app takes over each answer, so that a kill finds requests on their way.
const ANSWER_TIME: Duration = Duration::from_millis(10);

#[derive(Default)]
struct LastMessages {
    rows: Rows,
    /// How many messages were the same as the one that they replaced.
    repeats: usize,
    /// The messages that replaced a newer one. A later message could hide that from the end result.
    overtaken: Vec<Value>,
}

impl LastMessages {
    fn store(&mut self, message: &Value) {
        let kind = match message["type"].as_str().unwrap().split('.').next() {
            Some("subscription") => RowKind::Subscription,
            Some("invoice") => RowKind::Invoice,
            _ => RowKind::Payment,
        };
        let data = &message["data"];
        let id = data[kind.id_column()].as_str().unwrap().to_owned();
        let Some(replaced) = self.rows.insert((kind, id), data.clone()) else {
            return;
        };

        self.repeats += usize::from(replaced == *data);
        if replaced["revision"].as_i64() > data["revision"].as_i64() {
            self.overtaken.push(message.clone());
        }
    }
}

/// It refuses some messages, and stores others but answers as if it had not.
async fn flaky_app(stored: Arc<Mutex<LastMessages>>) -> Receiver {
    Receiver::start(move |request| {
        let is_refused = request.number % 11 == 0;
        if !is_refused {
            stored.lock().unwrap().store(&request.json());
        }
        async move {
            tokio::time::sleep(ANSWER_TIME).await;
            if is_refused || request.number % 7 == 0 {
                return StatusCode::INTERNAL_SERVER_ERROR;
            }
            StatusCode::OK
        }
    })
    .await
}

/// Spreads the kills evenly over the webhooks.
async fn send_and_kill(replicas: &Replicas<'_>, webhooks: &[&SentWebhook], kills: usize) {
    let sent = Cell::new(0);
    let send = async |webhook: &&SentWebhook| {
        let request = |server: &_| webhook.request(replicas.app, server);
        replicas.ask(request).await;
        sent.set(sent.get() + 1);
    };
    let sending = stream::iter(webhooks).for_each_concurrent(REQUESTS_AT_ONCE, send);

    let killing = async {
        for kill in 1..=kills {
            let due_after = webhooks.len() * kill / (kills + 1);
            eventually("the next kill", || async {
                (sent.get() >= due_after).then_some(())
            })
            .await;
            replicas.kill_and_restart(kill).await;
        }
    };
    tokio::join!(sending, killing);
}

async fn wait_until_all_is_delivered(app: &App) {
    app.work_off_backlog().await;
    app.wait_until_none_in("unpublished").await;
    let behind_feed = "destinations WHERE position < (SELECT max(position) FROM hookledger.feed)";
    app.wait_until_none_in(behind_feed).await;
    app.wait_until_none_in("deliveries WHERE status <> 'succeeded'")
        .await;
}

/// The links of a payment are announced only if it has money.
fn differences_in_messages(truth: &TrueRow, last_message: &Value) -> Vec<String> {
    if truth.kind == RowKind::Payment && truth.columns["captured"] == 0 {
        return Vec::new();
    }
    truth.differences(last_message)
}

async fn ends_with_the_truth(lives_at_each_provider: u32, kills: usize) {
    let began = Instant::now();
    let dialects = Dialect::WITH_BILLING;
    let provider = Provider::start().await;
    let lives = Lives::happen(&provider, &dialects, lives_at_each_provider);

    let stored = Arc::new(Mutex::new(LastMessages::default()));
    let receiver = flaky_app(stored.clone()).await;
    let settings = format!("{EVENTS}\ntimeout = '2s'\nretry = {:?}", ["50ms"; 100]);
    let destination = receiver.destination("app", &settings);
    let app = App::for_lives(&dialects, Some(&provider), &destination).await;
    let replicas = Replicas::start(&app).await;

    let webhooks = lives.webhooks(0.0);
    send_and_kill(&replicas, &webhooks, kills).await;
    // The look-ups that a killed replica had taken would wait for a minute.
    let end_leases = "UPDATE hookledger.lookups SET due_at = now() WHERE lease IS NOT NULL";
    app.db.execute(end_leases).await;
    app.work_off_backlog().await;

    // Look-ups have settled each tie.
    let compare = TrueRow::differences_after_webhooks;
    assert_no_differences(&lives.differences(app.billing_rows().await, compare));

    // No webhook tells of some things, such as an unpaid invoice at Razorpay.
    for endpoint in ["paypal", "razorpay"] {
        let reconcile = ["reconcile", "--endpoint", endpoint, &lives.since_flag()];
        app.cli(&reconcile).await.success();
    }
    wait_until_all_is_delivered(&app).await;
    app.assert_sound().await;

    let stored = std::mem::take(&mut *stored.lock().unwrap());
    assert_no_differences(&lives.differences(stored.rows, differences_in_messages));
    assert_eq!(stored.overtaken, Vec::<Value>::new());
    assert!(stored.repeats > 0, "the app was never sent a message again");
    eprintln!(
        "{} lives, {} webhooks, {kills} kills, {} requests to the app, {:.1?}",
        lives.all.len(),
        webhooks.len(),
        receiver.all().len(),
        began.elapsed()
    );
}

#[tokio::test]
async fn with_kills_and_a_flaky_app_the_last_messages_are_the_truth() {
    ends_with_the_truth(5, 2).await;
}

#[tokio::test]
#[ignore = "takes a minute"]
async fn with_kills_and_a_flaky_app_the_last_messages_of_many_lives_are_the_truth() {
    ends_with_the_truth(50, 10).await;
}

#[tokio::test]
async fn a_message_that_was_on_its_way_when_its_replica_died_is_not_overtaken() {
    let receiver = Receiver::start(async |request: Received| {
        if request.number == 0 {
            std::future::pending::<()>().await;
        }
    })
    .await;
    let destination = receiver.destination("app", &format!("{EVENTS}\ntimeout = '50s'"));
    let mut app = App::with(&destination).await;
    app.deliver([subscription_event(0, "sub_1", "active")])
        .await;
    receiver.wait_for(1).await;

    app.server().kill();
    app.serve(&[]).await;
    // A later message about another subscription shows that the new replica has had its turn.
    app.deliver([
        subscription_event(1, "sub_1", "canceled"),
        subscription_event(2, "sub_2", "trialing"),
    ])
    .await;
    app.db
        .wait_for_count("deliveries WHERE status = 'succeeded'", 1)
        .await;

    let end_lease = "UPDATE hookledger.deliveries SET due_at = now() WHERE lease IS NOT NULL";
    app.db.execute(end_lease).await;
    let requests = receiver.wait_for(4).await;
    let status_in = |request: &Received| request.json()["data"]["status"].clone();
    let statuses: Vec<Value> = requests.iter().map(status_in).collect();
    assert_eq!(statuses, ["active", "trialing", "active", "canceled"]);
}
