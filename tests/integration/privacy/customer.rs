//! `erase --customer`, at Stripe.

use std::process::Stdio;

use axum::http::StatusCode;
use hookledger::testkit::provider::stripe::{SIGNATURE_HEADER, sign};
use serde_json::{Value, json};

use super::{ERASED, KEPT, Person, erase, number_of, readable_dump, staying};
use crate::browser::run_script;
use crate::support::bank::january;
use crate::support::billing::{invoice, invoice_payment, subscription};
use crate::support::console::{Console, assert_says};
use crate::support::corners::Scripted;
use crate::support::provider::API_KEY;
use crate::support::receiver::Receiver;
use crate::support::stripe::{CREATED, charge, event, intent, list, refund, thin, with};
use crate::support::{ADMIN_TOKEN, App, Database, now};

/// An app that answers with the customer's data from what it is sent. It fails on a dispute.
async fn echoing() -> Receiver {
    Receiver::start(async |request| {
        let message = request.json();
        let status = match message["type"].as_str() {
            Some("stripe.charge.dispute.created") => StatusCode::BAD_REQUEST,
            _ => StatusCode::OK,
        };
        (status, message["data"]["data"]["object"].to_string())
    })
    .await
}

async fn wait_for_deliveries(app: &App, destination: &str) {
    let undelivered = format!(
        "outbox o WHERE type LIKE 'stripe.%' AND NOT EXISTS (
             SELECT FROM hookledger.deliveries
             WHERE outbox_id = o.id AND destination = '{destination}' AND attempts > 0)"
    );
    app.db.wait_for_count(&undelivered, 0).await;
}

/// Events of every kind. Those with `described_in` do not have the customer's ID.
fn history(person: &Person) -> Vec<Value> {
    let [sale, renewal, bill, plan] =
        ["pi_sale", "pi_renewal", "in", "sub"].map(|name| format!("{name}_{}", person.id));
    let sale_charge = format!("ch_{sale}");

    let refunded = refund(&sale, &format!("re_{}", person.id), 100);
    let dispute = json!({
        "id": format!("dp_{}", person.id), "object": "dispute", "charge": sale_charge,
        "status": "needs_response", "currency": "usd", "amount": 900, "created": CREATED,
        "balance_transactions": [{"id": "txn_1", "amount": -900, "currency": "usd", "created": CREATED}],
    });
    let warning =
        json!({"id": "issfr_1", "object": "radar.early_fraud_warning", "charge": sale_charge});
    let card = json!({"id": "pm_1", "object": "payment_method"});
    let checkout = json!({"id": "cs_1", "object": "checkout.session", "mode": "payment"});
    // Long enough for Postgres to compress it.
    let padded = json!({"id": "seti_1", "object": "setup_intent", "padding": "x".repeat(20_000)});

    vec![
        person.is_updated(),
        event("payment_method.attached", person.owns(card)),
        event("setup_intent.succeeded", person.owns(padded)),
        event("checkout.session.expired", person.owns(checkout)),
        person.pays(&sale),
        event("refund.created", person.described_in(refunded)),
        event("charge.dispute.created", person.described_in(dispute)),
        event(
            "radar.early_fraud_warning.created",
            person.described_in(warning),
        ),
        event(
            "customer.subscription.updated",
            person.owns(subscription(&plan, "active")),
        ),
        event("invoice.paid", person.owns(invoice(&bill, &plan, "paid"))),
        event(
            "charge.succeeded",
            person.described_in(charge(&renewal, 1250)),
        ),
        invoice_payment(&bill, &renewal),
    ]
}

/// The whole history, a conflict, and a payment that is known only from a look-up.
async fn live_through(app: &App, api: &Scripted, person: &Person) {
    let events = history(person);
    app.deliver(&events).await;

    let mut conflicting = events[4].clone();
    conflicting["data"]["object"]["amount_captured"] = json!(999);
    assert_eq!(app.post("shop", conflicting.to_string()).await, 409);

    let asked = format!("pi_asked_{}", person.id);
    let found = person.owns(intent(&asked, "succeeded", 700, 700));
    api.answer(&format!("/v1/payment_intents/{asked}"), found);
    api.answer("/v1/charges", list([person.owns(charge(&asked, 700))]));
    app.deliver([thin("payment_intent", &asked)]).await;
    app.settle_lookups().await;
}

#[tokio::test]
async fn a_dump_holds_nothing_of_an_erased_customer_and_all_of_another() {
    let (api, receiver) = (Scripted::start().await, echoing().await);
    api.answer("/v1/refunds", list([]));
    api.answer("/v1/disputes", list([]));
    let settings = [
        format!("[endpoints.shop]\n{}", api.api("off")),
        receiver.destination("app", "events = ['stripe.*']\nretry = []"),
        receiver.destination(
            "patient",
            "events = ['stripe.charge.dispute.*']\nretry = ['1d']",
        ),
    ];
    let mut app = App::stopped(Database::new().await, &settings.concat());
    app.write("api.key", API_KEY);
    app.serve(&[]).await;

    live_through(&app, &api, &KEPT).await;
    let last_kept = app.db.rows("SELECT max(id) FROM hookledger.inbox").await[0].clone();
    live_through(&app, &api, &ERASED).await;
    wait_for_deliveries(&app, "app").await;
    let retried_later = "deliveries WHERE destination = 'patient' AND attempts = 1";
    app.db.wait_for_count(retried_later, 2).await;
    app.import(&january(&[(5, 500, "A TRANSFER")])).await;

    // The search finds the customer in each place, so it would also find what is left there.
    let dump = readable_dump(&app).await;
    for table in ["bodies", "conflicts", "delivery_attempts"] {
        let (_, from_table) = dump
            .split_once(&format!("COPY hookledger.{table} "))
            .unwrap();
        let (rows, _) = from_table.split_once("\n\\.\n").unwrap();
        assert!(
            ERASED.texts().iter().all(|text| rows.contains(text)),
            "{table}"
        );
    }
    assert_eq!(app.db.count("inbox WHERE source = 'lookup'").await, 2);
    assert_ne!(
        app.db
            .count("bodies WHERE pg_column_compression(body) IS NOT NULL")
            .await,
        0
    );
    let (erased_traces, kept_traces) = (ERASED.traces(&app).await, KEPT.traces(&app).await);
    assert_eq!(erased_traces, kept_traces);

    let preview = erase(&app, "cus_1", &["--dry-run"]).await.success().json();
    assert_eq!(ERASED.traces(&app).await, erased_traces);
    let result = erase(&app, " cus_1 ", &["--reason=request 7"])
        .await
        .success()
        .json();

    ERASED.assert_is_gone(&app).await;
    assert_eq!(KEPT.traces(&app).await, kept_traces);
    let wrongly_left_or_gone = format!("inbox WHERE (body IS NULL) <> (id > {last_kept})");
    assert_eq!(app.db.count(&wrongly_left_or_gone).await, 0);

    assert_eq!(with(preview, json!({"dry_run": false})), result);
    // Twelve webhooks, a thin event, its answer and the conflict.
    assert_eq!(result["bodies_removed"], 15);
    assert_eq!(result["resolved"], 1);
    assert_eq!(result["deliveries_canceled"], 2);
    assert_eq!(result["erasure"]["copies_removed"], 13);
    assert_eq!(result["erasure"]["answers_removed"], 14);
    assert_eq!(staying(&result, "keys"), 14);
    assert_eq!(staying(&result, "bank_entries"), 1);

    let feed = Value::from(app.whole_feed("*").await).to_string();
    assert!(feed.contains(KEPT.name) && !feed.contains(ERASED.name));
    assert!(feed.contains("pi_sale_cus_1\""), "our own messages stay");
    let recorded = app.recorded("reason", "action = 'erase_customer'").await;
    assert_eq!(recorded, json!(["request 7"]));
    app.assert_sound().await;

    let again = app
        .cli(&["erase", "--customer=cus_1", "--yes"])
        .await
        .success();
    assert!(
        again.stdout.starts_with("Done: nothing to change."),
        "{again:?}"
    );
    assert!(again.stdout.contains("bank take-back"), "{again:?}");
}

#[tokio::test]
async fn a_body_that_may_hold_unbooked_money_stays_until_it_is_settled() {
    let app = App::start().await;
    let (failed, held, discarded) = (
        ERASED.pays("pi_1"),
        ERASED.pays("pi_2"),
        ERASED.pays("pi_3"),
    );
    let unknown = json!({"id": "new_1", "object": "novelty", "amount": 500, "currency": "usd"});
    let live = with(ERASED.is_updated(), json!({"livemode": true}));
    app.deliver([
        &discarded,
        &event("novelty.created", ERASED.owns(unknown)),
        &live,
    ])
    .await;
    app.refuse_transfers().await;
    app.deliver([&failed, &held]).await;
    app.db.execute("DROP FUNCTION refuse CASCADE").await;
    let [failed, held] = [number_of(&app, &failed).await, number_of(&app, &held).await];
    app.json(&["events", "hold", &held]).await;
    app.json(&[
        "events",
        "discard",
        &number_of(&app, &discarded).await,
        "--yes",
    ])
    .await;

    let first = erase(&app, "cus_1", &["--mode=test"]).await;
    assert_eq!(first.code, 1);
    assert_eq!(
        [&first.json()["bodies_removed"], &first.json()["unmended"]],
        [1, 3]
    );
    for remedy in [
        "Close mismatch 1",
        "Replay or discard it",
        "Release or discard it",
    ] {
        assert!(first.stdout.contains(remedy), "{first:?}");
    }

    app.json(&["dead-letters", "replay", &failed]).await;
    app.json(&["events", "release", &held]).await;
    app.json(&["mismatches", "close", "1"]).await;
    app.settle().await;
    let second = erase(&app, "cus_1", &["--mode=test"])
        .await
        .success()
        .json();
    assert_eq!(second["bodies_removed"], 3);
    for payment in ["pi_1", "pi_2"] {
        assert_eq!(app.payment(payment).await, json!(["captured", 1000, 0, 0]));
    }

    // The live event is about a live customer, although a test endpoint has stored it.
    assert_eq!(staying(&second, "other_accounts"), 1);
    assert_eq!(erase(&app, "cus_1", &["--mode=live"]).await.code, 1);
    app.json(&["events", "discard", &number_of(&app, &live).await, "--yes"])
        .await;
    erase(&app, "cus_1", &["--mode=live"]).await.success();
    ERASED.assert_is_gone(&app).await;
}

#[tokio::test]
async fn nobody_elses_body_is_erased() {
    let live = "[endpoints.live]\nprovider = 'stripe'\nsecrets = [{ file = 'live.key' }]";
    let mut app = App::stopped(Database::new().await, live);
    app.write("live.key", "whsec_of_the_live_endpoint");
    app.serve(&[]).await;

    let namesake = Person {
        id: ERASED.id,
        ..KEPT
    };
    let in_connected_account = with(namesake.pays("pi_1"), json!({"account": "acct_1"}));
    let mut referred = KEPT.pays("pi_2");
    referred["data"]["object"]["metadata"] = json!({"customer": ERASED.id});
    referred["data"]["object"]["description"] = json!(ERASED.id);
    // The payment was begun for one customer, and paid by the other.
    let begun = KEPT.owns(intent("pi_1", "requires_payment_method", 1000, 0));
    let begun = event("payment_intent.created", begun);
    let paid = with(ERASED.pays("pi_1"), json!({"created": CREATED + 60}));
    app.deliver([in_connected_account, referred, begun, paid])
        .await;

    let in_live_mode = with(namesake.is_updated(), json!({"livemode": true})).to_string();
    let signature = sign("whsec_of_the_live_endpoint", now(), in_live_mode.as_bytes());
    let request = app
        .http
        .post(app.url("live"))
        .header(SIGNATURE_HEADER, signature);
    assert_eq!(
        request.body(in_live_mode).send().await.unwrap().status(),
        200
    );
    app.settle().await;
    let kept_traces = KEPT.traces(&app).await;

    for (id, flags, error) in [
        (
            "cus_1",
            &[][..],
            "Choose one by its provider, account or mode",
        ),
        (
            "cus_1",
            &["--provider=paddle"][..],
            "there is no customer cus_1",
        ),
        ("cus_", &[][..], "there is no customer cus_"),
        ("pi_1", &[][..], "there is no customer pi_1"),
        (" ", &[][..], "the customer's ID is empty"),
    ] {
        let refused = erase(&app, id, flags).await;
        assert!(
            refused.code != 0 && refused.stderr.contains(error),
            "{refused:?}"
        );
    }
    let unasked = app.cli(&["erase", "--customer=cus_12"]).await;
    assert!(unasked.stderr.contains("Add --yes"), "{unasked:?}");
    ERASED.assert_is_stored(&app).await;

    let scope = ["--account=default", "--mode=test"];
    let result = erase(&app, "cus_1", &scope).await.success().json();
    ERASED.assert_is_gone(&app).await;
    assert_eq!(KEPT.traces(&app).await, kept_traces);
    assert_eq!(staying(&result, "other_customers"), 1);
    assert_eq!(staying(&result, "other_accounts"), 2);
}

#[tokio::test]
async fn an_erasure_that_is_killed_halfway_is_finished_by_the_next() {
    let receiver = echoing().await;
    let app = App::with(&receiver.destination("app", "events = ['stripe.*']")).await;
    // Only their bodies say whose these events are, and they take two transactions.
    let cards = (0..150).map(|number| {
        let card = json!({"id": format!("pm_{number}"), "object": "payment_method"});
        event("payment_method.attached", ERASED.owns(card)).to_string()
    });
    app.flood(cards).await;
    wait_for_deliveries(&app, "app").await;

    let last = app.db.rows("SELECT max(id) FROM hookledger.inbox").await[0].clone();
    let skip_others = format!(
        "DROP TRIGGER gate ON hookledger.messages;
         CREATE TRIGGER gate BEFORE UPDATE ON hookledger.messages
         FOR EACH ROW WHEN (new.inbox_id = {last}) EXECUTE FUNCTION gate()"
    );
    let gate = app
        .db
        .shut_gate("BEFORE UPDATE ON hookledger.messages")
        .await;
    app.db.execute(&skip_others).await;
    let mut command = app.command(&["erase", "--customer=cus_1", "--yes"]);
    let mut erasing = command.stdout(Stdio::null()).spawn().unwrap();
    gate.reached().await;
    erasing.kill().unwrap();
    erasing.wait().unwrap();
    gate.open().await;
    assert_eq!(app.db.count("inbox WHERE body IS NOT NULL").await, 50);

    let result = erase(&app, "cus_1", &[]).await.success().json();
    assert_eq!(result["bodies_removed"], 50);
    ERASED.assert_is_gone(&app).await;
}

#[tokio::test]
async fn the_console_and_the_api_erase_what_their_preview_showed() {
    let receiver = Receiver::start(async |_| format!("shipped to {}", ERASED.street)).await;
    let app = App::with(&receiver.destination("app", "events = ['order.paid']")).await;
    let mut sale = ERASED.pays("pi_1");
    sale["data"]["object"]["metadata"] = json!({"order_id": "order-1"});
    app.deliver([sale, KEPT.pays("pi_2")]).await;
    // So it is the registration that causes `order.paid`, and none of the customer's events.
    app.expect_order("order-1", 1000).await;
    app.db.wait_for_count("delivery_attempts", 1).await;

    let action = json!({"action": "erase_customer", "customer_id": "cus_1"});
    let (_, shown) = app
        .call(ADMIN_TOKEN, "POST", "actions?dry_run=true", &action)
        .await;
    assert_eq!(staying(&shown, "references"), 1);
    app.deliver([ERASED.is_updated()]).await;
    let confirm = format!("previews/{}/confirm", shown["preview"].as_str().unwrap());
    let (status, _) = app.call(ADMIN_TOKEN, "POST", &confirm, &Value::Null).await;
    assert_eq!(status, 409);
    assert_eq!(app.db.count("inbox WHERE body IS NULL").await, 0);

    let console = Console::log_in(&app).await;
    let preview = console
        .press("/customers?id=cus_1", "Erase this customer")
        .await;
    assert_says(&preview.page, "Erase customer cus_1: 2 bodies removed");
    assert_says(&preview.page, "Event keys and hashes 2");
    assert_says(
        &console.confirm(&preview, "asked").await,
        "1 stored answer removed",
    );
    app.cli(&["deliveries", "retry", "1"]).await.success();
    app.db.wait_for_count("delivery_attempts", 2).await;
    ERASED.assert_is_gone(&app).await;
    KEPT.assert_is_stored(&app).await;
}

#[tokio::test]
#[ignore = "needs Chromium, node, and `npm ci --prefix tests/sdk`"]
async fn a_customer_is_erased_in_a_browser() {
    let app = App::start().await;
    let elsewhere = with(ERASED.is_updated(), json!({"account": "acct_1"}));
    app.deliver(history(&ERASED)).await;
    app.deliver([elsewhere]).await;
    app.import(&january(&[(5, 500, "A TRANSFER")])).await;

    let base = format!("http://{}", app.server().admin);
    run_script("erase.js", &[&base, ADMIN_TOKEN, ERASED.id]).await;

    assert_eq!(app.db.count("inbox WHERE body IS NOT NULL").await, 1);
}
