//! `audit`, `rebuild` and `events discard`.

use hookledger::testkit::provider::stripe::{SIGNATURE_HEADER, sign};
use serde_json::{Value, json};

use crate::support::stripe::{charge, event, paid, refund, refunded, with};
use crate::support::{App, Database, Finished, now};

async fn two_payments() -> App {
    let app = App::start().await;
    let tagged = event(
        "charge.succeeded",
        with(
            charge("pi_1", 1000),
            json!({"metadata": {"order_id": "A-1"}, "code": "B-1"}),
        ),
    );
    app.deliver([
        tagged,
        refunded("pi_1", "re_1", 300),
        paid("pi_2", 500),
        event("payout.paid", json!({"object": "payout"})),
    ])
    .await;
    app
}

async fn tamper(app: &App, sql: &str) {
    app.db
        .execute(&format!(
            "SET LOCAL search_path = hookledger; SET LOCAL session_replication_role = replica; {sql}"
        ))
        .await;
}

async fn named_by_audit(app: &App) -> Value {
    let audit = app.cli(&["audit", "--json"]).await;
    let mut named: Vec<_> = audit.json()["findings"]
        .as_array()
        .unwrap()
        .iter()
        .map(|f| f["payment_id"].clone())
        .collect();
    named.dedup();
    assert_eq!(audit.code, i32::from(!named.is_empty()), "{audit:?}");
    named.into()
}

#[tokio::test]
async fn an_honest_database_passes_even_without_its_configuration_or_bodies() {
    let app = two_payments().await;
    let mut bare = app.command(&["audit"]);
    bare.env_remove("HOOKLEDGER_CONFIG");
    assert!(
        Finished::run(bare)
            .await
            .success()
            .stdout
            .starts_with("Checked 2 payments and 4 events")
    );
    app.db
        .execute("UPDATE hookledger.bodies SET body = NULL")
        .await;
    app.cli(&["audit"]).await.success();
    assert_eq!(app.cli(&["audit", "--payment", "pi_none"]).await.code, 1);
}

#[tokio::test]
async fn audit_names_what_was_tampered_with_and_rebuild_mends_it() {
    let app = two_payments().await;
    let balances = "SELECT ledger_account, balance FROM hookledger.ledger_balances ORDER BY 1";
    let honest = app.db.rows(balances).await;
    for (sql, named) in [
        (
            "UPDATE payments SET captured = 1 WHERE payment_id = 'pi_1'",
            json!(["pi_1"]),
        ),
        (
            "UPDATE payments SET status = 'nonsense' WHERE payment_id = 'pi_1'",
            json!(["pi_1"]),
        ),
        (
            "UPDATE payment_records SET memory = '{}' WHERE payment_id = 'pi_1'",
            json!(["pi_1"]),
        ),
        (
            "DELETE FROM payment_records WHERE payment_id = 'pi_1'",
            json!(["pi_1"]),
        ),
        (
            "DELETE FROM payment_records WHERE payment_id = 'ch_pi_1'",
            json!(["pi_1"]),
        ),
        (
            "UPDATE ledger_transfers SET amount = 999 WHERE id = 1",
            json!(["pi_1", null]),
        ),
        (
            "DELETE FROM ledger_transfers WHERE kind = 'refund'",
            json!(["pi_1", null]),
        ),
        (
            "UPDATE balance_slots SET balance = 0 WHERE ledger_account = 'sales'",
            json!([null]),
        ),
        (
            "UPDATE outcomes SET evidence = replace(evidence::text, '500', '5')::json WHERE inbox_id = 3",
            json!(["pi_2"]),
        ),
    ] {
        tamper(&app, sql).await;
        assert_eq!(named_by_audit(&app).await, named, "{sql}");
        app.cli(&["rebuild", "--yes"]).await.success();
        assert_eq!(named_by_audit(&app).await, json!([]), "{sql}");
        assert_eq!(
            (app.payment("pi_1").await, app.db.rows(balances).await),
            (json!(["partially_refunded", 1000, 300, 0]), honest.clone())
        );
    }
}

#[tokio::test]
async fn an_altered_body_is_named_and_never_booked() {
    let app = two_payments().await;
    tamper(&app, "UPDATE bodies SET body = replace(convert_from(body, 'UTF8'), '1000', '9000')::bytea WHERE id = 1; DELETE FROM bodies WHERE id = 3").await;
    assert_eq!(named_by_audit(&app).await, json!(["pi_1", "pi_2"]));
    assert_eq!(app.cli(&["rebuild", "--yes"]).await.code, 1);
    assert_eq!(app.db.count("ledger_transfers").await, 3);
}

#[tokio::test]
async fn rebuild_follows_a_corrected_translation_and_tells_the_app_of_an_old_sale_when_asked() {
    let app = two_payments().await;
    // As if an earlier release had overlooked the capture of pi_2.
    let overlook = "UPDATE outcomes SET outcome = 'no_payment', payment_id = NULL, evidence = NULL WHERE inbox_id = 3;
        DELETE FROM payment_records WHERE payment_id LIKE '%pi_2'; DELETE FROM ledger_transfers WHERE payment_id = 'pi_2'";
    tamper(&app, overlook).await;
    tamper(
        &app,
        r#"UPDATE events SET settings = '{"reference_from": "code"}'"#,
    )
    .await;

    assert_eq!(app.cli(&["rebuild"]).await.code, 2);
    let unasked = app.json(&["rebuild", "--dry-run"]).await;
    assert_eq!(
        unasked["messages"],
        json!([{"type": "payment.updated", "payment_id": "pi_1", "mode": "test", "destinations": []}])
    );
    assert_eq!(unasked["unannounced_sales"], 1);
    let preview = app
        .json(&["rebuild", "--dry-run", "--announce-sales"])
        .await;
    assert_eq!(preview["totals"], json!({"capture": {"USD": 500}}));
    assert_eq!(
        preview["messages"],
        json!([{"type": "payment.captured", "payment_id": "pi_2", "mode": "test", "destinations": []}, {"type": "payment.updated", "payment_id": "pi_1", "mode": "test", "destinations": []}])
    );
    assert_eq!(app.db.count("payments").await, 1);

    app.cli(&["rebuild", "--yes", "--announce-sales"])
        .await
        .success();
    app.cli(&["audit"]).await.success();
    let told = "SELECT payload->'data'->>'reference' FROM hookledger.outbox WHERE payload->'data'->>'cause' = 'rebuild' ORDER BY id";
    assert_eq!(app.db.rows(told).await, json!([null, "B-1"]));
}

#[tokio::test]
async fn discarding_a_capture_reverses_the_payment_and_its_refund_waits_again() {
    let app = two_payments().await;
    let preview = app
        .cli(&["events", "discard", "1", "--dry-run"])
        .await
        .success()
        .stdout;
    assert!(
        preview.contains("capture_reversal 10.00 USD")
            && preview.contains("payment.refund_reversed"),
        "{preview}"
    );
    assert_eq!(app.db.count("ledger_transfers").await, 3);

    for _twice in 0..2 {
        app.cli(&["events", "discard", "1", "--reason", "forged"])
            .await
            .success();
    }
    let corrections = app
        .db
        .rows("SELECT kind, amount, inbox_id FROM hookledger.ledger_transfers WHERE id > 3 ORDER BY id")
        .await;
    assert_eq!(
        corrections,
        json!([["capture_reversal", 1000, 1], ["refund_reversal", 300, 1]])
    );
    assert_eq!(
        app.db
            .rows("SELECT status FROM hookledger.inbox WHERE id < 3 ORDER BY id")
            .await,
        json!(["discarded", "waiting"])
    );
    app.cli(&["audit"]).await.success();

    app.deliver([paid("pi_1", 1000)]).await;
    assert_eq!(
        app.payment("pi_1").await,
        json!(["partially_refunded", 1000, 300, 0])
    );
    assert_eq!(app.db.count("inbox WHERE status = 'waiting'").await, 0);
}

#[tokio::test]
async fn discarding_a_leaked_keys_events_undoes_their_money_and_their_aliases() {
    let mut app = App::stopped(
        Database::new().await,
        "endpoints.shop.secrets = [{ env = 'TEST_SECRET' }, { file = 'old', id = 'leaked' }]",
    );
    app.write("old", "whsec_leaked");
    app.serve(&[]).await;
    let forge = async |app: &App, event: Value| {
        let body = event.to_string();
        let request = app.http.post(app.url("shop")).header(
            SIGNATURE_HEADER,
            sign("whsec_leaked", now(), body.as_bytes()),
        );
        assert_eq!(request.body(body).send().await.unwrap().status(), 200);
    };
    app.deliver([event(
        "charge.succeeded",
        with(charge("pi_1", 1000), json!({"payment_intent": null})),
    )])
    .await;
    // This one joins the honest charge to a payment of the forger's.
    forge(
        &app,
        event(
            "refund.created",
            with(
                refund("pi_1", "re_1", 900),
                json!({"payment_intent": "pi_fake"}),
            ),
        ),
    )
    .await;
    forge(&app, paid("pi_2", 5000)).await;
    app.settle().await;
    app.serve(&["--role", "intake"]).await;
    forge(&app, paid("pi_queued", 7000)).await;

    let done = app
        .cli(&[
            "events", "discard", "--key", "leaked", "--since", "1h", "--yes", "--json",
        ])
        .await
        .success()
        .json();
    assert_eq!(done["events"], 3);
    assert_eq!(
        app.db
            .rows("SELECT payment_id, captured, refunded FROM hookledger.payments")
            .await,
        json!([["ch_pi_1", 1000, 0]])
    );
    let balances = app
        .cli(&["ledger", "balances", "--json"])
        .await
        .success()
        .json();
    assert_eq!(
        balances
            .as_array()
            .unwrap()
            .iter()
            .map(|row| &row["balance"])
            .collect::<Vec<_>>(),
        [1000, 0, -1000]
    );
    assert_eq!(
        app.db
            .count("outbox WHERE type = 'payment.capture_reversed' AND payment_id = 'pi_2'")
            .await,
        1
    );
    assert_eq!(app.db.count("queue").await, 0);
    app.cli(&["audit"]).await.success();
}
