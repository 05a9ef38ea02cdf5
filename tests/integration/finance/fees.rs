//! Fees by month.

use serde_json::json;

use super::{Shop, dollars, sum_of, three_weeks};
use crate::support::App;
use crate::support::console::{Console, assert_says};

#[tokio::test]
async fn the_months_add_up_to_all_that_the_provider_has_charged() {
    let shop = Shop::after(&three_weeks(&[])).await;
    let truth = shop.books.truth();
    let charged = truth.balance("fees", "USD") + truth.balance("fee_tax", "USD");

    let mut months = shop.api("journal/fees").await;
    let rows = months.as_array_mut().unwrap();
    rows.retain(|month| month["currency"] == "USD");
    assert_eq!(sum_of(&months, "fees"), charged);

    let captures = "SELECT sum(gross)::bigint FROM hookledger.settlement_lines
                    JOIN hookledger.settlement_coverage USING (provider, account, mode)
                    WHERE kind = 'capture' AND currency = 'USD' AND effective_at >= start_at";
    assert_eq!(
        shop.app.db.rows(captures).await[0],
        sum_of(&months, "captured")
    );
    assert_says(&shop.page("/fees").await, &dollars(charged));
}

/// Posts a capture and its fee at each time, as a line would.
async fn post(app: &App, sales: &[(&str, i64, i64)]) {
    for (at, gross, fee) in sales {
        let insert = format!(
            "INSERT INTO hookledger.settlement_transfers (provider, account, mode, source, currency,
                 effective_at, sequence, kind, debit_account, credit_account, amount)
             SELECT 'stripe', 'default', 'live', 'line:{at}', 'USD', '{at}', *
             FROM (VALUES (1, 'capture_settled', 'provider_funds', 'provider_balance', {gross}),
                          (2, 'fee', 'fees', 'provider_funds', {fee})) AS postings"
        );
        app.db.execute(&insert).await;
    }
}

#[tokio::test]
async fn a_month_ends_at_midnight_in_the_shops_own_time_zone() {
    let app = App::with("accounting.time_zone = 'Asia/Kathmandu'").await;
    // Midnight there is at 18:15 UTC.
    let sales = [
        ("2026-01-15T12:00:00Z", 6000, 200),
        ("2026-01-31T18:14:59Z", 4000, 120),
        ("2026-01-31T18:15:00Z", 1000, 50),
        ("2026-04-02T00:00:00Z", 2000, 58),
    ];
    post(&app, &sales).await;

    let month = |month, captured, fees| json!({"mode": "live", "currency": "USD", "month": month, "captured": captured, "fees": fees});
    assert_eq!(
        app.json(&["journal", "fees"]).await,
        json!([
            month("2026-01", 10_000, 320),
            month("2026-02", 1000, 50),
            month("2026-04", 2000, 58)
        ])
    );

    let page = Console::log_in(&app).await.page("/fees").await;
    assert_says(&page, "$4.28 3.29% of $130.00 in payments");
    assert_says(
        &page,
        "Jan $3.20 3.20% Feb $0.50 5.00% Mar $0.00 Apr $0.58 2.90%",
    );
}
