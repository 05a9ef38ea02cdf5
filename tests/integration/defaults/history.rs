//! Money from before the installation is booked, and not announced.

use hookledger::testkit::provider::{Dialect, StoryName};
use itertools::Itertools;
use serde_json::{Value, json};

use crate::support::dialects::{reconcilable_dialects, reconcile_source, write_report_flags};
use crate::support::provider::Provider;
use crate::support::shop::Shop;
use crate::support::stripe::{CREATED, charge, event, intent, paid, refund, refunded, with};
use crate::support::{App, now};

/// Of a sale of 5000 that is much older than the installation.
fn refund_of_old_sale(amount: i64) -> Value {
    let sale = json!({"amount_refunded": amount, "metadata": {"order_id": "old"}});
    with(
        event("charge.refunded", with(charge("pi_old", 5000), sale)),
        json!({"created": now()}),
    )
}

/// Loses every webhook of stories that end at the Unix time `ends_at`, and then has them found.
async fn lose_and_find(app: &App, dialect: Dialect, story: &str, ends_at: i64) -> Vec<Value> {
    let flags = [
        &["--story", story, "--count=30", "--drop=1"],
        write_report_flags(dialect),
    ]
    .concat();
    let mut lost = app.play_seed(1, ends_at, &flags).await;
    let source = reconcile_source(dialect, "--since=2020-01-01");
    app.cli(&["reconcile", "--endpoint", "other", source])
        .await
        .success();
    app.settle_lookups().await;
    // A connected account is reconciled only once it is known.
    lost.retain(|payment| {
        !payment["sub_account"]
            .as_str()
            .is_some_and(|name| name.starts_with("acct_"))
    });
    assert_eq!(app.untrue(&lost).await, []);
    lost
}

#[tokio::test]
async fn a_refund_of_an_old_sale_announces_the_refund_alone() {
    let app = App::start().await;
    app.deliver([refund_of_old_sale(500)]).await;
    assert_eq!(
        app.transfers().await,
        json!([["capture", 5000], ["refund", 500]])
    );
    assert_eq!(app.milestones().await, json!(["payment.refunded"]));
}

#[tokio::test]
async fn so_does_one_whose_event_is_dated_long_before_its_sale() {
    let app = App::start().await;
    app.deliver([with(
        refund_of_old_sale(500),
        json!({"created": CREATED - 86_400}),
    )])
    .await;
    assert_eq!(app.milestones().await, json!(["payment.refunded"]));
}

#[tokio::test]
async fn at_every_provider_the_refund_of_an_old_sale_announces_no_capture() {
    for dialect in reconcilable_dialects() {
        let provider = Provider::start().await;
        // Where the refund does not show its sale, that is looked up at once.
        let app = provider
            .app_for(dialect, "[worker]\nwait_for_payment = '1ms'")
            .await;
        let sent = if dialect.has_report() {
            let sent = app
                .play(&["--story=old-sale-refunded", "--write-report=report.csv"])
                .await;
            app.cli(&["reconcile", "--endpoint=other", "--file=report.csv"])
                .await
                .success();
            sent
        } else {
            app.play(&["--story=old-sale-refunded"]).await
        };
        app.db
            .wait_for_count("inbox WHERE status <> 'succeeded'", 0)
            .await;
        assert_eq!(app.untrue(&sent).await, []);
        assert_eq!(
            app.milestones().await,
            json!(["payment.refunded"]),
            "{dialect:?}"
        );
    }
}

#[tokio::test]
async fn at_every_provider_reconcile_announces_what_was_lost_since_the_installation_and_nothing_older()
 {
    for dialect in reconcilable_dialects() {
        let provider = Provider::start().await;
        let app = provider.app_for(dialect, "").await;
        let yesterday = now() - 86_400;
        lose_and_find(&app, dialect, "random", yesterday).await;
        assert_eq!(
            app.db.rows("SELECT type FROM hookledger.outbox").await,
            json!([]),
            "{dialect:?}"
        );

        let lost = lose_and_find(&app, dialect, "paid", now()).await;
        let captured = app.db.count("outbox WHERE type = 'payment.captured'").await;
        assert_eq!(captured, lost.len() as i64, "{dialect:?}");
    }
}

#[tokio::test]
async fn at_every_provider_a_webhooks_own_capture_is_announced_once_whatever_its_date_and_order() {
    for dialect in Dialect::ALL {
        let provider = Provider::start().await;
        let app = provider.app_for(dialect, "").await;
        // 2026-01-01.
        let months_ago = 1_767_225_600;
        let flags = ["--story=partial-refunds", "--count=10", "--shuffle"];
        app.play_seed(7, months_ago, &flags).await;
        let has_debits = dialect.story(StoryName::BankDebit, 7, 0).is_some();
        let story = if has_debits { "bank-debit" } else { "paid" };
        app.play_seed(7, months_ago, &["--story", story, "--count=3"])
            .await;
        let told = "SELECT count(*), count(DISTINCT payment_id) AS payments FROM hookledger.outbox WHERE type = 'payment.captured'";
        assert_eq!(app.db.rows(told).await, json!([[13, 13]]), "{dialect:?}");
        let refunds = "SELECT count(DISTINCT payment_id) FROM hookledger.outbox WHERE type = 'payment.refunded'";
        assert_eq!(app.db.rows(refunds).await, json!([10]), "{dialect:?}");
        app.cli(&["audit"]).await.success();
    }
}

#[tokio::test]
async fn a_sale_that_was_taken_for_history_is_announced_when_its_own_webhook_comes() {
    let app = App::start().await;
    let refund = with(refund("pi_old", "re_1", 500), json!({"created": now()}));
    let events = [
        refund_of_old_sale(500),
        paid("pi_old", 5000),
        event("refund.created", refund),
    ];
    for (round, order) in events.iter().permutations(3).enumerate() {
        let payment = format!("pi_{round}");
        let renamed = |event: &Value| {
            event
                .to_string()
                .replace("pi_old", &payment)
                .replace("evt_", &format!("evt_{round}_"))
        };
        app.deliver(
            order
                .into_iter()
                .map(|event| renamed(event).parse::<Value>().unwrap()),
        )
        .await;
        let told = format!(
            "SELECT type FROM hookledger.outbox WHERE payment_id = '{payment}' AND type <> 'payment.updated' ORDER BY 1"
        );
        assert_eq!(
            app.db.rows(&told).await,
            json!(["payment.captured", "payment.refunded"]),
            "{round}"
        );
    }
}

#[tokio::test]
async fn at_every_provider_a_sale_that_was_found_in_silence_is_announced_by_its_webhook() {
    for dialect in Dialect::ALL
        .into_iter()
        .filter(|dialect| dialect.api_prefix().is_some())
    {
        let provider = Provider::start().await;
        let app = provider.app_for(dialect, "").await;
        let an_hour_ago = now() - 3600;
        // One sale is older than the installation, and the other is found with `--no-emit`.
        for (sales, ends_at, flags) in [(1, an_hour_ago, &[][..]), (2, now(), &["--no-emit"])] {
            let seed = sales as u64;
            let reconcile = ["reconcile", "--endpoint=other", "--since=2h"];
            let announced = || app.db.count("outbox WHERE type = 'payment.captured'");
            app.play_seed(seed, ends_at, &["--drop=1"]).await;
            app.cli(&[&reconcile, flags].concat()).await.success();
            app.cli(&reconcile).await.success();
            assert_eq!(
                (app.db.count("ledger_transfers").await, announced().await),
                (sales, sales - 1)
            );

            app.play_seed(seed, ends_at, &[]).await;
            assert_eq!(
                (app.db.count("ledger_transfers").await, announced().await),
                (sales, sales),
                "{dialect:?}"
            );
        }
    }
}

#[tokio::test]
async fn a_later_update_of_a_sale_without_a_date_of_capture_is_news_only_while_it_could_be_pending()
{
    let ago = |days| (chrono::Utc::now() - chrono::TimeDelta::days(days)).to_rfc3339();
    for (days, expected) in [(3, json!(["payment.captured"])), (90, json!([]))] {
        let money = json!({"amount": 100, "currency": "USD"});
        let payment = json!({"id": "p1", "status": "COMPLETED", "created_at": ago(days), "total_money": money});
        let square = json!({
            "event_id": "e1", "type": "payment.updated", "created_at": ago(0), "data": {"object": {"payment": payment}},
        });
        let money = json!({"value": "1.00", "currency_code": "USD"});
        let capture = json!({
            "id": "C1", "status": "COMPLETED", "amount": money, "create_time": ago(days), "update_time": ago(-1),
        });
        let paypal =
            json!({"id": "WH-1", "event_type": "PAYMENT.CAPTURE.UPDATED", "resource": capture});

        for (dialect, event) in [(Dialect::Square, square), (Dialect::PayPal, paypal)] {
            let app = App::of(dialect, "").await;
            assert_eq!(app.post_as(dialect, "t1", event).await, 200);
            app.settle().await;
            assert_eq!(
                (
                    app.db.count("ledger_transfers").await,
                    &app.milestones().await
                ),
                (1, &expected)
            );
        }
    }
}

#[tokio::test]
async fn an_old_sales_late_reference_and_its_corrections_stay_silent() {
    let app = App::start().await;
    let edited = |changes| {
        with(
            event("charge.updated", with(charge("pi_old", 5000), changes)),
            json!({"created": now()}),
        )
    };
    app.deliver([
        edited(json!({})),
        edited(json!({"metadata": {"order_id": "old"}})),
    ])
    .await;
    let larger = edited(json!({"amount": 6000, "amount_captured": 6000}));
    app.deliver([&larger]).await;
    app.cli(&["events", "discard", larger["id"].as_str().unwrap()])
        .await
        .success();

    assert_eq!(
        app.db
            .rows("SELECT reference, captured FROM hookledger.payments")
            .await,
        json!([["old", 5000]])
    );
    assert_eq!(app.milestones().await, json!([]));
}

#[tokio::test]
async fn announce_from_overrides_the_installations_date_in_both_directions() {
    let earlier = App::with("endpoints.shop.announce_from = 2020-01-01T00:00:00Z").await;
    earlier.deliver([refund_of_old_sale(500)]).await;
    assert_eq!(
        earlier.milestones().await,
        json!(["payment.captured", "payment.refunded"])
    );

    let later = App::with("endpoints.shop.announce_from = 2099-01-01T00:00:00Z").await;
    let succeeded = event(
        "payment_intent.succeeded",
        intent("pi_1", "succeeded", 100, 100),
    );
    later
        .deliver([refunded("pi_1", "re_1", 40), paid("pi_1", 100), succeeded])
        .await;
    assert_eq!(
        (
            later.db.count("ledger_transfers").await,
            later.db.count("outbox").await
        ),
        (2, 0)
    );
}

#[tokio::test]
async fn a_restart_keeps_the_installations_date_and_the_schedule_begins_there() {
    let mut provider = Provider::start().await;
    let mut app = provider
        .app("endpoints.shop.api.reconcile_every = '300ms'")
        .await;
    app.db
        .execute(&format!(
            "UPDATE hookledger.accounts SET served_since = to_timestamp({CREATED})"
        ))
        .await;
    app.serve(&[]).await;
    // Lost before any webhook arrived.
    provider.happens(StoryName::Paid);
    app.flood(provider.webhooks_of_new(StoryName::Paid)).await;
    app.db
        .wait_for_count("outbox WHERE type = 'payment.captured'", 2)
        .await;
}

#[tokio::test]
#[ignore = "needs Python with examples/fulfil/requirements.txt"]
async fn the_example_app_ships_no_old_order_and_ships_the_one_that_was_paid_for() {
    let (mut provider, shop) = (Provider::start().await, Shop::start("test").await);
    let app = provider.app(&shop.destination()).await;
    let old = provider.story(StoryName::Paid);
    provider.happens(StoryName::Paid);
    shop.place_order(&app, &old.reference, old.amount).await;
    for (reference, amount) in [("old", 5000), ("order-99", 100), ("order-100", 100)] {
        shop.place_order(&app, reference, amount).await;
    }
    app.cli(&["reconcile", "--endpoint=shop", "--since=7d"])
        .await
        .success();

    // A refund that fails leaves the old order paid in full again.
    let refund = |kind, status| {
        let refund = with(
            refund("pi_old", "re_1", 500),
            json!({"status": status, "created": now()}),
        );
        with(event(kind, refund), json!({"created": now()}))
    };
    app.deliver([
        refund_of_old_sale(500),
        refund("refund.created", "pending"),
        refund("refund.failed", "failed"),
    ])
    .await;
    let ordered = |object, order| with(object, json!({"metadata": {"order_id": order}}));
    app.deliver([
        event(
            "payment_intent.created",
            ordered(intent("pi_1", "requires_confirmation", 100, 0), "order-99"),
        ),
        event(
            "charge.succeeded",
            ordered(charge("pi_1", 100), "order-100"),
        ),
        event(
            "payment_intent.succeeded",
            ordered(intent("pi_1", "succeeded", 100, 100), "order-100"),
        ),
    ])
    .await;

    assert_eq!(
        app.milestones().await,
        json!([
            "payment.refunded",
            "payment.refund_reversed",
            "payment.captured"
        ])
    );
    shop.catch_up(&app).await;
    assert_eq!(shop.shipments().await, ["order-100"]);
}
