//! Upgrading from the first release's own binary, and going back to it.

use std::cell::Cell;

use futures_util::future::join_all;
use hookledger::testkit::provider::stripe::{SIGNATURE_HEADER, sign};
use hookledger::testkit::provider::{Dialect, StoryName};
use nix::sys::signal::Signal;
use serde_json::{Value, json};

use crate::support::adyen::{self, AUTOMATIC, MANUAL, item};
use crate::support::first_release::{first_release, installed_first, upgrade};
use crate::support::provider::{API_KEY, Provider, SERVED_FOR_YEARS};
use crate::support::receiver::Receiver;
use crate::support::sender::CASHFREE;
use crate::support::stripe::{charge, event, intent, paid, refunded, thin, with};
use crate::support::{App, Finished, SECRET, Server, THIS_RELEASE, eventually, now};

const PAYMENTS_AT_ONCE: i64 = 16;
const MOST_PAYMENTS: i64 = 50_000;

async fn stop(server: Server) {
    server.signal(Signal::SIGTERM);
    assert_eq!(server.exit_code().await, Some(0));
}

/// Sales of 100 with a refund of 30. Each webhook is sent once, and must get 200.
struct Load {
    payments: Cell<i64>,
    http: reqwest::Client,
}

impl Load {
    /// Runs against these replicas for as long as `step` takes.
    async fn during<T>(&self, replicas: &[&Server], step: impl Future<Output = T>) -> T {
        let is_done = Cell::new(false);
        let step = async {
            let result = step.await;
            is_done.set(true);
            result
        };
        let load = async {
            while !is_done.get() {
                let first = self
                    .payments
                    .replace(self.payments.get() + PAYMENTS_AT_ONCE);
                assert!(first < MOST_PAYMENTS, "the step takes too long");
                join_all(
                    (first..first + PAYMENTS_AT_ONCE).map(|number| self.pay(replicas, number)),
                )
                .await;
                // As a provider does, it leaves the workers time to keep up.
                tokio::time::sleep(std::time::Duration::from_millis(40)).await;
            }
        };
        tokio::join!(step, load).0
    }

    async fn pay(&self, replicas: &[&Server], number: i64) {
        let payment = format!("pi_load_{number}");
        for (turn, event) in [paid(&payment, 100), refunded(&payment, "re_1", 30)]
            .iter()
            .enumerate()
        {
            let (replica, body) = (
                replicas[(number as usize + turn) % replicas.len()],
                event.to_string(),
            );
            let request = self
                .http
                .post(format!("http://{}/webhooks/shop", replica.public));
            let request = request.header(SIGNATURE_HEADER, sign(SECRET, now(), body.as_bytes()));
            assert_eq!(request.body(body).send().await.unwrap().status(), 200);
        }
    }
}

async fn until_at_least(app: &App, rows: &str, count: i64) {
    eventually(rows, || async {
        (app.db.count(rows).await >= count).then_some(())
    })
    .await;
}

/// All that a replica does besides taking webhooks.
async fn work_done(app: &App) -> Vec<i64> {
    let mut counts = Vec::new();
    for table in [
        "outcomes",
        "ledger_transfers",
        "messages",
        "deliveries",
        "delivery_attempts",
        "actions",
    ] {
        counts.push(app.db.count(table).await);
    }
    counts
}

#[tokio::test]
#[ignore = "needs HOOKLEDGER_FIRST_RELEASE"]
async fn under_load_new_replicas_take_over_and_going_back_loses_nothing() {
    let (mut provider, receiver) = (Provider::start().await, Receiver::accepting().await);
    let mut app = installed_first(
        &provider.settings(&(SERVED_FOR_YEARS.to_owned() + &receiver.destination("app", ""))),
    )
    .await;
    app.write("api.key", API_KEY);
    let load = Load {
        http: app.http.clone(),
        payments: Cell::new(0),
    };
    let old = [app.replica(&[]).await, app.replica(&[]).await];
    let old_reconcile = app.command(&["reconcile", "--endpoint=shop", "--since=7d"]);
    app.binary = THIS_RELEASE.into();

    let migrate = async {
        until_at_least(&app, "deliveries WHERE status = 'succeeded'", 200).await;
        app.cli(&["migrate"]).await.success();
        let at_the_migration = work_done(&app).await;
        until_at_least(&app, "queue", app.db.count("queue").await + 600).await;
        for replica in &old {
            replica.wait_for_log("only takes webhooks").await;
        }
        assert!(
            Finished::run(old_reconcile)
                .await
                .stderr
                .contains("only takes webhooks")
        );
        assert_eq!(work_done(&app).await, at_the_migration);
    };
    load.during(&[&old[0], &old[1]], migrate).await;

    let new = load
        .during(&[&old[0], &old[1]], app.replica(&["--no-migrate"]))
        .await;
    let asked = provider.happens(StoryName::Paid).payment_id;
    let body = thin("payment_intent", &asked).to_string();
    let to_old = app
        .http
        .post(format!("http://{}/webhooks/shop", old[0].public));
    to_old
        .header(SIGNATURE_HEADER, sign(SECRET, now(), body.as_bytes()))
        .body(body)
        .send()
        .await
        .unwrap();
    let booked_so_far = 2 * load.payments.get();
    load.during(
        &[&old[0], &old[1], &new],
        until_at_least(&app, "ledger_transfers", booked_so_far + 200),
    )
    .await;
    load.during(&[&new], join_all(old.map(stop))).await;

    app.binary = first_release();
    let back = load.during(&[&new], app.replica(&[])).await;
    load.during(&[&back], stop(new)).await;
    let on_going_back = work_done(&app).await;
    load.during(
        &[&back],
        until_at_least(&app, "queue", app.db.count("queue").await + 300),
    )
    .await;
    assert_eq!(work_done(&app).await, on_going_back);

    app.binary = THIS_RELEASE.into();
    app.serve(&[]).await;
    let payments = load.payments.get();
    until_at_least(
        &app,
        "deliveries WHERE status = 'succeeded'",
        2 * payments + 1,
    )
    .await;
    app.settle_lookups().await;
    eprintln!("{} webhooks were sent", 2 * payments);
    let booked = "SELECT kind, amount, count(*), count(DISTINCT payment_id) AS payments FROM hookledger.ledger_transfers
                  WHERE payment_id LIKE 'pi_load_%' GROUP BY 1, 2 ORDER BY 1";
    assert_eq!(
        app.db.rows(booked).await,
        json!([
            ["capture", 100, payments, payments],
            ["refund", 30, payments, payments]
        ])
    );
    assert_eq!(
        app.db.count("outbox WHERE type LIKE 'payment.%'").await,
        2 * payments + 1
    );
    assert_eq!(
        app.db
            .count("inbox WHERE status <> 'succeeded' OR attempts > 1")
            .await,
        0
    );
    app.cli(&["audit"]).await.success();
}

#[tokio::test]
#[ignore = "needs HOOKLEDGER_FIRST_RELEASE"]
async fn what_it_got_wrong_shows_after_the_upgrade_and_what_it_promised_stays() {
    let live = "endpoints.live = { provider = 'stripe', account = 'live', secrets = [{ env = 'TEST_SECRET' }] }";
    let mut app = installed_first(&format!("{live}\n{CASHFREE}")).await;
    app.serve(&[]).await;
    let ordered = |object, order| with(object, json!({"metadata": {"order_id": order}}));
    app.deliver([
        event(
            "payment_intent.created",
            ordered(
                intent("pi_edited", "requires_confirmation", 100, 0),
                "order-99",
            ),
        ),
        event(
            "payment_intent.succeeded",
            ordered(intent("pi_edited", "succeeded", 100, 100), "order-100"),
        ),
        event(
            "charge.succeeded",
            ordered(charge("pi_kept", 100), "order-1"),
        ),
        with(paid("pi_dropped", 100), json!({"livemode": true})),
    ])
    .await;
    let signed_at = crate::support::now() * 1000;
    assert_eq!(app.post_as_cashfree("one", signed_at, "{}").await, 200);
    app.settle().await;
    app.db
        .execute("UPDATE hookledger.events SET received_at = '2026-02-01Z' WHERE id = 1")
        .await;
    let payments_in_feed = async |app: &App| -> Vec<Value> {
        let page = app.feed("types=payment.*").await;
        page["messages"]
            .as_array()
            .unwrap()
            .iter()
            .map(|message| message["data"]["payment_id"].clone())
            .collect()
    };

    upgrade(&mut app).await;
    app.serve(&[]).await;
    let served = "accounts WHERE mode = 'test' AND served_since = '2026-02-01Z'";
    assert_eq!(app.db.count(served).await, 1);
    app.deliver([
        paid("pi_later_test", 100),
        event("charge.updated", ordered(charge("pi_kept", 100), "order-2")),
    ])
    .await;
    assert_eq!(payments_in_feed(&app).await, ["pi_edited", "pi_kept"]);
    assert_eq!(app.post_as_cashfree("replay", signed_at, "{}").await, 200);
    assert_eq!(app.db.count("inbox WHERE provider = 'cashfree'").await, 1);

    app.cli(&["dead-letters", "replay", "--reason=wrong_mode", "--yes"])
        .await
        .success();
    assert_eq!(
        app.db
            .rows("SELECT payment_id FROM hookledger.payments WHERE mode = 'live'")
            .await,
        json!(["pi_dropped"])
    );
    assert_eq!(
        app.cli(&["audit", "--json"]).await.json()["findings"][0]["payment_id"],
        "pi_edited"
    );
    app.cli(&["rebuild", "--yes"]).await.success();
    let references =
        "SELECT reference FROM hookledger.payments WHERE reference IS NOT NULL ORDER BY payment_id";
    assert_eq!(
        app.db.rows(references).await,
        json!(["order-100", "order-1"])
    );
}

#[tokio::test]
#[ignore = "needs HOOKLEDGER_FIRST_RELEASE"]
async fn adyens_doubled_dispute_heals_and_a_sandbox_batch_that_it_takes_late_is_not_booked() {
    let mut app = installed_first("").await;
    app.serve_as(AUTOMATIC, "mode = 'live'").await;
    for item in [
        item("AUTHORISATION", "P1", "P1", 2500),
        item("CHARGEBACK", "P1", "D1", 2500),
    ] {
        assert_eq!(app.post_as(MANUAL, "", adyen::batch(true, item)).await, 200);
    }
    app.settle().await;
    app.reconcile_rows(&[["Chargeback", "P1", "R1", "-25.00"]])
        .await
        .success();
    assert_eq!(app.payment("P1").await[3], 5000);

    app.binary = THIS_RELEASE.into();
    app.cli(&["migrate"]).await.success();
    let sandbox = adyen::batch(false, item("AUTHORISATION", "P2", "P2", 900));
    assert_eq!(app.post_as(MANUAL, "", sandbox).await, 200);
    app.serve_as(AUTOMATIC, "mode = 'live'").await;
    app.db
        .wait_for_count("dead_letters WHERE reason = 'wrong_mode'", 1)
        .await;

    app.cli(&["rebuild", "--yes"]).await.success();
    assert_eq!(
        (app.payment("P1").await[3].clone(), app.payment("P2").await),
        (json!(2500), Value::Null)
    );
    assert_eq!(
        app.db
            .count("mismatches WHERE kind = 'unmatched_dispute'")
            .await,
        1
    );
}

#[tokio::test]
#[ignore = "needs HOOKLEDGER_FIRST_RELEASE"]
async fn a_reader_whom_its_retention_overtook_is_told_and_one_who_had_read_all_goes_on() {
    let mut app = installed_first("retention.bodies = '1ms'").await;
    app.serve(&[]).await;
    let mut cursors = Vec::new();
    for payment in ["pi_1", "pi_2"] {
        app.deliver([paid(payment, 100)]).await;
        cursors.push(app.feed("").await["cursor"].as_str().unwrap().to_owned());
    }
    app.cli(&["prune"]).await.success();
    assert_eq!(app.db.count("outbox").await, 0);

    upgrade(&mut app).await;
    app.serve(&[]).await;
    for (cursor, status) in cursors.iter().zip([410, 200]) {
        let page = app
            .admin(&format!("/api/v1/messages?after={cursor}"))
            .send()
            .await
            .unwrap();
        assert_eq!(page.status(), status);
    }
}

#[tokio::test]
#[ignore = "needs HOOKLEDGER_FIRST_RELEASE"]
async fn a_live_portone_sale_that_it_dropped_as_a_test_becomes_a_dead_letter() {
    let mut app = installed_first("").await;
    for (payment, channel) in [("p_test", "TEST"), ("p_live", "LIVE")] {
        let answer = json!({
            "id": payment, "status": "PAID", "currency": "KRW", "channel": {"type": channel},
            "amount": {"total": 1000, "paid": 1000}, "paidAt": "2026-01-01T00:00:00Z",
        });
        let api = Receiver::start(move |_| std::future::ready(axum::Json(answer.clone()))).await;
        let settings = format!(
            "api = {{ key.file = 'api.key', base_url = '{}', reconcile_every = 'off' }}",
            api.url
        );
        app.serve_as(Dialect::PortOne, &settings).await;
        let notice = json!({"type": "Transaction.Paid", "timestamp": "2026-01-01T00:00:00Z", "data": {"paymentId": payment}});
        assert_eq!(app.post_as(Dialect::PortOne, payment, notice).await, 200);
        app.settle_lookups().await;
    }

    upgrade(&mut app).await;
    let dead = "SELECT event_id, reason FROM hookledger.dead_letters";
    assert_eq!(app.db.rows(dead).await, json!([["p_live", "wrong_mode"]]));
}
