//! How a sync begins, resumes and is refused.

use hookledger::testkit::provider::Dialect;
use hookledger::testkit::provider::api::Fault;
use hookledger::testkit::provider::settlement::Period;
use serde_json::json;

use super::{ADYEN, stripe};
use crate::support::settled::{DAY, SettledShop, recent_period};
use crate::support::stripe::paid;
use crate::support::{App, Finished, eventually};

#[tokio::test]
async fn a_sync_that_the_provider_cuts_off_resumes_where_it_stood() {
    let recent = recent_period(21, 14, 0);
    let period = Period::plain(21, recent.start, recent.end, 1200, "USD");
    let shop = SettledShop::start(stripe(), &period).await;
    shop.app.server().kill();
    // Three reads for the balance, and seven pages of lines.
    shop.provider
        .api
        .fail([Fault::None; 10], Fault::Status(403));

    let cut_off = Finished::run(shop.sync_command()).await;

    assert_eq!(cut_off.code, 1, "{cut_off:#?}");
    assert!(
        cut_off
            .stderr
            .contains("the key needs read access to Balance"),
        "{cut_off:#?}"
    );
    let coverage = "SELECT complete_until IS NULL, last_error IS NOT NULL AS failed
        FROM hookledger.settlement_coverage";
    assert_eq!(shop.app.db.rows(coverage).await, json!([[true, true]]));
    assert_eq!(shop.app.db.count("settlement_lines").await, 500);
    assert_eq!(shop.mismatches().await, json!([]));

    shop.provider.api.fail([], Fault::None);
    shop.provider.api.take_calls();
    let summary = shop.sync().await;

    let first_call = &shop.provider.api.take_calls()[0];
    assert!(
        first_call
            .query
            .iter()
            .any(|(name, _)| name == "starting_after"),
        "{first_call:?}"
    );
    assert_eq!(summary["lines_new"], shop.books.lines().count());
    assert_eq!(shop.app.db.rows(coverage).await, json!([[false, false]]));
}

#[tokio::test]
async fn an_earlier_sync_moves_the_start_back_and_a_later_one_leaves_it() {
    let period = recent_period(22, 21, 100);
    let shop = SettledShop::start(stripe(), &period).await;
    shop.send_all_webhooks().await;
    let sync_since = async |days: i64| {
        let since = format!("--since={}", period.start + days * DAY);
        let sync = ["settlement", "sync", "--endpoint=other", &since];
        shop.app.cli(&sync).await.success();
    };

    sync_since(12).await;
    sync_since(0).await;
    sync_since(15).await;
    shop.wait_until_quiet().await;

    shop.assert_true_up_to_the_bank().await;
    let elsewhere = format!(
        "SELECT effective_at FROM hookledger.settlement_transfers
         WHERE kind = 'opening' AND effective_at <> to_timestamp({})
         GROUP BY effective_at, currency
         HAVING sum(CASE debit_account WHEN 'opening' THEN amount ELSE -amount END) <> 0",
        period.start
    );
    assert_eq!(shop.app.db.rows(&elsewhere).await, json!([]));
    shop.app.cli(&["audit"]).await.success();
}

#[tokio::test]
async fn a_line_of_an_unknown_payment_has_it_looked_up() {
    let recent = recent_period(23, 14, 0);
    let period = Period::plain(23, recent.start, recent.end, 5, "USD");
    let shop = SettledShop::start(stripe(), &period).await;

    shop.sync().await;
    shop.wait_until_quiet().await;

    assert_eq!(shop.app.db.count("payments").await, 5);
    shop.assert_true_up_to_the_bank().await;
}

#[tokio::test]
async fn the_key_of_another_account_sets_no_start() {
    let shop = SettledShop::start(stripe(), &recent_period(24, 14, 20)).await;
    let sale = paid("pi_of_another_account", 1000);
    assert_eq!(shop.app.post_as(shop.dialect, "evt_1", sale).await, 200);
    shop.app.settle().await;

    let refused = Finished::run(shop.sync_command()).await;

    assert!(
        refused.stderr.contains("probably another account's"),
        "{refused:#?}"
    );
    assert_eq!(shop.app.db.count("settlement_coverage").await, 0);
}

#[tokio::test]
async fn the_schedule_carries_on_from_where_a_sync_has_ended() {
    let period = recent_period(25, 14, 20);
    let mut shop = SettledShop::synced(stripe(), &period).await;
    let complete_until = "SELECT complete_until FROM hookledger.settlement_coverage";
    let after_sync = shop.app.db.rows(complete_until).await;

    let settings = SettledShop::settings(&shop.provider, shop.dialect, "");
    let scheduled = settings.replace("reconcile_every = 'off'", "reconcile_every = '1s'");
    shop.app.serve_as(shop.dialect, &scheduled).await;

    eventually("a scheduled sync", || async {
        (shop.app.db.rows(complete_until).await != after_sync).then_some(())
    })
    .await;
    shop.assert_true_up_to_the_bank().await;
}

#[tokio::test]
async fn no_stored_page_names_a_customer() {
    let shop = SettledShop::synced(stripe(), &recent_period(26, 14, 30)).await;
    let with_customer = |condition: &str| {
        format!(
            "inbox WHERE {condition} AND convert_from(body, 'UTF8') ~ 'billing_details|@|description'"
        )
    };

    assert!(
        shop.app
            .db
            .count(&with_customer("source = 'webhook'"))
            .await
            > 0
    );
    assert!(
        shop.app
            .db
            .count("inbox WHERE payment_id LIKE 'settlement:%'")
            .await
            > 0
    );
    assert_eq!(
        shop.app
            .db
            .count(&with_customer("payment_id LIKE 'settlement:%'"))
            .await,
        0
    );
}

#[tokio::test]
async fn each_refusal_says_what_to_do() {
    let shop = SettledShop::start(stripe(), &recent_period(27, 14, 20)).await;
    let without_api = App::start().await;
    let refusals = [
        (
            &shop.app,
            "sync --endpoint=other",
            "Say with --since where to begin",
        ),
        (
            &shop.app,
            "sync --endpoint=other --since=2999-01-01",
            "--since is in the future",
        ),
        (
            &without_api,
            "sync --endpoint=shop --since=7d",
            "Add settlement = true to [endpoints.shop.api]",
        ),
    ];

    for (app, arguments, advice) in refusals {
        let command: Vec<&str> = ["settlement"]
            .into_iter()
            .chain(arguments.split(' '))
            .collect();
        let refused = app.cli(&command).await;
        assert_eq!(refused.code, 2, "{refused:#?}");
        assert!(refused.stderr.contains(advice), "{refused:#?}");
    }
}

#[tokio::test]
async fn doctor_tries_the_key_on_settlement() {
    let shop = SettledShop::start(stripe(), &recent_period(28, 14, 20)).await;
    let working = shop.app.cli(&["doctor"]).await;
    let calls = shop.provider.api.take_calls();
    let before_the_balance = calls
        .iter()
        .position(|call| call.path.ends_with("/balance"));
    let allowed = vec![Fault::None; before_the_balance.unwrap()];
    shop.provider.api.fail(allowed, Fault::Status(403));

    let refused = shop.app.cli(&["doctor"]).await;

    assert!(
        working
            .stdout
            .contains("reads balance, balance_transactions"),
        "{working:#?}"
    );
    assert!(
        refused.stdout.contains("it needs read access to Balance"),
        "{refused:#?}"
    );
}

#[tokio::test]
async fn a_start_that_paypal_no_longer_has_is_refused_and_leaves_the_old_one() {
    let shop = SettledShop::synced(Dialect::PayPal, &recent_period(29, 14, 20)).await;
    let coverage = "SELECT * FROM hookledger.settlement_coverage";
    let before = shop.app.db.rows(coverage).await;

    let sync = [
        "settlement",
        "sync",
        "--endpoint=other",
        "--since=2019-01-01",
    ];
    let refused = shop.app.cli(&sync).await;

    assert!(
        refused.stderr.contains("Give a --since after"),
        "{refused:#?}"
    );
    assert_eq!(shop.app.db.rows(coverage).await, before);
}

#[tokio::test]
async fn reports_are_complete_only_up_to_the_first_batch_that_is_missing() {
    let shop = SettledShop::start(ADYEN, &recent_period(30, 21, 80)).await;
    let reports = ADYEN.reports_of(&shop.books);
    let complete_after = async |index: usize| {
        shop.app.write("batch.csv", &reports[index].text);
        let import = [
            "settlement",
            "import",
            "--endpoint=other",
            "--file=batch.csv",
            "--json",
        ];
        let summary = shop.app.cli(&import).await.json();
        summary[0]["complete_until"].as_str().unwrap().to_owned()
    };

    let with_the_third = complete_after(2).await;
    let without_the_second = complete_after(0).await;
    let with_all_three = complete_after(1).await;

    assert!(without_the_second < with_the_third);
    assert_eq!(with_all_three, with_the_third);
}
