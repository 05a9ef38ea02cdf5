//! Which events and payments reach the ledger.

use super::*;
use crate::support::corners::orders_of;
use crate::support::now;

#[tokio::test]
async fn a_cash_on_delivery_order_is_pending_until_it_is_captured() {
    let app = App::of(Dialect::Razorpay, "").await;
    let order_of = |id, status| {
        with(
            payment(id, "cod", status, now() - 86_400),
            json!({"amount": 55700}),
        )
    };
    let placed = |id| {
        event(
            "payment.pending",
            now() - 86_400,
            &[&order_of(id, "pending")],
        )
    };
    let collected = |id| event("payment.captured", now(), &[&order_of(id, "captured")]);

    deliver(&app, &placed("pay_1")).await;
    assert_eq!(app.payment("pay_1").await, json!(["pending", 0, 0, 0]));
    assert_eq!(app.transfers().await, json!([]));

    for event in [collected("pay_1"), collected("pay_2"), placed("pay_2")] {
        deliver(&app, &event).await;
    }
    assert_eq!(
        app.transfers().await,
        json!([["capture", 55700], ["capture", 55700]])
    );
    assert_eq!(app.unfinished_events().await, json!([]));
}

#[tokio::test]
async fn an_embedded_payment_is_booked_once_with_or_without_its_own_event() {
    let app = App::of(Dialect::Razorpay, "").await;
    let event_types = [
        "payment_link.paid",
        "payment_link.partially_paid",
        "invoice.paid",
        "invoice.partially_paid",
        "qr_code.credited",
        "virtual_account.credited",
        "subscription.charged",
        "subscription.activated",
    ];
    for event_type in event_types {
        for (round, order) in orders_of(1).into_iter().chain(orders_of(2)).enumerate() {
            let id = format!("pay_{event_type}_{round}");
            let payment = payment(&id, "upi", "captured", now());
            let wrapper =
                json!({"id": "wrap_1", "entity": event_type.split('.').next(), "amount": 90000});
            let events = [
                event(event_type, now(), &[&wrapper, &payment]),
                event("payment.captured", now(), &[&payment]),
            ];
            for &position in &order {
                deliver(&app, &events[position]).await;
            }
            assert_eq!(
                app.payment(&id).await,
                json!(["captured", 50000, 0, 0]),
                "{id}"
            );
            // A subscription's event that comes second brings a link.
            let links_later = event_type.starts_with("subscription.") && order == [1, 0];
            let expected = if links_later {
                json!(["payment.captured", "payment.updated"])
            } else {
                json!(["payment.captured"])
            };
            assert_eq!(app.messages_of(&id).await, expected, "{id}");
        }
    }
    assert_eq!(app.db.count("ledger_transfers").await, 3 * 8);
}

#[tokio::test]
async fn a_subscriptions_refunded_payment_tells_in_text_whether_it_was_captured() {
    let app = App::of(Dialect::Razorpay, "").await;
    for (id, captured) in [("pay_sale", "1"), ("pay_trial", "0")] {
        let payment = with(
            payment(id, "card", "refunded", now()),
            json!({"captured": captured}),
        );
        deliver(&app, &event("subscription.activated", now(), &[&payment])).await;
    }
    assert_eq!(
        app.payment("pay_sale").await,
        json!(["captured", 50000, 0, 0])
    );
    assert_eq!(app.payment("pay_trial").await, json!(["canceled", 0, 0, 0]));
}

#[tokio::test]
async fn a_sale_counts_once_when_its_money_is_transferred_or_loaded_into_a_wallet() {
    let created_at = now() - 600;
    let sale = payment("pay_sale", "card", "captured", created_at);
    let transfer = json!({"id": "trf_1", "entity": "transfer", "source": "pay_sale", "amount": 50000, "currency": "INR"});
    let share = payment("pay_share", "transfer", "captured", created_at);
    let spent = with(
        payment("pay_spent", "wallet", "captured", created_at),
        json!({"wallet": "openwallet"}),
    );
    let returned = refund("pay_spent", "processed", created_at);
    let customers_wallet = with(
        payment("pay_other", "wallet", "captured", created_at),
        json!({"wallet": "payzapp"}),
    );

    let api = Scripted::start().await;
    let app = App::of(Dialect::Razorpay, &api.api("off")).await;
    deliver(
        &app,
        &event("refund.processed", created_at, &[&returned, &spent]),
    )
    .await;
    deliver(&app, &event("transfer.processed", created_at, &[&transfer])).await;
    for payment in [&sale, &share, &spent, &customers_wallet] {
        deliver(&app, &event("payment.captured", created_at, &[payment])).await;
    }
    hold(&api, &[sale, share, spent, returned, customers_wallet]);
    app.cli(&RECONCILE).await.success();

    let booked = app
        .db
        .rows("SELECT payment_id FROM hookledger.ledger_transfers ORDER BY id")
        .await;
    assert_eq!(booked, json!(["pay_sale", "pay_other"]));
    assert_eq!(app.db.count("mismatches").await, 0);
    assert_eq!(app.unfinished_events().await, json!([]));
}

#[tokio::test]
async fn only_an_unknown_event_that_names_an_amount_opens_a_mismatch() {
    let app = App::of(Dialect::Razorpay, "").await;
    let with_amount =
        |kind: &str| json!({"id": format!("{kind}_1"), "entity": kind, "amount": 700});
    let events = [
        event("payout.processed", now(), &[&with_amount("payout")]),
        event("order.placed", now(), &[&with_amount("order")]),
        event(
            "payment_link.expired",
            now(),
            &[&with_amount("payment_link")],
        ),
        event(
            "store.opened",
            now(),
            &[&json!({"id": "store_1", "entity": "store"})],
        ),
        event("loan.repaid", now(), &[&with_amount("loan")]),
        event(
            "kiosk.paid",
            now(),
            &[
                &with_amount("kiosk"),
                &payment("pay_1", "upi", "captured", now()),
            ],
        ),
    ];
    for event in &events {
        deliver(&app, event).await;
    }

    let mismatches = app
        .db
        .rows("SELECT payment_id, kind FROM hookledger.mismatches")
        .await;
    assert_eq!(mismatches, json!([["loan_1", "unbooked_money"]]));
    assert_eq!(app.transfers().await, json!([["capture", 50000]]));
    assert_eq!(app.unfinished_events().await, json!([]));
}
