//! Comparing subscriptions and invoices with the provider, also after a secret has leaked.

use hookledger::testkit::provider::{Dialect, LifeName};
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};

use super::asking::{
    DAY, FrozenApi, SERVED_FOR_YEARS, STRIPE, assert_true, before_last_change, billing_app,
    billing_dialects, canceled_life, happens, happens_unseen, hurry_lookups, life, post_all,
    with_billing,
};
use crate::support::billing::{event_at, subscription, subscription_event};
use crate::support::provider::Provider;
use crate::support::stripe::{event, with};
use crate::support::{App, now};

/// Before any life has begun.
const ALL_TIME: &str = "--since=1000d";

/// The account's summary, of a run that leaves no mismatch open.
async fn reconcile(app: &App, flags: &[&str]) -> Value {
    let run = app
        .cli(&[&["reconcile", "--endpoint=other", "--json"], flags].concat())
        .await;
    let open = "SELECT payment_id, kind, ours, theirs FROM hookledger.mismatches WHERE resolved_at IS NULL";
    assert_eq!(run.code, 0, "{run:?}\n{}", app.db.rows(open).await);
    run.json()[0].clone()
}

async fn row_counts(app: &App) -> [i64; 3] {
    [
        app.db.count("inbox").await,
        app.db.count("outbox").await,
        app.db.count("mismatches").await,
    ]
}

#[tokio::test]
async fn with_a_tenth_of_the_webhooks_lost_one_run_restores_the_truth_and_a_second_changes_nothing()
{
    for dialect in billing_dialects() {
        println!("{dialect:?}");
        let provider = Provider::start().await;
        provider.api.limit_pages(7);
        let app = billing_app(&provider, dialect, "").await;
        let mut dice = rand::rngs::StdRng::seed_from_u64(1);

        let mut truths = Vec::new();
        for index in 0..20 {
            let life = life(dialect, LifeName::RandomSubscription, index, 3600);
            truths.push(happens_unseen(&provider, dialect, &life));
            let mut webhooks = dialect.render_life(&life).webhooks;
            webhooks.retain(|_| !dice.random_bool(0.1));
            post_all(&app, dialect, &webhooks).await;
        }
        hurry_lookups(&app).await;

        reconcile(&app, &[ALL_TIME]).await;
        for truth in &truths {
            assert_true(&app, truth).await;
        }

        hurry_lookups(&app).await;
        let before = row_counts(&app).await;
        let second = reconcile(&app, &[ALL_TIME]).await;
        assert_eq!(second["billing_mended"], 0, "{second}");
        assert_eq!(row_counts(&app).await, before);
        app.cli(&["audit"]).await.success();
    }
}

#[tokio::test]
async fn a_backfill_of_history_is_silent_and_a_change_that_is_lost_afterwards_is_announced() {
    for dialect in billing_dialects() {
        println!("{dialect:?}");
        let provider = Provider::start().await;
        let app = billing_app(&provider, dialect, "").await;
        let renewed = happens_unseen(
            &provider,
            dialect,
            &life(dialect, LifeName::Renewal, 0, DAY),
        );
        let canceled = canceled_life(dialect, 1, 0);
        let running = happens_unseen(&provider, dialect, &before_last_change(&canceled));

        let backfill = reconcile(&app, &[ALL_TIME]).await;
        assert!(
            backfill["billing_compared"].as_u64() >= Some(2),
            "{backfill}"
        );
        hurry_lookups(&app).await;
        assert_true(&app, &renewed).await;
        assert_true(&app, &running).await;
        assert_eq!(
            app.db.rows("SELECT type FROM hookledger.outbox").await,
            json!([])
        );

        let truth = happens_unseen(&provider, dialect, &canceled);
        reconcile(&app, &["--since=1h"]).await;
        assert_true(&app, &truth).await;
        let messages = app
            .messages_about(&truth.subscription.subscription_id)
            .await;
        assert_eq!(messages, json!(["subscription.ended"]));
    }
}

#[tokio::test]
async fn with_no_emit_a_lost_change_is_booked_and_counted_and_the_app_hears_nothing() {
    let razorpay = Dialect::Razorpay;
    let provider = Provider::start().await;
    let app = billing_app(&provider, razorpay, SERVED_FOR_YEARS).await;
    let life = life(razorpay, LifeName::CancelNow, 0, 60);
    happens(&app, &provider, razorpay, &life.first_steps(1)).await;
    let truth = happens_unseen(&provider, razorpay, &life);
    let messages = app.db.count("outbox").await;

    let summary = reconcile(&app, &["--since=1h", "--no-emit"]).await;
    assert_eq!(
        [&summary["billing_wrong"], &summary["billing_mended"]],
        [1, 1]
    );
    assert_eq!(
        app.subscription(&truth.subscription.subscription_id).await["status"],
        "canceled"
    );
    assert_eq!(app.db.count("outbox").await, messages);
}

#[tokio::test]
async fn an_answer_that_differs_from_an_event_of_the_last_seconds_is_read_again_in_the_same_run() {
    let provider = Provider::start().await;
    let app = billing_app(&provider, STRIPE, "").await;
    let truth = happens(
        &app,
        &provider,
        STRIPE,
        &life(STRIPE, LifeName::Trial, 0, 60),
    )
    .await;
    let id = &truth.subscription.subscription_id;
    // The change that has undone this one is lost, and is not in the list of events.
    let undone = event(
        "customer.subscription.updated",
        subscription(id, "past_due"),
    );
    let undone = with(undone, json!({"created": now() + 2}));
    assert_eq!(app.post_as(STRIPE, "", undone).await, 200);
    app.settle().await;

    reconcile(&app, &["--since=1h"]).await;
    assert_true(&app, &truth).await;
}

#[tokio::test]
async fn the_schedule_finds_a_lost_cancellation_at_every_provider() {
    let lost_at = async |dialect: Dialect| {
        let provider = Provider::start().await;
        let settings = with_billing(&provider, dialect, "").replace("'off'", "'1s'");
        let app = App::of(dialect, &settings).await;
        let life = canceled_life(dialect, 0, 0);
        happens(&app, &provider, dialect, &before_last_change(&life)).await;

        happens_unseen(&provider, dialect, &life);
        app.db
            .wait_for_count("subscriptions WHERE status = 'canceled'", 1)
            .await;
    };
    futures_util::future::join_all(billing_dialects().map(lost_at)).await;
}

/// Waits for a scheduled run that begins from now on. Returns the subscriptions that PayPal has been
/// asked about since the last call, sorted.
async fn asked_until_next_run(app: &App, provider: &Provider) -> Value {
    let covered = format!("coverage WHERE complete_until > '{}'", chrono::Utc::now());
    app.db.wait_for_count(&covered, 1).await;

    let calls = provider.api.take_calls();
    let mut ids: Vec<&str> = calls
        .iter()
        .filter_map(|call| call.path.strip_prefix("/paypal/v1/billing/subscriptions/"))
        .collect();
    ids.sort_unstable();
    json!(ids)
}

#[tokio::test]
async fn only_the_days_first_run_asks_one_by_one_and_about_a_seventh_of_the_subscriptions() {
    let paypal = Dialect::PayPal;
    let provider = Provider::start().await;
    let mut app = billing_app(&provider, paypal, "").await;
    for index in 0..40 {
        let started = life(paypal, LifeName::Renewal, index, 0).first_steps(1);
        let started = started.ending_at(now() - 600);
        happens_unseen(&provider, paypal, &started);
        post_all(&app, paypal, &paypal.render_life(&started).webhooks).await;
    }
    hurry_lookups(&app).await;
    reconcile(&app, &["--since=2d"]).await;

    let last_run_was_yesterday =
        "UPDATE hookledger.coverage SET complete_until = now() - interval '1 day'";
    app.db.execute(last_run_was_yesterday).await;
    provider.api.take_calls();
    let on_schedule = with_billing(&provider, paypal, "").replace("'off'", "'1s'");
    app.serve_as(paypal, &on_schedule).await;

    let todays_turn = "SELECT subscription_id FROM hookledger.subscriptions
                       WHERE abs(hashtext(subscription_id) % 7) + 1
                           = extract(isodow FROM now() AT TIME ZONE 'UTC')
                       ORDER BY subscription_id";
    let expected = app.db.rows(todays_turn).await;
    assert_eq!(asked_until_next_run(&app, &provider).await, expected);
    assert_eq!(asked_until_next_run(&app, &provider).await, json!([]));
}

#[tokio::test]
async fn what_no_answer_can_mend_is_one_mismatch_however_many_runs_find_it() {
    let api = FrozenApi::start(now(), subscription("sub_1", "hibernating")).await;
    let app = api.app().await;
    app.deliver(["sub_1", "sub_2"].map(|id| subscription_event(0, id, "active")))
        .await;
    let command = ["reconcile", "--endpoint=shop", "--since=1h"];

    for _ in 0..2 {
        let run = app.cli(&command).await;
        assert_eq!(run.code, 1, "{run:?}");
        assert!(
            run.stderr
                .contains("2 compared, 0 missing, 1 wrong, 1 unknown, 0 mended"),
            "{run:?}"
        );
    }
    let all = "SELECT payment_id, kind FROM hookledger.mismatches ORDER BY 1";
    let expected = json!([
        ["sub_1", "unreadable_at_provider"],
        ["sub_2", "unknown_to_provider"]
    ]);
    assert_eq!(app.db.rows(all).await, expected);
    assert_eq!(app.db.count("inbox").await, 2);
    assert_eq!(app.subscription("sub_1").await["status"], "active");

    api.answer_with(subscription("sub_1", "active"));
    app.cli(&command).await;
    assert_eq!(app.mismatches_of("sub_1").await, json!([]));
}

#[tokio::test]
async fn a_key_that_knows_none_of_our_subscriptions_imports_nothing() {
    let api = FrozenApi::start(now(), subscription("sub_strangers", "active")).await;
    let app = api.app().await;
    app.deliver([subscription_event(0, "sub_ours", "trialing")])
        .await;

    let run = app
        .cli(&["reconcile", "--endpoint=shop", "--since=1h"])
        .await;
    assert!(run.stderr.contains("another account's"), "{run:?}");
    assert_eq!(app.db.count("subscriptions").await, 1);
}

#[tokio::test]
async fn a_run_stops_at_the_allowance_and_resumes_in_the_list_of_subscriptions() {
    let provider = Provider::start().await;
    provider.api.limit_pages(1);
    let settings = with_billing(&provider, STRIPE, "");
    let mut app = App::of(
        STRIPE,
        &settings.replace("rate =", "monthly_reads = 8, rate ="),
    )
    .await;
    for index in 0..10 {
        happens_unseen(
            &provider,
            STRIPE,
            &life(STRIPE, LifeName::Trial, index, DAY),
        );
    }

    let stopped = app
        .cli(&["reconcile", "--endpoint=other", "--since=1h"])
        .await;
    assert!(stopped.stderr.contains("8 reads in 30 days"), "{stopped:?}");
    assert_eq!(provider.api.take_calls().len(), 8);
    assert_eq!(app.db.count("subscriptions").await, 3);

    app.serve_as(STRIPE, &settings).await;
    let summary = reconcile(&app, &["--since=1h"]).await;
    assert_eq!(summary["resumed"], true);
    assert_eq!(summary["billing_missing"], 10);
    assert_eq!(app.db.count("subscriptions").await, 10);
}

#[tokio::test]
async fn without_billing_no_request_is_about_a_subscription_or_an_invoice() {
    for dialect in billing_dialects() {
        let provider = Provider::start().await;
        let app = provider.app_for(dialect, "").await;
        let mut ids = Vec::new();
        for index in 0..5 {
            let life = life(dialect, LifeName::RandomSubscription, index, 3600);
            let truth = happens(&app, &provider, dialect, &life).await;
            ids.push(truth.subscription.subscription_id);
        }

        app.cli(&["reconcile", "--endpoint=other", ALL_TIME]).await;
        app.cli(&["doctor"]).await.success();
        let discard = [
            "events",
            "discard",
            "--key=other",
            "--since=1h",
            "--dry-run",
        ];
        app.cli(&discard).await.success();

        let calls = provider.api.take_calls();
        assert!(!calls.is_empty());
        for path in calls.iter().map(|call| &call.path) {
            let is_billing_route = path.contains("subscription") || path.contains("invoice");
            let names_one = ids.iter().any(|id| path.contains(id)) || path.contains("/in_");
            assert!(
                !is_billing_route && !names_one,
                "{dialect:?} was asked for {path}"
            );
        }
    }
}

#[tokio::test]
async fn without_billing_only_the_types_of_event_that_the_endpoint_receives_are_recovered() {
    let provider = Provider::start().await;
    let app = provider.app_for(STRIPE, "").await;
    app.play(&["--story=paid"]).await;
    let received = subscription_event(0, "sub_1", "active");
    assert_eq!(app.post_as(STRIPE, "", received).await, 200);
    happens_unseen(&provider, STRIPE, &life(STRIPE, LifeName::Renewal, 0, 600));

    reconcile(&app, &["--since=1d"]).await;
    let recovered = "SELECT DISTINCT event_type FROM hookledger.inbox
                     WHERE source = 'recovered' AND event_type ~ 'subscription|invoice'";
    assert_eq!(
        app.db.rows(recovered).await,
        json!(["customer.subscription.updated"])
    );
}

#[tokio::test]
async fn after_a_leak_honest_subscriptions_stay_at_every_provider_and_the_app_hears_nothing() {
    for dialect in billing_dialects() {
        println!("{dialect:?}");
        let provider = Provider::start().await;
        let app = billing_app(&provider, dialect, SERVED_FOR_YEARS).await;
        let mut truths = Vec::new();
        let renewed = life(dialect, LifeName::Renewal, 0, 600);
        for life in [renewed, canceled_life(dialect, 1, 600)] {
            truths.push(happens(&app, &provider, dialect, &life).await);
        }
        reconcile(&app, &[ALL_TIME]).await;

        let done = app
            .json(&["events", "discard", "--key=other", "--since=1h", "--yes"])
            .await;
        assert_eq!(done["messages"], json!([]));
        assert!(app.db.count("inbox WHERE status = 'discarded'").await > 0);
        for truth in &truths {
            assert_true(&app, truth).await;
        }
        app.cli(&["audit"]).await.success();
    }
}

#[tokio::test]
async fn after_a_leak_a_forged_end_is_undone_and_an_invented_subscription_is_gone() {
    let provider = Provider::start().await;
    let app = billing_app(&provider, STRIPE, SERVED_FOR_YEARS).await;
    let truth = happens(
        &app,
        &provider,
        STRIPE,
        &life(STRIPE, LifeName::Renewal, 0, 600),
    )
    .await;
    let id = &truth.subscription.subscription_id;

    let forged_end = event_at(
        0,
        "customer.subscription.deleted",
        subscription(id, "canceled"),
    );
    for forged in [forged_end, subscription_event(0, "sub_invented", "active")] {
        assert_eq!(app.post_as(STRIPE, "", forged).await, 200);
    }
    app.settle().await;
    assert_eq!(app.subscription(id).await["status"], "canceled");

    app.json(&["events", "discard", "--key=other", "--since=1h", "--yes"])
        .await;
    assert_true(&app, &truth).await;
    assert_eq!(app.last_message_about(id).await["status"], "active");
    assert_eq!(app.subscription("sub_invented").await, Value::Null);
    app.cli(&["audit"]).await.success();
}

#[tokio::test]
async fn after_a_leak_without_billing_no_subscription_ends_and_the_operator_is_told() {
    let provider = Provider::start().await;
    let app = provider.app_for(STRIPE, "").await;
    let renewed = life(STRIPE, LifeName::Renewal, 0, 600);
    let truth = happens(&app, &provider, STRIPE, &renewed).await;
    let id = &truth.subscription.subscription_id;
    let messages_before = app.messages_about(id).await;

    let discard = ["events", "discard", "--key=other", "--since=1h", "--yes"];
    let done = app.cli(&discard).await;
    assert_eq!(done.code, 1);
    assert!(done.stdout.contains("billing = true"), "{}", done.stdout);
    assert_eq!(app.subscription(id).await["status"], "active");
    assert_eq!(app.messages_about(id).await, messages_before);
    app.cli(&["audit"]).await.success();
}
