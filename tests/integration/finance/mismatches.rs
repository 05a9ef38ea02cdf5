//! What does not add up is named with its amount, wherever somebody looks.

use hookledger::testkit::provider::settlement::Fault;
use serde_json::json;

use super::{Shop, dollars, link, plain_weeks, stripe};
use crate::support::console::assert_says;

#[tokio::test]
async fn a_missing_line_is_the_part_of_its_payout_that_nothing_explains() {
    let shop = Shop::after(&plain_weeks(&[Fault::MissingLine])).await;
    let planted = shop.books.planted(Fault::MissingLine);
    let missing = dollars(planted.amount);

    let problem = format!("1 payout not adding up, with {missing} (test) at stake");
    shop.app.wait_for_attention(&problem).await;
    assert!(!shop.app.attention().await.contains("open mismatch"));

    let money = shop.page("/money").await;
    let list = shop.page(&link(&money, &problem)).await;
    assert_says(&list, &format!("payout {}", planted.payout_ids[0]));
    assert_says(&list, &format!("which is {missing} more"));
    let payout = shop.page(&link(&list, "<code>po_")).await;
    assert_says(&payout, &format!("Money that no line explains {missing}"));
    assert_says(&payout, "What to do: Read its lines again");

    let labels = r#"check="payouts",kind="payout_differs""#;
    let open = format!("settlement_mismatches{{{labels}}}");
    shop.app.wait_for_metric(&open, |count| count == 1.0).await;
    let at_stake = format!(r#"settlement_amount_at_stake{{{labels},mode="test",currency="USD"}}"#);
    let is_the_line = |amount: f64| (amount * 100.0).round() as i64 == planted.amount;
    shop.app.wait_for_metric(&at_stake, is_the_line).await;
}

#[tokio::test]
async fn a_line_of_an_unknown_type_leads_to_that_line_and_not_to_a_payment() {
    let shop = Shop::after(&plain_weeks(&[Fault::UnknownLine])).await;
    let amount = dollars(shop.books.planted(Fault::UnknownLine).amount.abs());
    let problem = format!("1 line not understood, with {amount} (test) at stake");
    shop.app.wait_for_attention(&problem).await;

    let list = shop.page("/mismatches?check=lines").await;
    let line = shop.page(&link(&list, "<code>txn_")).await;
    assert_says(&line, "This line of an unknown type");
    assert_says(&line, "money that is not explained");
    assert_says(
        &line,
        "What to do: Upgrade to a release that knows the type",
    );

    let of_payouts = ["mismatches", "list", "--check", "payouts"];
    assert_eq!(shop.app.json(&of_payouts).await, json!([]));
}

#[tokio::test]
async fn a_sync_that_fails_or_is_behind_needs_attention_until_one_succeeds() {
    let shop = Shop::after(&plain_weeks(&[])).await;
    let app = &shop.app;
    app.wait_for_no_attention().await;

    app.write("api.key", "sk_test_revoked");
    assert_eq!(shop.sync().await.code, 1);
    app.wait_for_attention("Reading the settlement of stripe:default:test has stopped")
        .await;
    app.wait_for_metric("settlement_syncs_stopped", |count| count == 1.0)
        .await;
    assert_says(&shop.page("/money").await, "stopped");

    app.write("api.key", stripe().test_setup().api_key);
    shop.sync().await.success();
    app.wait_for_no_attention().await;

    let rewind =
        "UPDATE hookledger.settlement_accounts SET complete_until = now() - interval '3 days'";
    app.db.execute(rewind).await;
    let age = r#"settlement_coverage_age_seconds{endpoint="shop"}"#;
    app.wait_for_metric(age, |seconds| seconds >= 3.0 * 86_400.0)
        .await;
    // An account without a schedule is never behind.
    assert_eq!(app.attention().await, "");

    let hourly = "endpoints.shop.api.settlement = true\nendpoints.shop.api.reconcile_every = '1h'";
    app.configure(&shop.provider.settings(hourly));
    app.wait_for_attention("Reading the settlement of stripe:default:test is behind")
        .await;
}
