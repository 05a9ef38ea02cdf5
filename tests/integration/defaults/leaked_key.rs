//! `events discard --key` reverses only what the provider does not confirm.

use hookledger::testkit::provider::api::Fault;
use hookledger::testkit::provider::stripe::ApiVersion;
use hookledger::testkit::provider::{Dialect, StoryName};
use serde_json::{Value, json};

use crate::support::dialects::{reconcilable_dialects, reconcile_source, write_report_flags};
use crate::support::provider::Provider;
use crate::support::stripe::{event, paid, refunded, with};
use crate::support::{App, Finished, now};

const STRIPE: Dialect = Dialect::ALL[0];

async fn discard(app: &App, more: &[&str]) -> Finished {
    app.cli(
        &[
            &[
                "events",
                "discard",
                "--key=other",
                "--since=1h",
                "--yes",
                "--json",
            ],
            more,
        ]
        .concat(),
    )
    .await
}

async fn forge(app: &App, event: Value) {
    assert_eq!(app.post_as(STRIPE, "", event).await, 200);
    app.settle_lookups().await;
}

/// All that the app and finance can see.
async fn seen(app: &App) -> [Value; 3] {
    let payments = "SELECT payment_id, reference, captured, refunded, disputed FROM hookledger.payments WHERE captured > 0 ORDER BY 1";
    [
        app.db.rows(payments).await,
        app.transfers().await,
        app.milestones().await,
    ]
}

#[tokio::test]
async fn at_every_provider_honest_sales_keep_their_money_and_the_app_hears_nothing() {
    for dialect in reconcilable_dialects() {
        let provider = Provider::start().await;
        let app = provider.app_for_any_story(dialect).await;
        let write = write_report_flags(dialect);
        let read: &[&str] = if dialect.has_report() {
            &["--file=report.csv"]
        } else {
            &[]
        };
        let honest = app
            .play(&[&["--story=random", "--count=30"], write].concat())
            .await;
        let before = seen(&app).await;

        let done = discard(&app, read).await.success().json();
        assert_eq!(
            (&done["transfers"], &done["messages"]),
            (&json!([]), &json!([])),
            "{dialect:?}"
        );
        assert!(app.db.count("inbox WHERE status = 'discarded'").await >= 30);
        let source = reconcile_source(dialect, "--since=7d");
        app.cli(&["reconcile", "--endpoint=other", source])
            .await
            .success();
        assert_eq!(app.untrue(&honest).await, []);
        assert_eq!(seen(&app).await, before, "{dialect:?}");
        app.cli(&["audit"]).await.success();
    }
}

#[tokio::test]
async fn a_reference_that_only_the_look_up_shows_is_no_news_before_the_capture() {
    let provider = Provider::start().await;
    let app = provider.app_for(Dialect::Razorpay, "").await;
    app.play(&["--story=authorized"]).await;
    assert_eq!(
        discard(&app, &[]).await.success().json()["messages"],
        json!([])
    );
    assert_eq!(
        app.db
            .count("payments WHERE status = 'authorized' AND reference IS NOT NULL")
            .await,
        1
    );
}

#[tokio::test]
async fn an_old_sale_that_the_providers_answer_brings_to_light_is_history() {
    let mut provider = Provider::start().await;
    let app = provider.app_for(STRIPE, "").await;
    let story = StoryName::OldSaleRefunded.story(1, 0).ending_at(now() + 10);
    let events = provider.record(&story, ApiVersion::default()).events;
    let refund = events
        .iter()
        .find(|event| event.event_type == "refund.created")
        .unwrap();
    assert_eq!(
        app.post_as(
            STRIPE,
            "",
            serde_json::from_slice::<Value>(&refund.body).unwrap()
        )
        .await,
        200
    );
    app.db
        .wait_for_count("inbox WHERE status = 'waiting'", 1)
        .await;

    discard(&app, &[]).await.success();
    assert_eq!(app.milestones().await, json!(["payment.refunded"]));
    let dates = "SELECT extract(epoch FROM effective_at)::bigint FROM hookledger.ledger_transfers ORDER BY 1";
    assert_eq!(
        app.db.rows(dates).await,
        json!([story.steps[0].at, story.steps[1].at])
    );
}

#[tokio::test]
async fn only_the_forged_part_is_reversed() {
    let provider = Provider::start().await;
    let app = provider.app_for(STRIPE, "").await;
    let honest = app.play(&["--count=2"]).await;
    let [_, inflated] = [0, 1].map(|place| honest[place]["payment_id"].as_str().unwrap());
    forge(&app, paid("pi_invented", 5000)).await;
    forge(
        &app,
        with(
            paid("pi_elsewhere", 700),
            json!({"account": "acct_invented"}),
        ),
    )
    .await;
    forge(&app, refunded(inflated, "re_forged", 30)).await;
    let before = seen(&app).await;

    let preview = discard(&app, &["--dry-run"]).await.success().json();
    assert_eq!(seen(&app).await, before);
    let done = discard(&app, &[]).await.success().json();
    assert_eq!(
        done["totals"],
        json!({"capture_reversal": {"USD": 5700}, "refund_reversal": {"USD": 30}})
    );
    assert_eq!(
        (&done["confirmed"], &done["message_count"]),
        (&json!(2), &json!(3))
    );
    assert_eq!(preview["transfers"], done["transfers"]);
    assert_eq!(app.untrue(&honest).await, []);
    app.cli(&["audit"]).await.success();
}

#[tokio::test]
async fn a_reference_that_the_provider_does_not_list_goes_and_one_that_it_lists_stays() {
    let provider = Provider::start().await;
    let mut app = provider.app_for(STRIPE, "").await;
    let honest = app.play(&[]).await.remove(0);
    let session = json!({"object": "checkout.session", "payment_intent": honest["payment_id"], "client_reference_id": "cart-7"});
    let checkout = event("checkout.session.completed", session);
    forge(&app, checkout.clone()).await;
    let forged = discard(&app, &["--dry-run"]).await.success().json();
    assert_eq!(
        forged["messages"],
        json!([{"type": "payment.updated", "payment_id": honest["payment_id"], "mode": "test", "destinations": []}])
    );

    // The same API, but for its list of events.
    let (http, api) = (app.http.clone(), provider.url.clone());
    let front = axum::Router::new()
        .route(
            "/v1/events",
            axum::routing::get(axum::Json(json!({"data": [checkout], "has_more": false}))),
        )
        .fallback(
            async move |uri: axum::http::Uri, headers: axum::http::HeaderMap| {
                http.get(format!("{api}{uri}"))
                    .headers(headers)
                    .send()
                    .await
                    .unwrap()
                    .bytes()
                    .await
                    .unwrap()
            },
        );
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let settings = format!(
        "api = {{ key.file = 'api.key', base_url = 'http://{}' }}",
        listener.local_addr().unwrap()
    );
    tokio::spawn(axum::serve(listener, front).into_future());
    app.serve_as(STRIPE, &settings).await;

    assert_eq!(
        discard(&app, &[]).await.success().json()["messages"],
        json!([])
    );
    assert_eq!(
        app.db
            .rows("SELECT reference FROM hookledger.payments")
            .await,
        json!(["cart-7"])
    );
}

#[tokio::test]
async fn nothing_is_reversed_while_the_provider_cannot_be_asked_unless_that_is_wanted() {
    let provider = Provider::start().await;
    let app = provider.app_for(STRIPE, "[worker]\nretry = []").await;
    forge(&app, paid("pi_older", 100)).await;
    app.db
        .execute("UPDATE hookledger.events SET received_at = now() - interval '1 day'")
        .await;
    forge(&app, paid("pi_1", 100)).await;
    let before = seen(&app).await;

    // It knows not even the payment from before the leak.
    assert!(
        discard(&app, &[])
            .await
            .stderr
            .contains("probably another account's")
    );
    provider.api.fail([], Fault::Status(500));
    assert!(discard(&app, &[]).await.stderr.contains("--no-lookup"));
    let mut bare = app.command(&["events", "discard", "--key=other", "--since=1h", "--yes"]);
    bare.env_remove("HOOKLEDGER_CONFIG");
    assert!(Finished::run(bare).await.stderr.contains("--config"));
    assert_eq!(seen(&app).await, before);

    let done = discard(&app, &["--no-lookup"]).await.success().json();
    assert_eq!(done["totals"], json!({"capture_reversal": {"USD": 100}}));
}
