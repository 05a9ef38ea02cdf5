//! What holds at every provider, shown at one.

use hookledger::testkit::provider::{Dialect, StoryName};
use serde_json::{Value, json};

use crate::support::App;
use crate::support::billing::invoice;
use crate::support::corners::orders_of;
use crate::support::provider::Provider;
use crate::support::stripe::{charge, event, paid, refund, refunded, with};

#[tokio::test]
async fn two_amounts_for_one_refund_book_the_smaller_and_open_a_mismatch() {
    let app = App::start().await;
    for (number, order) in orders_of(3).into_iter().enumerate() {
        let payment = format!("pi_{number}");
        let events = [
            paid(&payment, 1000),
            refunded(&payment, "re_1", 30),
            refunded(&payment, "re_1", 300),
        ];
        app.deliver(order.iter().map(|place| &events[*place])).await;

        assert_eq!(
            app.payment(&payment).await,
            json!(["partially_refunded", 1000, 30, 0]),
            "{order:?}"
        );
        let figures = format!(
            "SELECT kind, ours->'refunded' AS ours, theirs->'refunded' AS theirs FROM hookledger.mismatches
             WHERE payment_id = '{payment}' AND resolved_at IS NULL"
        );
        assert_eq!(
            app.db.rows(&figures).await,
            json!([["conflicting_sources", 30, 300]]),
            "{order:?}"
        );
    }
    app.cli(&["audit"]).await.success();

    let wrong = "SELECT id FROM hookledger.inbox WHERE payment_id = 'pi_0' ORDER BY id DESC";
    app.cli(&[
        "events",
        "discard",
        &app.db.rows(wrong).await[0].to_string(),
    ])
    .await
    .success();
    assert_eq!(app.open_mismatches("pi_0").await, json!([]));
}

#[tokio::test]
async fn two_amounts_for_a_payments_one_capture_open_a_mismatch() {
    let app = App::of(Dialect::Razorpay, "").await;
    for (payment, amounts) in [("pay_rising", [500, 5000]), ("pay_falling", [5000, 500])] {
        for amount in amounts {
            let entity = json!({
                "id": payment, "status": "captured", "captured": true, "amount": amount, "currency": "INR",
                "created_at": 1_767_225_600,
            });
            let captured = json!({
                "event": "payment.captured", "created_at": 1_767_225_600, "payload": {"payment": {"entity": entity}},
            });
            assert_eq!(app.post_as(Dialect::Razorpay, "", captured).await, 200);
            app.settle().await;
        }
        assert_eq!(
            app.open_mismatches(payment).await,
            json!(["conflicting_sources"])
        );
    }
}

#[tokio::test]
async fn an_unknown_status_is_a_mismatch_for_as_long_as_its_dead_letter_is_open() {
    let app = App::start().await;
    let odd = with(refund("pi_1", "re_1", 300), json!({"status": "half_done"}));
    app.deliver([paid("pi_1", 1000), event("refund.updated", odd)])
        .await;

    let shown = app.cli(&["mismatches", "list"]).await.success().stdout;
    assert!(
        shown.contains("unknown_status") && shown.contains("half_done"),
        "{shown}"
    );
    app.cli(&["dead-letters", "replay", "2"]).await;
    assert_eq!(app.open_mismatches("pi_1").await, json!(["unknown_status"]));

    app.cli(&["events", "discard", "2"]).await.success();
    assert_eq!(app.open_mismatches("pi_1").await, json!([]));
}

#[tokio::test]
async fn a_lost_event_without_money_is_recovered_only_if_the_endpoint_gets_its_type() {
    let mut provider = Provider::start().await;
    let app = provider.app("").await;
    app.flood(
        provider
            .happens(StoryName::Paid)
            .events
            .iter()
            .map(|event| &event.body),
    )
    .await;
    let recent = |kind: &str, object: Value| {
        with(
            event(kind, object),
            json!({"created": crate::support::now() - 60}),
        )
    };
    app.deliver([recent("invoice.paid", invoice("in_1", "sub_1", "paid"))])
        .await;

    provider
        .api
        .record_event(recent("invoice.paid", invoice("in_2", "sub_1", "paid")));
    provider.api.record_event(recent(
        "customer.created",
        json!({"id": "cus_1", "object": "customer"}),
    ));
    app.cli(&["reconcile", "--endpoint=shop", "--since=3d"])
        .await
        .success();

    let recovered = "SELECT event_type FROM hookledger.inbox WHERE source = 'recovered'";
    assert_eq!(app.db.rows(recovered).await, json!(["invoice.paid"]));
}

#[tokio::test]
async fn a_bare_date_begins_in_the_zone_that_is_given_and_the_span_is_printed() {
    let provider = Provider::start().await;
    let app = provider.app("").await;
    let mut story = provider.story(StoryName::Paid);
    // Half past midnight on 1 March in Seoul.
    story.steps[0].at = "2025-02-28T15:30:00Z"
        .parse::<chrono::DateTime<chrono::Utc>>()
        .unwrap()
        .timestamp();
    provider.api.record(&story, Dialect::ALL[0]);
    let reconcile = [
        "reconcile",
        "--endpoint=shop",
        "--since=2025-03-01",
        "--until=2025-03-02",
        "--trust-key",
    ];

    let in_utc = app.cli(&reconcile).await.success().stderr;
    assert!(
        in_utc.contains("From 2025-03-01 00:00:00Z (midnight in UTC) until 2025-03-02 00:00:00Z"),
        "{in_utc}"
    );
    assert_eq!(app.db.count("payments").await, 0);

    let in_seoul = app
        .cli(&[&reconcile[..], &["--time-zone=asia/seoul"]].concat())
        .await
        .success()
        .stderr;
    assert!(
        in_seoul.contains("From 2025-02-28 15:00:00Z (midnight in Asia/Seoul)"),
        "{in_seoul}"
    );
    assert_eq!(app.transfers().await, json!([["capture", story.amount]]));
    let covered = "coverage WHERE complete_from = '2025-02-28T15:00Z' AND complete_until = '2025-03-02T00:00Z'";
    assert_eq!(app.db.count(covered).await, 1);

    let unknown = app
        .cli(&[&reconcile[..], &["--time-zone=Seoul"]].concat())
        .await;
    assert!(
        unknown.code == 2 && unknown.stderr.contains("is not a time zone"),
        "{unknown:?}"
    );
}

#[tokio::test]
async fn every_command_that_takes_a_bare_date_takes_its_zone() {
    let app = App::start().await;
    app.deliver([event("charge.succeeded", charge("pi_1", 100))])
        .await;
    for command in [
        "rebuild --apply-settings shop --since 2025-07-01 --dry-run",
        "events discard --key key_none --since 2025-07-01 --no-lookup --dry-run",
        "events discard --all --provider stripe --account default --mode test --until 2025-07-01 --dry-run",
        "deliveries list --since 2025-07-01",
        "deliveries retry --failed --since 2025-07-01 --dry-run",
        "deliveries backfill --destination app --since 2025-07-01 --dry-run",
        "ledger export --month 2025-07",
    ] {
        let words: Vec<&str> = command.split(' ').chain(["--time-zone", "CET"]).collect();
        let run = app.cli(&words).await;
        // In summer the zone CET is two hours ahead, unlike the abbreviation.
        assert!(
            run.stderr
                .contains("2025-06-30 22:00:00Z (midnight in CET)"),
            "{command}: {run:?}"
        );
    }
}
