//! An unknown status or an unreadable snapshot changes no state, and stops no money.

use hookledger::testkit::provider::Dialect;
use hookledger::testkit::provider::stripe::ApiVersion;
use serde_json::{Value, json};

use super::bodies::{
    paddle_event, paddle_subscription, paddle_transaction, paypal_event, paypal_subscription,
    square_event, square_subscription,
};
use super::runs::{deliver_as, in_every_order_as, told};
use crate::support::billing::{CUSTOMER, PERIOD_END, event_at, invoice, subscription};
use crate::support::stripe::{CREATED, with};
use crate::support::{App, razorpay};

const STRIPE: Dialect = Dialect::Stripe(ApiVersion::ALL[0]);

fn razorpay_subscription(id: &str, status: &str) -> Value {
    json!({
        "id": id, "entity": "subscription", "status": status, "customer_id": CUSTOMER,
        "plan_id": "plan_1", "current_end": PERIOD_END, "paid_count": 1, "created_at": CREATED,
    })
}

/// An event about an active subscription, with these changes to it.
fn update(dialect: Dialect, second: u8, id: &str, changes: Value) -> Value {
    let changed = |subscription| with(subscription, changes);
    match dialect {
        Dialect::Paddle => {
            let data = changed(paddle_subscription(id, "active"));
            paddle_event(second.into(), "subscription.updated", data)
        }
        Dialect::PayPal => paypal_event(
            second.into(),
            "UPDATED",
            changed(paypal_subscription(id, "ACTIVE")),
        ),
        Dialect::Square => {
            let entity = changed(square_subscription(id, "ACTIVE"));
            square_event(second.into(), "subscription.updated", entity)
        }
        Dialect::Razorpay => {
            let entity = changed(razorpay_subscription(id, "active"));
            razorpay::event(
                "subscription.updated",
                CREATED + i64::from(second),
                &[&entity],
            )
        }
        _ => {
            let object = changed(subscription(id, "active"));
            event_at(second.into(), "customer.subscription.updated", object)
        }
    }
}

/// `[reason, error]` of each of an entity's dead letters.
async fn dead_letters(app: &App, id: &str) -> Vec<Value> {
    let query = format!(
        "SELECT reason, last_error FROM hookledger.dead_letters
         WHERE payment_id = '{id}' ORDER BY reason"
    );
    app.db.rows(&query).await.as_array().unwrap().clone()
}

fn assert_says(text: &Value, part: &str) {
    assert!(text.as_str().unwrap().contains(part), "{text}");
}

#[tokio::test]
async fn a_subscription_that_cannot_be_read_is_a_dead_letter_with_its_cause() {
    for (dialect, bad_time) in [
        (STRIPE, json!({"cancel_at": "soon"})),
        (
            Dialect::Paddle,
            json!({"current_billing_period": {"ends_at": "soon"}}),
        ),
        (
            Dialect::PayPal,
            json!({"billing_info": {"next_billing_time": "soon"}}),
        ),
        (Dialect::Square, json!({"canceled_date": "soon"})),
        (Dialect::Razorpay, json!({"current_end": "soon"})),
    ] {
        let app = App::of(dialect, "").await;
        let runs = in_every_order_as(&app, dialect, |run| {
            let id = &run.subscription;
            [
                update(dialect, 1, id, json!({})),
                update(dialect, 2, id, json!({"status": "dormant"})),
                update(dialect, 3, id, bad_time.clone()),
            ]
        })
        .await;

        for run in runs {
            let id = &run.subscription;
            assert_eq!(
                app.subscription(id).await["status"],
                "active",
                "{dialect:?}"
            );
            assert_eq!(
                told(&app, "subscription", id).await,
                json!(["subscription.started"])
            );

            let letters = dead_letters(&app, id).await;
            assert_eq!(
                [&letters[0][0], &letters[1][0]],
                ["format", "unknown_status"]
            );
            assert_says(
                &letters[0][1],
                bad_time.as_object().unwrap().keys().next().unwrap(),
            );
            assert_says(&letters[1][1], "dormant");
        }
    }
}

#[tokio::test]
async fn an_invoice_that_cannot_be_read_is_a_dead_letter_with_its_cause() {
    let at_stripe = |id, changes| {
        event_at(
            1,
            "invoice.updated",
            with(invoice(id, "sub_1", "open"), changes),
        )
    };
    let at_square = |id, changes| {
        let unpaid = json!({"id": id, "status": "UNPAID", "version": 1});
        square_event(1.0, "invoice.updated", with(unpaid, changes))
    };
    let at_razorpay = |id, changes| {
        let expired =
            json!({"id": id, "entity": "invoice", "status": "expired", "currency": "INR"});
        razorpay::event("invoice.expired", CREATED, &[&with(expired, changes)])
    };
    let unknown = || json!({"status": "dormant"});
    let bad_request = json!({"computed_amount_money": {"amount": "lots", "currency": "USD"}});

    for (dialect, of_unknown_status, with_bad_amount) in [
        (
            STRIPE,
            at_stripe("in_1", unknown()),
            at_stripe("in_2", json!({"total": "lots"})),
        ),
        (
            Dialect::Square,
            at_square("in_1", unknown()),
            at_square("in_2", json!({"payment_requests": [bad_request]})),
        ),
        (
            Dialect::Razorpay,
            at_razorpay("in_1", unknown()),
            at_razorpay("in_2", json!({"amount": "lots"})),
        ),
    ] {
        let app = App::of(dialect, "").await;
        deliver_as(&app, dialect, &of_unknown_status).await;
        deliver_as(&app, dialect, &with_bad_amount).await;

        assert_eq!(dead_letters(&app, "in_1").await[0][0], "unknown_status");
        let letter = &dead_letters(&app, "in_2").await[0];
        assert_eq!(letter[0], "format");
        assert_says(&letter[1], "is not a whole number");
        assert_eq!(app.db.count("invoices").await, 0);
    }
}

/// The cause of an entity's one open mismatch, which must be of an unreadable snapshot.
async fn cause_of_mismatch(app: &App, id: &str) -> Value {
    assert_eq!(app.mismatches_of(id).await, json!(["unreadable_snapshot"]));
    let query =
        format!("SELECT theirs -> 'cause' FROM hookledger.mismatches WHERE payment_id = '{id}'");
    app.db.rows(&query).await[0].clone()
}

#[tokio::test]
async fn a_razorpay_charge_is_booked_though_its_subscription_cannot_be_read() {
    let app = App::of(Dialect::Razorpay, "").await;
    for (changes, cause) in [
        (json!({"status": "dormant"}), "dormant"),
        (json!({"current_end": "soon"}), "current_end is not a time"),
    ] {
        let runs = in_every_order_as(&app, Dialect::Razorpay, |run| {
            let unreadable = with(
                razorpay_subscription(&run.subscription, "halted"),
                changes.clone(),
            );
            let payment = razorpay::payment(&run.payment, "card", "captured", CREATED);
            [
                update(Dialect::Razorpay, 1, &run.subscription, json!({})),
                razorpay::event(
                    "subscription.charged",
                    CREATED + 2,
                    &[&unreadable, &payment],
                ),
            ]
        })
        .await;

        for run in runs {
            assert_eq!(
                app.payment(&run.payment).await,
                json!(["captured", 50000, 0, 0])
            );
            assert_eq!(app.links(&run.payment).await[2], run.subscription);
            assert_eq!(
                app.subscription(&run.subscription).await["status"],
                "active"
            );
            assert_says(&cause_of_mismatch(&app, &run.subscription).await, cause);
        }
    }
    assert_eq!(app.unfinished_events().await, json!([]));
}

#[tokio::test]
async fn a_snapshot_without_an_id_has_its_mismatch_under_the_payment() {
    let app = App::of(Dialect::Razorpay, "").await;
    let nameless = razorpay_subscription("", "active");
    let payment = razorpay::payment("pay_1", "card", "captured", CREATED);
    let charged = razorpay::event("subscription.charged", CREATED, &[&nameless, &payment]);
    deliver_as(&app, Dialect::Razorpay, &charged).await;

    assert_eq!(app.transfers().await, json!([["capture", 50000]]));
    assert_says(
        &cause_of_mismatch(&app, "pay_1").await,
        "subscription.entity.id",
    );
    assert_eq!(app.db.count("subscriptions").await, 0);
}

#[tokio::test]
async fn a_paddle_sale_is_booked_though_it_cannot_be_read_as_an_invoice() {
    let app = App::of(Dialect::Paddle, "").await;
    let runs = in_every_order_as(&app, Dialect::Paddle, |run| {
        let billed = paddle_transaction(&run.payment, "billed", None);
        let mut paid = paddle_transaction(&run.payment, "paid", None);
        paid["details"]["totals"]["total"] = json!("lots");
        [
            paddle_event(1.0, "transaction.billed", billed),
            paddle_event(2.0, "transaction.paid", paid),
        ]
    })
    .await;

    for run in runs {
        let id = &run.payment;
        assert_eq!(app.payment(id).await, json!(["captured", 1250, 0, 0]));
        assert_eq!(app.invoice(id).await["status"], "open");
        assert_says(
            &cause_of_mismatch(&app, id).await,
            "totals.total is not a whole number",
        );
    }
    assert_eq!(app.unfinished_events().await, json!([]));
}
