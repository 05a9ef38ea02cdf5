//! Where is the money?

use super::{Shop, dollars, link, three_weeks};
use crate::support::App;
use crate::support::console::{Console, assert_says};
use crate::support::stripe::paid;

#[tokio::test]
async fn without_settlement_the_page_has_the_sales_and_says_how_to_turn_it_on() {
    let app = App::start().await;
    app.deliver([paid("pi_1", 1250)]).await;
    let console = Console::log_in(&app).await;

    let page = console.page("/money").await;
    assert_says(&page, "$12.50");
    assert_says(&page, "settlement = true");
    assert!(!page.contains("Not settled"));
    assert_says(&console.page("/fees").await, "No fees are known.");
    assert!(!app.metrics().await.contains("hookledger_journal_balance{"));
}

#[tokio::test]
async fn the_page_the_api_and_the_metrics_have_the_providers_own_figures() {
    let shop = Shop::after(&three_weeks(&[])).await;
    let truth = shop.books.truth();
    let in_dollars = |account| truth.balance(account, "USD");

    // No statement is imported, so all that the bank has got is still in transit.
    let page = shop.page("/money").await;
    for (stage, amount) in [
        ("Not settled", in_dollars("provider_balance")),
        ("At the provider", shop.books.balance("USD")),
        ("In reserve", in_dollars("reserve")),
        ("In transit", in_dollars("in_transit") + in_dollars("bank")),
        ("In the bank", 0),
    ] {
        assert_says(&page, &format!("{stage} {}", dollars(amount)));
    }
    assert_says(
        &page,
        "No line, payout, balance or deposit has an open mismatch.",
    );

    let fees = in_dollars("fees");
    let balances = shop.page(&link(&page, "stripe · default")).await;
    assert_says(&balances, &format!("The provider's fees {}", dollars(fees)));

    let balances = shop.api("journal/balances").await;
    assert_eq!(shop.app.json(&["journal", "balances"]).await, balances);
    let is_fees =
        |row: &&serde_json::Value| row["ledger_account"] == "fees" && row["currency"] == "USD";
    let of_fees = balances.as_array().unwrap().iter().find(is_fees).unwrap();
    assert_eq!(of_fees["balance"], fees);

    let series =
        r#"journal_balance{provider="stripe",mode="test",ledger_account="fees",currency="USD"}"#;
    let is_the_fees = |major_units: f64| (major_units * 100.0).round() as i64 == fees;
    shop.app.wait_for_metric(series, is_the_fees).await;
}
