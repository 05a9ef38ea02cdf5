//! The example app that grants and revokes access, against the running service.

use serde_json::{Value, json};

use crate::support::billing::{checkout, subscription_event};
use crate::support::example::Example;
use crate::support::{App, Finished};

struct Site {
    app: App,
    example: Example,
}

impl Site {
    async fn start(mode: &str) -> Self {
        let example = Example::serve("access", mode).await;
        let app = App::with(&example.destination("*")).await;
        Self { app, example }
    }

    /// Waits until the example has had every message of these events.
    async fn deliver(&self, events: impl IntoIterator<Item = Value>) {
        self.app.deliver(events).await;
        let written = self.app.db.count("outbox").await;
        let delivered = "deliveries WHERE status = 'succeeded'";
        self.app.db.wait_for_count(delivered, written).await;
    }

    async fn has_access(&self, user: &str) -> bool {
        let check = self.example.command(&["check", user]);
        match Finished::run(check).await.success().stdout.trim() {
            "granted" => true,
            "denied" => false,
            other => panic!("the example printed {other}"),
        }
    }
}

#[tokio::test]
#[ignore = "needs Python with examples/access/requirements.txt"]
async fn access_follows_the_subscription_once_its_user_is_known() {
    let site = Site::start("test").await;
    site.deliver([subscription_event(0, "sub_1", "trialing")])
        .await;
    assert!(!site.has_access("user-1").await);

    site.deliver([checkout("sub_1", "user-1")]).await;
    assert!(site.has_access("user-1").await);
    assert!(!site.has_access("user-2").await);

    for (second, status, has_access) in [
        (10, "active", true),
        (20, "past_due", true),
        (30, "unpaid", false),
        (40, "active", true),
        (50, "paused", false),
        (60, "active", true),
        (70, "canceled", false),
        // It is late.
        (65, "active", false),
    ] {
        site.deliver([subscription_event(second, "sub_1", status)])
            .await;
        assert_eq!(
            site.has_access("user-1").await,
            has_access,
            "{status} at {second}"
        );
    }
}

#[tokio::test]
#[ignore = "needs Python with examples/access/requirements.txt"]
async fn the_end_of_an_old_subscription_leaves_a_newer_one_its_access() {
    let site = Site::start("test").await;
    site.deliver([
        checkout("sub_old", "user-1"),
        subscription_event(0, "sub_old", "active"),
        checkout("sub_new", "user-1"),
        subscription_event(10, "sub_new", "active"),
        subscription_event(20, "sub_old", "canceled"),
    ])
    .await;
    assert!(site.has_access("user-1").await);

    site.deliver([subscription_event(30, "sub_new", "canceled")])
        .await;
    assert!(!site.has_access("user-1").await);
}

#[tokio::test]
#[ignore = "needs Python with examples/access/requirements.txt"]
async fn a_start_that_is_sent_again_after_the_end_grants_nothing() {
    let site = Site::start("test").await;
    site.deliver([
        checkout("sub_1", "user-1"),
        subscription_event(0, "sub_1", "active"),
        subscription_event(10, "sub_1", "canceled"),
    ])
    .await;

    let select = "SELECT d.id FROM hookledger.deliveries d
                  JOIN hookledger.outbox o ON o.id = outbox_id WHERE type = 'subscription.started'";
    let delivery = site.app.db.rows(select).await[0].to_string();
    site.app
        .cli(&["deliveries", "retry", &delivery])
        .await
        .success();
    site.deliver([]).await;

    assert!(!site.has_access("user-1").await);
}

#[tokio::test]
#[ignore = "needs Python with examples/access/requirements.txt"]
async fn neither_a_test_subscription_nor_an_unsigned_message_lets_a_live_user_in() {
    let site = Site::start("live").await;
    site.deliver([
        checkout("sub_1", "user-1"),
        subscription_event(0, "sub_1", "active"),
    ])
    .await;

    let mut data = site.app.last_message_about("sub_1").await;
    data["mode"] = json!("live");
    let unsigned = json!({"type": "subscription.started", "data": data});
    let request = site.app.http.post(&site.example.url).json(&unsigned);

    assert_eq!(request.send().await.unwrap().status(), 401);
    assert!(!site.has_access("user-1").await);
}
