//! Which destination gets which message, and how fast.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::http::StatusCode;
use serde_json::{Value, json};
use tokio::sync::Semaphore;

use crate::contract::message_types::one_of_each_type;
use crate::support::billing::subscription_event;
use crate::support::orders::paid_for;
use crate::support::receiver::{Received, Receiver};
use crate::support::stripe::{charge, event, paid, with};
use crate::support::{App, Database};

const TWO_ACCOUNTS: &str = "
    [endpoints.shop]
    account = 'us'

    [endpoints.eu]
    provider = 'stripe'
    account = 'eu'
    mode = 'test'
    secrets = [{ env = 'TEST_SECRET' }]
";

fn paid_in(currency: &str, payment: &str, amount: i64) -> Value {
    let charge = with(charge(payment, amount), json!({"currency": currency}));
    event("charge.succeeded", charge)
}

/// Waits until all messages are routed and delivered.
async fn wait_until_delivered(app: &App) {
    app.settle().await;
    app.db.wait_for_count("unpublished", 0).await;
    let behind = "destinations WHERE position < (SELECT max(position) FROM hookledger.feed)";
    app.db.wait_for_count(behind, 0).await;
    let open = "deliveries WHERE status <> 'succeeded'";
    app.db.wait_for_count(open, 0).await;
}

/// What a destination's messages are about: the entity, or for a forwarded event its type.
async fn subjects_of(app: &App, destination: &str) -> Value {
    let subjects = format!(
        "SELECT coalesce(m.payment_id, m.type) COLLATE \"C\"
         FROM hookledger.deliveries d JOIN hookledger.outbox m ON m.id = d.outbox_id
         WHERE destination = '{destination}' ORDER BY 1"
    );
    app.db.rows(&subjects).await
}

#[tokio::test]
async fn each_destination_gets_what_all_parts_of_its_filter_let_through() {
    let receiver = Receiver::accepting().await;
    let cases = [
        ("providers = ['adyen']", json!([])),
        (
            "providers = ['Stripe', 'adyen']",
            json!(["pi_chf", "pi_eu", "pi_eur", "pi_seller", "pi_usd"]),
        ),
        ("accounts = ['eu']", json!(["pi_eu", "pi_seller"])),
        ("accounts = ['eu/acct_1']", json!(["pi_seller"])),
        (
            "where = { 'data.currency' = 'EUR' }",
            json!(["pi_eu", "pi_eur"]),
        ),
        (
            "where = { data.currency = ['EUR', 'CHF'], data.amount = 200 }",
            json!(["pi_chf", "pi_eu"]),
        ),
        (
            "accounts = ['us']\nwhere.data.currency = 'EUR'",
            json!(["pi_eur"]),
        ),
        // Neither null nor a missing field is any value.
        ("where = { 'data.reference' = ['null', ''] }", json!([])),
        ("where = { 'data.reference' = 1042 }", json!(["pi_usd"])),
        (
            "events = ['order.*']\naccounts = ['eu']\nwhere = { 'data.status' = 'paid' }",
            json!(["1042"]),
        ),
        (
            "events = ['subscription.*']\nwhere = { 'data.items.price_id' = 'price_basic' }",
            json!(["sub_1"]),
        ),
        (
            "events = ['*']\nwhere = { 'data.data.object.currency' = 'chf', 'data.livemode' = false }",
            json!(["stripe.charge.succeeded"]),
        ),
    ];
    let mut config = TWO_ACCOUNTS.to_owned();
    for (number, (filter, _)) in cases.iter().enumerate() {
        config += &receiver.destination(&format!("d{number}"), filter);
    }
    let app = App::with(&config).await;

    let order = json!({"currency": "USD", "amount": 100, "accounts": ["stripe:us"]});
    assert_eq!(app.put_order("1042", order).await.0, 200);
    let unusual = paid_in("chf", "pi_chf", 200).to_string();
    let unusual = unusual.replacen('{', r#"{"\ud83d": "\u0000","#, 1);
    assert_eq!(app.post("shop", unusual).await, 200);
    let of_seller = with(paid("pi_seller", 100), json!({"account": "acct_1"}));
    for event in [paid_in("eur", "pi_eu", 200), of_seller] {
        assert_eq!(app.post("eu", event.to_string()).await, 200);
    }
    app.deliver([
        paid_for("1042", "pi_usd", 100),
        paid_in("eur", "pi_eur", 100),
        subscription_event(0, "sub_1", "active"),
    ])
    .await;
    wait_until_delivered(&app).await;

    for (number, (filter, expected)) in cases.iter().enumerate() {
        let subjects = subjects_of(&app, &format!("d{number}")).await;
        assert_eq!(subjects, *expected, "{filter}");
    }
    assert_eq!(
        receiver.all().len() as i64,
        app.db.count("deliveries").await
    );
}

#[tokio::test]
async fn a_reload_a_backfill_and_a_preview_go_by_the_new_filter() {
    let receiver = Receiver::accepting().await;
    let only = |currency: &str| {
        receiver.destination("app", &format!("where.data.currency = '{currency}'"))
    };
    let app = App::with(&only("EUR")).await;
    let in_dollars = paid("pi_usd", 100);
    let in_euros = paid_in("eur", "pi_eur", 100);
    app.deliver([&in_euros, &in_dollars, &paid_in("chf", "pi_chf", 100)])
        .await;
    wait_until_delivered(&app).await;
    assert_eq!(subjects_of(&app, "app").await, json!(["pi_eur"]));

    for (event, destinations) in [(&in_euros, json!(["app"])), (&in_dollars, json!([]))] {
        let id = event["id"].as_str().unwrap();
        let preview = app.json(&["events", "discard", id, "--dry-run"]).await;
        assert_eq!(preview["messages"][0]["destinations"], destinations);
    }

    app.configure(&only("CHF"));
    assert_eq!(app.reload().await["changed"], "destinations.app");
    app.db
        .wait_for_count("replicas WHERE settings::text LIKE '%CHF%'", 1)
        .await;
    app.deliver([paid_in("eur", "pi_eur2", 1), paid_in("chf", "pi_chf2", 1)])
        .await;
    app.cli(&[
        "deliveries",
        "backfill",
        "--destination",
        "app",
        "--since",
        "1h",
        "--yes",
    ])
    .await
    .success();
    wait_until_delivered(&app).await;
    assert_eq!(
        subjects_of(&app, "app").await,
        json!(["pi_chf", "pi_chf2", "pi_eur"])
    );
}

#[tokio::test]
async fn who_was_told_of_a_forged_sale_hears_of_its_reversal_which_has_no_reference() {
    let (told, other) = (Receiver::accepting().await, Receiver::accepting().await);
    let destinations = told.destination("told", "where.data.reference = 'order-1'")
        + &other.destination("other", "where.data.reference = 'order-2'");
    let app = App::with(&destinations).await;
    let forged = paid_for("order-1", "pi_forged", 100);
    app.deliver([&forged]).await;
    wait_until_delivered(&app).await;

    let id = forged["id"].as_str().unwrap();
    let discarded = app.json(&["events", "discard", id]).await;
    wait_until_delivered(&app).await;

    assert_eq!(discarded["messages"][0]["destinations"], json!(["told"]));
    assert_eq!(
        told.types(),
        ["payment.captured", "payment.capture_reversed"]
    );
    assert_eq!(told.all()[1].json()["data"]["reference"], Value::Null);
    assert_eq!(other.all().len(), 0);
}

#[tokio::test]
async fn a_destination_that_is_locked_holds_up_no_other_and_then_catches_up() {
    let (free, locked) = (Receiver::accepting().await, Receiver::accepting().await);
    let app = App::with(&(free.destination("free", "") + &locked.destination("locked", ""))).await;
    let lock = "SELECT FROM hookledger.destinations WHERE name = 'locked' FOR UPDATE";
    let mut holder = app.db.pool.begin().await.unwrap();
    sqlx::raw_sql(lock).execute(&mut *holder).await.unwrap();

    for number in 1..=3 {
        app.deliver([paid(&format!("pi_{number}"), 100)]).await;
        free.wait_for(number).await;
    }
    assert_eq!(locked.all().len(), 0);

    holder.rollback().await.unwrap();
    wait_until_delivered(&app).await;
    assert_eq!((free.all().len(), locked.all().len()), (3, 3));
}

#[tokio::test]
async fn a_rate_holds_for_all_replicas_together_until_a_reload_lifts_it() {
    let receiver = Receiver::accepting().await;
    let app = App::with(&receiver.destination("app", "rate = 10")).await;
    let other_replica = app.replica(&[]).await;
    app.cli(&["deliveries", "pause", "app"]).await.success();
    app.deliver((0..21).map(|number| paid(&format!("pi_{number}"), 100)))
        .await;
    app.db.wait_for_count("deliveries", 21).await;

    // A slow machine can only make this take longer.
    let resumed_at = Instant::now();
    app.cli(&["deliveries", "resume", "app"]).await.success();
    receiver.wait_for(21).await;
    assert!(resumed_at.elapsed() >= Duration::from_secs(2));
    wait_until_delivered(&app).await;
    assert_eq!(app.db.count("deliveries WHERE attempts = 1").await, 21);
    drop(other_replica);

    // One message in 100 seconds.
    app.configure(&receiver.destination("app", "rate = 0.01"));
    app.reload().await;
    app.deliver([paid("pi_a", 100), paid("pi_b", 100)]).await;
    let waiting = "deliveries WHERE status = 'pending' AND lease IS NULL AND attempts = 0";
    receiver.wait_for(22).await;
    app.db.wait_for_count(waiting, 1).await;

    app.configure(&receiver.destination("app", ""));
    app.reload().await;
    receiver.wait_for(23).await;
}

#[tokio::test]
async fn a_filter_that_no_message_can_pass_stops_the_start_with_its_key_and_cause() {
    let receiver = Receiver::accepting().await;
    let app = App::stopped(Database::new().await, "");
    let cases = [
        (
            "providers = ['strip']",
            "providers[0]",
            "not a known provider",
        ),
        ("providers = []", "providers", "is empty"),
        ("accounts = []", "accounts", "is empty"),
        ("accounts = ['shop']", "accounts", "Those are: [default]"),
        (
            "providers = ['adyen']\nevents = ['stripe.*']",
            "events",
            "no message can match",
        ),
        ("events = ['att*']", "events", "no message can match"),
        ("where = 'data.currency == EUR'", "where", "is not a table"),
        (
            "where.currency = 'EUR'",
            "where",
            "does not begin with \"data.\"",
        ),
        ("where.type = 'payment.captured'", "where", "with `events`"),
        ("where.'$.data.currency' = 'EUR'", "where", "is not a path"),
        ("where.'data..currency' = 'EUR'", "where", "is not a path"),
        (
            "where.'data.items[0].price_id' = 'p'",
            "where",
            "is not a path",
        ),
        (
            "where.'data.items.0.price_id' = 'p'",
            "where",
            "a place in a list",
        ),
        (
            "where.data.curency = 'EUR'",
            "where",
            "is in no payment.* message",
        ),
        ("where.data.currency = 'eur'", "where", "in capitals"),
        (
            "where.data.currency = ['EUR', 'usd']",
            "where",
            "is never \"usd\"",
        ),
        ("where.data.currency = []", "where", "needs a text"),
        ("where.data.amount = 12.5", "where", "needs a text"),
        ("where.data.amount = '12.50'", "where", "minor units"),
        ("where.data.status = 'paid'", "where", "expected one of"),
        (
            "where = { data.amount = 1, 'data.amount' = 2 }",
            "where",
            "is there twice",
        ),
        (
            "events = ['payment.*', 'attention.*']\nwhere.data.currency = 'EUR'",
            "where",
            "is in no attention.* message",
        ),
        ("rate = 0", "rate", "messages a second"),
        ("rate = nan", "rate", "messages a second"),
        ("rate = '20/s'", "rate", "messages a second"),
    ];
    for (setting, key, cause) in cases {
        let error = app.refusal(&receiver.destination("app", setting)).await;
        let names_key = error.contains(&format!("destinations.app.{key}: "));
        assert!(names_key && error.contains(cause), "{setting}: {error}");
    }
}

/// Each path to a text or a number, with that value.
fn conditions_of(path: &str, value: &Value, found: &mut Vec<(String, String)>) {
    match value {
        Value::Object(members) => {
            for (key, member) in members {
                conditions_of(&format!("{path}.{key}"), member, found);
            }
        }
        Value::Array(elements) => {
            for element in elements {
                conditions_of(path, element, found);
            }
        }
        Value::Null => found.push((path.to_owned(), String::new())),
        value => found.push((path.to_owned(), value.to_string())),
    }
}

#[tokio::test]
async fn every_field_of_every_real_message_can_be_a_condition() {
    let mut filters = BTreeSet::new();
    for message in one_of_each_type().await {
        let mut conditions = Vec::new();
        conditions_of("data", &message["data"], &mut conditions);
        for (path, value) in conditions {
            // A field that is null here is checked with a number, which any of those can hold.
            let value = if value.is_empty() { "1" } else { &value };
            filters.insert(format!(
                "events = [{}]\nwhere.'{path}' = {value}",
                message["type"]
            ));
        }
    }
    filters.retain(|filter| !filter.starts_with("events = [\"stripe."));
    assert!(filters.len() > 300, "{}", filters.len());

    let receiver = Receiver::accepting().await;
    let mut config = String::new();
    for (number, filter) in filters.iter().enumerate() {
        config += &receiver.destination(&format!("d{number}"), filter);
    }
    let app = App::stopped(Database::new().await, &config);
    app.cli(&["payments", "list"]).await.success();
}

/// A backlog of 400 for an app that answers the first 100 at once, so that its sender leases ahead.
async fn after_quick_answers<F>(
    settings: &str,
    later_answer: impl Fn() -> F + Clone + Send + Sync + 'static,
) -> (App, Receiver)
where
    F: Future<Output = StatusCode> + Send,
{
    let receiver = Receiver::start(move |request: Received| {
        let later_answer = later_answer.clone();
        async move {
            if request.number < 100 {
                return StatusCode::OK;
            }
            later_answer().await
        }
    })
    .await;
    let app = App::with(&receiver.destination("app", settings)).await;
    app.cli(&["deliveries", "pause", "app"]).await.success();
    let messages = "WITH written AS (
            INSERT INTO hookledger.messages
                (inbox_id, happened_at, message_id, type, provider, account, mode, payment_id, data)
            SELECT 0, now(), gen_random_uuid(), 'payment.captured', 'stripe', 'default', 'test', n, '{}'
            FROM generate_series(1, 400) n RETURNING id)
        INSERT INTO hookledger.unpublished SELECT min(id), array_agg(id) FROM written";
    app.db.execute(messages).await;
    app.db.wait_for_count("deliveries", 400).await;
    app.cli(&["deliveries", "resume", "app"]).await.success();
    (app, receiver)
}

#[tokio::test]
async fn what_was_leased_ahead_is_given_back_when_the_app_is_gone() {
    let (app, receiver) = after_quick_answers("concurrency = 1", async || StatusCode::GONE).await;

    app.db
        .wait_for_count("destinations WHERE paused LIKE '%410%'", 1)
        .await;
    let untouched = "deliveries WHERE attempts = 0 AND lease IS NULL AND due_at <= now()";
    app.db.wait_for_count(untouched, 299).await;
    assert_eq!(receiver.all().len(), 101);

    // They have kept their place in the line.
    let line = "SELECT id FROM hookledger.deliveries
                WHERE attempts = 0 ORDER BY due_at, id";
    assert_eq!(app.db.rows(line).await, json!(Vec::from_iter(102..=400)));
}

#[tokio::test]
async fn an_app_that_stalls_gets_no_more_than_its_concurrency_and_then_each_message_once() {
    let gate = Arc::new(Semaphore::new(0));
    let shared_gate = gate.clone();
    let (app, receiver) = after_quick_answers("concurrency = 4\ntimeout = '50s'", move || {
        let gate = shared_gate.clone();
        async move {
            _ = gate.acquire().await;
            StatusCode::OK
        }
    })
    .await;

    receiver.wait_for(104).await;
    let succeeded = "deliveries WHERE status = 'succeeded'";
    app.db.wait_for_count(succeeded, 100).await;
    assert_eq!(receiver.all().len(), 104);

    gate.close();
    app.db
        .wait_for_count(&format!("{succeeded} AND attempts = 1"), 400)
        .await;
    assert_eq!(receiver.all().len(), 400);
}
