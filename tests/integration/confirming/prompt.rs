//! The command line's prompt confirms a preview too.

use serde_json::json;

use super::{app_with_dead_letters, captured};
use crate::support::App;
use crate::support::stripe::{paid, refunded};

/// Runs a command at a terminal, and does something while its first prompt is being answered.
async fn with_change_at_prompt(
    app: &App,
    args: &[&str],
    typed: &str,
    change: impl Future,
) -> String {
    let gate = app
        .db
        .shut_gate("BEFORE INSERT ON hookledger.previews")
        .await;
    let (shown, ()) = tokio::join!(app.at_terminal(args, typed), async {
        gate.reached().await;
        change.await;
        gate.open().await;
    });
    shown
}

#[tokio::test]
async fn yes_replays_only_the_dead_letters_that_the_prompt_showed() {
    let app = app_with_dead_letters().await;
    let change = app.make_dead_letters(&[("pi_4", 999_900)]);

    let shown = with_change_at_prompt(&app, &["dead-letters", "replay"], "y\n", change).await;

    assert!(
        shown.contains("Done: 3 events, 3 new transfers (capture $50.00)"),
        "{shown}"
    );
    assert_eq!(captured(&app).await, json!([1000, 1500, 2500]));
}

#[tokio::test]
async fn the_prompt_asks_again_if_other_money_would_move() {
    let app = App::start().await;
    app.deliver([paid("pi_1", 1000)]).await;
    let key = app.db.rows("SELECT key_id FROM hookledger.inbox").await;
    let discard = [
        "events",
        "discard",
        "--key",
        key[0].as_str().unwrap(),
        "--since=1h",
        "--no-lookup",
    ];
    let change = app.deliver([refunded("pi_1", "re_1", 300)]);

    let shown = with_change_at_prompt(&app, &discard, "y\nn\n", change).await;

    assert_eq!(shown.matches("Go ahead?").count(), 2, "{shown}");
    assert!(
        shown.contains("changed since the preview") && shown.contains("refund reversal $3.00"),
        "{shown}"
    );
    assert_eq!(captured(&app).await, json!([1000]));
}

#[tokio::test]
async fn a_blank_reason_is_refused() {
    let app = app_with_dead_letters().await;
    let refused = app
        .cli(&["dead-letters", "replay", "1", "--why", "  "])
        .await;
    assert!(
        refused.code == 2 && refused.stderr.contains("reason is blank"),
        "{refused:?}"
    );
    assert_eq!(captured(&app).await, json!([]));
}
