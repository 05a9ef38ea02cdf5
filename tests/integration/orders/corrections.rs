//! A registration is evidence like any other: `audit`, `rebuild`, `discard`, `prune` and `erase`.

use hookledger::testkit::provider::StoryName;
use serde_json::{Value, json};

use crate::support::orders::{charge_for, paid_for};
use crate::support::provider::Provider;
use crate::support::receiver::Receiver;
use crate::support::stripe::{charge, event, with};
use crate::support::{App, now};

async fn registrations(app: &App, reference: &str) -> Vec<String> {
    let select = format!(
        "SELECT id::text FROM hookledger.inbox WHERE source = 'registration' AND payment_id = '{reference}' ORDER BY inbox.id"
    );
    serde_json::from_value(app.db.rows(&select).await).unwrap()
}

async fn discard(app: &App, id: &str) -> Value {
    app.json(&["events", "discard", id, "--reason=a mistake", "--yes"])
        .await
}

#[tokio::test]
async fn discarding_a_forged_payment_takes_its_order_back() {
    let app = App::start().await;
    app.expect_order("order-1", 1000).await;
    let forged = paid_for("order-1", "pi_forged", 1000);
    app.deliver([&forged]).await;
    let forged_id = forged["id"].as_str().unwrap();

    let preview = app
        .json(&["events", "discard", forged_id, "--dry-run"])
        .await;
    assert_eq!(preview["orders"], 1);
    assert_eq!(
        preview["messages"][1],
        json!({"type": "order.unpaid", "payment_id": "order-1", "mode": "test", "destinations": []})
    );
    assert_eq!(app.order_types_in_feed().await, ["order.paid"]);

    discard(&app, forged_id).await;
    assert_eq!(app.order("order-1").await, json!(["open", 0, 0, 0]));
    assert_eq!(app.order_types_in_feed().await, ["order.unpaid"]);

    app.deliver([paid_for("order-1", "pi_true", 1000)]).await;
    assert_eq!(
        app.order_types_in_feed().await,
        ["order.unpaid", "order.paid"]
    );
    app.cli(&["audit"]).await.success();
}

#[tokio::test]
async fn a_discard_that_waits_for_a_busy_order_leaves_the_destinations_to_its_worker() {
    let shop = Receiver::accepting().await;
    let destination = shop.destination("shop", "events = ['payment.*', 'order.*']");
    let app = App::with(&destination).await;
    app.cli(&["deliveries", "pause", "shop"]).await.success();
    app.expect_order("order-1", 1000).await;
    let forged = paid_for("order-1", "pi_forged", 1000);
    app.deliver([&forged]).await;

    // The lock that a worker holds while it settles this order. To withdraw a message, that worker
    // locks the destinations next, and would deadlock with a discard that held one.
    let lock = "SELECT pg_advisory_xact_lock(
        ('x' || left(encode(sha256('app:orders:test:order-1'), 'hex'), 16))::bit(64)::bigint)";
    let free_destinations = "destinations
        WHERE name IN (SELECT name FROM hookledger.destinations FOR UPDATE SKIP LOCKED)";
    let mut worker = app.db.pool.begin().await.unwrap();
    sqlx::raw_sql(lock).execute(&mut *worker).await.unwrap();
    let finish_booking = async {
        app.db.wait_for_sessions(1, "wait_event = 'advisory'").await;
        app.db.wait_for_count(free_destinations, 1).await;
        worker.rollback().await.unwrap();
    };
    let discarding = discard(&app, forged["id"].as_str().unwrap());
    let (discarded, ()) = tokio::join!(discarding, finish_booking);

    assert_eq!(discarded["deliveries_canceled"], 2);
    assert_eq!(app.order("order-1").await, json!(["open", 0, 0, 0]));
}

#[tokio::test]
async fn discarding_a_registration_brings_back_the_one_before_it_or_removes_the_order() {
    let app = App::start().await;
    app.expect_order("order-1", 1000).await;
    app.expect_order("order-1", 10_000).await;
    app.deliver([paid_for("order-1", "pi_1", 1000)]).await;
    let [first, second] = registrations(&app, "order-1").await.try_into().unwrap();

    discard(&app, &second).await;
    assert_eq!(app.order("order-1").await, json!(["paid", 1000, 0, 0]));
    assert_eq!(app.open_mismatches("order-1").await, json!([]));
    let first_paid = app.feed("types=order.paid").await["messages"][0].clone();
    assert_eq!(first_paid["data"]["cause"], "rebuild");
    app.cli(&["audit"]).await.success();

    discard(&app, &first).await;
    assert_eq!(app.order("order-1").await, Value::Null);
    assert_eq!(app.feed("types=order.paid").await["messages"], json!([]));
    assert_eq!(
        app.order_types_in_feed().await.last().unwrap(),
        "order.unpaid"
    );
    app.cli(&["audit"]).await.success();

    // The order is free for any terms now, and uses no message ID or revision twice.
    assert_eq!(app.expect_order("order-1", 900).await["status"], "overpaid");
    let paid_again = app.feed("types=order.paid").await["messages"][0].clone();
    assert_ne!(paid_again["id"], first_paid["id"]);
    assert!(paid_again["data"]["revision"].as_i64() > first_paid["data"]["revision"].as_i64());
    app.cli(&["audit"]).await.success();
}

#[tokio::test]
async fn audit_finds_each_kind_of_damage_and_rebuild_mends_it() {
    let of_registration = "WHERE outcome = 'registered'";
    for (damage, finding) in [
        (
            "UPDATE order_records SET status = 'paid'",
            r#"status is "paid", but its events give "underpaid""#,
        ),
        (
            "UPDATE order_records SET captured = 1",
            "captured is 1, but its events give 400",
        ),
        (
            "UPDATE order_records SET amount = 400",
            "amount is 400, but its events give 1000",
        ),
        (
            r#"UPDATE order_records SET accounts = '{"named": ["eu"]}'"#,
            "accounts is",
        ),
        (
            "UPDATE order_records SET status = 'shipped'",
            "an order that is not stored",
        ),
        (
            "UPDATE order_records SET memory = '{}'",
            "its mismatches are not those",
        ),
        (
            "UPDATE order_records SET registered_by = 99",
            "another registration",
        ),
        (
            "UPDATE order_records SET reference = 'order-2'",
            "no event registers this order",
        ),
        ("DELETE FROM order_records", "an order that is not stored"),
        (
            "UPDATE payment_records SET captured = 1000",
            "captured is 1000, but its events give 400",
        ),
        (
            &format!(
                "UPDATE outcomes SET evidence = replace(evidence::text, '1000', '400')::json {of_registration}"
            ),
            "its body gives other facts",
        ),
        (
            &format!("DELETE FROM outcomes {of_registration}"),
            "neither queued nor finished",
        ),
    ] {
        let app = App::start().await;
        app.expect_order("order-1", 1000).await;
        app.deliver([paid_for("order-1", "pi_1", 400)]).await;
        app.db
            .execute(&format!("SET LOCAL search_path = hookledger; {damage}"))
            .await;

        let audit = app.cli(&["audit"]).await;
        assert_eq!(audit.code, 1, "{damage}");
        assert!(audit.stdout.contains(finding), "{damage}: {}", audit.stdout);

        app.cli(&["rebuild", "--yes"]).await.success();
        assert_eq!(app.json(&["audit"]).await["orders"], 1, "{damage}");
        assert_eq!(
            app.order("order-1").await,
            json!(["underpaid", 400, 0, 0]),
            "{damage}"
        );
        assert_eq!(
            app.open_mismatches("order-1").await,
            json!(["underpaid"]),
            "{damage}"
        );
        assert_eq!(
            app.db.count("outbox WHERE type = 'order.paid'").await,
            0,
            "{damage}"
        );
    }
}

#[tokio::test]
async fn one_order_is_audited_and_rebuilt_apart_from_a_payment_with_the_same_id() {
    let app = App::start().await;
    app.expect_order("same", 1000).await;
    let sale = paid_for("same", "same", 1000);
    app.deliver([&sale]).await;
    let counts = |audit: Value| json!([audit["payments"], audit["orders"], audit["events"]]);
    assert_eq!(counts(app.json(&["audit"]).await), json!([1, 1, 2]));
    assert_eq!(
        counts(app.json(&["audit", "--order=same"]).await),
        json!([0, 1, 1])
    );
    assert_eq!(
        counts(app.json(&["audit", "--payment=same"]).await),
        json!([1, 0, 1])
    );
    assert!(
        app.cli(&["audit", "--order=other"])
            .await
            .stderr
            .contains("there is no order other")
    );

    app.db
        .execute("UPDATE hookledger.order_records SET refunded = 7")
        .await;
    assert_eq!(
        app.json(&["rebuild", "--order=same", "--yes"]).await["orders"],
        1
    );
    discard(&app, sale["id"].as_str().unwrap()).await;
    assert_eq!(app.order("same").await, json!(["open", 0, 0, 0]));
}

#[tokio::test]
async fn audit_reaches_every_order_past_pages_of_payments() {
    let app = App::start().await;
    for reference in ["a-first", "z-last"] {
        app.expect_order(reference, 100).await;
    }
    app.flood(
        (0..2100)
            .map(|number| crate::support::stripe::paid(&format!("pi_{number}"), 1).to_string()),
    )
    .await;
    app.db.execute("DELETE FROM hookledger.order_records").await;

    let audit = app.cli(&["audit", "--json"]).await.json();
    assert_eq!(audit["differences"], 2);
}

#[tokio::test]
async fn a_mended_reference_from_pays_the_orders_that_were_waiting() {
    let mut app = App::start().await;
    app.expect_order("order-1", 1000).await;
    let under_other_key = with(
        charge("pi_1", 1000),
        json!({"metadata": {"cart": "order-1"}}),
    );
    app.deliver([event("charge.succeeded", under_other_key)])
        .await;
    assert_eq!(app.order("order-1").await[0], "open");

    app.configure("endpoints.shop.reference_from = 'metadata.cart'");
    app.serve(&[]).await;
    app.cli(&["rebuild", "--apply-settings=shop", "--since=1d", "--yes"])
        .await
        .success();
    assert_eq!(app.order_types_in_feed().await, ["order.paid"]);
}

#[tokio::test]
async fn retention_keeps_a_registration_and_its_order_survives_erasing_it() {
    let app = App::with("retention.bodies = '1d'").await;
    app.expect_order("order-1", 1000).await;
    app.db
        .execute("UPDATE hookledger.outcomes SET processed_at = now() - interval '1 year'")
        .await;
    assert_eq!(app.json(&["prune", "--yes"]).await["bodies_removed"], 0);

    let by_reference = app
        .cli(&["erase", "--payment=order-1", "--reason=asked", "--yes"])
        .await;
    assert!(
        by_reference.stderr.contains("there is no payment order-1"),
        "{by_reference:?}"
    );

    let [registration] = registrations(&app, "order-1").await.try_into().unwrap();
    app.cli(&["erase", "--event", &registration, "--reason=asked", "--yes"])
        .await
        .success();
    assert_eq!(app.db.count("inbox WHERE body IS NULL").await, 1);

    app.db.execute("DELETE FROM hookledger.order_records").await;
    app.cli(&["rebuild", "--yes"]).await.success();
    assert_eq!(
        app.json(&["orders", "show", "order-1"]).await["amount"],
        1000
    );
}

#[tokio::test]
async fn a_restore_holds_back_the_order_paid_of_a_sale_that_the_provider_does_not_know() {
    let (shop, books) = (Receiver::accepting().await, Receiver::accepting().await);
    let mut provider = Provider::start().await;
    let destinations =
        shop.destination("shop", "events = ['order.*']") + &books.destination("books", "");
    let mut app = provider.app(&destinations).await;
    app.flood(provider.webhooks_of_new(StoryName::Paid)).await;
    app.cli(&["deliveries", "pause", "shop"]).await.success();

    app.expect_order("order-1", 1000).await;
    let sale = with(
        charge_for("order-1", "pi_forged", 1000),
        json!({"created": now()}),
    );
    let forged = with(event("charge.succeeded", sale), json!({"created": now()}));
    app.deliver([&forged]).await;
    app.db
        .wait_for_count("deliveries WHERE status = 'succeeded'", 2)
        .await;
    app.db
        .wait_for_count("deliveries WHERE status = 'pending'", 1)
        .await;
    app.server().kill();
    app.db = app.db.dump_and_load().await;

    let held = app.cli(&["restore"]).await;
    assert!(
        held.stderr
            .contains("does not confirm the sale of pi_forged"),
        "{held:?}"
    );
    discard(&app, forged["id"].as_str().unwrap()).await;
    app.cli(&["restore"]).await.success();

    app.cli(&["deliveries", "resume", "shop"]).await.success();
    app.serve(&[]).await;
    shop.wait_for(1).await;
    assert_eq!(shop.types(), ["order.unpaid"]);
}

#[tokio::test]
async fn a_discarded_order_leaves_no_mismatch_and_follows_no_payment() {
    let app = App::start().await;
    app.expect_order("order-1", 1000).await;
    app.deliver([paid_for("order-1", "pi_1", 400)]).await;
    let [registration] = registrations(&app, "order-1").await.try_into().unwrap();

    discard(&app, &registration).await;
    assert_eq!(app.open_mismatches("order-1").await, json!([]));
    app.deliver([paid_for("order-1", "pi_2", 1000)]).await;
    assert_eq!(app.open_mismatches("order-1").await, json!([]));
    assert_eq!(
        app.order_messages("order-1").await,
        json!(["order.updated"])
    );
}
