//! Random subscriptions whose webhooks all arrive, shuffled and repeated, and which are never
//! reconciled. `providers::tests::lives` checks many more of them in memory.

use std::collections::HashSet;
use std::time::Instant;

use hookledger::testkit::provider::{Dialect, RowKind, TrueRow};

use crate::support::App;
use crate::support::lives::{Lives, PlayedLife, assert_no_differences};
use crate::support::provider::Provider;

#[tokio::test]
async fn without_an_api_key_the_webhooks_end_in_the_truth_or_a_doubt() {
    let dialects = Dialect::WITH_BILLING;
    let began = Instant::now();
    let provider = Provider::start().await;
    let lives = Lives::happen(&provider, &dialects, 10);
    let mut app = App::for_lives(&dialects, None, "").await;
    app.serve(&[]).await;

    let webhooks = lives.webhooks(0.0);
    app.take_webhooks(&webhooks).await;

    let in_doubt = tied_subscriptions(&app, &lives).await;
    let differences = lives.differences(app.billing_rows().await, |truth, shown| {
        if in_doubt.contains(&truth.id) {
            return Vec::new();
        }
        truth.differences_after_webhooks(shown)
    });
    assert_no_differences(&differences);
    app.assert_sound().await;

    let life_count = lives.all.len();
    eprintln!(
        "{life_count} lives, {} webhooks, {} in doubt, {:.1?}",
        webhooks.len(),
        in_doubt.len(),
        began.elapsed()
    );
    assert!(!in_doubt.is_empty(), "no snapshots tied");
    assert!(in_doubt.len() < life_count / 6, "doubts are the exception");
}

/// The IDs of the subscriptions that are in doubt. Each open mismatch must have a true cause.
async fn tied_subscriptions(app: &App, lives: &Lives) -> HashSet<String> {
    let mut tied = HashSet::new();
    for mismatch in app.all_open_mismatches().await {
        let id = mismatch[0].as_str().unwrap();
        let played = lives
            .all
            .iter()
            .find(|played| played.subscription().id == id);
        let played = played.unwrap_or_else(|| panic!("{mismatch} is about no subscription"));

        let has_cause = match mismatch[1].as_str().unwrap() {
            "tied_snapshots" => {
                tied.insert(id.to_owned());
                has_changes_in_one_second(played)
            }
            "subscription_overdue" => played.subscription().needs_look_up,
            _ => false,
        };
        assert!(has_cause, "{mismatch} after {:?}", played.life.steps);
    }
    tied
}

fn has_changes_in_one_second(played: &PlayedLife) -> bool {
    let mut neighbours = played.life.steps.windows(2);
    neighbours.any(|pair| pair[0].at == pair[1].at)
}

/// A renewal sends only its sale, and a sale is booked only from a look-up.
#[tokio::test]
async fn at_paypal_a_sale_is_linked_and_has_its_subscription_looked_up() {
    let dialects = [Dialect::PayPal];
    let provider = Provider::start().await;
    let mut lives = Lives::happen(&provider, &dialects, 15);
    lives.all.retain(has_payments);
    let is_untold = |played: &PlayedLife| played.subscription().needs_look_up;
    assert!(lives.all.iter().any(is_untold));
    let mut app = App::for_lives(&dialects, Some(&provider), "").await;
    app.serve(&[]).await;

    app.take_webhooks(&lives.webhooks(0.0)).await;

    assert_no_differences(&lives.differences(app.billing_rows().await, TrueRow::differences));
    app.assert_sound().await;
}

fn has_payments(played: &PlayedLife) -> bool {
    played.rows.iter().any(|row| row.kind == RowKind::Payment)
}
