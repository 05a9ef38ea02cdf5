//! Payments that complete days after they began.

use super::*;
use crate::support::corners::orders_of;

const ANNOUNCE_FROM: &str = "announce_from = 2026-12-01T00:00:00Z\n";
const CREATED: &str = "2026-11-27T10:00:00Z";
const COMPLETED: &str = "2026-12-02T10:00:00Z";
const LATER: &str = "2026-12-04T10:00:00Z";

fn bank_payment(id: &str, status: &str, updated_at: &str) -> Value {
    let by_bank = json!({
        "source_type": "BANK_ACCOUNT", "card_details": null, "status": status, "created_at": CREATED, "updated_at": updated_at,
    });
    with(payment(id, 8000), by_bank)
}

fn fee(effective_at: &str) -> Value {
    json!({"processing_fee": [{"type": "INITIAL", "effective_at": effective_at, "amount_money": usd(80)}]})
}

fn refunded(id: &str) -> Value {
    json!({"refund_ids": [format!("{id}_r")], "refunded_money": usd(1000)})
}

#[tokio::test]
async fn a_bank_payment_is_dated_and_announced_by_its_completion() {
    let app = App::of(Dialect::Square, ANNOUNCE_FROM).await;
    for (round, order) in orders_of(3).into_iter().enumerate() {
        let id = format!("p{round}");
        let events = [
            event("payment.created", &bank_payment(&id, "PENDING", CREATED)),
            event(
                "payment.updated",
                &bank_payment(&id, "COMPLETED", COMPLETED),
            ),
            event(
                "payment.updated",
                &with(bank_payment(&id, "COMPLETED", LATER), fee(COMPLETED)),
            ),
        ];
        for position in order {
            deliver(&app, &events[position]).await;
        }
        assert_eq!(
            app.dated_transfers(&id).await,
            json!([["capture", 8000, "2026-12-02"]])
        );
        assert_eq!(app.messages_of(&id).await, json!(["payment.captured"]));
    }
}

#[tokio::test]
async fn its_completion_is_announced_even_if_its_refund_has_shown_it_first() {
    let app = App::of(Dialect::Square, ANNOUNCE_FROM).await;
    for order in orders_of(2) {
        let id = format!("p{}", order[0]);
        let events = [
            event(
                "payment.updated",
                &bank_payment(&id, "COMPLETED", COMPLETED),
            ),
            event(
                "payment.updated",
                &with(bank_payment(&id, "COMPLETED", LATER), refunded(&id)),
            ),
        ];
        for position in order {
            deliver(&app, &events[position]).await;
        }
        assert_eq!(app.messages_of(&id).await, json!(["payment.captured"]));
    }
}

#[tokio::test]
async fn an_old_sale_that_is_first_seen_through_its_refund_stays_unannounced() {
    let app = App::of(Dialect::Square, ANNOUNCE_FROM).await;
    for order in orders_of(2) {
        let id = format!("p{}", order[0]);
        let events = [
            event(
                "payment.updated",
                &with(bank_payment(&id, "COMPLETED", LATER), refunded(&id)),
            ),
            event(
                "refund.created",
                &with(
                    refund(&id, 1000),
                    json!({"created_at": LATER, "updated_at": LATER}),
                ),
            ),
        ];
        for position in order {
            deliver(&app, &events[position]).await;
        }
        let transfers = json!([
            ["capture", 8000, "2026-11-27"],
            ["refund", 1000, "2026-12-04"]
        ]);
        assert_eq!(app.dated_transfers(&id).await, transfers);
        assert_eq!(app.messages_of(&id).await, json!(["payment.refunded"]));
    }
}

#[tokio::test]
async fn a_later_update_makes_no_news_of_an_old_sale() {
    let app = App::of(Dialect::Square, ANNOUNCE_FROM).await;
    let in_november = "2026-11-30T10:00:00Z";
    let updates = [
        bank_payment("seen", "COMPLETED", in_november),
        with(bank_payment("seen", "COMPLETED", LATER), fee(LATER)),
        with(bank_payment("edited", "COMPLETED", LATER), fee(in_november)),
        with(
            bank_payment("ancient", "COMPLETED", LATER),
            json!({"created_at": MARCH}),
        ),
    ];
    for update in &updates {
        deliver(&app, &event("payment.updated", update)).await;
    }

    for (id, day) in [
        ("seen", "2026-11-30"),
        ("edited", "2026-11-30"),
        ("ancient", "2025-03-10"),
    ] {
        assert_eq!(
            app.dated_transfers(id).await,
            json!([["capture", 8000, day]])
        );
    }
    assert_eq!(app.milestones().await, json!([]));
}

#[tokio::test]
async fn reconciliation_dates_and_announces_a_completion_whose_webhook_was_lost() {
    let old = with(
        bank_payment("old", "COMPLETED", LATER),
        json!({"created_at": MARCH}),
    );
    let api = api_with(&[bank_payment("slow", "COMPLETED", COMPLETED), old], &[]).await;
    let app = App::of(
        Dialect::Square,
        &format!("{ANNOUNCE_FROM}{}", api.api("off")),
    )
    .await;
    deliver(
        &app,
        &event("payment.created", &bank_payment("slow", "PENDING", CREATED)),
    )
    .await;
    app.cli(&RECONCILE).await.success();

    assert_eq!(
        app.dated_transfers("slow").await,
        json!([["capture", 8000, "2026-12-02"]])
    );
    assert_eq!(app.messages_of("slow").await, json!(["payment.captured"]));
    assert_eq!(
        app.dated_transfers("old").await,
        json!([["capture", 8000, "2025-03-10"]])
    );
    assert_eq!(app.messages_of("old").await, json!([]));
}

#[tokio::test]
async fn a_span_in_the_past_includes_a_sale_that_has_been_updated_since() {
    let sale = with(payment("p1", 900), json!({"updated_at": LATER}));
    let api = api_with(std::slice::from_ref(&sale), &[]).await;
    api.answer_with("/v2/payments", move |query| {
        let is_within = |limit, at: &str| {
            query
                .get(limit)
                .is_none_or(|end: &String| at < end.as_str())
        };
        let is_listed = is_within("end_time", MARCH) && is_within("updated_at_end_time", LATER);
        (
            200,
            if is_listed {
                json!({"payments": [sale]})
            } else {
                json!({})
            },
        )
    });
    let app = App::of(Dialect::Square, &api.api("off")).await;
    app.cli(&[&RECONCILE[..], &["--until=2025-04-01"]].concat())
        .await
        .success();

    assert_eq!(app.transfers().await, json!([["capture", 900]]));
}

#[tokio::test]
async fn its_fee_dates_a_completion_that_a_refund_shows_first() {
    let app = App::of(Dialect::Square, "").await;
    let update = with(
        with(bank_payment("p1", "COMPLETED", LATER), refunded("p1")),
        fee(COMPLETED),
    );
    deliver(&app, &event("payment.updated", &update)).await;
    assert_eq!(
        app.dated_transfers("p1").await,
        json!([["capture", 8000, "2026-12-02"]])
    );
}

#[tokio::test]
async fn an_edit_makes_no_news_of_a_sale_from_before_the_installation() {
    let app = App::of(Dialect::Square, "").await;
    let edited = with(bank_payment("p1", "COMPLETED", LATER), fee(CREATED));
    deliver(&app, &event("payment.updated", &edited)).await;
    assert_eq!(app.transfers().await, json!([["capture", 8000]]));
    assert_eq!(app.milestones().await, json!([]));
}

#[tokio::test]
async fn a_transfer_that_is_both_completed_and_failed_opens_a_mismatch() {
    let app = App::of(Dialect::Square, "").await;
    for order in orders_of(2) {
        let id = format!("p{}", order[0]);
        let states = [
            bank_payment(&id, "COMPLETED", COMPLETED),
            bank_payment(&id, "FAILED", LATER),
        ];
        deliver(&app, &event("payment.updated", &states[order[0]])).await;
        assert_eq!(app.open_mismatches(&id).await, json!([]));
        deliver(&app, &event("payment.updated", &states[order[1]])).await;
        assert_eq!(app.open_mismatches(&id).await, json!(["unbooked_money"]));
    }
}
