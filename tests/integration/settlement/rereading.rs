//! What a sync has to read again, and what it must not give up on.

use hookledger::testkit::provider::Dialect;
use hookledger::testkit::provider::api::{Call, Fault};
use hookledger::testkit::provider::settlement::Period;
use serde_json::json;

use super::{ADYEN, stripe};
use crate::support::Finished;
use crate::support::settled::{SettledShop, recent_period};

/// With no service beside it, each sync makes the same calls in the same order.
async fn stripe_with_many_pages() -> SettledShop {
    let recent = recent_period(51, 14, 0);
    let period = Period::plain(51, recent.start, recent.end, 700, "USD");
    let shop = SettledShop::start(stripe(), &period).await;
    shop.app.server().kill();
    shop.provider.api.limit_pages(25);
    shop
}

fn has(call: &Call, parameter: &str) -> bool {
    call.query.iter().any(|(name, _)| name == parameter)
}

/// A shop whose next sync gets a 400 for the first call of this kind.
async fn rejecting(is_rejected: impl Fn(&Call) -> bool) -> SettledShop {
    let twin = stripe_with_many_pages().await;
    twin.sync().await;
    let calls = twin.provider.api.take_calls();
    let calls_before = calls.iter().position(is_rejected).unwrap();

    let mut script = vec![Fault::None; calls_before];
    script.push(Fault::Status(400));
    let shop = stripe_with_many_pages().await;
    shop.provider.api.fail(script, Fault::None);
    shop
}

const PAYOUTS_THAT_DIFFER: &str = "payouts WHERE lines_net <> amount";

#[tokio::test]
async fn a_list_whose_saved_cursor_has_expired_is_read_from_its_first_page() {
    let shop = stripe_with_many_pages().await;
    let api = &shop.provider.api;
    api.fail([Fault::None; 26], Fault::Status(403));
    Finished::run(shop.sync_command()).await;
    assert_eq!(shop.app.db.count("settlement_lines").await, 500);

    api.take_calls();
    api.fail([Fault::Status(400)], Fault::None);
    let summary = shop.sync().await;

    let calls = api.take_calls();
    assert!(has(&calls[0], "starting_after"), "{:?}", calls[0]);
    assert_eq!(summary["lines_new"], shop.books.lines().count());
}

#[tokio::test]
async fn a_payout_whose_lines_cannot_be_asked_for_stops_no_sync() {
    let shop = rejecting(|call| has(call, "payout")).await;

    let summary = shop.sync().await;

    assert!(summary["complete_until"].is_string(), "{summary:#}");
}

#[tokio::test]
async fn a_refusal_in_the_middle_of_a_payouts_lines_is_not_their_end() {
    let shop = rejecting(|call| has(call, "payout") && has(call, "starting_after")).await;

    let refused = Finished::run(shop.sync_command()).await;
    assert!(refused.stderr.contains("is not synced"), "{refused:#?}");

    shop.sync().await;
    assert_eq!(shop.app.db.count(PAYOUTS_THAT_DIFFER).await, 0);
}

#[tokio::test]
async fn a_sale_that_was_pending_at_paypal_gets_its_fee_from_a_later_sync() {
    let shop = SettledShop::synced(Dialect::PayPal, &recent_period(52, 14, 20)).await;
    let db = &shop.app.db;
    db.execute(
        "UPDATE hookledger.line_records SET is_provisional = true, fee = 0, net = gross
         WHERE id = (SELECT max(id) FROM hookledger.line_records WHERE kind = 'capture' AND fee > 0)",
    )
    .await;

    let sync = ["settlement", "sync", "--endpoint=other"];
    shop.app.cli(&sync).await.success();

    let pending = "line_records WHERE kind = 'capture' AND is_provisional";
    assert_eq!(db.count(pending).await, 0);
    shop.app.cli(&["audit"]).await.success();
}

#[tokio::test]
async fn an_import_counts_although_another_has_begun_meanwhile() {
    let shop = SettledShop::start(ADYEN, &recent_period(53, 14, 20)).await;
    let db = &shop.app.db;
    let reports = ADYEN.reports_of(&shop.books);
    shop.app.write("batch.csv", &reports[0].text);
    let import = "settlement import --endpoint=other --file=batch.csv";
    let import = shop.app.command(&Vec::from_iter(import.split(' ')));
    let gate = db
        .shut_gate("BEFORE INSERT ON hookledger.line_records")
        .await;

    let take_over = async {
        gate.reached().await;
        db.execute(
            "UPDATE hookledger.settlement_accounts SET lease = lease + 1, leased_until = NULL",
        )
        .await;
        gate.open().await;
    };
    tokio::join!(Finished::run(import), take_over);

    let is_complete = "SELECT complete_until IS NOT NULL FROM hookledger.settlement_coverage";
    assert_eq!(db.rows(is_complete).await, json!([true]));
}
