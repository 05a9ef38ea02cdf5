//! What lies before the start, at a provider that tells no balance.

use hookledger::testkit::provider::Dialect;
use hookledger::testkit::provider::settlement::PayoutMethod;
use serde_json::{Value, json};

use super::ADYEN;
use crate::support::settled::{DAY, SettledShop, recent_period};

async fn balance_of(shop: &SettledShop, ledger_account: &str) -> Value {
    let select = format!(
        "SELECT currency, sum(balance)::bigint FROM hookledger.journal_balances
         WHERE ledger_account = '{ledger_account}'
         GROUP BY 1 HAVING sum(balance) <> 0 ORDER BY 1"
    );
    shop.app.db.rows(&select).await
}

#[tokio::test]
async fn square_holds_the_same_wherever_the_start_lies() {
    let period = recent_period(41, 21, 80);
    let whole = SettledShop::synced(Dialect::Square, &period).await;
    let payouts = whole.books.payouts();
    let instant = payouts.iter().find(|of| of.method == PayoutMethod::Instant);
    let sent_at = instant.unwrap().key.created_at;

    // The first batch has the instant payout among its entries, or an unread one has.
    for start in [sent_at + 1, sent_at + 5 * DAY] {
        let shop = SettledShop::start(Dialect::Square, &period).await;
        shop.send_all_webhooks().await;
        let since = format!("--since={start}");
        let sync = ["settlement", "sync", "--endpoint=other", &since];
        shop.app.cli(&sync).await;
        shop.wait_until_quiet().await;

        assert_eq!(
            balance_of(&shop, "provider_funds").await,
            balance_of(&whole, "provider_funds").await
        );
        assert_eq!(shop.mismatches().await, json!([]));
        shop.app.cli(&["audit"]).await.success();
    }
}

#[tokio::test]
async fn the_return_of_a_payout_from_before_the_first_report_leaves_nothing_in_transit() {
    let shop = SettledShop::start(ADYEN, &recent_period(42, 14, 10)).await;
    let report = "\
Merchant Account,Batch Number,Creation Date,TimeZone,Type,Psp Reference,Modification Reference,\
Gross Currency,Gross Debit (GC),Gross Credit (GC),Net Currency,Net Debit (NC),Net Credit (NC),\
Commission (NC),Markup (NC),Scheme Fees (NC),Interchange (NC)
Shop,5,2026-03-05 11:00:00,CET,BankInstructionReturned,,TX4XT batch 4,,,,EUR,,1076.09,,,,
Shop,5,2026-03-05 12:00:00,CET,Fee,,,,,,EUR,76.09,,,,,
Shop,5,2026-03-06 11:00:00,CET,MerchantPayout,,TX5XT batch 5,,,,EUR,1000.00,,,,,
";
    shop.app.write("batch.csv", report);

    let import = "settlement import --endpoint=other --file=batch.csv";
    let import = Vec::from_iter(import.split(' '));
    shop.app.cli(&import).await.success();
    shop.wait_until_quiet().await;

    let expected = json!([
        ["fees", "EUR", 7609],
        ["in_transit", "EUR", 100_000],
        ["opening", "EUR", -107_609],
    ]);
    assert_eq!(shop.balances().await, expected);
    assert_eq!(shop.mismatches().await, json!([]));
    shop.app.cli(&["audit"]).await.success();
}
