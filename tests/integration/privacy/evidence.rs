//! `retention.evidence`.

use axum::http::StatusCode;
use serde_json::{Value, json};

use super::{ERASED, age_events, number_of};
use crate::support::console::{Console, assert_says};
use crate::support::orders::paid_for;
use crate::support::receiver::Receiver;
use crate::support::stripe::{event, paid, refunded};
use crate::support::{App, Database, Finished};

const EXPIRING: &str = "retention = { bodies = '1ms', evidence = '7y' }";

/// The payments that still have a body.
async fn with_bodies(app: &App) -> Value {
    let select =
        "SELECT DISTINCT payment_id FROM hookledger.inbox WHERE body IS NOT NULL ORDER BY 1";
    app.db.rows(select).await
}

async fn prune(app: &App, flags: &[&str]) -> String {
    let command = app.command_with(EXPIRING, &[&["prune"], flags].concat());
    Finished::run(command).await.success().stdout
}

#[tokio::test]
async fn a_value_that_would_destroy_evidence_stops_the_start() {
    let app = App::stopped(Database::new().await, "");
    for (settings, cause) in [
        ("evidence = '7m'", "is less than a year"),
        ("evidence = '7d', bodies = '1d'", "is less than a year"),
        ("evidence = '7M'", "is not a duration"),
        ("evidence = 7", "is not a duration"),
        (
            "evidence = '1y', bodies = '2y'",
            "is shorter than retention.bodies",
        ),
        (
            "evidence = '7y', bodies = 'off'",
            "is shorter than retention.bodies",
        ),
    ] {
        let error = app.refusal(&format!("retention = {{ {settings} }}")).await;
        assert!(
            error.contains("evidence") && error.contains(cause),
            "{error}"
        );
    }
}

#[tokio::test]
async fn the_body_of_unbooked_money_is_not_pruned_while_its_mismatch_is_open() {
    let app = App::start().await;
    let unknown = json!({"id": "new_1", "object": "novelty", "amount": 500, "currency": "usd"});
    app.deliver([event("novelty.created", unknown), ERASED.is_updated()])
        .await;
    app.db.wait_for_count("unpublished", 0).await;
    let left = "SELECT event_type FROM hookledger.inbox WHERE body IS NOT NULL";

    prune(&app, &[]).await;
    assert_eq!(app.db.rows(left).await, json!(["novelty.created"]));

    app.json(&["mismatches", "close", "1"]).await;
    prune(&app, &[]).await;
    assert_eq!(app.db.count("inbox WHERE body IS NOT NULL").await, 0);
}

#[tokio::test]
async fn old_evidence_expires_once_nothing_needs_it() {
    let receiver = Receiver::start(async |_| StatusCode::BAD_REQUEST).await;
    let failing = receiver.destination("app", "events = ['stripe.refund.*']\nretry = ['1d']");
    let app = App::with(&failing).await;
    let (plain, conflicting) = (paid("pi_plain", 100), paid("pi_conflict", 100));
    app.deliver([&plain, &conflicting]).await;
    app.deliver([
        paid("pi_undelivered", 100),
        refunded("pi_undelivered", "re_1", 10),
        paid_for("order-1", "pi_underpaid", 100),
    ])
    .await;
    app.expect_order("order-1", 200).await;
    app.make_dead_letters(&[("pi_failed", 100), ("pi_held", 100)])
        .await;
    let held = "SELECT id::text FROM hookledger.inbox WHERE payment_id = 'pi_held'";
    let held = app.db.rows(held).await[0].as_str().unwrap().to_owned();
    app.json(&["events", "hold", &held]).await;
    let mut other_body = conflicting.clone();
    other_body["data"]["object"]["amount_captured"] = json!(99);
    assert_eq!(app.post("shop", other_body.to_string()).await, 409);
    // More than one transaction takes.
    app.flood((0..250).map(|number| paid(&format!("pi_{number}"), 100).to_string()))
        .await;
    age_events(&app).await;
    app.deliver([paid("pi_young", 100)]).await;
    let behind = "destinations WHERE position < (SELECT max(position) FROM hookledger.feed)";
    app.db.wait_for_count("unpublished", 0).await;
    app.db.wait_for_count(behind, 0).await;

    assert_eq!(
        app.json(&["prune"]).await["bodies_expired"],
        0,
        "it is off by default"
    );
    let preview = prune(&app, &["--dry-run"]).await;
    assert!(
        preview.contains("252 bodies of evidence expired"),
        "{preview}"
    );
    assert_eq!(app.db.count("inbox WHERE body IS NULL").await, 0);
    assert!(
        prune(&app, &[])
            .await
            .contains("252 bodies of evidence expired")
    );

    let needed = json!([
        "order-1",
        "pi_conflict",
        "pi_failed",
        "pi_held",
        "pi_undelivered",
        "pi_underpaid",
        "pi_young"
    ]);
    assert_eq!(with_bodies(&app).await, needed);
    // Only these are read again.
    assert_eq!(app.db.count("spared_evidence").await, 6);

    let number = number_of(&app, &plain).await;
    let page = Console::log_in(&app)
        .await
        .page(&format!("/events/{number}"))
        .await;
    assert_says(&page, "The body has expired.");
    assert!(app.json(&["events", "show", &number]).await["expired_at"].is_string());

    app.json(&["conflicts", "resolve", "1", "--keep=first"])
        .await;
    app.json(&["mismatches", "close", "1"]).await;
    app.json(&["events", "release", &held]).await;
    app.settle().await;
    app.db.wait_for_count("unpublished", 0).await;
    app.db.wait_for_count(behind, 0).await;
    prune(&app, &[]).await;
    assert_eq!(
        with_bodies(&app).await,
        json!(["pi_failed", "pi_undelivered", "pi_young"])
    );
    assert_eq!(app.db.count("conflicts WHERE body IS NOT NULL").await, 0);
    assert_eq!(app.db.count("spared_evidence").await, 2);
}

#[tokio::test]
async fn nothing_expires_and_no_customer_is_erased_while_an_upgrade_reads_the_bodies() {
    let app = App::start().await;
    app.deliver([ERASED.pays("pi_1")]).await;
    age_events(&app).await;
    app.server().kill();
    app.db
        .execute("INSERT INTO hookledger.billing_upgrade VALUES (0, 1)")
        .await;

    prune(&app, &[]).await;
    let refused = super::erase(&app, ERASED.id, &[]).await;
    assert!(
        refused.stderr.contains("the upgrade is still reading"),
        "{refused:?}"
    );
    ERASED.assert_is_stored(&app).await;

    app.db
        .execute("DELETE FROM hookledger.billing_upgrade")
        .await;
    prune(&app, &[]).await;
    ERASED.assert_is_gone(&app).await;
}

#[tokio::test]
async fn sighup_has_the_chore_expire_evidence_and_refuses_a_slip_of_the_unit() {
    let app = App::with("retention.bodies = '1s'").await;
    app.deliver([paid("pi_1", 100), ERASED.is_updated()]).await;
    age_events(&app).await;
    app.db.wait_for_count("inbox WHERE body IS NULL", 1).await;

    app.configure("retention = { bodies = '1s', evidence = '7m' }");
    let refusal = app.reload().await;
    assert!(
        refusal["error"]
            .as_str()
            .unwrap()
            .contains("retention.evidence"),
        "{refusal}"
    );
    assert_eq!(with_bodies(&app).await, json!(["pi_1"]));

    app.configure("retention = { bodies = '1s', evidence = '7y' }");
    assert_eq!(app.reload().await["changed"], "retention.evidence");
    app.db.wait_for_count("inbox WHERE body IS NULL", 2).await;
}
