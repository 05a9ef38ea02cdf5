//! What Razorpay's API shows late, or in no list, since those go by creation.

use super::*;
use crate::support::corners::orders_of;
use crate::support::now;

const DAY: i64 = 86_400;
const RECONCILE_THE_LAST_HOUR: [&str; 3] = ["reconcile", "--endpoint=other", "--since=1h"];

/// It has heard of each payment as unfinished, before the span that a later run reads.
async fn having_heard_of(api: &Scripted, unfinished: &[Value], reconcile_every: &str) -> App {
    hold(api, unfinished);
    let app = App::of(Dialect::Razorpay, &api.api(reconcile_every)).await;
    for payment in unfinished {
        let event_type = format!("payment.{}", payment["status"].as_str().unwrap());
        deliver(
            &app,
            &event(
                &event_type,
                payment["created_at"].as_i64().unwrap(),
                &[payment],
            ),
        )
        .await;
    }
    app.db
        .execute("UPDATE hookledger.events SET received_at = now() - interval '2 days'")
        .await;
    app.db
        .execute("UPDATE hookledger.payment_records SET updated_at = now() - interval '2 days'")
        .await;
    app
}

fn captured(payment: &Value) -> Value {
    with(
        payment.clone(),
        json!({"status": "captured", "captured": true}),
    )
}

#[tokio::test]
async fn the_schedule_books_and_announces_a_late_capture_whose_webhook_was_lost() {
    let api = Scripted::start().await;
    let unfinished = [
        payment("pay_held", "card", "authorized", now() - 2 * DAY),
        payment("pay_failed", "upi", "failed", now() - 2 * DAY),
        payment("pay_mandate", "emandate", "authorized", now() - 14 * DAY),
    ];
    let app = having_heard_of(&api, &unfinished, "1s").await;

    hold(&api, &unfinished.each_ref().map(captured));

    app.db
        .wait_for_count("payments WHERE captured = 50000", 3)
        .await;
    assert_eq!(
        app.db.count("outbox WHERE type = 'payment.captured'").await,
        3
    );
    assert_eq!(
        app.db
            .count("ledger_transfers WHERE effective_at > now() - interval '1 hour'")
            .await,
        3
    );
    app.cli(&["audit"]).await.success();
}

#[tokio::test]
async fn a_capture_that_is_found_late_is_dated_no_later_than_its_method_allows() {
    let api = Scripted::start().await;
    let created_at = now() - 20 * DAY;
    let held = payment("pay_1", "card", "authorized", created_at);
    let app = having_heard_of(&api, std::slice::from_ref(&held), "off").await;

    hold(&api, &[captured(&held)]);
    app.cli(&RECONCILE_THE_LAST_HOUR).await.success();

    let dated = app
        .db
        .rows("SELECT extract(epoch FROM effective_at)::bigint FROM hookledger.ledger_transfers")
        .await;
    assert_eq!(dated, json!([created_at + 5 * DAY]));
}

#[tokio::test]
async fn a_refund_that_fails_days_later_is_found_by_a_run_over_the_last_hour() {
    let api = Scripted::start().await;
    let sale = payment("pay_1", "card", "captured", now() - 10 * DAY);
    let pending = refund("pay_1", "pending", now() - 6 * DAY);
    let app = App::of(Dialect::Razorpay, &api.api("off")).await;
    deliver(
        &app,
        &event("refund.created", now() - 6 * DAY, &[&sale, &pending]),
    )
    .await;
    app.db
        .execute("UPDATE hookledger.events SET received_at = now() - interval '6 days'")
        .await;
    assert_eq!(
        app.payment("pay_1").await,
        json!(["partially_refunded", 50000, 10000, 0])
    );

    hold(&api, &[sale, with(pending, json!({"status": "failed"}))]);
    app.cli(&RECONCILE_THE_LAST_HOUR).await.success();

    assert_eq!(app.payment("pay_1").await, json!(["captured", 50000, 0, 0]));
}

#[tokio::test]
async fn a_stale_answer_does_not_book_a_failed_refund_again() {
    let api = Scripted::start().await;
    let app = App::of(
        Dialect::Razorpay,
        &format!("{}[worker]\nretry = ['1ms', '1ms']", api.api("off")),
    )
    .await;
    for order in orders_of(2) {
        let id = &format!("pay_{}", order[0]);
        let sale = payment(id, "card", "captured", now() - DAY);
        let [processed, failed] =
            ["processed", "failed"].map(|status| refund(id, status, now() - 100));
        hold(&api, std::slice::from_ref(&sale));
        let answers =
            [&processed, &processed, &failed].map(|refund| (200, json!({"items": [refund]})));
        api.answer_in_turn(&format!("/v1/payments/{id}/refunds"), answers);

        let events = [
            event("refund.processed", now() - 100, &[&sale, &processed]),
            event("refund.failed", now() - 50, &[&sale, &failed]),
        ];
        for position in order {
            deliver(&app, &events[position]).await;
        }
        app.settle_lookups().await;

        assert_eq!(app.payment(id).await, json!(["captured", 50000, 0, 0]));
        assert_eq!(app.open_mismatches(id).await, json!([]));
    }
}
