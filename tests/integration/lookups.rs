//! Asking the provider about orphans, doubts and thin events.

use hookledger::testkit::provider::api::Fault;
use hookledger::testkit::provider::stripe::{ApiVersion, PaymentEvents};
use hookledger::testkit::provider::{Action, Step, StoryName};
use rand::SeedableRng;
use rand::seq::SliceRandom;
use serde_json::{Value, json};

use crate::support::provider::{API_KEY, Provider, SERVED_FOR_YEARS};
use crate::support::stripe::{paid, refunded, thin};
use crate::support::{App, eventually};

const IMPATIENT: &str =
    "worker.wait_for_payment = '1ms'\nworker.retry = ['1ms', '1ms', '1ms', '1ms']";

async fn post_only(app: &App, payment: &PaymentEvents, kind: &str) {
    app.flood(
        payment
            .events
            .iter()
            .filter(|event| event.event_type == kind)
            .map(|event| &event.body),
    )
    .await;
}

async fn until_quiet(app: &App) {
    app.db
        .wait_for_count("inbox WHERE status NOT IN ('succeeded', 'failed')", 0)
        .await;
    app.db.wait_for_count("lookups", 0).await;
    app.settle().await;
}

#[tokio::test]
async fn an_orphan_of_a_connected_account_is_looked_up_there_to_the_last_page() {
    let mut provider = Provider::start().await;
    let app = provider
        .app(&format!("{SERVED_FOR_YEARS}{IMPATIENT}"))
        .await;
    provider.api.limit_pages(1);
    let mut story = provider.story(StoryName::PartialRefunds);
    story.sub_account = Some(1);
    let payment = provider.record(&story, ApiVersion::Basil);
    app.flood(
        payment
            .events
            .iter()
            .filter(|event| event.event_type == "refund.created")
            .take(1)
            .map(|event| &event.body),
    )
    .await;
    until_quiet(&app).await;

    provider.assert_booked(&app).await;
    assert!(
        provider
            .api
            .take_calls()
            .iter()
            .all(|call| call.account == payment.sub_account)
    );
    let account = format!("default/{}", payment.sub_account.unwrap());
    let inbox = app
        .db
        .rows("SELECT source, status, account FROM hookledger.inbox ORDER BY id")
        .await;
    assert_eq!(
        inbox,
        json!([
            ["webhook", "succeeded", account],
            ["lookup", "succeeded", account]
        ])
    );
    let dates = app
        .db
        .rows("SELECT extract(epoch FROM effective_at)::bigint FROM hookledger.ledger_transfers ORDER BY id")
        .await;
    assert_eq!(
        dates,
        json!(story.steps.iter().map(|step| step.at).collect::<Vec<_>>())
    );
    let messages = app
        .db
        .rows("SELECT type, payload->'data'->>'cause' FROM hookledger.outbox ORDER BY id")
        .await;
    assert_eq!(
        messages,
        json!([
            ["stripe.refund.created", null],
            ["payment.captured", "lookup"],
            ["payment.refunded", "lookup"]
        ])
    );
}

#[tokio::test]
async fn a_look_up_settles_a_doubt_and_a_later_total_raises_it_again() {
    let mut provider = Provider::start().await;
    let app = provider.app("").await;
    let mut story = provider.story(StoryName::FailedRefund);
    let failed = provider.record(&story, ApiVersion::V2024);
    app.flood(failed.events.iter().map(|event| &event.body))
        .await;
    app.db
        .wait_for_count(
            "mismatches WHERE kind = 'unlisted_refunds' AND resolution = 'agreed'",
            1,
        )
        .await;

    // Only a total tells of the second refund, and it is the same total as before.
    story.steps.push(Step {
        at: story.steps[2].at + 1,
        action: story.steps[1].action,
    });
    assert!(matches!(story.steps[3].action, Action::Refund(_)));
    post_only(
        &app,
        &provider.record(&story, ApiVersion::V2024),
        "charge.refunded",
    )
    .await;
    app.db
        .wait_for_count("mismatches WHERE resolution = 'agreed'", 2)
        .await;
    provider.assert_booked(&app).await;
}

#[tokio::test]
async fn a_thin_event_of_any_object_books_its_whole_payment() {
    let mut provider = Provider::start().await;
    let app = provider.app("").await;
    let cases = [
        (
            StoryName::Paid,
            "payment_intent.succeeded",
            "payment_intent",
        ),
        (StoryName::PartialCapture, "charge.captured", "charge"),
        (StoryName::Refunded, "refund.created", "refund"),
        (StoryName::DisputeLost, "charge.dispute.created", "dispute"),
    ];
    for (story, event_type, kind) in cases {
        let twin = provider
            .happens(story)
            .events
            .into_iter()
            .find(|event| event.event_type == event_type)
            .unwrap();
        let twin: Value = serde_json::from_slice(&twin.body).unwrap();
        app.deliver([thin(kind, twin["data"]["object"]["id"].as_str().unwrap())])
            .await;
    }
    until_quiet(&app).await;
    provider.assert_booked(&app).await;
    assert_eq!(
        app.db
            .count("inbox JOIN hookledger.payments USING (payment_id) WHERE outcome = 'looked_up'")
            .await,
        4
    );
    app.cli(&["audit"]).await.success();
}

#[tokio::test]
async fn without_an_api_key_a_thin_event_is_a_dead_letter_and_a_doubt_stands() {
    let app = App::start().await;
    app.deliver([
        thin("charge", "ch_1"),
        paid("pi_1", 100),
        refunded("pi_1", "re_1", 300),
    ])
    .await;
    assert_eq!(
        app.db
            .count("dead_letters WHERE last_error LIKE '%no `api`%'")
            .await,
        1
    );
    let open = app
        .cli(&["mismatches", "list", "--json"])
        .await
        .success()
        .json();
    assert_eq!(
        [&open[0]["kind"], &open[0]["theirs"]["refunded"]],
        [&json!("refunds_exceed_capture"), &json!(300)]
    );
    app.cli(&["mismatches", "close", "1"]).await.success();
    app.deliver([paid("pi_1", 100)]).await;
    assert_eq!(
        app.db.count("mismatches WHERE resolved_at IS NULL").await,
        0
    );
    assert_eq!(app.cli(&["mismatches", "close", "1"]).await.code, 1);
}

#[tokio::test]
async fn passing_faults_are_retried() {
    let mut provider = Provider::start().await;
    let app = provider
        .app(&format!("{IMPATIENT}\nendpoints.shop.api.timeout = '2s'"))
        .await;
    provider.api.fail(
        [
            Fault::Status(500),
            Fault::NotJson,
            Fault::Stall,
            Fault::Status(429),
        ],
        Fault::None,
    );
    post_only(
        &app,
        &provider.happens(StoryName::Refunded),
        "refund.created",
    )
    .await;
    until_quiet(&app).await;
    provider.assert_booked(&app).await;
}

#[tokio::test]
async fn lasting_faults_end_as_dead_letters_with_their_cause_and_close_when_the_capture_comes() {
    let mut provider = Provider::start().await;
    let app = provider.app(IMPATIENT).await;
    let cases = [
        (403, "permission", 1),
        (404, "not_found", 1),
        (503, "retries_exhausted", 5),
        (401, "permission", 1),
    ];
    for (status, reason, requests) in cases {
        match status {
            401 => app.write("api.key", "sk_test_revoked"),
            _ => provider.api.fail([], Fault::Status(status)),
        }
        let payment = provider.happens(StoryName::Refunded);
        post_only(&app, &payment, "refund.created").await;
        app.db
            .wait_for_count(
                &format!("dead_letters WHERE reason = '{reason}' AND last_error LIKE '%{status}%'"),
                1,
            )
            .await;
        assert_eq!(provider.api.take_calls().len(), requests);
        assert_eq!(
            app.db
                .count("inbox WHERE last_error LIKE '%sk_test%'")
                .await,
            0
        );
        post_only(&app, &payment, "charge.succeeded").await;
        assert_eq!(app.db.count("dead_letters").await, 0);
    }
    provider.assert_booked(&app).await;
    assert!(
        !app.server().log().contains(API_KEY) && !app.server().log().contains("sk_test_revoked")
    );
}

#[tokio::test]
async fn an_id_from_a_payload_cannot_change_the_route() {
    let provider = Provider::start().await;
    let app = provider.app("").await;
    app.deliver([thin("charge", "../events?limit=1#"), thin("charge", "..")])
        .await;
    app.db.wait_for_count("dead_letters", 2).await;
    let paths: Vec<_> = provider
        .api
        .take_calls()
        .into_iter()
        .map(|call| call.path)
        .collect();
    assert_eq!(paths, ["/v1/charges/..%2Fevents%3Flimit=1%23"]);
}

#[tokio::test]
async fn shuffled_and_repeated_stories_end_in_the_truth_on_several_workers_while_audits_pass() {
    let mut provider = Provider::start().await;
    let app = provider.app("worker.concurrency = 3").await;
    let _second = app.replica(&["--role", "worker"]).await;
    let mut bodies = provider.many_happen(150);
    bodies.extend(bodies.clone().into_iter().step_by(5));
    // Shuffled among neighbours, so that workers meet on the same payments.
    let dice = &mut rand::rngs::StdRng::seed_from_u64(1);
    bodies.chunks_mut(60).for_each(|near| near.shuffle(dice));

    let audits = eventually("audits during the load", || async {
        app.cli(&["audit"]).await.success();
        (app.db.count("payments").await >= 150).then_some(())
    });
    tokio::join!(app.flood(bodies), audits);
    until_quiet(&app).await;
    provider.assert_booked(&app).await;
    assert_eq!(
        (
            app.db.count("dead_letters").await,
            app.db.count("mismatches WHERE resolved_at IS NULL").await
        ),
        (0, 0)
    );
    app.cli(&["audit"]).await.success();
}

#[tokio::test]
async fn an_id_that_a_url_would_shorten_to_dots_is_not_looked_up() {
    let provider = Provider::start().await;
    let app = provider.app("").await;
    app.deliver([".\t.", ".\n", "\r.."].map(|id| thin("charge", id)))
        .await;
    app.db
        .wait_for_count("dead_letters WHERE reason = 'format'", 3)
        .await;
    assert!(provider.api.take_calls().is_empty());
}
