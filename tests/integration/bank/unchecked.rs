//! A payout of which no statement can tell keeps its month from closing, and shows in `status`.

use serde_json::{Value, json};

use super::{gaps, settling_app};
use crate::support::App;
use crate::support::bank::{january, mt940, payout};
use crate::support::stripe::{paid, with};

/// It has a sale, since a month checks test money only if the journal has some.
async fn shop() -> App {
    let app = settling_app("").await;
    app.deliver([paid("pi_1", 1000)]).await;
    app
}

/// A statement of another month, like `2602`, with no entries and a balance of its own.
fn quiet_month(month: &str, last_day: u32) -> String {
    let balance = format!("USD{month},00");
    format!(
        ":20:1\n:25:1234\n:28C:1\n:60F:C{month}01{balance}\n:62F:C{month}{last_day}{balance}\n-\n"
    )
}

/// What the month lists of payouts that lack a statement.
async fn listed(app: &App, month: &str) -> Vec<String> {
    let shown = app.json(&["months", "show", month]).await;
    let items = shown["unexplained"].as_array().unwrap();
    let texts = items.iter().map(|item| item["text"].as_str().unwrap());
    let own = texts.filter(|text| text.contains("bank statement"));
    own.map(str::to_owned).collect()
}

/// `[count, first arrival date]` of those that `status` has waiting.
async fn waiting(app: &App) -> Value {
    let status = app.cli(&["status", "--json"]).await.json();
    let usd = &status["settlement"]["statements"][0];
    json!([usd["waiting_payouts"], usd["waiting_since"]])
}

#[tokio::test]
async fn a_month_whose_statement_was_skipped_closes_only_once_that_is_imported() {
    let app = shop().await;
    app.pay_out([payout("po_a", 1000, 5), payout("po_b", 2000, 7)])
        .await;
    assert_eq!(listed(&app, "2026-01").await, [""; 0]);
    app.import(&quiet_month("2512", 31)).await;
    app.import(&quiet_month("2602", 28)).await;

    let expected = "no bank statement shows 2 payouts of $30.00, such as po_a. Import the \
                    statements in USD from 2026-01-04 to 2026-01-14";
    let refused = app.cli(&["months", "close", "2026-01"]).await;
    assert!(refused.stderr.contains(expected), "{refused:?}");
    assert_eq!(listed(&app, "2025-12").await, [""; 0]);
    assert_eq!(waiting(&app).await, json!([2, "2026-01-05"]));
    app.wait_for_attention("in USD have a gap between 2026-01-04 and 2026-01-12")
        .await;

    app.import(&january(&[(5, 1000, "po_a"), (7, 2000, "po_b")]))
        .await;
    assert_eq!(listed(&app, "2026-01").await, [""; 0]);
    assert_eq!(waiting(&app).await, json!([0, null]));
}

#[tokio::test]
async fn a_payout_near_the_statements_end_is_listed_until_it_is_a_mismatch() {
    let app = shop().await;
    app.pay_out([payout("po_a", 1000, 28)]).await;
    app.import(&january(&[])).await;

    let expected = "no bank statement shows 1 payout of $10.00, such as po_a. Import the \
                    statements in USD from 2026-01-27 to 2026-02-04";
    assert_eq!(listed(&app, "2026-01").await, [expected]);
    assert_eq!(waiting(&app).await, json!([1, "2026-01-28"]));

    app.import(&quiet_month("2602", 28)).await;
    assert_eq!(
        gaps(&app).await,
        json!([["po_a", "deposit_missing", -1000]])
    );
    assert_eq!(listed(&app, "2026-01").await, [""; 0]);

    let mismatch = app.json(&["mismatches", "list"]).await[0]["id"].to_string();
    app.json(&["mismatches", "close", &mismatch]).await;
    assert_eq!(listed(&app, "2026-01").await, [""; 0]);
}

#[tokio::test]
async fn payouts_from_before_the_first_statement_are_accepted_once() {
    let app = shop().await;
    app.pay_out([payout("po_a", 1000, 5)]).await;
    app.import(&quiet_month("2602", 28)).await;
    assert_eq!(listed(&app, "2026-01").await.len(), 1);
    assert_eq!(waiting(&app).await, json!([0, null]));

    let close = ["months", "close", "2026-01", "--accept", "--reason=history"];
    app.cli(&close).await.success();
    assert_eq!(listed(&app, "2026-02").await, [""; 0]);
}

#[tokio::test]
async fn a_sellers_payout_and_one_from_before_the_start_wait_for_no_statement() {
    let app = App::start().await;
    app.start_settlement("2026-01-15").await;
    let seller = "INSERT INTO hookledger.settlement_accounts
            (provider, account, mode, start_at, has_opening_balance)
        VALUES ('stripe', 'default/acct_seller', 'test', '2025-12-01', true)";
    app.db.execute(seller).await;
    let of_seller = with(
        payout("po_sold", 2000, 20),
        json!({"account": "acct_seller"}),
    );

    app.pay_out([payout("po_old", 1000, 12), of_seller]).await;
    app.pay_out([payout("po_own", 3000, 22)]).await;
    app.import(&mt940(1..=9, &[])).await;

    assert_eq!(waiting(&app).await, json!([1, "2026-01-22"]));
}
