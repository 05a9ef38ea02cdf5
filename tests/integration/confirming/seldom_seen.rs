//! The console with what is rarer than one Stripe event: look-ups, reconciliation, batches and
//! other providers.

use hookledger::testkit::provider::StoryName;
use hookledger::testkit::provider::api::Fault;
use serde_json::json;

use crate::support::App;
use crate::support::adyen::{AUTOMATIC, item};
use crate::support::console::{Console, assert_says, words};
use crate::support::dialects::{one_dialect_of_each_provider, settings_for_any_story};
use crate::support::provider::Provider;
use crate::support::stripe::{paid, thin};
use crate::support::{eventually, now};

/// Loads a result's page again until it has this title.
async fn result_with_title(console: &Console<'_>, path: &str, title: &str) -> String {
    eventually(title, || async {
        let page = console.page(path).await;
        page.contains(&format!("<h1>{title}</h1>")).then_some(page)
    })
    .await
}

#[tokio::test]
async fn a_replay_that_needs_a_look_up_says_so_and_then_shows_what_happened() {
    let mut provider = Provider::start().await;
    let app = provider.app("worker.retry = []").await;
    let payment = provider.happens(StoryName::Paid).payment_id;
    provider.api.fail([], Fault::Status(500));
    app.deliver([thin("payment_intent", &payment)]).await;
    app.db.wait_for_count("dead_letters", 1).await;
    let console = Console::log_in(&app).await;

    let in_vain = console.press("/dead-letters", "Replay").await;
    assert_says(
        &in_vain.page,
        "provider will be asked about these events, and money may be booked",
    );
    let first_page = console.confirm(&in_vain, "hoping").await;
    assert!(!first_page.contains("<h1>Done</h1>"));
    let page = result_with_title(&console, &in_vain.path, "A problem is left").await;
    assert_says(&page, "still fails");
    assert!(page.contains(r#"href="/events/1""#));

    provider.api.fail([], Fault::None);
    let preview = console.press("/dead-letters", "Replay").await;
    console.confirm(&preview, "the provider is back").await;
    let page = result_with_title(&console, &preview.path, "Done").await;

    provider.assert_booked(&app).await;
    let cents = provider.truths[&payment].captured;
    assert_says(&page, &payment);
    assert_says(&page, &format!("{}.{:02}", cents / 100, cents % 100));
}

#[tokio::test]
async fn a_replay_that_the_workers_fail_at_again_is_never_shown_as_done() {
    let app = App::start().await;
    app.refuse_transfers().await;
    app.deliver([paid("pi_1", 1000)]).await;
    let console = Console::log_in(&app).await;

    let preview = console.press("/dead-letters", "Replay").await;
    assert!(
        !console
            .confirm(&preview, "hoping")
            .await
            .contains("<h1>Done</h1>")
    );
    let page = result_with_title(&console, &preview.path, "A problem is left").await;
    assert_says(&page, "still fails: Postgres refused the data");
}

#[tokio::test]
async fn a_mismatch_from_reconcile_is_explained_with_its_amounts_and_can_be_closed() {
    let mut provider = Provider::start().await;
    let app = provider.app("").await;
    provider.happens(StoryName::Paid);
    app.flood(provider.webhooks_of_new(StoryName::Paid)).await;
    app.deliver([paid("pi_forged", 12_345)]).await;
    let run = app
        .cli(&["reconcile", "--endpoint=shop", "--since=2020-01-01"])
        .await;
    let open = "SELECT id FROM hookledger.mismatches WHERE resolved_at IS NULL";
    let open_ids = app.db.rows(open).await;
    assert_eq!(open_ids.as_array().unwrap().len(), 1, "{run:?}");
    let path = format!("/mismatches/{}", open_ids[0]);
    let console = Console::with_token(&app, &app.token("operator").await).await;

    let page = console.page(&path).await;
    for expected in ["unknown to provider", "pi_forged", "$123.45", "What to do"] {
        assert_says(&page, expected);
    }
    assert_says(
        &console.page("/mismatches?all=true").await,
        "missing payment",
    );

    let preview = console.press("/mismatches", "Close").await;
    assert_says(
        &preview.page,
        r#"Close the mismatch "unknown to provider" of pi_forged"#,
    );
    assert_says(
        &console.confirm(&preview, "a test of ours").await,
        "1 case closed",
    );
    assert_eq!(app.db.rows(open).await, json!([]));
}

#[tokio::test]
async fn a_conflict_in_a_batch_shows_and_takes_only_its_own_item() {
    let app = App::of(AUTOMATIC, "on_conflict = 'accept'").await;
    let batch = |items: &[(&str, i64)]| {
        let wrapped = |(payment, cents): &(&str, i64)| json!({"NotificationRequestItem": item("AUTHORISATION", payment, payment, *cents)});
        json!({"live": "false", "notificationItems": Vec::from_iter(items.iter().map(wrapped))})
    };
    for items in [
        &[("P1", 1000), ("P2", 2000)][..],
        &[("P3", 3000), ("P2", 2500), ("P1", 1000)],
    ] {
        assert_eq!(app.post_as(AUTOMATIC, "", batch(items)).await, 200);
        app.settle().await;
    }
    let console = Console::log_in(&app).await;

    let (_, conflict) = app.read(crate::support::ADMIN_TOKEN, "conflicts/1").await;
    let differences = conflict["differences"].as_array().unwrap();
    let fields = Vec::from_iter(differences.iter().map(|difference| &difference["field"]));
    assert_eq!(fields, ["additionalData.hmacSignature", "amount.value"]);
    assert_says(
        &console.page("/conflicts/1").await,
        "amount.value 2000 2500",
    );

    let preview = console.press("/conflicts/1", "Take the other").await;
    assert_says(
        &console.confirm(&preview, "Adyen says so").await,
        "1 new transfer (capture €5.00)",
    );
    assert_eq!(super::captured(&app).await, json!([1000, 2500, 3000]));
    assert_says(
        &console.page("/conflicts/1").await,
        "amount.value 2000 2500",
    );
    app.cli(&["audit"]).await.success();
}

#[tokio::test]
async fn at_every_provider_a_payment_is_found_by_its_reference_and_by_its_id() {
    let provider = Provider::start().await;
    for dialect in one_dialect_of_each_provider() {
        let reference_from = dialect.test_setup().reference_from;
        let settings = format!(
            "reference_from = '{reference_from}'\n{}",
            settings_for_any_story(dialect)
        );
        let app = provider.app_for(dialect, &settings).await;
        let flags = ["--story=paid", "--reference=000123-Ab"];
        let sent = app.play_seed(7, now(), &flags).await;
        let payment_id = sent[0]["payment_id"].as_str().unwrap();
        let console = Console::with_token(&app, &app.token("viewer").await).await;

        for typed in ["000123-Ab", " 000123-ab ", payment_id] {
            let query = serde_urlencoded::to_string([("q", typed)]).unwrap();
            let page = console.page(&format!("/search?{query}")).await;
            let heading = format!("<h1>Payment {payment_id}</h1>");
            assert!(
                page.contains(&heading),
                "{} {typed}: {}",
                dialect.name(),
                words(&page)
            );
        }
    }
}

#[tokio::test]
async fn a_group_of_over_100_events_shows_its_whole_sum_and_is_replayed_whole() {
    let app = App::start().await;
    let payments: Vec<_> = (0..230).map(|number| format!("pi_{number}")).collect();
    let letters: Vec<_> = payments.iter().map(|id| (id.as_str(), 100)).collect();
    app.make_dead_letters(&letters).await;
    let console = Console::log_in(&app).await;

    let preview = console.press("/dead-letters", "Replay these").await;
    assert_says(&preview.page, "… and 130 more");
    assert_says(&preview.page, "In all: capture $230.00");
    app.make_dead_letters(&[("pi_late", 100)]).await;

    assert_says(
        &console.confirm(&preview, "mended").await,
        "230 new transfers (capture $230.00)",
    );
    assert_eq!(
        app.db
            .rows("SELECT payment_id FROM hookledger.dead_letters")
            .await,
        json!(["pi_late"])
    );
}
