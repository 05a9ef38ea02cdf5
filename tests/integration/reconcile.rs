//! Comparing with the provider.

use hookledger::testkit::provider::StoryName;
use hookledger::testkit::provider::api::Fault;
use hookledger::testkit::provider::stripe::ApiVersion;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};

use crate::support::provider::{Provider, SERVED_FOR_YEARS};
use crate::support::stripe::{event, paid, with};
use crate::support::{App, Finished, now};

async fn reconcile(app: &App, more: &[&str]) -> Finished {
    app.cli(
        &[
            &[
                "reconcile",
                "--endpoint",
                "shop",
                "--since",
                "2020-01-01",
                "--json",
            ],
            more,
        ]
        .concat(),
    )
    .await
}

async fn row_counts(app: &App) -> Value {
    let tables = ["inbox", "ledger_transfers", "outbox", "mismatches"];
    app.db
        .rows(&format!(
            "SELECT {}",
            tables
                .map(|t| format!("(SELECT count(*) FROM hookledger.{t}) AS {t}"))
                .join(", ")
        ))
        .await
}

async fn one_run_mends_and_a_second_changes_nothing(payments: usize) {
    let mut provider = Provider::start().await;
    let app = provider.app("").await;
    let (mut bodies, mut dice) = (
        provider.many_happen(payments),
        rand::rngs::StdRng::seed_from_u64(1),
    );
    let sent = bodies.len() as i64;
    bodies.retain(|_| !dice.random_bool(0.1));
    app.flood(bodies).await;
    app.db.wait_for_count("lookups", 0).await;

    let first = reconcile(&app, &[]).await.success().json();
    println!("{first}");
    provider.assert_booked(&app).await;
    assert!(app.db.count("mismatches WHERE kind = 'wrong_amount'").await > 0);
    assert_eq!(
        app.db
            .count("inbox WHERE source <> 'lookup' AND status = 'succeeded'")
            .await,
        sent
    );
    app.db.wait_for_count("lookups", 0).await;
    app.settle().await;

    let before = row_counts(&app).await;
    reconcile(&app, &[]).await.success();
    assert_eq!(row_counts(&app).await, before);
    app.cli(&["audit"]).await.success();
}

#[tokio::test]
async fn with_a_tenth_of_the_webhooks_lost_one_run_mends_and_a_second_changes_nothing() {
    one_run_mends_and_a_second_changes_nothing(150).await;
}

#[tokio::test]
#[ignore = "takes a minute"]
async fn the_same_with_2000_payments() {
    one_run_mends_and_a_second_changes_nothing(2000).await;
}

#[tokio::test]
async fn it_names_missing_wrong_and_unknown_payments_and_recovers_events_without_money() {
    let mut provider = Provider::start().await;
    let app = provider.app(SERVED_FOR_YEARS).await;
    let missing = provider.happens(StoryName::Paid).payment_id;
    let wrong = provider.happens(StoryName::Refunded);
    app.flood(
        wrong
            .events
            .iter()
            .filter(|event| !event.event_type.contains("refund"))
            .map(|event| &event.body),
    )
    .await;
    app.deliver([paid("pi_forged", 100)]).await;
    let subscription = with(
        event(
            "customer.subscription.deleted",
            crate::support::billing::subscription("sub_1", "canceled"),
        ),
        json!({"created": now() - 60}),
    );
    provider.api.record_event(subscription.clone());

    let run = reconcile(&app, &[]).await;
    assert_eq!(run.code, 1, "{run:?}");
    let counts = [
        "missing",
        "wrong",
        "unknown_to_provider",
        "mended",
        "open_mismatches",
    ]
    .map(|name| run.json()[0][name].clone());
    assert_eq!(counts, [1, 1, 1, 2, 1]);
    assert_eq!(
        app.db
            .rows("SELECT kind, payment_id, resolution FROM hookledger.mismatches ORDER BY 1")
            .await,
        json!([
            ["missing_payment", missing, "agreed"],
            ["unknown_to_provider", "pi_forged", null],
            ["wrong_amount", wrong.payment_id, "agreed"]
        ])
    );
    // The webhook that was only late is a duplicate of the recovered event.
    app.deliver([subscription]).await;
    assert_eq!(
        app.db
            .count("outbox WHERE type = 'stripe.customer.subscription.deleted'")
            .await,
        1
    );

    let forged = app
        .db
        .rows("SELECT event_id FROM hookledger.inbox WHERE payment_id = 'pi_forged'")
        .await;
    app.cli(&["events", "discard", forged[0].as_str().unwrap()])
        .await
        .success();
    reconcile(&app, &[]).await.success();
    provider.assert_booked(&app).await;
}

#[tokio::test]
async fn an_interrupted_run_resumes_at_its_page_and_only_then_counts_as_complete() {
    let mut provider = Provider::start().await;
    let app = provider.app("worker.retry = ['1ms']").await;
    app.server().kill();
    (0..20).for_each(|_| drop(provider.happens(StoryName::Paid)));
    provider.api.limit_pages(5);
    provider.api.fail(
        [Fault::None, Fault::Status(500), Fault::None],
        Fault::Status(500),
    );
    let failed = reconcile(&app, &[]).await;
    assert!(
        failed.code == 1 && failed.stderr.contains("500"),
        "{failed:?}"
    );
    assert_eq!(
        (
            app.db.count("payments").await,
            app.db.count("coverage").await
        ),
        (10, 0)
    );

    provider.api.fail([], Fault::None);
    provider.api.take_calls();
    let resumed = reconcile(&app, &[]).await.success().json();
    let calls = provider.api.take_calls();
    let first_list = calls
        .iter()
        .find(|call| call.query.iter().any(|(name, _)| name == "created[gte]"))
        .unwrap();
    assert!(
        first_list
            .query
            .iter()
            .any(|(name, _)| name == "starting_after"),
        "{first_list:?}"
    );
    assert_eq!(
        [
            &resumed[0]["resumed"],
            &resumed[0]["missing"],
            &resumed[0]["complete_from"]
        ],
        [&json!(true), &json!(20), &json!("2020-01-01T00:00:00Z")]
    );
    provider.assert_booked(&app).await;
    assert_eq!(app.db.count("reconciled_payments").await, 0);
}

#[tokio::test]
async fn a_wrong_key_never_looks_like_success() {
    let mut provider = Provider::start().await;
    let app = provider.app("").await;
    let refused = async |code, cause| {
        let run = reconcile(&app, &[]).await;
        assert!(run.code == code && run.stderr.contains(cause), "{run:?}");
        assert_eq!(
            (
                app.db.count("coverage").await,
                app.db.count("mismatches").await
            ),
            (0, 0)
        );
    };
    refused(1, "lists nothing").await;
    app.deliver([paid("pi_1", 100), paid("pi_2", 100), paid("pi_3", 100)])
        .await;
    provider.happens(StoryName::Paid);
    refused(1, "another account's").await;
    assert_eq!(app.db.count("payments").await, 3);
    app.write("api.key", "sk_test_revoked");
    refused(1, "401").await;
    app.write("api.key", "sk_live_other");
    refused(2, "is a live key").await;

    app.write("api.key", crate::support::provider::API_KEY);
    let trusting = reconcile(&app, &["--trust-key"]).await.json();
    assert_eq!(
        [&trusting[0]["unknown_to_provider"], &trusting[0]["missing"]],
        [3, 1]
    );
}

#[tokio::test]
async fn it_stops_at_the_read_allowance() {
    let mut provider = Provider::start().await;
    let app = provider.app("endpoints.shop.api.monthly_reads = 3").await;
    (0..10).for_each(|_| drop(provider.happens(StoryName::Paid)));
    provider.api.limit_pages(1);
    for reads in [3, 0] {
        assert!(
            reconcile(&app, &[])
                .await
                .stderr
                .contains("3 reads in 30 days")
        );
        assert_eq!(provider.api.take_calls().len(), reads);
    }
}

#[tokio::test]
async fn a_backfill_announces_nothing_old() {
    let mut provider = Provider::start().await;
    let mut story = provider.story(StoryName::Refunded);
    story.steps[0].at -= 400 * 86_400;
    provider.record(&story, ApiVersion::Basil);
    for name in [
        StoryName::Canceled,
        StoryName::Declined,
        StoryName::DisputeLost,
    ] {
        let mut old = provider.story(name);
        old.steps
            .iter_mut()
            .for_each(|step| step.at -= 400 * 86_400);
        provider.record(&old, ApiVersion::V2020);
    }

    let silent = provider.app("").await;
    reconcile(&silent, &["--no-emit"]).await.success();
    provider.assert_booked(&silent).await;
    assert_eq!(silent.db.count("outbox").await, 0);

    let from = chrono::DateTime::from_timestamp(story.steps[1].at, 0)
        .unwrap()
        .to_rfc3339();
    let dated = provider
        .app(&format!("endpoints.shop.announce_from = {from}"))
        .await;
    reconcile(&dated, &[]).await.success();
    provider.assert_booked(&dated).await;
    assert_eq!(dated.milestones().await, json!(["payment.refunded"]));
}

#[tokio::test]
async fn the_schedule_finds_a_payment_whose_webhooks_were_all_lost() {
    let mut provider = Provider::start().await;
    let app = provider
        .app("endpoints.shop.api.reconcile_every = '300ms'")
        .await;
    app.flood(provider.webhooks_of_new(StoryName::Paid)).await;
    app.db.wait_for_count("coverage", 1).await;

    let mut story = provider.story(StoryName::Paid);
    story.steps[0].at = now() + 1;
    provider.record(&story, ApiVersion::Basil);
    app.db
        .wait_for_count(
            "mismatches WHERE kind = 'missing_payment' AND resolution = 'agreed'",
            1,
        )
        .await;
    provider.assert_booked(&app).await;
}

#[tokio::test]
async fn a_look_up_that_a_silent_run_prompts_is_silent_too() {
    let mut provider = Provider::start().await;
    let app = provider.app("worker.wait_for_payment = '1ms'").await;
    // Only the event of the refund's failure falls in the span.
    let mut story = provider.story(StoryName::FailedRefund);
    story.steps[..2]
        .iter_mut()
        .for_each(|step| step.at -= 40 * 86_400);
    provider.record(&story, ApiVersion::Basil);
    app.cli(&[
        "reconcile",
        "--endpoint",
        "shop",
        "--since",
        "7d",
        "--no-emit",
    ])
    .await
    .success();
    app.db
        .wait_for_count("payments WHERE captured > 0", 1)
        .await;
    assert_eq!(app.db.count("outbox").await, 0);
}

#[tokio::test]
async fn honest_money_of_older_payments_comes_back_after_a_leaked_keys_events_are_discarded() {
    let mut provider = Provider::start().await;
    let app = provider
        .app("endpoints.shop.secrets = [{ env = 'TEST_SECRET', id = 'leaked' }]")
        .await;
    app.flood(provider.many_happen(8)).await;
    app.deliver([paid("pi_forged", 100)]).await;
    app.settle_lookups().await;
    app.cli(&["events", "discard", "--key=leaked", "--since=10m", "--yes"])
        .await
        .success();
    app.cli(&["reconcile", "--endpoint=shop", "--since=10m", "--trust-key"])
        .await
        .success();
    provider.assert_booked(&app).await;
}
