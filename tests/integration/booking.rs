//! From an accepted event to the payment, the ledger and the outbox.

use futures_util::future::join_all;
use serde_json::json;

use crate::support::stripe::{CREATED, charge, event, intent, paid, refund, refunded, with};
use crate::support::{App, Database};

#[tokio::test]
async fn a_capture_books_one_transfer_and_tells_the_app() {
    let app = App::start().await;
    let capture = event(
        "charge.succeeded",
        with(
            charge("pi_1", 1250),
            json!({"metadata": {"order_id": "A-1"}}),
        ),
    );
    app.deliver([
        &capture,
        &event(
            "payment_intent.succeeded",
            intent("pi_1", "succeeded", 1250, 1250),
        ),
    ])
    .await;

    let transfers = "SELECT inbox_id, kind, debit_account, credit_account, amount, currency,
                            extract(epoch FROM effective_at)::bigint FROM hookledger.ledger_transfers";
    assert_eq!(
        app.db.rows(transfers).await,
        json!([[
            1,
            "capture",
            "provider_balance",
            "sales",
            1250,
            "USD",
            CREATED
        ]])
    );
    let balances = "SELECT ledger_account, balance FROM hookledger.ledger_balances ORDER BY 1";
    assert_eq!(
        app.db.rows(balances).await,
        json!([["provider_balance", 1250], ["sales", -1250]])
    );
    let inbox = "SELECT status, outcome, attempts, payment_id FROM hookledger.inbox ORDER BY id";
    assert_eq!(
        app.db.rows(inbox).await,
        json!([
            ["succeeded", "booked", 1, "pi_1"],
            ["succeeded", "no_change", 1, "pi_1"]
        ])
    );

    let messages = app
        .db
        .rows("SELECT payload FROM hookledger.outbox ORDER BY id")
        .await;
    let revision = &app
        .db
        .rows("SELECT revision FROM hookledger.payments")
        .await[0];
    assert_eq!(
        messages[0],
        json!({"type": "stripe.charge.succeeded", "timestamp": "2026-01-01T00:00:00Z", "data": capture})
    );
    assert_eq!(
        messages[1],
        json!({"type": "payment.captured", "timestamp": "2026-01-01T00:00:00Z", "data": {
            "provider": "stripe", "account": "default", "mode": "test", "payment_id": "pi_1", "reference": "A-1",
            "status": "captured", "currency": "USD", "amount": 1250, "captured": 1250, "refunded": 0, "disputed": 0,
            "customer_id": null, "invoice_id": null, "subscription_id": null,
            "revision": revision, "cause": "webhook",
        }})
    );
    assert_eq!(messages[2]["type"], "stripe.payment_intent.succeeded");
    assert_eq!(app.db.count("outbox").await, 3);
}

#[tokio::test]
async fn refund_before_capture_books_both_once_each_with_its_own_date_and_evidence() {
    let app = App::start().await;
    app.deliver([refunded("pi_1", "re_1", 1000)]).await;
    assert_eq!(
        app.db.rows("SELECT status FROM hookledger.inbox").await,
        json!(["waiting"])
    );
    assert_eq!(app.transfers().await, json!([]));

    app.deliver([paid("pi_1", 1000)]).await;
    let transfers = "SELECT kind, inbox_id, extract(epoch FROM effective_at)::bigint FROM hookledger.ledger_transfers ORDER BY id";
    assert_eq!(
        app.db.rows(transfers).await,
        json!([["capture", 2, CREATED], ["refund", 1, CREATED + 60]])
    );
    assert_eq!(
        app.payment("pi_1").await,
        json!(["refunded", 1000, 1000, 0])
    );
    assert_eq!(
        app.milestones().await,
        json!(["payment.captured", "payment.refunded"])
    );
    assert_eq!(app.db.count("inbox WHERE status = 'succeeded'").await, 2);
}

#[tokio::test]
async fn a_refund_that_waits_too_long_is_a_dead_letter_until_its_capture_comes() {
    let app = App::with("worker.wait_for_payment = '1ms'").await;
    app.deliver([refunded("pi_1", "re_1", 300)]).await;
    app.db
        .wait_for_count(
            "dead_letters WHERE reason = 'missing_payment' AND payment_status = 'pending'",
            1,
        )
        .await;

    app.deliver([paid("pi_1", 1000)]).await;
    assert_eq!(app.db.count("dead_letters").await, 0);
    assert_eq!(
        app.payment("pi_1").await,
        json!(["partially_refunded", 1000, 300, 0])
    );
    assert_eq!(
        app.db
            .count("outbox WHERE type = 'stripe.refund.created'")
            .await,
        1
    );
}

#[tokio::test]
async fn a_backlog_that_holds_the_capture_does_not_expire_the_refund() {
    let mut app = App::stopped(Database::new().await, "worker.wait_for_payment = '1h'");
    app.serve(&[]).await;
    app.deliver([refunded("pi_1", "re_1", 300), refunded("pi_2", "re_2", 300)])
        .await;
    app.serve(&["--role", "intake"]).await;
    app.post("shop", paid("pi_1", 1000).to_string()).await;

    // The capture is held up in the queue. The first wait ends after it was received, the second before.
    let mut stuck = app.db.pool.begin().await.unwrap();
    sqlx::query("SELECT FROM hookledger.queue FOR UPDATE")
        .execute(&mut *stuck)
        .await
        .unwrap();
    app.db.execute("UPDATE hookledger.outcomes SET due_at = CASE payment_id WHEN 'pi_1' THEN now() ELSE processed_at END").await;
    app.serve(&[]).await;
    app.db
        .wait_for_count("dead_letters WHERE payment_id = 'pi_2'", 1)
        .await;
    assert_eq!(
        app.db
            .count("inbox WHERE status = 'waiting' AND payment_id = 'pi_1'")
            .await,
        1
    );
}

#[tokio::test]
async fn each_milestone_is_announced_as_it_is_crossed() {
    let app = App::start().await;
    let declined = with(
        charge("pi_1", 1000),
        json!({"id": "ch_declined", "status": "failed", "paid": false}),
    );
    app.deliver([
        event("charge.failed", declined),
        event("payment_intent.amount_capturable_updated", intent("pi_1", "requires_capture", 1000, 0)),
        event("charge.captured", charge("pi_1", 1000)),
        event(
            "checkout.session.completed",
            json!({"object": "checkout.session", "payment_intent": "pi_1", "client_reference_id": "A-1"}),
        ),
        refunded("pi_1", "re_1", 100),
        refunded("pi_1", "re_2", 200),
        event("refund.failed", with(refund("pi_1", "re_2", 200), json!({"status": "failed"}))),
        event("payment_intent.canceled", intent("pi_2", "canceled", 500, 0)),
    ])
    .await;
    let expected = [
        "failed",
        "authorized",
        "captured",
        "updated",
        "refunded",
        "refunded",
        "refund_reversed",
        "canceled",
    ];
    assert_eq!(
        app.milestones().await,
        json!(expected.map(|milestone| format!("payment.{milestone}")))
    );
    assert_eq!(
        app.transfers().await,
        json!([
            ["capture", 1000],
            ["refund", 100],
            ["refund", 200],
            ["refund_reversal", 200]
        ])
    );
}

#[tokio::test]
async fn a_late_alias_joins_two_payments_and_reverses_what_was_booked_twice() {
    let app = App::start().await;
    let unlinked = json!({"payment_intent": null});
    app.deliver([
        event(
            "charge.succeeded",
            with(charge("pi_1", 1000), unlinked.clone()),
        ),
        event(
            "refund.created",
            with(refund("pi_1", "re_1", 300), unlinked.clone()),
        ),
        event(
            "payment_intent.succeeded",
            with(
                intent("pi_1", "succeeded", 1000, 1000),
                json!({"latest_charge": null}),
            ),
        ),
        paid("pi_1", 1000),
        event("refund.created", with(refund("pi_1", "re_2", 50), unlinked)),
    ])
    .await;
    assert_eq!(
        app.db
            .rows("SELECT payment_id, captured, refunded FROM hookledger.payments")
            .await,
        json!([["pi_1", 1000, 350]])
    );
    let balances = "SELECT ledger_account, balance FROM hookledger.ledger_balances ORDER BY 1";
    assert_eq!(
        app.db.rows(balances).await,
        json!([
            ["provider_balance", 650],
            ["refunds", 350],
            ["sales", -1000]
        ])
    );
    assert_eq!(
        app.db
            .count("inbox WHERE payment_id = 'pi_1' AND status = 'succeeded'")
            .await,
        5
    );
}

#[tokio::test]
async fn simultaneous_events_for_new_payments_on_two_replicas_leave_nothing_waiting() {
    let app = App::start().await;
    let _second = app.replica(&["--role", "worker"]).await;
    let events = (0..40).map(|n| format!("pi_{n}")).flat_map(|id| {
        let by_charge = with(refund(&id, "re_b", 200), json!({"payment_intent": null}));
        [
            refunded(&id, "re_a", 100),
            event("refund.created", by_charge),
            paid(&id, 1000),
            paid(&id, 1000),
        ]
    });
    let answers = join_all(events.map(|event| app.post("shop", event.to_string()))).await;
    assert_eq!(answers, [200; 160]);
    app.settle().await;
    assert_eq!(app.db.count("payments").await, 40);
    assert_eq!(
        app.db
            .count("payments WHERE captured = 1000 AND refunded = 300")
            .await,
        40
    );
    assert_eq!(
        app.db
            .count("inbox WHERE status = 'succeeded' AND attempts = 1")
            .await,
        160
    );
}

#[tokio::test]
async fn a_payment_with_many_refunds_counts_each_once() {
    let app = App::start().await;
    app.deliver([paid("pi_1", 10_000)]).await;
    for _round in 0..2 {
        join_all(
            (0..60).map(|n| app.post("shop", refunded("pi_1", &format!("re_{n}"), 10).to_string())),
        )
        .await;
        app.settle().await;
    }
    app.deliver([event(
        "refund.failed",
        with(refund("pi_1", "re_0", 10), json!({"status": "failed"})),
    )])
    .await;
    assert_eq!(
        app.payment("pi_1").await,
        json!(["partially_refunded", 10_000, 590, 0])
    );
    assert_eq!(app.db.count("ledger_transfers").await, 62);
}

#[tokio::test]
async fn postgres_refuses_to_change_a_transfer_or_book_an_effect_twice() {
    let app = App::start().await;
    app.deliver([paid("pi_1", 1000)]).await;
    let columns = "effect_key, inbox_id, provider, account, mode, payment_id, kind, debit_account, credit_account, amount, currency, effective_at";
    for (sql, refusal) in [
        (
            "UPDATE hookledger.ledger_transfers SET amount = 1".to_owned(),
            "append-only",
        ),
        (
            "DELETE FROM hookledger.ledger_transfers".to_owned(),
            "append-only",
        ),
        (
            "TRUNCATE hookledger.ledger_transfers".to_owned(),
            "append-only",
        ),
        (
            format!(
                "INSERT INTO hookledger.ledger_transfers ({columns}) SELECT {columns} FROM hookledger.ledger_transfers"
            ),
            "effect_key",
        ),
    ] {
        let error = app.db.try_execute(&sql).await.unwrap_err().to_string();
        assert!(error.contains(refusal), "{sql}: {error}");
    }
    assert_eq!(app.transfers().await, json!([["capture", 1000]]));
}
