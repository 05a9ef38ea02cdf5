//! Razorpay's entities say only when they were created.

use super::*;
use crate::support::corners::orders_of;

const ANNOUNCE_FROM: &str = "announce_from = 2026-12-01T00:00:00Z\n";

fn mandate_debit(id: &str, status: &str) -> Value {
    payment(id, "emandate", status, on("2026-11-30"))
}

fn lost_dispute(payment_id: &str, created_at: i64) -> Value {
    json!({
        "id": format!("disp_{payment_id}"), "entity": "dispute", "payment_id": payment_id, "amount": 50000,
        "amount_deducted": 50000, "currency": "INR", "status": "lost", "phase": "chargeback", "created_at": created_at,
    })
}

#[tokio::test]
async fn a_mandates_debit_is_dated_and_announced_by_the_event_of_its_capture() {
    let app = App::of(Dialect::Razorpay, ANNOUNCE_FROM).await;
    for (round, order) in orders_of(3).into_iter().enumerate() {
        let id = format!("pay_{round}");
        let events = [
            event(
                "payment.authorized",
                on("2026-11-30"),
                &[&mandate_debit(&id, "authorized")],
            ),
            event(
                "payment.captured",
                on("2026-12-02"),
                &[&mandate_debit(&id, "captured")],
            ),
            event(
                "invoice.paid",
                on("2026-12-02"),
                &[&mandate_debit(&id, "captured")],
            ),
        ];
        for position in order {
            deliver(&app, &events[position]).await;
        }
        assert_eq!(
            app.dated_transfers(&id).await,
            json!([["capture", 50000, "2026-12-02"]])
        );
        assert_eq!(app.messages_of(&id).await, json!(["payment.captured"]));
    }
}

#[tokio::test]
async fn a_refund_or_dispute_neither_dates_nor_announces_its_sale_but_its_own_event_still_does() {
    let app = App::of(Dialect::Razorpay, ANNOUNCE_FROM).await;
    let later = on("2026-12-10");
    let cases = [
        (
            "pay_1",
            "refund.processed",
            refund("pay_1", "processed", later),
            "payment.refunded",
        ),
        (
            "pay_2",
            "payment.dispute.lost",
            lost_dispute("pay_2", later),
            "payment.disputed",
        ),
    ];
    for (id, event_type, entity, message) in cases {
        let debit = mandate_debit(id, "captured");
        deliver(&app, &event(event_type, later, &[&debit, &entity])).await;
        assert_eq!(
            app.dated_transfers(id).await[0],
            json!(["capture", 50000, "2026-11-30"])
        );
        assert_eq!(app.messages_of(id).await, json!([message]));

        deliver(
            &app,
            &event("payment.captured", on("2026-12-02"), &[&debit]),
        )
        .await;
        assert_eq!(
            app.messages_of(id).await,
            json!([message, "payment.captured"])
        );
    }
}

#[tokio::test]
async fn a_dispute_that_is_first_seen_lost_in_the_list_is_dated_by_its_creation() {
    let api = Scripted::start().await;
    let sale = |id| payment(id, "card", "captured", on("2025-02-01"));
    let (old, new) = (
        lost_dispute("pay_old", on("2025-03-10")),
        lost_dispute("pay_new", on("2026-12-05")),
    );
    hold(&api, &[sale("pay_old"), sale("pay_new"), old, new]);
    let app = App::of(
        Dialect::Razorpay,
        &format!("{ANNOUNCE_FROM}{}", api.api("off")),
    )
    .await;
    app.cli(&RECONCILE).await.success();

    let transfers = json!([
        ["capture", 50000, "2025-02-01"],
        ["dispute", 50000, "2025-03-10"]
    ]);
    assert_eq!(app.dated_transfers("pay_old").await, transfers);
    assert_eq!(app.messages_of("pay_old").await, json!([]));
    assert_eq!(
        app.messages_of("pay_new").await,
        json!(["payment.disputed"])
    );
}
