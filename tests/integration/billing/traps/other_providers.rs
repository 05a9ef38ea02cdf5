//! Paddle, PayPal and Square.

use chrono::{SubsecRound, TimeDelta, Utc};
use hookledger::testkit::provider::Dialect;
use serde_json::json;

use super::bodies::{
    paddle_event, paddle_subscription, paddle_transaction, paypal_event, paypal_subscription,
    square_event, square_subscription,
};
use super::runs::{assert_untroubled, in_every_order_as, shown_time, told};
use crate::support::App;
use crate::support::billing::CUSTOMER;
use crate::support::stripe::with;

#[tokio::test]
async fn a_paddle_transaction_keeps_its_subscription_when_an_event_lacks_it() {
    let app = App::of(Dialect::Paddle, "").await;
    let runs = in_every_order_as(&app, Dialect::Paddle, |run| {
        let paid = paddle_transaction(&run.payment, "paid", None);
        let completed = paddle_transaction(&run.payment, "completed", Some(&run.subscription));
        [
            paddle_event(1.0, "transaction.paid", paid),
            paddle_event(1.5, "transaction.completed", completed),
        ]
    })
    .await;

    for run in runs {
        let id = &run.payment;
        assert_eq!(
            app.links(id).await,
            json!([CUSTOMER, id, run.subscription, null])
        );
        assert_eq!(app.payment(id).await, json!(["captured", 1250, 0, 0]));
        assert_eq!(app.invoice(id).await["subscription_id"], run.subscription);

        let messages = [
            told(&app, "payment", id).await,
            told(&app, "invoice", id).await,
        ];
        let expected = if run.came_before(0, 1) {
            json!([
                ["payment.captured", "payment.updated"],
                ["invoice.paid", "invoice.updated"]
            ])
        } else {
            json!([["payment.captured"], ["invoice.paid"]])
        };
        assert_eq!(json!(messages), expected);
    }
    assert_untroubled(&app).await;
}

#[tokio::test]
async fn a_new_paddle_subscription_claims_the_transaction_that_began_it() {
    let app = App::of(Dialect::Paddle, "reference_from = 'custom_data.user'").await;
    let runs = in_every_order_as(&app, Dialect::Paddle, |run| {
        let own_data = json!({"custom_data": {"user": "user_7"}});
        let active = with(paddle_subscription(&run.subscription, "active"), own_data);
        let created = with(active.clone(), json!({"transaction_id": run.payment}));
        [
            paddle_event(
                1.0,
                "transaction.paid",
                paddle_transaction(&run.payment, "paid", None),
            ),
            paddle_event(1.1, "subscription.activated", active),
            paddle_event(1.2, "subscription.created", created),
        ]
    })
    .await;

    for run in runs {
        let links = json!([CUSTOMER, run.payment, run.subscription, "user_7"]);
        assert_eq!(app.links(&run.payment).await, links, "{run:?}");
        let messages = told(&app, "subscription", &run.subscription).await;
        assert_eq!(messages, json!(["subscription.started"]));
    }
    assert_untroubled(&app).await;
}

#[tokio::test]
async fn a_paypal_subscription_whose_next_billing_is_today_has_not_lapsed() {
    let app = App::of(Dialect::PayPal, "").await;
    let earlier_today = Utc::now().trunc_subsecs(0) - TimeDelta::hours(1);
    let runs = in_every_order_as(&app, Dialect::PayPal, |run| {
        let pending = paypal_subscription(&run.subscription, "APPROVAL_PENDING");
        let billing_info = json!({"billing_info": {"next_billing_time": earlier_today}});
        let active = with(
            paypal_subscription(&run.subscription, "ACTIVE"),
            billing_info,
        );
        [
            paypal_event(1.0, "CREATED", pending),
            paypal_event(9.0, "ACTIVATED", active),
        ]
    })
    .await;

    for run in runs {
        let row = app.subscription(&run.subscription).await;
        assert_eq!([&row["status"], &row["reference"]], ["active", "user_7"]);
        let period_end = shown_time(&app, earlier_today.timestamp()).await;
        assert_eq!(row["current_period_end"], period_end);
        assert_eq!(
            told(&app, "subscription", &run.subscription).await,
            run.told_in_turn("subscription.updated", "subscription.started")
        );
    }
    assert_eq!(
        app.db
            .count("billing_records WHERE overdue_at > now()")
            .await,
        2
    );
    assert_untroubled(&app).await;
}

#[tokio::test]
async fn of_two_square_states_with_one_version_the_later_events_stands() {
    let app = App::of(Dialect::Square, "").await;
    let runs = in_every_order_as(&app, Dialect::Square, |run| {
        let updated = |seconds, status| {
            let subscription = square_subscription(&run.subscription, status);
            square_event(seconds, "subscription.updated", subscription)
        };
        [updated(1.002, "ACTIVE"), updated(1.213, "DEACTIVATED")]
    })
    .await;

    for run in runs {
        let row = app.subscription(&run.subscription).await;
        assert_eq!(
            [&row["status"], &row["provider_status"]],
            ["unpaid", "DEACTIVATED"]
        );
        assert_eq!(
            told(&app, "subscription", &run.subscription).await,
            run.told_in_turn("subscription.started", "subscription.past_due")
        );
    }
    assert_untroubled(&app).await;
}
