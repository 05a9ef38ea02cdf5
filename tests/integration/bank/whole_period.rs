//! The test provider's own statements, against its truth.

use hookledger::testkit::provider::Dialect;
use hookledger::testkit::provider::settlement::StatementFormat;
use hookledger::testkit::provider::stripe::ApiVersion;

use crate::support::settled::{SettledShop, recent_period};

#[tokio::test]
async fn one_statement_in_four_formats_gives_each_deposit_once() {
    let period = recent_period(3, 28, 60);
    let shop = SettledShop::synced(Dialect::Stripe(ApiVersion::default()), &period).await;

    for format in [
        StatementFormat::Ofx,
        StatementFormat::Bai2,
        StatementFormat::Mt940,
        StatementFormat::Camt053,
    ] {
        shop.import_statements(format).await;
    }

    shop.assert_true().await;
    let entries = shop.books.bank_entries().count() as i64;
    assert_eq!(shop.app.db.count("bank_entries").await, entries);
    shop.app.cli(&["audit"]).await.success();
}
