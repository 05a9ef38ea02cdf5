//! Stripe's invoices, and their links to payments and subscriptions.

use serde_json::{Value, json};

use super::runs::{Run, assert_untroubled, in_every_order, shown_time, told};
use crate::support::App;
use crate::support::billing::{
    CUSTOMER, PERIOD_END, event_at, invoice, invoice_payment, paid_by_customer, subscription,
    subscription_event,
};
use crate::support::stripe::{CREATED, event, intent, with};

fn invoice_of(run: &Run, status: &str) -> Value {
    invoice(&run.invoice, &run.subscription, status)
}

#[tokio::test]
async fn an_invoice_that_is_open_and_paid_in_one_second_is_paid() {
    let app = App::start().await;
    let runs = in_every_order(&app, |run| {
        [
            event("invoice.finalized", invoice_of(run, "open")),
            event("invoice.paid", invoice_of(run, "paid")),
        ]
    })
    .await;

    for run in runs {
        let row = app.invoice(&run.invoice).await;
        assert_eq!(
            json!([row["status"], row["amount_paid"]]),
            json!(["paid", 1250])
        );
        assert_eq!(
            told(&app, "invoice", &run.invoice).await,
            run.told_in_turn("invoice.updated", "invoice.paid")
        );
    }
    assert_eq!(app.transfers().await, json!([]));
    assert_untroubled(&app).await;
}

#[tokio::test]
async fn a_creation_that_comes_after_the_finalization_leaves_it_open() {
    let app = App::start().await;
    let runs = in_every_order(&app, |run| {
        [
            event("invoice.created", invoice_of(run, "draft")),
            event("invoice.finalized", invoice_of(run, "open")),
        ]
    })
    .await;

    for run in runs {
        assert_eq!(app.invoice(&run.invoice).await["status"], "open");
        assert_eq!(
            told(&app, "invoice", &run.invoice).await,
            run.told_in_turn("invoice.updated", "invoice.updated")
        );
    }
    assert_untroubled(&app).await;
}

#[tokio::test]
async fn an_invoice_with_only_a_parent_is_linked_to_its_subscription() {
    let app = App::start().await;
    let runs = in_every_order(&app, |run| {
        let only_parent = with(invoice_of(run, "paid"), json!({"subscription": null}));
        [
            event("invoice.paid", only_parent),
            subscription_event(0, &run.subscription, "active"),
        ]
    })
    .await;

    for run in runs {
        assert_eq!(
            app.invoice(&run.invoice).await["subscription_id"],
            run.subscription
        );
        assert_eq!(
            told(&app, "invoice", &run.invoice).await,
            json!(["invoice.paid"])
        );
        let message = app.last_message_about(&run.invoice).await;
        assert_eq!(message["subscription_id"], run.subscription);
    }
    assert_untroubled(&app).await;
}

#[tokio::test]
async fn a_charge_without_an_invoice_is_booked_at_once_and_linked_when_the_rest_is_in() {
    let app = App::start().await;
    let runs = in_every_order(&app, |run| {
        [
            paid_by_customer(&run.payment),
            invoice_payment(&run.invoice, &run.payment),
            event("invoice.paid", invoice_of(run, "paid")),
        ]
    })
    .await;

    for run in &runs {
        let links = json!([CUSTOMER, run.invoice, run.subscription, null]);
        assert_eq!(app.links(&run.payment).await, links, "{run:?}");

        // The invoice's own event adds a link only once the payment is joined to it.
        let updates = match (
            run.came_before(0, 1),
            run.came_before(0, 2),
            run.came_before(1, 2),
        ) {
            (true, _, true) => 2,
            (false, false, _) => 0,
            _ => 1,
        };
        let mut expected = vec!["payment.captured"];
        expected.extend(["payment.updated"].repeat(updates));
        assert_eq!(
            told(&app, "payment", &run.payment).await,
            json!(expected),
            "{run:?}"
        );
    }
    assert_eq!(
        app.transfers().await,
        json!(vec![json!(["capture", 1250]); runs.len()])
    );
    assert_untroubled(&app).await;
}

#[tokio::test]
async fn an_order_reference_that_looks_like_an_invoices_id_is_no_link() {
    let app = App::start().await;
    let runs = in_every_order(&app, |run| {
        let details = json!({"payment_details": {"order_reference": run.invoice}});
        let paid = with(intent(&run.payment, "succeeded", 1250, 1250), details);
        [
            event("payment_intent.succeeded", paid),
            event("invoice.paid", invoice_of(run, "paid")),
        ]
    })
    .await;

    for run in runs {
        assert_eq!(
            app.links(&run.payment).await,
            json!([null, null, null, null])
        );
        assert_eq!(
            told(&app, "payment", &run.payment).await,
            json!(["payment.captured"])
        );
    }
    assert_untroubled(&app).await;
}

#[tokio::test]
async fn a_trials_invoice_of_nothing_is_paid_without_a_payment() {
    let app = App::start().await;
    let runs = in_every_order(&app, |run| {
        let nothing = json!({"total": 0, "amount_due": 0, "amount_paid": 0});
        let free = with(invoice_of(run, "paid"), nothing);
        [
            event(
                "customer.subscription.created",
                subscription(&run.subscription, "trialing"),
            ),
            event("invoice.created", free.clone()),
            event("invoice.paid", free),
        ]
    })
    .await;

    for run in runs {
        assert_eq!(
            app.subscription(&run.subscription).await["status"],
            "trialing"
        );
        let row = app.invoice(&run.invoice).await;
        assert_eq!(json!([row["status"], row["total"]]), json!(["paid", 0]));
        assert_eq!(
            told(&app, "invoice", &run.invoice).await,
            json!(["invoice.paid"])
        );
    }
    assert_eq!(app.db.count("payments").await, 0);
    assert_eq!(app.transfers().await, json!([]));
    assert_untroubled(&app).await;
}

#[tokio::test]
async fn an_upcoming_invoice_is_only_forwarded() {
    let app = App::start().await;
    let runs = in_every_order(&app, |run| {
        let mut upcoming = invoice_of(run, "draft");
        upcoming.as_object_mut().unwrap().remove("id");
        [
            event("invoice.upcoming", upcoming),
            subscription_event(0, &run.subscription, "active"),
        ]
    })
    .await;

    let forwarded = app
        .db
        .count("outbox WHERE type = 'stripe.invoice.upcoming'")
        .await;
    assert_eq!(forwarded, runs.len() as i64);
    assert_eq!(app.db.count("invoices").await, 0);
    assert_eq!(app.db.count("outbox WHERE type LIKE 'invoice.%'").await, 0);
    assert_untroubled(&app).await;
}

#[tokio::test]
async fn a_renewal_invoices_period_end_is_not_the_subscriptions() {
    let app = App::start().await;
    let runs = in_every_order(&app, |run| {
        let last_period = json!({"billing_reason": "subscription_cycle", "period_end": CREATED});
        [
            subscription_event(0, &run.subscription, "active"),
            event_at(
                3600,
                "invoice.paid",
                with(invoice_of(run, "paid"), last_period),
            ),
        ]
    })
    .await;

    for run in runs {
        let row = app.subscription(&run.subscription).await;
        assert_eq!(
            row["current_period_end"],
            shown_time(&app, PERIOD_END).await
        );
        let messages = told(&app, "subscription", &run.subscription).await;
        assert_eq!(messages, json!(["subscription.started"]));
    }
    assert_untroubled(&app).await;
}

#[tokio::test]
async fn a_failed_payment_after_the_end_keeps_its_invoice_and_revives_nothing() {
    let app = App::start().await;
    let runs = in_every_order(&app, |run| {
        let ended = subscription(&run.subscription, "canceled");
        [
            event("customer.subscription.deleted", ended),
            event_at(60, "invoice.payment_failed", invoice_of(run, "open")),
        ]
    })
    .await;

    for run in runs {
        assert_eq!(
            app.subscription(&run.subscription).await["status"],
            "canceled"
        );
        let messages = told(&app, "subscription", &run.subscription).await;
        assert_eq!(messages, json!(["subscription.ended"]));

        assert_eq!(app.invoice(&run.invoice).await["status"], "open");
        let messages = told(&app, "invoice", &run.invoice).await;
        assert_eq!(messages, json!(["invoice.payment_failed"]));
    }
    assert_untroubled(&app).await;
}
