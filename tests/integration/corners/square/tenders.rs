//! Payments and refunds whose money does not pass through the Square balance, or belongs to no payment.

use super::*;
use crate::support::corners::orders_of;

fn gift_card() -> Value {
    json!({"card_details": {"card": {"card_brand": "SQUARE_GIFT_CARD"}}})
}

fn to_another_gift_card() -> Value {
    json!({"destination_details": gift_card()})
}

fn unlinked(id: &str, changes: &Value) -> Value {
    with(
        with(
            refund("", 1200),
            json!({"id": id, "unlinked": true, "payment_id": null}),
        ),
        changes.clone(),
    )
}

/// A sale and its refund book nothing, and leave nothing waiting, whichever comes first.
async fn moves_no_money(tender: Value, destinations: &[Option<&str>]) {
    let app = App::of(Dialect::Square, "").await;
    for destination in destinations {
        for order in orders_of(2) {
            let id = format!("p{}{}", order[0], destination.unwrap_or_default());
            let refund = with(refund(&id, 1000), json!({"destination_type": destination}));
            let events = [
                event("payment.updated", &with(payment(&id, 5000), tender.clone())),
                event("refund.updated", &refund),
            ];
            for position in order {
                deliver(&app, &events[position]).await;
            }
        }
    }
    assert_eq!(app.transfers().await, json!([]));
    assert_eq!(app.milestones().await, json!([]));
    assert_eq!(app.unfinished_events().await, json!([]));
    assert_eq!(app.db.count("mismatches").await, 0);
    app.cli(&["audit"]).await.success();
}

#[tokio::test]
async fn a_house_accounts_sale_and_refund_move_no_money() {
    let tender = json!({"source_type": "SQUARE_ACCOUNT", "card_details": null});
    moves_no_money(tender, &[Some("SQUARE_ACCOUNT"), None]).await;
}

#[tokio::test]
async fn a_gift_cards_sale_and_refund_move_no_money() {
    moves_no_money(gift_card(), &[Some("CARD"), None]).await;
}

#[tokio::test]
async fn a_gift_card_counts_once_when_it_is_loaded_and_then_pays_part_of_an_order() {
    let app = App::of(Dialect::Square, "").await;
    let of_order = json!({"order_id": "split"});
    let load = json!({"id": "a1", "type": "ACTIVATE", "activate_activity_details": {"amount_money": usd(2500)}});
    deliver(&app, &event("payment.updated", &payment("load", 2500))).await;
    deliver(&app, &event("gift_card.activity.created", &load)).await;
    deliver(
        &app,
        &event(
            "payment.updated",
            &with(with(payment("gift", 2500), gift_card()), of_order.clone()),
        ),
    )
    .await;
    deliver(
        &app,
        &event("payment.updated", &with(payment("rest", 1500), of_order)),
    )
    .await;

    assert_eq!(
        app.transfers().await,
        json!([["capture", 2500], ["capture", 1500]])
    );
}

#[tokio::test]
async fn a_card_sale_that_is_refunded_to_a_gift_card_keeps_its_money() {
    let app = App::of(Dialect::Square, "").await;
    for order in orders_of(2) {
        let id = format!("p{}", order[0]);
        let store_credit = with(refund(&id, 1000), to_another_gift_card());
        let events = [
            event("payment.updated", &payment(&id, 5000)),
            event("refund.updated", &store_credit),
        ];
        for position in order {
            deliver(&app, &events[position]).await;
        }
        assert_eq!(app.payment(&id).await, json!(["captured", 5000, 0, 0]));
    }
    assert_eq!(app.unfinished_events().await, json!([]));
}

#[tokio::test]
async fn a_look_up_ends_the_wait_of_a_refund_whose_sale_moved_no_money() {
    let cash = with(payment("cash", 2500), json!({"source_type": "CASH"}));
    let api = api_with(&[with(payment("gift", 2500), gift_card()), cash], &[]).await;
    let app = App::of(
        Dialect::Square,
        &format!("{}[worker]\nwait_for_payment = '1ms'", api.api("off")),
    )
    .await;
    for id in ["gift", "cash"] {
        deliver(
            &app,
            &event(
                "refund.updated",
                &with(refund(id, 1000), json!({"destination_type": null})),
            ),
        )
        .await;
    }

    app.db
        .wait_for_count(
            "inbox WHERE event_type = 'refund.updated' AND status = 'succeeded'",
            2,
        )
        .await;
    assert_eq!(app.transfers().await, json!([]));
}

#[tokio::test]
async fn reconciliation_books_no_stored_value() {
    let refunded = |id: &str| {
        with(
            payment(id, 2500),
            json!({"refund_ids": [format!("{id}_r")]}),
        )
    };
    let payments = [
        with(refunded("gift"), gift_card()),
        with(refunded("house"), json!({"source_type": "SQUARE_ACCOUNT"})),
        refunded("card"),
    ];
    let refunds = [
        refund("gift", 1000),
        with(
            refund("house", 1000),
            json!({"destination_type": "SQUARE_ACCOUNT"}),
        ),
        with(refund("card", 1000), to_another_gift_card()),
    ];
    let api = api_with(&payments, &refunds).await;
    let app = App::of(Dialect::Square, &api.api("off")).await;
    for _ in 0..2 {
        app.cli(&RECONCILE).await.success();
    }

    assert_eq!(app.transfers().await, json!([["capture", 2500]]));
    assert_eq!(app.unfinished_events().await, json!([]));
}

#[tokio::test]
async fn an_unlinked_refund_opens_a_mismatch_if_square_pays_it() {
    let api = api_with(&[], &[unlinked("lost", &json!({}))]).await;
    let app = App::of(Dialect::Square, &api.api("off")).await;
    let refunds = [
        unlinked("card", &json!({"status": "PENDING"})),
        unlinked("card", &json!({})),
        unlinked("cash", &json!({"destination_type": "CASH"})),
        unlinked("credit", &to_another_gift_card()),
        unlinked("rejected", &json!({"status": "REJECTED"})),
    ];
    for refund in &refunds {
        deliver(&app, &event("refund.updated", refund)).await;
    }
    assert_eq!(app.cli(&RECONCILE).await.code, 1);

    let open = "SELECT payment_id, kind, theirs->'amount' FROM hookledger.mismatches WHERE resolved_at IS NULL ORDER BY 1";
    assert_eq!(
        app.db.rows(open).await,
        json!([
            ["card", "unbooked_money", 1200],
            ["lost", "unbooked_money", 1200]
        ])
    );
    assert_eq!(app.transfers().await, json!([]));
    assert_eq!(app.unfinished_events().await, json!([]));
}

#[tokio::test]
async fn an_unknown_tender_is_not_taken_for_new_money() {
    let app = App::of(Dialect::Square, "").await;
    deliver(
        &app,
        &event(
            "payment.updated",
            &with(payment("p1", 900), json!({"source_type": "VOUCHER"})),
        ),
    )
    .await;

    assert_eq!(app.transfers().await, json!([]));
    assert_eq!(app.open_mismatches("p1").await, json!(["unknown_status"]));
}
