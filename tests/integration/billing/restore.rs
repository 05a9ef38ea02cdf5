//! A restored database has lost the newest events of a subscription, of which the app has heard.

use hookledger::testkit::provider::Dialect;
use serde_json::Value;

use super::asking::{
    SERVED_FOR_YEARS, assert_true, before_last_change, billing_dialects, canceled_life, happens,
    happens_unseen, hurry_lookups, post_all, with_billing,
};
use crate::support::App;
use crate::support::provider::Provider;
use crate::support::receiver::{Received, Receiver};

async fn wait_until_delivered(app: &App, id: &str) {
    hurry_lookups(app).await;
    let told = format!("outbox WHERE payment_id = '{id}' AND type LIKE 'subscription.%'");
    let messages = app.db.count(&told).await;
    app.db
        .wait_for_count("deliveries WHERE status = 'succeeded'", messages)
        .await;
}

fn data_of(messages: &[Received]) -> Vec<Value> {
    let data = |message: &Received| message.json()["data"].clone();
    messages.iter().map(data).collect()
}

async fn restore_before_a_cancellation(dialect: Dialect) {
    let (provider, receiver) = (Provider::start().await, Receiver::accepting().await);
    let destination = receiver.destination("app", "events = ['subscription.*']");
    let changes = format!("{SERVED_FOR_YEARS}\n{destination}");
    let mut app = App::of(dialect, &with_billing(&provider, dialect, &changes)).await;
    let life = canceled_life(dialect, 0, 60);

    // In the backup it runs, and the events that say so are still queued.
    let running = before_last_change(&life);
    happens_unseen(&provider, dialect, &running);
    app.serve(&["--role=intake"]).await;
    post_all(&app, dialect, &dialect.render_life(&running).webhooks).await;
    let backup = app.db.dump_and_load().await;

    app.serve(&[]).await;
    let truth = happens(&app, &provider, dialect, &life).await;
    let id = &truth.subscription.subscription_id;
    wait_until_delivered(&app, id).await;
    let heard_before = data_of(&receiver.all());
    let last_before = heard_before.last().unwrap();
    assert_eq!(last_before["status"], "canceled");

    app.server().kill();
    app.db = backup;
    app.cli(&["restore", "--unverified=shop"]).await.success();
    app.serve(&[]).await;
    wait_until_delivered(&app, id).await;

    assert_true(&app, &truth).await;
    let heard_after = data_of(&receiver.all()[heard_before.len()..]);
    assert!(!heard_after.is_empty(), "{dialect:?}");
    for data in heard_after {
        assert_eq!(data["status"], "canceled", "{dialect:?}: {data}");
        assert!(data["revision"].as_i64() > last_before["revision"].as_i64());
    }
    app.cli(&["audit"]).await.success();
}

#[tokio::test]
async fn after_a_restore_the_app_never_hears_that_a_canceled_subscription_runs() {
    let at_every_provider = billing_dialects().map(restore_before_a_cancellation);
    futures_util::future::join_all(at_every_provider).await;
}
