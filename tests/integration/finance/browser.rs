//! The pages for finance in Chromium, full of figures.

use hookledger::testkit::provider::settlement::{Fault, Period};

use super::{DAY_SECONDS, SEED, Shop, dollars};
use crate::browser::run_script;
use crate::support::{ADMIN_TOKEN, now};

#[tokio::test]
#[ignore = "needs Chromium, node, and `npm ci --prefix tests/sdk`"]
async fn finance_gets_from_an_amount_to_a_payment_on_pages_that_are_accessible_and_fit_a_phone() {
    let end = now() - 60;
    let faults = [
        Fault::MissingLine,
        Fault::UnknownLine,
        Fault::ShortDeposit,
        Fault::LostPayout,
    ];
    let period = Period::new(SEED, end - 100 * DAY_SECONDS, end, 400).with_faults(&faults);
    let shop = Shop::after(&period).await;
    shop.import_statement(&shop.books).await;

    let id = &shop.books.planted(Fault::ShortDeposit).payout_ids[0];
    let payout = shop.api(&format!("payouts/{id}")).await;
    let amount = dollars(payout["deposited"].as_i64().unwrap());

    let base = format!("http://{}", shop.app.server().admin);
    run_script("finance.js", &[&base, ADMIN_TOKEN, &amount, id]).await;
}
