//! A payout's webhooks and messages.

use hookledger::testkit::provider::settlement::{PayoutMethod, PayoutStatus};
use serde_json::{Value, json};

use super::stripe;
use crate::support::App;
use crate::support::settled::{SettledShop, recent_period};
use crate::support::stripe::{CREATED, event};

fn payout_event(status: &str) -> Value {
    let payout = json!({
        "id": "po_1", "object": "payout", "status": status, "currency": "usd", "amount": 941_207,
        "created": CREATED, "arrival_date": CREATED + 2 * 86_400, "automatic": true,
    });
    event(&format!("payout.{status}"), payout)
}

async fn payout_messages(app: &App) -> Value {
    let select = "SELECT type FROM hookledger.outbox WHERE type LIKE 'payout.%' ORDER BY id";
    app.db.rows(select).await
}

async fn status(app: &App) -> Value {
    app.db.rows("SELECT status FROM hookledger.payouts").await
}

#[tokio::test]
async fn a_payout_that_is_paid_and_fails_has_failed_in_either_order() {
    let in_order = App::start().await;
    in_order
        .deliver([payout_event("paid"), payout_event("failed")])
        .await;
    let reversed = App::start().await;
    reversed
        .deliver([payout_event("failed"), payout_event("paid")])
        .await;

    assert_eq!(status(&in_order).await, json!(["failed"]));
    assert_eq!(status(&reversed).await, json!(["failed"]));
    assert_eq!(
        payout_messages(&in_order).await,
        json!(["payout.paid", "payout.failed"])
    );
    assert_eq!(payout_messages(&reversed).await, json!(["payout.failed"]));
}

#[tokio::test]
async fn without_a_sync_a_payout_is_announced_and_posts_nothing() {
    let app = App::start().await;

    app.deliver([payout_event("paid"), payout_event("paid")])
        .await;

    let select = "SELECT data FROM hookledger.messages WHERE type = 'payout.paid'";
    let expected = json!([{
        "provider": "stripe", "account": "default", "mode": "test", "payout_id": "po_1",
        "status": "paid", "currency": "USD", "amount": 941_207, "arrival_date": "2026-01-03",
        "cause": "webhook",
    }]);
    assert_eq!(app.db.rows(select).await, expected);
    assert_eq!(app.db.count("journal_balances").await, 0);
    assert_eq!(app.db.count("mismatches").await, 0);
    assert_eq!(app.db.count("payments").await, 0);
    app.cli(&["audit"]).await.success();
}

#[tokio::test]
async fn discarding_a_false_failure_withdraws_its_message_and_tells_the_true_status() {
    let app = App::start().await;
    app.deliver([payout_event("failed"), payout_event("paid")])
        .await;

    app.cli(&["events", "discard", "1"]).await.success();

    assert_eq!(status(&app).await, json!(["paid"]));
    let select =
        "SELECT type, withdrawn FROM hookledger.messages WHERE type LIKE 'payout.%' ORDER BY id";
    let expected = json!([["payout.failed", true], ["payout.paid", false]]);
    assert_eq!(app.db.rows(select).await, expected);
    app.cli(&["audit"]).await.success();
}

#[tokio::test]
async fn a_status_that_is_not_known_is_a_dead_letter_and_a_mismatch() {
    let app = App::start().await;

    app.deliver([payout_event("teleported")]).await;

    let select = "SELECT payment_id, kind FROM hookledger.mismatches";
    assert_eq!(
        app.db.rows(select).await,
        json!([["po_1", "unknown_status"]])
    );
    assert_eq!(app.db.count("dead_letters").await, 1);
}

#[tokio::test]
async fn a_sync_of_history_announces_no_payout_and_asks_for_no_lines_of_an_instant_one() {
    let shop = SettledShop::start(stripe(), &recent_period(11, 21, 60)).await;

    shop.sync().await;

    assert_eq!(payout_messages(&shop.app).await, json!([]));
    let calls = shop.provider.api.take_calls();
    let parameters = calls.iter().flat_map(|call| &call.query);
    let asked: Vec<_> = parameters.filter(|(name, _)| name == "payout").collect();
    for payout in shop.books.truth().payouts {
        let was_asked = asked.iter().any(|(_, id)| *id == payout.id);
        if payout.method != PayoutMethod::Automatic {
            assert!(!was_asked, "{payout:?}");
        } else if payout.status != PayoutStatus::Pending {
            assert!(was_asked, "{payout:?}");
        }
    }
}
