//! A payout at the bank.

use hookledger::testkit::provider::settlement::{Books, Fault, Period, StatementFormat};

use super::{DAY_SECONDS, SEED, Shop, dollars, link, plain_weeks};
use crate::support::console::{Console, assert_says};
use crate::support::now;

impl Shop {
    /// Imports the statement of the dollar account, as far as these books go.
    pub(super) async fn import_statement(&self, books: &Books) {
        let statement = books.statements()[0].write(StatementFormat::Camt053);
        self.app.write("statement.xml", statement);
        let import = [
            "bank",
            "import",
            "statement.xml",
            "--bank-account=main",
            "--yes",
        ];
        self.app.cli(&import).await.success();
    }
}

#[tokio::test]
async fn a_viewer_gets_from_a_short_deposits_amount_to_the_cent_that_it_lacks() {
    let shop = Shop::after(&plain_weeks(&[Fault::ShortDeposit])).await;
    shop.import_statement(&shop.books).await;
    let truth = shop.books.truth();
    let id = &shop.books.planted(Fault::ShortDeposit).payout_ids[0];
    let short = truth.payouts.iter().find(|one| one.id == *id).unwrap();
    let (paid_out, deposited) = (dollars(short.amount), dollars(short.amount - 1));

    let problem = "1 payout not deposited as expected, with $0.01 (test) at stake";
    shop.app.wait_for_attention(problem).await;
    let series = r#"settlement_mismatches{check="deposits",kind="deposit_differs"}"#;
    shop.app.wait_for_metric(series, |open| open == 1.0).await;

    let viewer = Console::with_token(&shop.app, &shop.app.token("viewer").await).await;
    let money = viewer.page("/money").await;
    assert_says(
        &money,
        &format!("In the bank {}", dollars(truth.balance("bank", "USD"))),
    );
    assert_says(&money, problem);

    let list = viewer.page(&format!("/payouts?amount={deposited}")).await;
    let page = viewer.page(&link(&list, "<code>po_")).await;
    assert_says(&page, &format!("The bank booked {deposited} on "));
    assert_says(
        &page,
        &format!("Payout {paid_out} Difference at the bank -$0.01 Deposit {deposited}"),
    );
    assert_says(
        &page,
        &format!("The statements show: {deposited}, which is $0.01 less"),
    );
    assert_says(&page, "At the bank");
    assert!(!page.contains("Unmatch</button>"));

    let entries = &shop.api(&format!("payouts/{id}")).await["bank_entries"];
    assert_eq!(entries.as_array().unwrap().len(), 1);
    assert_eq!(entries[0]["amount"], short.amount - 1);
}

#[tokio::test]
async fn statements_that_have_stopped_need_attention_until_the_rest_is_imported() {
    let end = now() - 60;
    let shop = Shop::after(&Period::plain(SEED, end - 70 * DAY_SECONDS, end, 20, "USD")).await;
    // Nobody has to import statements at all.
    shop.app.wait_for_no_attention().await;

    shop.import_statement(&shop.books.at(end - 55 * DAY_SECONDS))
        .await;
    shop.app
        .wait_for_attention("The test bank statements in USD end on")
        .await;
    let is_long = |seconds: f64| seconds > (38 * DAY_SECONDS) as f64;
    shop.app
        .wait_for_metric("statement_wait_seconds", is_long)
        .await;

    shop.import_statement(&shop.books).await;
    shop.app.wait_for_no_attention().await;
}
