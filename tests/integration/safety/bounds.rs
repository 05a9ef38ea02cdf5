//! Memory, connections, locks and the work of a request all have a bound.

use hookledger::testkit::provider::{Dialect, StoryName};
use serde_json::{Value, json};

use crate::support::corners::Scripted;
use crate::support::dialects::signed;
use crate::support::orders::paid_for;
use crate::support::provider::API_KEY;
use crate::support::receiver::Receiver;
use crate::support::stripe::{intent, list, paid, thin};
use crate::support::{App, Database, eventually};

#[tokio::test]
async fn fifty_destinations_leave_intake_its_connections_under_a_limit_of_thirty() {
    let receiver = Receiver::accepting().await;
    let destinations: String = (0..50)
        .map(|n| receiver.destination(&format!("app{n}"), ""))
        .collect();
    let mut app = App::stopped(Database::in_own_cluster().await, &destinations);
    app.db
        .execute(include_str!("../../../deploy/roles.sql"))
        .await;
    app.db
        .execute("ALTER ROLE hookledger_service PASSWORD 'service' CONNECTION LIMIT 30")
        .await;
    let mut url: url::Url = app.db.url().parse().unwrap();
    url.set_username("hookledger_service")
        .and(url.set_password(Some("service")))
        .unwrap();
    let mut serve = app.command(&["serve", "--no-migrate"]);
    serve.env("DATABASE_URL", url.as_str());
    app.serve_with(serve).await;

    app.deliver([paid("pi_1", 100)]).await;
    receiver.wait_for(50).await;
    let sessions = app
        .db
        .rows("SELECT count(*) FROM pg_stat_activity WHERE usename = 'hookledger_service'")
        .await;
    assert!(sessions[0].as_i64() <= Some(27), "{sessions}");

    // No further connection can be opened now.
    app.db
        .execute("ALTER ROLE hookledger_service CONNECTION LIMIT 1")
        .await;
    let posts = (0..50).map(|n| app.post("shop", paid(&format!("pi_later_{n}"), 100).to_string()));
    assert_eq!(futures_util::future::join_all(posts).await, [200; 50]);
}

#[tokio::test]
async fn a_batch_that_commits_while_another_is_being_locked_leaves_no_suspects() {
    let mut app = App::stopped(Database::new().await, "worker.concurrency = 1");
    app.serve(&["--role=intake"]).await;
    for n in 0..5 {
        let sale = paid(&format!("pi_{n}"), 100);
        assert_eq!(app.post("shop", sale.to_string()).await, 200);
    }
    // The claim of another worker, which found these events' payments busy and left them queued.
    app.db
        .execute(
            "INSERT INTO hookledger.claims (token, alone, inbox_ids) VALUES (1, false, '{[1,5]}')",
        )
        .await;
    let gate = app.db.shut_gate_before_queue().await;

    let _worker = app.replica(&["--role=worker"]).await;
    gate.reached().await;
    app.db.execute("DELETE FROM hookledger.claims").await;
    gate.open().await;

    app.db.wait_for_count("ledger_transfers", 5).await;
    let transactions = "SELECT count(DISTINCT xmin::text) FROM hookledger.ledger_transfers";
    assert_eq!(app.db.rows(transactions).await, json!([1]));
}

#[tokio::test]
async fn many_workers_together_take_only_their_share_of_the_lock_table() {
    let mut app = App::stopped(Database::in_own_cluster().await, "worker.concurrency = 8");
    // With the cluster's 400 connections, that is room for 4,000 locks, which four full batches would fill.
    app.db
        .execute("ALTER SYSTEM SET max_locks_per_transaction = 10")
        .await;
    app.db.postgres.stop().unwrap();
    app.db.postgres.start().unwrap();
    app.serve(&["--role=intake"]).await;
    let post = async |n: usize| {
        let sale = paid_for(&format!("order-{n}"), &format!("pi_{n}"), 100);
        assert_eq!(app.post("shop", sale.to_string()).await, 200)
    };
    futures_util::StreamExt::for_each_concurrent(futures_util::stream::iter(0..1500), 32, post)
        .await;
    let gate = app
        .db
        .shut_gate("BEFORE INSERT ON hookledger.outcomes")
        .await;

    let _workers = app.replica(&["--role=worker"]).await;
    // Small batches can overtake the full ones, so the count is final only when all have arrived.
    gate.reached_by(8).await;

    // Six shares of 300 locks fit half of the room. At least two workers got some, and each other one has 16 events.
    let locks = app
        .db
        .rows("SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND objsubid = 1")
        .await;
    assert!(
        (1800..=1800 + 6 * 48).contains(&locks[0].as_i64().unwrap()),
        "{locks}"
    );
    gate.open().await;
    app.db
        .wait_for_count("inbox WHERE status = 'succeeded' AND attempts = 1", 1500)
        .await;
}

#[tokio::test]
async fn a_paypal_request_commits_together_with_its_event() {
    let app = App::of(Dialect::PayPal, "").await;
    let told = (0..20)
        .map(|n| Dialect::PayPal.render(&Dialect::PayPal.story(StoryName::Paid, 1, n).unwrap()));
    let webhooks: Vec<_> = told.flat_map(|told| told.webhooks).collect();

    let posts = webhooks
        .iter()
        .map(|webhook| app.request(signed(Dialect::PayPal, webhook)).send());
    for answer in futures_util::future::join_all(posts).await {
        assert_eq!(answer.unwrap().status(), 200);
    }

    let commits = |table| {
        format!("SELECT xmin::text, count(*) FROM hookledger.{table} GROUP BY 1 ORDER BY 1")
    };
    assert_eq!(
        app.db.rows(&commits("used_signatures")).await,
        app.db.rows(&commits("events")).await
    );
}

/// The endpoint `shop`, with this as Stripe's API.
async fn asking(api: &Scripted) -> App {
    let mut app = App::stopped(
        Database::new().await,
        &format!("worker.retry = []\nendpoints.shop.{}", api.api("off")),
    );
    app.write("api.key", API_KEY);
    app.serve(&[]).await;
    app
}

fn page_of(id: &str, padding: usize) -> (u16, Value) {
    let object = json!({"id": id, "object": "charge", "description": "x".repeat(padding)});
    (
        200,
        json!({"object": "list", "data": [object], "has_more": true}),
    )
}

#[tokio::test]
async fn a_look_up_that_pages_for_ever_ends_at_its_budget_of_bytes() {
    let api = Scripted::start().await;
    api.answer(
        "/v1/payment_intents/pi_1",
        intent("pi_1", "succeeded", 100, 100),
    );
    let mut pages = 0;
    api.answer_with("/v1/charges", move |_| {
        pages += 1;
        page_of(&format!("ch_{pages}"), 1 << 20)
    });
    let app = asking(&api).await;

    app.deliver([thin("payment_intent", "pi_1")]).await;

    app.db
        .wait_for_count(
            "dead_letters WHERE last_error LIKE '%over 8388608 bytes in all%'",
            1,
        )
        .await;
    assert_eq!(api.calls_to("/v1/charges").len(), 8);
}

#[tokio::test]
async fn a_cursor_that_comes_a_second_time_is_an_error() {
    let api = Scripted::start().await;
    let in_circles = |query: &crate::support::corners::Parameters| {
        let id = if query
            .get("starting_after")
            .is_some_and(|after| after == "a")
        {
            "b"
        } else {
            "a"
        };
        let event = json!({"id": id, "object": "event", "type": "customer.created", "created": 1, "data": {"object": {}}});
        (
            200,
            json!({"object": "list", "data": [event], "has_more": true}),
        )
    };
    for listing in [
        "payment_intents",
        "charges",
        "refunds",
        "disputes",
        "checkout/sessions",
    ] {
        api.answer(&format!("/v1/{listing}"), list([]));
    }
    api.answer_with("/v1/events", in_circles);
    let app = asking(&api).await;

    let stopped = app
        .cli(&["reconcile", "--endpoint=shop", "--since=1d"])
        .await;

    assert!(
        stopped.code == 1 && stopped.stderr.contains("a cursor came a second time"),
        "{stopped:?}"
    );
    assert_eq!(api.calls_to("/v1/events").len(), 3);
}

#[tokio::test]
async fn a_search_of_the_feed_gives_its_cursor_before_it_has_found_a_match() {
    let app = App::start().await;
    app.db
        .execute(
            "INSERT INTO hookledger.messages (inbox_id, happened_at, message_id, type, provider, account, mode, payment_id, data)
             SELECT 0, now(), gen_random_uuid(), 'payment.failed', 'stripe', 'default', 'test', 'pi_0', '{}' FROM generate_series(1, 8000);
             INSERT INTO hookledger.feed SELECT max(id), array_agg(id ORDER BY id) FROM hookledger.messages GROUP BY (id - 1) / 800",
        )
        .await;
    app.deliver([paid("pi_1", 100)]).await;
    // Each step of the search is slow, as over a far longer feed.
    app.db
        .execute(
            "ALTER TABLE hookledger.feed_horizon RENAME TO horizon;
             CREATE VIEW hookledger.feed_horizon AS SELECT position FROM hookledger.horizon, pg_sleep(0.8)",
        )
        .await;

    let first = app.feed("types=payment.captured&after=0").await;
    assert_eq!(
        (&first["messages"], &first["more"]),
        (&json!([]), &json!(true))
    );

    let mut page = first;
    while page["messages"] == json!([]) {
        let cursor = page["cursor"].as_str().unwrap().to_owned();
        page = app
            .feed(&format!("types=payment.captured&after={cursor}"))
            .await;
        assert_ne!(page["cursor"], cursor);
    }
    assert_eq!(
        (&page["messages"][0]["data"]["payment_id"], &page["more"]),
        (&json!("pi_1"), &json!(false))
    );
}

/// How many rows of a table the server has read, once that has reached its statistics.
async fn rows_read(db: &Database, table: &str) -> i64 {
    let sessions = "SELECT pid FROM pg_stat_activity WHERE datname = current_database() AND application_name LIKE 'hookledger%'";
    eventually("the sessions to end", || async {
        (db.rows(sessions).await == json!([])).then_some(())
    })
    .await;
    let read = format!(
        "SELECT seq_tup_read + coalesce(idx_tup_fetch, 0) FROM pg_stat_user_tables WHERE relname = '{table}'"
    );
    db.rows(&read).await[0].as_i64().unwrap()
}

#[tokio::test]
async fn a_list_by_a_status_that_no_payment_has_reads_none_of_them() {
    let app = App::stopped(Database::new().await, "");
    app.db
        .execute(
            "INSERT INTO hookledger.payment_records (revision, captured, refunded, disputed, provider, account, mode, payment_id, status, memory)
             SELECT 1, 1, 0, 0, 'stripe', 'default', 'test', 'pi_' || n, 'captured', '{}' FROM generate_series(1, 20000) n;
             ANALYZE hookledger.payment_records",
        )
        .await;

    assert_eq!(
        app.json(&["payments", "list", "--status=canceled"]).await,
        json!([])
    );

    assert!(rows_read(&app.db, "payment_records").await < 100);
}

#[tokio::test]
async fn held_events_are_read_a_few_times_each_and_not_once_for_each_other() {
    const HELD: i64 = 1000;
    let app = App::with("endpoints.shop.on_failure = 'hold'").await;
    let refund = |n| crate::support::stripe::refunded("pi_1", &format!("re_{n}"), 1);
    let mut unreadable = refund(0);
    unreadable["data"]["object"]["currency"] = "eur".into();
    app.deliver([paid("pi_1", 100_000), unreadable]).await;

    app.flood((1..=HELD).map(|n| refund(n).to_string())).await;
    let last_sweep = app
        .db
        .shut_gate("AFTER UPDATE ON hookledger.outcomes")
        .await;
    app.db
        .execute(
            "CREATE OR REPLACE TRIGGER gate AFTER UPDATE ON hookledger.outcomes FOR EACH STATEMENT
             WHEN (current_query() LIKE '%behind_dead_letter%') EXECUTE FUNCTION gate()",
        )
        .await;
    last_sweep.reached().await;
    app.server().kill();
    last_sweep.open().await;

    let read = rows_read(&app.db, "outcomes").await;
    assert!(read < 20 * HELD, "{read}");
}

#[tokio::test]
async fn beside_an_open_transaction_an_event_that_turns_up_below_the_others_is_still_booked() {
    let app = App::with("worker.retry = []").await;
    let mut left_open = app
        .db
        .pool
        .begin_with("BEGIN ISOLATION LEVEL REPEATABLE READ")
        .await
        .unwrap();
    sqlx::raw_sql("SELECT 1")
        .execute(&mut *left_open)
        .await
        .unwrap();
    app.refuse_transfers().await;
    app.deliver([paid("pi_first", 100)]).await;
    app.db.execute("DROP FUNCTION refuse CASCADE").await;
    app.flood((0..500).map(|n| paid(&format!("pi_{n}"), 100).to_string()))
        .await;

    // Without the configuration, this only queues it.
    app.cli_without_config(&["dead-letters", "replay", "1"])
        .await
        .success();

    app.db.wait_for_count("ledger_transfers", 501).await;
}
