//! Each fault that the test provider plants is named, with its amount. The late refund is among the
//! tests of closing a month.

use hookledger::testkit::provider::settlement::{Fault, Planted, StatementFormat};
use hookledger::testkit::provider::stripe::line_id;
use serde_json::json;

use super::stripe;
use crate::support::settled::{SettledShop, recent_period};

/// A shop that has had all webhooks, lines and statements of a period with this one fault.
async fn shop_with(fault: Fault) -> (SettledShop, Planted) {
    let period = recent_period(41, 35, 120).with_faults(&[fault]);
    let shop = SettledShop::synced(stripe(), &period).await;
    shop.import_statements(StatementFormat::Camt053).await;
    shop.wait_until_quiet().await;

    let planted = shop.books.planted(fault).clone();
    (shop, planted)
}

#[tokio::test]
async fn a_missing_line_is_what_its_payout_lacks() {
    let (shop, planted) = shop_with(Fault::MissingLine).await;

    let expected = json!([["payout_differs", planted.payout_ids[0], planted.amount]]);
    assert_eq!(shop.mismatches().await, expected);
}

#[tokio::test]
async fn a_deposit_that_is_short_by_one_cent_leaves_that_cent_in_transit() {
    let (shop, planted) = shop_with(Fault::ShortDeposit).await;

    let expected = json!([["deposit_differs", planted.payout_ids[0], -1]]);
    assert_eq!(shop.mismatches().await, expected);
    assert_eq!(shop.balances().await, json!(shop.books.truth().rows()));
}

#[tokio::test]
async fn a_payout_that_never_arrives_stays_in_transit() {
    let (shop, planted) = shop_with(Fault::LostPayout).await;

    let expected = json!([["deposit_missing", planted.payout_ids[0], -planted.amount]]);
    assert_eq!(shop.mismatches().await, expected);
    assert_eq!(shop.balances().await, json!(shop.books.truth().rows()));
}

#[tokio::test]
async fn two_equal_payouts_on_one_day_are_left_to_a_person() {
    let (shop, mut planted) = shop_with(Fault::EqualPayouts).await;

    planted.payout_ids.sort();
    let as_mismatch = |id: &String| json!(["deposit_ambiguous", id, -planted.amount]);
    let expected: Vec<_> = planted.payout_ids.iter().map(as_mismatch).collect();
    assert_eq!(shop.mismatches().await, json!(expected));
}

#[tokio::test]
async fn a_line_of_an_unknown_type_goes_to_suspense_and_its_payout_still_adds_up() {
    let (shop, planted) = shop_with(Fault::UnknownLine).await;

    let id = line_id(&shop.books, shop.books.line(planted.line.unwrap()));
    assert_eq!(
        shop.mismatches().await,
        json!([["unknown_line", id, planted.amount]])
    );
    assert_eq!(shop.balances().await, json!(shop.books.truth().rows()));

    // An operator's word stands for as long as the figures do.
    let open = "SELECT id::text FROM hookledger.mismatches WHERE resolved_at IS NULL";
    let mismatch = shop.app.db.rows(open).await[0].as_str().unwrap().to_owned();
    shop.app
        .cli(&["mismatches", "close", &mismatch, "--reason=a levy"])
        .await
        .success();
    shop.sync().await;
    shop.app.cli(&["rebuild", "--yes"]).await.success();
    assert_eq!(shop.mismatches().await, json!([]));
}
