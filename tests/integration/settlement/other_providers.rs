//! A whole period at each provider but Stripe ends at the test provider's truth, whatever comes first
//! and whatever is killed on the way.

use std::process::Command;

use hookledger::testkit::provider::settlement::{Fault, Period, StatementFormat};
use hookledger::testkit::provider::{Dialect, Webhook};
use itertools::Itertools;
use rand::SeedableRng;
use rand::rngs::StdRng;
use rand::seq::SliceRandom;
use serde_json::{Value, json};

use super::ADYEN;
use crate::support::Finished;
use crate::support::settled::{SettledShop, recent_period};

/// Each provider's tests, with the days of a period that has all that the provider can do.
macro_rules! tests_of {
    ($provider:ident, $dialect:expr, $days:expr) => {
        mod $provider {
            use super::*;

            #[tokio::test]
            async fn statements_then_lines_then_webhooks_give_the_truth() {
                play_backwards($dialect, &recent_period(1, $days, 80)).await;
            }

            #[tokio::test]
            async fn kills_lose_nothing_and_doing_it_again_changes_nothing() {
                play_with_kills($dialect, &recent_period(2, $days, 80)).await;
            }

            #[tokio::test]
            #[ignore = "it takes a minute or two"]
            async fn a_quarter_with_kills_gives_the_truth() {
                play_with_kills($dialect, &recent_period(3, 91, 2_000)).await;
            }
        }
    };
}

tests_of!(adyen, ADYEN, 21);
// Paddle pays out once a month.
tests_of!(paddle, Dialect::Paddle, 45);
tests_of!(paypal, Dialect::PayPal, 35);
tests_of!(razorpay, Dialect::Razorpay, 21);
tests_of!(square, Dialect::Square, 21);
tests_of!(toss, Dialect::Toss, 21);

/// Toss's payouts are the sums of its lines, and its lines have no types.
#[tokio::test]
async fn a_missing_line_and_one_of_an_unknown_type_are_named_with_their_amounts() {
    for (dialect, days, kind_for_missing_line) in [
        (ADYEN, 21, "payout_differs"),
        (Dialect::Paddle, 60, "payout_differs"),
        (Dialect::PayPal, 21, "balance_differs"),
        (Dialect::Razorpay, 21, "payout_differs"),
        (Dialect::Square, 21, "payout_differs"),
    ] {
        let period = recent_period(4, days, 120);
        let period = period.with_faults(&[Fault::MissingLine, Fault::UnknownLine]);
        let shop = SettledShop::start(dialect, &period).await;

        shop.send_all_webhooks().await;
        read_all_lines(&shop, &mut StdRng::seed_from_u64(period.seed)).await;
        shop.wait_until_quiet().await;

        let mismatches = shop.mismatches().await;
        for (fault, kind) in [
            (Fault::MissingLine, kind_for_missing_line),
            (Fault::UnknownLine, "unknown_line"),
        ] {
            let amount = shop.books.planted(fault).amount;
            let names_it = |found: &Value| found[0] == kind && found[2] == amount;
            let is_named = mismatches.as_array().unwrap().iter().any(names_it);
            assert!(
                is_named,
                "{dialect:?}: {fault:?} of {amount} in {mismatches}"
            );
        }
    }
}

async fn play_backwards(dialect: Dialect, period: &Period) {
    let random = &mut StdRng::seed_from_u64(period.seed);
    let shop = SettledShop::start(dialect, period).await;

    shop.import_statements(StatementFormat::Mt940).await;
    read_all_lines(&shop, random).await;
    shop.send(shuffled(dialect.webhooks_of(&shop.books), random))
        .await;

    assert_true(&shop).await;
}

/// The provider's time moves on in three steps. In each, the service is killed among the webhooks,
/// and a sync or import in the middle of a commit. Half of all webhooks come only at the end.
async fn play_with_kills(dialect: Dialect, period: &Period) {
    let random = &mut StdRng::seed_from_u64(period.seed);
    let mut shop = SettledShop::start_at(dialect, period, period.start, "").await;
    let mut late_webhooks = dialect.webhooks_of(&shop.books);

    let kill_points = [
        "BEFORE INSERT ON hookledger.line_records",
        "AFTER INSERT ON hookledger.settlement_transfers",
        "AFTER INSERT ON hookledger.line_records",
    ];
    for (thirds, kill_point) in (1..=3).zip(kill_points) {
        let at = period.start + (period.end - period.start) * thirds / 3;
        let mut webhooks = shuffled(shop.move_to(at), random);
        late_webhooks.extend(webhooks.split_off(webhooks.len() / 2));

        shop.post(webhooks).await;
        shop.kill_and_restart().await;
        kill_a_reading(&shop, kill_point, random).await;
    }
    shop.send(shuffled(late_webhooks, random)).await;
    read_all_lines(&shop, random).await;
    shop.import_statements(StatementFormat::Camt053).await;
    assert_true(&shop).await;

    let counts = shop.row_counts().await;
    shop.send_all_webhooks().await;
    read_all_lines(&shop, random).await;
    shop.import_statements(StatementFormat::Camt053).await;
    assert_true(&shop).await;
    assert_eq!(shop.row_counts().await, counts);
}

fn shuffled(mut webhooks: Vec<Webhook>, random: &mut StdRng) -> Vec<Webhook> {
    webhooks.shuffle(random);
    webhooks
}

/// Imports the provider's reports, if it has any, and then syncs, if it has an API.
async fn read_all_lines(shop: &SettledShop, random: &mut StdRng) {
    if let Some(import) = import_command(shop, random) {
        let finished = Finished::run(import).await;
        assert!(finished.code <= 1, "{finished:#?}");
        assert!(finished.json()[0].is_object(), "{finished:#?}");
    }
    if shop.dialect.api_prefix().is_some() {
        shop.sync().await;
    }
}

/// It reads all reports so far, joined in any order.
fn import_command(shop: &SettledShop, random: &mut StdRng) -> Option<Command> {
    let mut reports = shop.dialect.reports_of(&shop.books);
    if reports.is_empty() {
        return None;
    }
    reports.shuffle(random);
    let joined = reports.iter().map(|report| &report.text).join("");
    shop.app.write("reports.csv", joined);

    let arguments = "settlement import --endpoint=other --file=reports.csv --json";
    Some(shop.app.command(&arguments.split(' ').collect_vec()))
}

async fn kill_a_reading(shop: &SettledShop, kill_point: &str, random: &mut StdRng) {
    let command = match shop.dialect.api_prefix() {
        Some(_) => shop.sync_command(),
        None => import_command(shop, random).expect("a batch has closed"),
    };
    shop.kill_at(command, kill_point).await;
}

/// Payouts are compared without their IDs, which at Adyen, Paddle and Toss are of our own making.
async fn assert_true(shop: &SettledShop) {
    let db = &shop.app.db;
    shop.wait_until_quiet().await;

    let truth = shop.books.truth();
    assert_eq!(shop.mismatches().await, json!([]));
    assert_eq!(shop.balances().await, json!(truth.rows()));

    let select = "SELECT status, currency, amount, lines_net FROM hookledger.payouts";
    let ours = db.rows(select).await;
    let ours = ours.as_array().unwrap().iter().map(ToString::to_string);
    let theirs = truth.payouts.iter().map(|payout| {
        let status = payout.status.as_str();
        json!([status, payout.currency, payout.amount, payout.lines_net]).to_string()
    });
    assert!(!truth.payouts.is_empty());
    assert_eq!(ours.sorted().collect_vec(), theirs.sorted().collect_vec());

    shop.app.cli(&["audit"]).await.success();
}
