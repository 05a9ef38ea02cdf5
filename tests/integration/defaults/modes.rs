//! Test money stays out of the live ledger and away from the app, and live money is never dropped as a test.

use hookledger::testkit::provider::{Dialect, StoryName, Webhook};
use serde_json::{Value, json};

use crate::support::adyen::{self, AUTOMATIC};
use crate::support::dialects::{certificate_for, signed};
use crate::support::receiver::Receiver;
use crate::support::stripe::{paid, with};
use crate::support::{App, Database};

const LIVE_TOO: &str =
    "endpoints.live = { provider = 'stripe', secrets = [{ env = 'TEST_SECRET' }] }\n";

fn live(event: Value) -> Value {
    with(event, json!({"livemode": true}))
}

async fn one_sale_in_each_mode(changes: &str) -> App {
    let app = App::with(&format!("{LIVE_TOO}{changes}")).await;
    app.deliver([paid("pi_test", 100)]).await;
    assert_eq!(
        app.post("live", live(paid("pi_live", 200)).to_string())
            .await,
        200
    );
    app.settle().await;
    app
}

async fn assert_is_a_dead_letter_and_nothing_else(app: &App) {
    app.db
        .wait_for_count(
            "dead_letters WHERE reason = 'wrong_mode' AND last_error LIKE '%`mode`%'",
            1,
        )
        .await;
    assert_eq!(
        (
            app.db.count("ledger_transfers").await,
            app.db.count("outbox").await
        ),
        (0, 0)
    );
    assert_eq!(app.cli(&["status"]).await.code, 1);
}

async fn assert_replay_books_it_in(app: &App, mode: &str) {
    app.cli(&["dead-letters", "replay", "--yes"])
        .await
        .success();
    app.settle_lookups().await;
    assert_eq!(
        app.db
            .rows("SELECT mode, kind FROM hookledger.ledger_transfers")
            .await,
        json!([[mode, "capture"]])
    );
    assert_eq!(app.milestones().await, json!(["payment.captured"]));
    app.cli(&["status"]).await.success();
    app.cli(&["audit"]).await.success();
}

#[tokio::test]
async fn once_an_endpoint_is_live_test_messages_go_only_to_those_who_ask() {
    let receiver = Receiver::accepting().await;
    let destinations = receiver.destination("app", "events = ['*']")
        + &receiver.destination("staging", "modes = ['test']")
        + &receiver.destination("both", "modes = ['live', 'test']");
    let app = one_sale_in_each_mode(&destinations).await;
    app.db
        .wait_for_count("deliveries WHERE status = 'succeeded'", 5)
        .await;
    app.cli(&[
        "deliveries",
        "backfill",
        "--destination=app",
        "--since=1d",
        "--yes",
    ])
    .await
    .success();
    let delivered = "SELECT destination, string_agg(mode, ' ' ORDER BY mode)
                     FROM hookledger.deliveries d JOIN hookledger.outbox o ON o.id = d.outbox_id GROUP BY 1 ORDER BY 1";
    assert_eq!(
        app.db.rows(delivered).await,
        json!([
            ["app", "live live"],
            ["both", "live test"],
            ["staging", "test"]
        ])
    );

    for (query, expected) in [
        ("", "pi_live"),
        ("modes=test", "pi_test"),
        ("modes=live,test", "pi_test pi_live"),
    ] {
        let page = app.feed(&format!("types=payment.*&{query}")).await;
        let payments = page["messages"]
            .as_array()
            .unwrap()
            .iter()
            .map(|m| m["data"]["payment_id"].as_str().unwrap());
        assert_eq!(itertools::join(payments, " "), expected);
    }
    assert_eq!(
        app.admin("/api/v1/messages?modes=prod")
            .send()
            .await
            .unwrap()
            .status(),
        400
    );
    assert!(
        app.refusal(&receiver.destination("app", "modes = []"))
            .await
            .contains("modes: is empty")
    );
}

#[tokio::test]
async fn a_worker_without_endpoints_keeps_test_messages_from_the_app_too() {
    let receiver = Receiver::accepting().await;
    let mut app = App::stopped(Database::new().await, LIVE_TOO);
    app.serve(&[]).await;
    let ports = "server.listen = '127.0.0.1:0'\nadmin.listen = '127.0.0.1:0'\n";
    app.write(
        "hookledger.toml",
        ports.to_owned() + &receiver.destination("app", ""),
    );
    let _worker = app.replica(&["--role", "worker"]).await;

    app.deliver([paid("pi_test", 100)]).await;
    assert_eq!(
        app.post("live", live(paid("pi_live", 200)).to_string())
            .await,
        200
    );
    assert_eq!(
        receiver.wait_for(1).await[0].json()["data"]["payment_id"],
        "pi_live"
    );
    assert_eq!(
        (
            app.db.count("payments").await,
            app.db.count("deliveries").await
        ),
        (2, 1)
    );
}

#[tokio::test]
async fn so_does_one_that_started_before_any_endpoint_was_known() {
    let receiver = Receiver::accepting().await;
    let mut app = App::stopped(Database::new().await, "");
    let ports = "server.listen = '127.0.0.1:0'\nadmin.listen = '127.0.0.1:0'\n";
    app.write(
        "hookledger.toml",
        ports.to_owned() + &receiver.destination("app", ""),
    );
    let _worker = app.replica(&["--role", "worker"]).await;

    app.configure(LIVE_TOO);
    app.serve(&[]).await;
    app.deliver([paid("pi_test", 100)]).await;
    assert_eq!(
        app.post("live", live(paid("pi_live", 200)).to_string())
            .await,
        200
    );
    assert_eq!(
        receiver.wait_for(1).await[0].json()["data"]["payment_id"],
        "pi_live"
    );
    assert_eq!(app.db.count("deliveries").await, 1);
}

#[tokio::test]
async fn adyens_marker_can_be_altered_so_each_mode_needs_its_own_key() {
    let app = App::stopped(Database::new().await, "");
    app.write("key", "44782DEF547AAA06C910C43932B1EB0C");
    let endpoint = |mode| {
        format!(
            "endpoints.{mode} = {{ provider = 'adyen', capture = 'manual', mode = '{mode}', secrets = [{{ file = 'key' }}] }}\n"
        )
    };
    assert!(
        app.refusal(&(endpoint("live") + &endpoint("test")))
            .await
            .contains("a secret of its own")
    );
}

#[tokio::test]
async fn an_export_without_a_mode_leaves_test_sales_out_unless_there_are_no_others() {
    let export = async |app: &App, more: &[&str]| {
        let run = app
            .cli(&[&["ledger", "export", "--month=2026-01"], more].concat())
            .await
            .success();
        let (_span, note) = run.stderr.split_once('\n').unwrap();
        (
            run.stdout.contains("pi_live"),
            run.stdout.contains("pi_test"),
            note.to_owned(),
        )
    };
    let mixed = one_sale_in_each_mode("").await;
    let note = "Left out 1 test transfer. --mode test writes those.\n".to_owned();
    assert_eq!(export(&mixed, &[]).await, (true, false, note.clone()));
    assert_eq!(export(&mixed, &["--json"]).await, (true, false, note));
    assert_eq!(
        export(&mixed, &["--mode=test"]).await,
        (false, true, String::new())
    );

    let only_tests = App::start().await;
    only_tests.deliver([paid("pi_test", 100)]).await;
    assert_eq!(export(&only_tests, &[]).await, (false, true, String::new()));
}

#[tokio::test]
async fn an_unsigned_marker_stops_a_booking_in_either_direction_until_the_mode_is_mended() {
    for (configured, real, is_live) in [("live", "test", false), ("test", "live", true)] {
        let mut app = App::of(AUTOMATIC, &format!("mode = '{configured}'")).await;
        let sale = adyen::batch(is_live, adyen::item("AUTHORISATION", "P1", "P1", 2500));
        assert_eq!(app.post_as(AUTOMATIC, "", sale).await, 200);
        assert_is_a_dead_letter_and_nothing_else(&app).await;
        // The marker alone never causes a booking.
        assert_eq!(app.cli(&["dead-letters", "replay", "--yes"]).await.code, 1);
        assert_is_a_dead_letter_and_nothing_else(&app).await;

        app.serve_as(AUTOMATIC, &format!("mode = '{real}'")).await;
        assert_replay_books_it_in(&app, real).await;
    }
}

#[tokio::test]
async fn squares_sandbox_header_stops_a_live_booking() {
    let mut app = App::of(Dialect::Square, "mode = 'live'").await;
    let story = Dialect::Square.story(StoryName::Paid, 1, 0).unwrap();
    let completed: Webhook = Dialect::Square.render(&story).webhooks.pop().unwrap();
    let request = app
        .request(signed(Dialect::Square, &completed))
        .header("square-environment", "Sandbox");
    assert_eq!(request.send().await.unwrap().status(), 200);
    assert_is_a_dead_letter_and_nothing_else(&app).await;

    app.serve_as(Dialect::Square, "").await;
    assert_replay_books_it_in(&app, "test").await;
}

#[tokio::test]
async fn paypals_certificate_of_the_other_mode_stops_the_start() {
    let app = App::stopped(Database::new().await, "");
    let endpoint = |more| {
        format!(
            "[endpoints.paypal]\nprovider = 'paypal'\nsecrets = [{{ file = 'cert' }}]\napi.key.file = 'key'\n{more}"
        )
    };
    app.write("key", "client:secret");
    app.write(
        "cert",
        certificate_for("messageverificationcerts.sandbox.paypal.com", "365"),
    );
    assert!(
        app.refusal(&endpoint("webhook_id = 'W1'"))
            .await
            .contains("Add mode = \"test\"")
    );
    app.configure(&endpoint("webhook_id = 'W1'\nmode = 'test'"));
    app.replica(&[]).await;

    app.write(
        "cert",
        certificate_for("messageverificationcerts.paypal.com", "365"),
    );
    assert!(
        app.refusal(&endpoint("webhook_id = 'W1'\nmode = 'test'"))
            .await
            .contains("Set mode = \"live\"")
    );
    for fitting in [
        "webhook_id = 'W1'",
        "webhook_id = 'WEBHOOK_ID'\nmode = 'test'",
    ] {
        app.configure(&endpoint(fitting));
        app.replica(&[]).await;
    }
}

#[tokio::test]
async fn where_nothing_shows_the_mode_it_has_to_be_stated_and_each_mode_needs_its_own_secret() {
    let app = App::stopped(Database::new().await, "");
    for provider in ["razorpay", "paddle", "toss"] {
        let endpoint = |name, more| {
            format!(
                "[endpoints.{name}]\nprovider = '{provider}'\nsecrets = [{{ env = 'TEST_SECRET' }}]\n{more}\n"
            )
        };
        assert!(
            app.refusal(&endpoint("real", ""))
                .await
                .contains("Add mode = \"live\" or mode = \"test\"")
        );
        let both = endpoint("real", "mode = 'live'") + &endpoint("trial", "mode = 'test'");
        assert!(
            app.refusal(&both)
                .await
                .contains("secret of the live endpoint real")
        );
        app.configure(&endpoint("real", "mode = 'live'"));
        app.replica(&[]).await;
    }
}

#[tokio::test]
async fn a_live_sale_on_a_test_endpoint_is_kept_and_shown_until_it_is_replayed() {
    let mut app = App::with("retention.bodies = '1ms'").await;
    app.deliver([live(paid("pi_1", 100))]).await;
    assert_is_a_dead_letter_and_nothing_else(&app).await;
    app.cli(&["prune"]).await.success();

    // Whoever has only the sandbox's secret must not be able to leave live money behind.
    app.write("new", "whsec_another");
    let same_label = app.db.rows("SELECT key_id FROM hookledger.inbox").await[0].clone();
    app.configure(&format!(
        "endpoints.shop = {{ mode = 'live', secrets = [{{ file = 'new', id = {same_label} }}] }}"
    ));
    assert_eq!(app.cli(&["dead-letters", "replay", "--yes"]).await.code, 1);

    app.configure("endpoints.shop.mode = 'live'");
    app.serve(&[]).await;
    let preview = app.json(&["dead-letters", "replay", "--dry-run"]).await;
    assert_eq!(preview["totals"], json!({"capture": {"USD": 100}}));
    assert_is_a_dead_letter_and_nothing_else(&app).await;
    assert_replay_books_it_in(&app, "live").await;
}

#[tokio::test]
async fn a_live_event_that_a_live_endpoint_has_too_and_a_test_on_a_live_endpoint_stay_quiet() {
    let app = App::with(LIVE_TOO).await;
    let (first, second) = (live(paid("pi_1", 100)), live(paid("pi_2", 100)));
    for (endpoint, event) in [
        ("live", &first),
        ("shop", &first),
        ("live", &paid("pi_test", 100)),
    ] {
        assert_eq!(app.post(endpoint, event.to_string()).await, 200);
        app.settle().await;
    }
    app.cli(&["status"]).await.success();

    app.deliver([&second]).await;
    assert_eq!(app.db.count("dead_letters").await, 1);
    assert_eq!(app.post("live", second.to_string()).await, 200);
    app.db.wait_for_count("dead_letters", 0).await;
    assert_eq!(
        app.db
            .rows("SELECT DISTINCT mode, count(*) OVER () FROM hookledger.payments")
            .await,
        json!([["live", 2]])
    );
}

#[tokio::test]
async fn history_ends_at_the_first_live_event_even_if_that_came_to_a_test_endpoint() {
    let mut app = App::start().await;
    app.deliver([live(paid("pi_1", 100))]).await;
    app.db
        .execute("UPDATE hookledger.events SET received_at = '2026-01-01T00:00:07Z'")
        .await;
    app.configure("endpoints.shop.mode = 'live'");
    app.serve(&[]).await;
    let served = "accounts WHERE mode = 'live' AND served_since = '2026-01-01T00:00:00Z'";
    assert_eq!(app.db.count(served).await, 1);
}

#[tokio::test]
async fn portones_notice_goes_by_the_mode_that_its_look_up_shows() {
    let notice = json!({"type": "Transaction.Paid", "timestamp": "2026-01-01T00:00:00Z", "data": {"paymentId": "p1"}});
    let api_of_channel = async |channel: &'static str| {
        let payment = json!({
            "id": "p1", "status": "PAID", "currency": "KRW", "channel": {"type": channel},
            "amount": {"total": 1000, "paid": 1000}, "paidAt": "2026-01-01T00:00:00Z",
        });
        Receiver::start(move |_| std::future::ready(axum::Json(payment.clone()))).await
    };
    let settings = |api: &Receiver, mode| {
        format!(
            "mode = '{mode}'\napi = {{ key.file = 'api.key', base_url = '{}' }}",
            api.url
        )
    };

    let test_channel = api_of_channel("TEST").await;
    let app = App::of(Dialect::PortOne, &settings(&test_channel, "live")).await;
    assert_eq!(app.post_as(Dialect::PortOne, "w1", &notice).await, 200);
    app.db
        .wait_for_count("inbox WHERE outcome = 'wrong_mode'", 2)
        .await;
    assert_eq!(app.db.count("outbox").await, 0);
    app.cli(&["status"]).await.success();
    app.cli(&["audit"]).await.success();

    let live_channel = api_of_channel("LIVE").await;
    let mut app = App::of(Dialect::PortOne, &settings(&live_channel, "test")).await;
    assert_eq!(app.post_as(Dialect::PortOne, "w1", &notice).await, 200);
    assert_is_a_dead_letter_and_nothing_else(&app).await;
    app.serve_as(Dialect::PortOne, &settings(&live_channel, "live"))
        .await;
    assert_replay_books_it_in(&app, "live").await;
}
