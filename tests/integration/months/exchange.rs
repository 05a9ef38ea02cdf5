//! Foreign money in the book currency.

use serde_json::{Value, json};

use super::{export, refund_at, refusal, run, sale_at, xero_sums};
use crate::support::App;

const BOOKS_IN_CAD: &str = "accounting.currency = 'CAD'";

/// Posts a line of `pi_1` that converts US cents to Canadian ones. A refund's are negative.
async fn settle(app: &App, time: &str, usd: i64, cad: i64) {
    let kind = if usd > 0 { "capture" } else { "refund" };
    let legs = [
        (1, ["conversion", "provider_balance"], usd.abs(), "USD"),
        (2, ["provider_funds", "conversion"], cad.abs(), "CAD"),
    ];
    for (sequence, mut accounts, amount, currency) in legs {
        if usd < 0 {
            accounts.reverse();
        }
        let [debit, credit] = accounts;
        let insert = format!(
            "INSERT INTO hookledger.settlement_transfers
                 (source, sequence, provider, account, mode, payment_id, kind, debit_account,
                  credit_account, amount, currency, effective_at)
             VALUES ('line:{time}', {sequence}, 'stripe', 'default', 'test', 'pi_1',
                     '{kind}_settled', '{debit}', '{credit}', {amount}, '{currency}', '{time}')"
        );
        app.db.execute(&insert).await;
    }
}

async fn sums(app: &App, month: &str, options: &str) -> Value {
    let options = format!("--format xero {options}");
    xero_sums(&export(app, month, options.trim()).await)
}

#[tokio::test]
async fn usd_100_that_settles_as_cad_135_and_is_refunded_as_140_is_an_exchange_loss_of_5() {
    let app = App::with(BOOKS_IN_CAD).await;
    let (sold_at, refunded_at) = ("2025-01-10T00:00:00Z", "2025-01-20T00:00:00Z");
    let sale = sale_at(sold_at, "pi_1", 10_000);
    app.deliver([sale, refund_at(refunded_at, "pi_1", 10_000)])
        .await;
    // Stripe lists the newest line first.
    settle(&app, refunded_at, -10_000, -14_000).await;
    settle(&app, sold_at, 10_000, 13_500).await;

    let expected = json!({
        "sales": -13_500, "refunds": 13_500, "exchange_differences": 500, "provider_funds": -500,
    });
    assert_eq!(sums(&app, "2025-01", "").await, expected);
    assert_eq!(sums(&app, "2025-01", "--by transfer").await, expected);
}

#[tokio::test]
async fn a_sale_whose_line_is_in_the_next_month_has_that_lines_rate_in_both() {
    let app = App::with(BOOKS_IN_CAD).await;
    app.deliver([sale_at("2025-01-31T23:00:00Z", "pi_1", 10_000)])
        .await;
    settle(&app, "2025-02-01T01:00:00Z", 10_000, 13_500).await;
    run(&app, "months close 2025-01").await.success();

    let january = json!({"sales": -13_500, "provider_balance": 13_500});
    assert_eq!(sums(&app, "2025-01", "").await, january);
    let february = json!({"provider_balance": -13_500, "provider_funds": 13_500});
    assert_eq!(sums(&app, "2025-02", "").await, february);
}

#[tokio::test]
async fn a_sale_that_had_no_rate_at_its_close_is_refused_by_name_and_stays_in_its_currency() {
    let app = App::with(BOOKS_IN_CAD).await;
    app.deliver([sale_at("2025-01-31T23:00:00Z", "pi_1", 10_000)])
        .await;
    run(&app, "months close 2025-01").await.success();
    settle(&app, "2025-02-01T01:00:00Z", 10_000, 13_500).await;

    let refused = refusal(&app, "journal export --month 2025-01 --format xero").await;
    let named = "no rate to CAD: 1 transfer in USD (such as pi_1)";
    assert!(refused.contains(named), "{refused}");

    let january = json!({"sales": -10_000, "provider_balance": 10_000});
    assert_eq!(sums(&app, "2025-01", "--currency USD").await, january);
    let in_usd = json!({"provider_balance": -10_000, "conversion": 10_000});
    assert_eq!(sums(&app, "2025-02", "--currency USD").await, in_usd);
    let in_cad = json!({"conversion": -13_500, "provider_funds": 13_500});
    assert_eq!(sums(&app, "2025-02", "--currency CAD").await, in_cad);
}
