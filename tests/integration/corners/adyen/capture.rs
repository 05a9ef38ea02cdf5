//! Whether an authorisation is a sale, and of how much.

use serde_json::{Value, json};

use super::{Event, Shop, event};
use crate::support::adyen::{AUTOMATIC, MANUAL};

fn authorised_by(method: &str) -> Event {
    event("AUTHORISATION", "", 2500).with("paymentMethod", method)
}

fn cancel_or_refund(action: &str) -> Event {
    event("CANCEL_OR_REFUND", "R", 2500)
        .with("additionalData", json!({ "modification.action": action }))
}

fn adjusted(suffix: &'static str, cents: i64, time: &str) -> Event {
    event("AUTHORISATION_ADJUSTMENT", suffix, cents)
        .with("eventDate", format!("2026-03-14T{time}:00+01:00"))
}

async fn amounts(shop: &Shop) -> Value {
    shop.app
        .db
        .rows("SELECT DISTINCT amount FROM hookledger.payments")
        .await
}

#[tokio::test]
async fn with_manual_capture_ideal_is_booked_once_and_a_card_waits() {
    let shop = Shop::with_basic_auth(MANUAL).await;

    let ideal = shop
        .in_every_order("IDEAL", &[authorised_by("ideal")])
        .await;
    shop.expect(&ideal, json!(["captured", 2500, 0, 0]), &[])
        .await;
    assert_eq!(
        shop.app.messages_of(&ideal[0]).await,
        json!(["payment.captured"])
    );

    let told = shop
        .in_every_order(
            "TOLD",
            &[authorised_by("ideal"), event("CAPTURE", "C", 2500)],
        )
        .await;
    shop.reconcile(&ideal, &[["SentForSettle", "C", "25.00"]])
        .await;
    for payment in ideal.iter().chain(&told) {
        assert_eq!(
            shop.app.dated_transfers(payment).await,
            json!([["capture", 2500, "2026-03-14"]])
        );
    }

    let card = shop
        .in_every_order("CARD", &[authorised_by("mc_applepay")])
        .await;
    shop.expect(&card, json!(["authorized", 0, 0, 0]), &[])
        .await;
    shop.expect_all_is_well().await;
}

#[tokio::test]
async fn an_unvouched_method_opens_a_mismatch_that_a_capture_or_a_report_closes() {
    let shop = Shop::without_basic_auth(MANUAL).await;

    let ideal = shop
        .in_every_order("IDEAL", &[authorised_by("ideal")])
        .await;
    shop.expect(&ideal, json!(["authorized", 0, 0, 0]), &["unbooked_money"])
        .await;
    shop.reconcile(&ideal, &[["SentForSettle", "C", "25.00"]])
        .await;
    shop.expect(&ideal, json!(["captured", 2500, 0, 0]), &[])
        .await;

    let told = shop
        .in_every_order(
            "TOLD",
            &[authorised_by("ideal"), event("CAPTURE", "C", 2500)],
        )
        .await;
    shop.expect(&told, json!(["captured", 2500, 0, 0]), &[])
        .await;

    let card = shop.in_every_order("CARD", &[authorised_by("visa")]).await;
    shop.expect(&card, json!(["authorized", 0, 0, 0]), &[])
        .await;
    shop.expect_all_is_well().await;
}

#[tokio::test]
async fn a_method_that_may_go_either_way_is_a_mismatch_until_its_payment_ends() {
    let shop = Shop::with_basic_auth(MANUAL).await;
    for (name, method) in [("NEW", "brand_new_wallet"), ("PIX", "pix")] {
        let open = shop.in_every_order(name, &[authorised_by(method)]).await;
        shop.expect(&open, json!(["authorized", 0, 0, 0]), &["unbooked_money"])
            .await;
    }
    let ended = shop
        .in_every_order(
            "END",
            &[authorised_by("pix"), event("CANCELLATION", "X", 2500)],
        )
        .await;
    shop.expect(&ended, json!(["canceled", 0, 0, 0]), &[]).await;
}

#[tokio::test]
async fn cancel_or_refund_does_what_its_vouched_action_says() {
    let shop = Shop::with_basic_auth(AUTOMATIC).await;

    let canceled = shop
        .in_every_order(
            "CANCEL",
            &[authorised_by("visa"), cancel_or_refund("cancel")],
        )
        .await;
    shop.expect(&canceled, json!(["canceled", 0, 0, 0]), &[])
        .await;
    assert_eq!(
        shop.app
            .db
            .count("ledger_transfers WHERE kind LIKE 'refund%'")
            .await,
        0
    );

    let refunded = shop
        .in_every_order(
            "REFUND",
            &[authorised_by("visa"), cancel_or_refund("refund")],
        )
        .await;
    shop.expect(&refunded, json!(["refunded", 2500, 2500, 0]), &[])
        .await;
    shop.expect_all_is_well().await;
}

#[tokio::test]
async fn with_manual_capture_cancel_or_refund_refunds_ideal_and_cancels_a_hold() {
    let shop = Shop::with_basic_auth(MANUAL).await;

    let ideal = shop
        .in_every_order(
            "IDEAL",
            &[authorised_by("ideal"), cancel_or_refund("refund")],
        )
        .await;
    shop.expect(&ideal, json!(["refunded", 2500, 2500, 0]), &[])
        .await;

    let card = shop
        .in_every_order("CARD", &[authorised_by("visa"), cancel_or_refund("cancel")])
        .await;
    shop.expect(&card, json!(["canceled", 0, 0, 0]), &[]).await;
    shop.expect_all_is_well().await;
}

#[tokio::test]
async fn an_unvouched_cancel_is_a_mismatch_until_a_report_says_which_it_was() {
    let shop = Shop::without_basic_auth(AUTOMATIC).await;
    let story = [authorised_by("visa"), cancel_or_refund("cancel")];
    let settled = [
        ["SentForSettle", "C", "25.00"],
        ["SentForRefund", "R", "-25.00"],
    ];
    for (name, rows, end) in [
        (
            "CANCELED",
            &[["Cancelled", "R", ""]][..],
            json!(["canceled", 0, 0, 0]),
        ),
        ("ALTERED", &settled[..], json!(["refunded", 2500, 2500, 0])),
    ] {
        let payments = shop.in_every_order(name, &story).await;
        shop.expect(
            &payments,
            json!(["refunded", 2500, 2500, 0]),
            &["unbooked_money"],
        )
        .await;
        shop.reconcile(&payments, rows).await;
        shop.expect(&payments, end, &[]).await;
    }
    shop.expect_all_is_well().await;
}

#[tokio::test]
async fn a_partial_refund_of_a_canceled_sale_still_does_not_add_up() {
    let shop = Shop::without_basic_auth(AUTOMATIC).await;
    let story = [
        authorised_by("visa"),
        event("CANCELLATION", "X", 2500),
        event("REFUND", "R", 500),
    ];
    let payments = shop.in_every_order("P", &story).await;
    shop.expect(
        &payments,
        json!(["canceled", 0, 0, 0]),
        &["refunds_exceed_capture"],
    )
    .await;
}

#[tokio::test]
async fn a_closed_offer_cancels_only_a_payment_that_nobody_has_paid() {
    let story = [
        event("OFFER_CLOSED", "", 4200),
        event("AUTHORISATION", "", 4200),
    ];
    let ends = [
        (AUTOMATIC, json!(["captured", 4200, 0, 0])),
        (MANUAL, json!(["authorized", 0, 0, 0])),
    ];
    for (dialect, end) in ends {
        let shop = Shop::without_basic_auth(dialect).await;
        let paid = shop.in_every_order("PAID", &story).await;
        shop.expect(&paid, end, &[]).await;

        let unpaid = shop.in_every_order("UNPAID", &story[..1]).await;
        shop.expect(&unpaid, json!(["canceled", 0, 0, 0]), &[])
            .await;
    }
}

#[tokio::test]
async fn an_adjustment_lowers_the_amount_that_was_asked() {
    let shop = Shop::without_basic_auth(MANUAL).await;
    let story = [
        event("AUTHORISATION", "", 5000),
        adjusted("A", 3500, "14:00"),
        event("CAPTURE", "C", 3500),
    ];
    let payments = shop.in_every_order("P", &story).await;
    shop.expect(&payments, json!(["captured", 3500, 0, 0]), &[])
        .await;
    assert_eq!(amounts(&shop).await, json!([3500]));
}

#[tokio::test]
async fn the_latest_adjustment_is_what_a_delayed_capture_takes() {
    let story = [
        event("AUTHORISATION", "", 5000),
        adjusted("A", 6000, "14:00"),
        adjusted("B", 3500, "15:00"),
    ];

    let shop = Shop::with_basic_auth(AUTOMATIC).await;
    let payments = shop.in_every_order("P", &story).await;
    shop.expect(&payments, json!(["captured", 3500, 0, 0]), &[])
        .await;
    assert_eq!(amounts(&shop).await, json!([3500]));

    let undated = Shop::without_basic_auth(AUTOMATIC).await;
    let payments = undated.in_every_order("P", &story).await;
    undated
        .expect(
            &payments,
            json!(["captured", 6000, 0, 0]),
            &["unbooked_money"],
        )
        .await;
    undated
        .reconcile(&payments, &[["SentForSettle", "C", "35.00"]])
        .await;
    undated
        .expect(&payments, json!(["captured", 3500, 0, 0]), &[])
        .await;
}

#[tokio::test]
async fn offshore_yuan_are_booked() {
    let shop = Shop::without_basic_auth(MANUAL).await;
    let yuan = json!({ "currency": "CNH", "value": 8800 });
    let story = [event("AUTHORISATION", "", 0), event("CAPTURE", "C", 0)];
    let payments = shop
        .in_every_order("P", &story.map(|event| event.with("amount", yuan.clone())))
        .await;
    shop.expect(&payments, json!(["captured", 8800, 0, 0]), &[])
        .await;
    assert_eq!(
        shop.app
            .db
            .rows("SELECT DISTINCT currency FROM hookledger.payments")
            .await,
        json!(["CNH"])
    );
}

#[tokio::test]
async fn a_gift_cards_sale_is_booked_and_opens_a_mismatch_since_the_card_may_be_the_merchants_own()
{
    let shop = Shop::with_basic_auth(MANUAL).await;
    let authorised = event("AUTHORISATION", "", 2500).with("paymentMethod", "givex");
    let held = shop
        .in_every_order("H", std::slice::from_ref(&authorised))
        .await;
    shop.expect(&held, json!(["authorized", 0, 0, 0]), &[])
        .await;

    let sold = shop
        .in_every_order("P", &[authorised, event("CAPTURE", "C", 2500)])
        .await;
    shop.expect(&sold, json!(["captured", 2500, 0, 0]), &["unbooked_money"])
        .await;
}
