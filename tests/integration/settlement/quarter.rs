//! A whole period at Stripe ends at the test provider's truth, whatever comes first and whatever is
//! killed on the way.

use hookledger::testkit::provider::settlement::{Period, StatementFormat};
use rand::SeedableRng;
use rand::rngs::StdRng;
use rand::seq::SliceRandom;

use super::stripe;
use crate::support::settled::{DAY, SettledShop, recent_period};

#[tokio::test]
async fn webhooks_a_sync_and_statements_give_the_truth_and_doing_it_again_changes_nothing() {
    let shop = SettledShop::synced(stripe(), &recent_period(1, 21, 150)).await;
    shop.import_statements(StatementFormat::Camt053).await;
    shop.wait_until_quiet().await;
    shop.assert_true().await;
    let counts = shop.row_counts().await;

    shop.send_all_webhooks().await;
    let summary = shop.sync().await;
    for format in [
        StatementFormat::Camt053,
        StatementFormat::Mt940,
        StatementFormat::Ofx,
        StatementFormat::Bai2,
    ] {
        shop.import_statements(format).await;
    }
    shop.wait_until_quiet().await;

    assert_eq!(
        (&summary["lines_new"], &summary["payouts_new"]),
        (&0.into(), &0.into())
    );
    assert_eq!(shop.row_counts().await, counts);
    shop.app.cli(&["audit"]).await.success();
}

#[tokio::test]
async fn statements_a_sync_and_then_shuffled_webhooks_give_the_truth() {
    let shop = SettledShop::start(stripe(), &recent_period(2, 21, 150)).await;
    let mut webhooks = shop.dialect.webhooks_of(&shop.books);
    webhooks.shuffle(&mut StdRng::seed_from_u64(2));

    shop.import_statements(StatementFormat::Mt940).await;
    shop.sync().await;
    shop.send(webhooks).await;
    shop.wait_until_quiet().await;

    shop.assert_true().await;
    shop.app.cli(&["audit"]).await.success();
}

#[tokio::test]
async fn a_sync_every_few_days_is_true_each_time() {
    let period = recent_period(3, 21, 100);
    let mut shop = SettledShop::start_at(stripe(), &period, period.start + DAY, "").await;
    shop.send_all_webhooks().await;

    for days in [2, 7, 11, 16, 21] {
        let webhooks = shop.move_to(period.start + days * DAY);
        shop.send(webhooks).await;
        shop.sync().await;
        shop.wait_until_quiet().await;
        shop.assert_true_up_to_the_bank().await;
    }
}

#[tokio::test]
async fn three_weeks_with_kills_give_the_truth() {
    play_with_kills(&recent_period(4, 21, 400)).await;
}

#[tokio::test]
#[ignore = "it takes minutes"]
async fn a_quarter_of_20_000_payments_with_kills_gives_the_truth() {
    play_with_kills(&recent_period(5, 91, 20_000)).await;
}

/// Shuffles the webhooks. Between them it kills the service, and a sync in the middle of a commit.
async fn play_with_kills(period: &Period) {
    let mut shop = SettledShop::start(stripe(), period).await;
    let mut webhooks = shop.dialect.webhooks_of(&shop.books);
    webhooks.shuffle(&mut StdRng::seed_from_u64(period.seed));

    // A worker may book the pages of a killed sync, and those can hold all lines. So only the first
    // sync is sure to post, while each payout's list writes its lines again.
    let kill_points = [
        "AFTER INSERT ON hookledger.settlement_transfers",
        "BEFORE INSERT ON hookledger.line_records",
        "AFTER UPDATE OF payout_id ON hookledger.line_records",
    ];
    let parts = webhooks.chunks(webhooks.len().div_ceil(kill_points.len()));
    for (part, kill_point) in parts.zip(kill_points) {
        shop.post(part.to_vec()).await;
        shop.kill_and_restart().await;
        shop.kill_at(shop.sync_command(), kill_point).await;
        shop.import_statements(StatementFormat::Bai2).await;
    }
    shop.sync().await;
    shop.wait_until_quiet().await;

    shop.assert_true().await;
    shop.app.cli(&["audit"]).await.success();

    let counts = shop.row_counts().await;
    shop.send(shop.dialect.payout_webhooks_after(&shop.books, i64::MIN))
        .await;
    shop.sync().await;
    shop.import_statements(StatementFormat::Camt053).await;
    shop.wait_until_quiet().await;
    assert_eq!(shop.row_counts().await, counts);
}
