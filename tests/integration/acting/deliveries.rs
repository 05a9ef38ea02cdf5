//! Resuming, sending now, and what keeps a message from going out.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use axum::http::StatusCode;
use serde_json::json;

use super::{last_recorded_result, only_notice, post_action};
use crate::support::App;
use crate::support::console::Console;
use crate::support::receiver::Receiver;
use crate::support::stripe::{paid, refunded};

/// An app that was down for three messages. Two wait an hour, and one waits behind one of those.
struct Outage {
    app: App,
    is_up: Arc<AtomicBool>,
    _receiver: Receiver,
}

impl Outage {
    async fn start() -> Self {
        let is_up = Arc::new(AtomicBool::new(false));
        let switch = is_up.clone();
        let receiver = Receiver::start(move |_| {
            let status = match switch.load(SeqCst) {
                true => StatusCode::OK,
                false => StatusCode::INTERNAL_SERVER_ERROR,
            };
            std::future::ready(status)
        })
        .await;

        let app = App::with(&receiver.destination("app", "retry = ['1h']")).await;
        app.deliver([
            paid("pi_1", 100),
            paid("pi_2", 200),
            refunded("pi_1", "re_1", 10),
        ])
        .await;
        app.db.wait_for_count("deliveries", 3).await;
        app.db
            .wait_for_count("deliveries WHERE attempts = 1", 2)
            .await;
        Self {
            app,
            is_up,
            _receiver: receiver,
        }
    }

    async fn wait_for_delivered(&self, count: i64) {
        let delivered = "deliveries WHERE status = 'succeeded'";
        self.app.db.wait_for_count(delivered, count).await;
    }
}

#[tokio::test]
async fn resuming_sends_the_backlog() {
    let outage = Outage::start().await;
    let app = &outage.app;
    app.cli(&["deliveries", "pause", "app"]).await.success();
    assert_eq!(last_recorded_result(app).await, "1 destination paused");
    outage.is_up.store(true, SeqCst);

    let preview = app
        .json(&["deliveries", "resume", "app", "--dry-run"])
        .await;
    assert_eq!(preview["deliveries_queued"], 3);
    assert_eq!(app.db.count("deliveries WHERE due_at > now()").await, 2);

    app.cli(&["deliveries", "resume", "app"]).await.success();
    outage.wait_for_delivered(3).await;
    assert_eq!(
        last_recorded_result(app).await,
        "1 destination resumed, 3 deliveries queued"
    );
}

#[tokio::test]
async fn a_destination_is_not_ok_until_what_waits_after_failures_is_sent() {
    let outage = Outage::start().await;
    let app = &outage.app;
    outage.is_up.store(true, SeqCst);
    app.deliver([paid("pi_3", 300)]).await;
    outage.wait_for_delivered(1).await;

    let listed = app.cli(&["deliveries", "destinations"]).await.success();
    assert!(listed.stdout.contains("retrying, 2 waiting"), "{listed:?}");
    let page = Console::log_in(app).await.page("/deliveries").await;
    assert!(page.contains("Send all now"), "{page}");
    assert!(!page.contains(">ok<"), "{page}");

    let sent = app.cli(&["deliveries", "send-now", "app"]).await.success();
    assert!(
        sent.stdout.starts_with("Pending: 3 deliveries queued."),
        "{sent:?}"
    );
    outage.wait_for_delivered(4).await;
    let listed = app.cli(&["deliveries", "destinations"]).await.success();
    assert!(listed.stdout.contains(" ok "), "{listed:?}");
}

#[tokio::test]
async fn sending_now_while_the_app_is_down_uses_up_no_retries() {
    let outage = Outage::start().await;
    let app = &outage.app;

    app.cli(&["deliveries", "send-now", "app"]).await.success();

    app.db
        .wait_for_count("deliveries WHERE attempts = 2", 2)
        .await;
    assert_eq!(app.db.count("deliveries WHERE status = 'pending'").await, 3);
    assert_eq!(
        app.cli(&["deliveries", "send-now", "nowhere"]).await.code,
        1
    );
}

#[tokio::test]
async fn sending_to_a_paused_destination_says_that_nothing_goes_out() {
    let outage = Outage::start().await;
    let app = &outage.app;
    app.cli(&["deliveries", "pause", "app"]).await.success();
    outage.is_up.store(true, SeqCst);

    let commands: [&[&str]; 4] = [
        &["deliveries", "retry", "1"],
        &["deliveries", "retry", "--status=pending", "--yes"],
        &[
            "deliveries",
            "backfill",
            "--destination=app",
            "--since=1d",
            "--yes",
        ],
        &["deliveries", "send-now", "app"],
    ];
    let resume = json!({"action": "resume", "destination": "app"});
    for command in commands {
        let result = app.json(command).await;
        assert_eq!(only_notice(&result, "destination_paused")["offer"], resume);
    }
    let shown = app.cli(commands[0]).await.success().stdout;
    assert!(
        shown.contains("nothing is sent until it is resumed"),
        "{shown}"
    );

    assert_eq!(post_action(app, &resume).await.0, 200);
    outage.wait_for_delivered(3).await;
}

#[tokio::test]
async fn sending_to_a_destination_without_a_sender_says_that_nothing_goes_out() {
    let mut outage = Outage::start().await;
    let app = &mut outage.app;
    app.serve(&["--role", "intake"]).await;
    // The worker was killed, and would count as running until its heartbeat is old.
    app.db
        .execute("DELETE FROM hookledger.replicas WHERE role <> 'intake'")
        .await;

    for command in [
        ["deliveries", "retry", "1"],
        ["deliveries", "resume", "app"],
    ] {
        let result = app.json(&command).await;
        assert_eq!(only_notice(&result, "no_sender")["destination"], "app");
    }
}

#[tokio::test]
async fn a_preview_names_the_destinations_that_then_take_each_message() {
    let receiver = Receiver::accepting().await;
    let destinations = [
        receiver.destination("app", "events = ['payment.captured']"),
        receiver.destination("books", "events = ['p*.*d']"),
        receiver.destination("live", "events = ['*']\nmodes = ['live']"),
        receiver.destination("other", "events = ['payment.refunded', 'payment.*ed*ed']"),
    ];
    let app = App::with(&destinations.concat()).await;
    app.refuse_transfers().await;
    app.deliver([paid("pi_1", 100)]).await;
    app.db.execute("DROP FUNCTION refuse CASCADE").await;

    let preview = app.cli(&["dead-letters", "replay", "1", "--dry-run"]).await;
    let line_of = |message_type| {
        let mut lines = preview.stdout.lines();
        lines.find(|line| line.starts_with(message_type)).unwrap()
    };
    assert!(line_of("stripe.charge.succeeded").ends_with("only the feed"));
    assert!(line_of("payment.captured").ends_with("  app, books"));

    app.cli(&["dead-letters", "replay", "1"]).await.success();
    app.db
        .wait_for_count("deliveries WHERE status = 'succeeded'", 2)
        .await;
    let select = "SELECT destination FROM hookledger.deliveries ORDER BY 1";
    assert_eq!(app.db.rows(select).await, json!(["app", "books"]));
}
