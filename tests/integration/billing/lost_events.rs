//! Random subscriptions that lose a tenth of their webhooks, at a service that can ask the provider.

use std::time::Instant;

use hookledger::testkit::provider::{Dialect, TrueRow};
use serde_json::Value;

use crate::support::App;
use crate::support::lives::{Lives, assert_no_differences, one_of_each_provider};
use crate::support::provider::Provider;

const LOST_SHARE: f64 = 0.1;

async fn one_reconciliation_restores_the_truth(dialects: &[Dialect], lives_at_each: u32) {
    let began = Instant::now();
    let provider = Provider::start().await;
    let lives = Lives::happen(&provider, dialects, lives_at_each);
    let mut app = App::for_lives(dialects, Some(&provider), "").await;
    app.serve(&[]).await;

    let webhooks = lives.webhooks(LOST_SHARE);
    app.take_webhooks(&webhooks).await;
    let untrue = lives.differences(app.billing_rows().await, TrueRow::differences);
    assert!(!untrue.is_empty(), "no lost webhook mattered");

    reconcile(&app, dialects, &lives).await;
    let restored = app.billing_rows().await;
    assert_no_differences(&lives.differences(restored.clone(), TrueRow::differences));
    assert_eq!(app.all_open_mismatches().await, Vec::<Value>::new());

    let written = rows_written(&app).await;
    reconcile(&app, dialects, &lives).await;
    assert_eq!(rows_written(&app).await, written);
    // The rows hold their revisions.
    for (key, row) in app.billing_rows().await {
        assert_eq!(row, restored[&key]);
    }
    app.assert_sound().await;

    eprintln!(
        "{dialects:?}: {} lives, {} webhooks, {} columns mended, {:.1?}",
        lives.all.len(),
        webhooks.len(),
        untrue.len(),
        began.elapsed()
    );
}

/// A run fails if it leaves a mismatch open.
async fn reconcile(app: &App, dialects: &[Dialect], lives: &Lives) {
    let since = lives.since_flag();
    for dialect in one_of_each_provider(dialects) {
        let command = ["reconcile", "--endpoint", dialect.name(), &since];
        app.cli(&command).await.success();
    }
    app.work_off_backlog().await;
}

async fn rows_written(app: &App) -> Vec<(&'static str, i64)> {
    let mut counts = Vec::new();
    for view in ["inbox", "outbox", "ledger_transfers", "mismatches"] {
        counts.push((view, app.db.count(view).await));
    }
    counts
}

#[tokio::test]
async fn one_reconciliation_makes_up_for_lost_webhooks_and_a_second_changes_nothing() {
    one_reconciliation_restores_the_truth(&Dialect::WITH_BILLING, 6).await;
}

#[tokio::test]
#[ignore = "takes a minute and a half"]
async fn one_reconciliation_makes_up_for_the_lost_webhooks_of_many_lives() {
    for dialect in Dialect::WITH_BILLING {
        one_reconciliation_restores_the_truth(&[dialect], 100).await;
    }
}
