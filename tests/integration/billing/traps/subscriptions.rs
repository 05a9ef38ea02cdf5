//! Stripe's subscriptions.

use futures_util::future::join_all;
use serde_json::{Value, json};

use super::runs::{assert_untroubled, in_every_order, shown_time, told};
use crate::support::App;
use crate::support::billing::{
    CUSTOMER, MONTH, PERIOD_END, checkout, event_at, subscription, subscription_until,
};
use crate::support::stripe::with;

const CREATED: &str = "customer.subscription.created";
const UPDATED: &str = "customer.subscription.updated";
const DELETED: &str = "customer.subscription.deleted";

fn created(id: &str, status: &str) -> Value {
    event_at(0, CREATED, subscription(id, status))
}

fn updated(seconds: i64, object: Value, previous_attributes: Value) -> Value {
    let mut event = event_at(seconds, UPDATED, object);
    event["data"]["previous_attributes"] = previous_attributes;
    event
}

fn activated(id: &str) -> Value {
    updated(
        0,
        subscription(id, "active"),
        json!({"status": "incomplete"}),
    )
}

#[tokio::test]
async fn a_creation_that_comes_after_the_activation_leaves_it_active() {
    let app = App::start().await;
    let runs = in_every_order(&app, |run| {
        [
            created(&run.subscription, "incomplete"),
            activated(&run.subscription),
        ]
    })
    .await;

    for run in runs {
        assert_eq!(
            app.subscription(&run.subscription).await["status"],
            "active"
        );
        assert_eq!(
            told(&app, "subscription", &run.subscription).await,
            run.told_in_turn("subscription.updated", "subscription.started")
        );
    }
    assert_untroubled(&app).await;
}

#[tokio::test]
async fn a_creation_and_an_activation_that_are_handled_at_once_give_one_row() {
    let app = App::start().await;
    let _second_worker = app.replica(&["--role", "worker"]).await;
    let ids: Vec<String> = (0..20).map(|number| format!("sub_{number}")).collect();

    let mut events = Vec::new();
    for (number, id) in ids.iter().enumerate() {
        let mut pair = [created(id, "incomplete"), activated(id)];
        pair.rotate_left(number % 2);
        events.extend(pair);
    }
    let statuses = join_all(
        events
            .iter()
            .map(|event| app.post("shop", event.to_string())),
    )
    .await;
    assert_eq!(statuses, [200; 40]);
    app.settle().await;

    assert_eq!(app.db.count("subscriptions").await, 20);
    assert_eq!(
        app.db.count("subscriptions WHERE status = 'active'").await,
        20
    );
    for id in ids {
        let messages = told(&app, "subscription", &id).await;
        assert_eq!(
            messages.as_array().unwrap().last().unwrap(),
            "subscription.started"
        );
    }
    assert_eq!(
        app.db
            .count("outbox WHERE type = 'subscription.started'")
            .await,
        20
    );
    assert_untroubled(&app).await;
}

#[tokio::test]
async fn a_late_checkout_adds_its_reference_and_revives_nothing() {
    let app = App::start().await;
    let runs = in_every_order(&app, |run| {
        let ended = event_at(60, DELETED, subscription(&run.subscription, "canceled"));
        [ended, checkout(&run.subscription, "user_7")]
    })
    .await;

    for run in runs {
        let row = app.subscription(&run.subscription).await;
        assert_eq!([&row["status"], &row["reference"]], ["canceled", "user_7"]);

        let expected = if run.came_before(0, 1) {
            json!(["subscription.ended", "subscription.updated"])
        } else {
            json!(["subscription.ended"])
        };
        assert_eq!(
            told(&app, "subscription", &run.subscription).await,
            expected
        );
    }
    assert_untroubled(&app).await;
}

#[tokio::test]
async fn the_end_of_a_customers_old_subscription_leaves_the_new_one_alone() {
    let app = App::start().await;
    let runs = in_every_order(&app, |run| {
        let old = format!("{}_old", run.subscription);
        [
            created(&old, "active"),
            event_at(30, CREATED, subscription(&run.subscription, "active")),
            event_at(60, DELETED, subscription(&old, "canceled")),
        ]
    })
    .await;

    for run in runs {
        let old = app.subscription(&format!("{}_old", run.subscription)).await;
        assert_eq!(
            [&old["status"], &old["customer_id"]],
            ["canceled", CUSTOMER]
        );

        let new = app.subscription(&run.subscription).await;
        assert_eq!([&new["status"], &new["customer_id"]], ["active", CUSTOMER]);
        let messages = told(&app, "subscription", &run.subscription).await;
        assert_eq!(messages, json!(["subscription.started"]));
    }
    assert_untroubled(&app).await;
}

#[tokio::test]
async fn a_cancellation_that_is_withdrawn_within_its_second_has_one_result_and_a_doubt() {
    let app = App::start().await;
    let runs = in_every_order(&app, |run| {
        let active = subscription(&run.subscription, "active");
        let set = json!({"cancel_at": PERIOD_END, "cancel_at_period_end": true});
        let unset = json!({"cancel_at": null, "cancel_at_period_end": false});
        [
            created(&run.subscription, "active"),
            updated(60, with(active.clone(), set.clone()), unset),
            updated(60, active, set),
        ]
    })
    .await;

    let results = "SELECT DISTINCT status, cancel_at FROM hookledger.subscriptions";
    assert_eq!(app.db.rows(results).await.as_array().unwrap().len(), 1);
    for run in runs {
        let id = &run.subscription;
        assert_eq!(app.mismatches_of(id).await, json!(["tied_snapshots"]));

        // Whichever state stands, it is the last one that the app has heard of.
        let shown = app.subscription(id).await;
        assert_eq!(
            app.last_message_about(id).await["revision"],
            shown["revision"]
        );

        app.deliver([event_at(61, UPDATED, subscription(id, "active"))])
            .await;
        assert_eq!(app.subscription(id).await["cancel_at"], Value::Null);
    }
    assert_untroubled(&app).await;
}

#[tokio::test]
async fn previous_attributes_order_three_changes_of_one_second() {
    let app = App::start().await;
    let runs = in_every_order(&app, |run| {
        let change = |from, to| {
            updated(
                60,
                subscription(&run.subscription, to),
                json!({"status": from}),
            )
        };
        [
            change("paused", "unpaid"),
            change("unpaid", "past_due"),
            change("past_due", "active"),
        ]
    })
    .await;

    for run in runs {
        assert_eq!(
            app.subscription(&run.subscription).await["status"],
            "active"
        );
    }
    assert_untroubled(&app).await;
}

#[tokio::test]
async fn a_period_that_is_only_on_the_items_renews_one_that_was_on_the_subscription() {
    let app = App::start().await;
    let runs = in_every_order(&app, |run| {
        let mut old_shape = subscription(&run.subscription, "active");
        old_shape["current_period_end"] =
            old_shape["items"]["data"][0]["current_period_end"].take();
        let new_shape = subscription_until(&run.subscription, "active", PERIOD_END + MONTH);
        [
            event_at(0, CREATED, old_shape),
            event_at(60, UPDATED, new_shape),
        ]
    })
    .await;

    for run in runs {
        let row = app.subscription(&run.subscription).await;
        assert_eq!(
            row["current_period_end"],
            shown_time(&app, PERIOD_END + MONTH).await
        );

        let expected = if run.came_before(0, 1) {
            json!(["subscription.started", "subscription.renewed"])
        } else {
            json!(["subscription.started"])
        };
        assert_eq!(
            told(&app, "subscription", &run.subscription).await,
            expected
        );
    }
    assert_untroubled(&app).await;
}

#[tokio::test]
async fn a_cancel_at_without_its_flag_is_a_scheduled_cancellation() {
    let app = App::start().await;
    let runs = in_every_order(&app, |run| {
        let active = subscription(&run.subscription, "active");
        let scheduled = with(
            active,
            json!({"cancel_at": PERIOD_END, "cancel_at_period_end": false}),
        );
        [
            created(&run.subscription, "active"),
            updated(60, scheduled, json!({"cancel_at": null})),
        ]
    })
    .await;

    for run in runs {
        let row = app.subscription(&run.subscription).await;
        assert_eq!(row["status"], "active");
        assert_eq!(row["cancel_at"], shown_time(&app, PERIOD_END).await);

        let expected = if run.came_before(0, 1) {
            json!(["subscription.started", "subscription.updated"])
        } else {
            json!(["subscription.started"])
        };
        assert_eq!(
            told(&app, "subscription", &run.subscription).await,
            expected
        );
    }
    assert_untroubled(&app).await;
}

#[tokio::test]
async fn paused_collection_is_no_pause() {
    let app = App::start().await;
    let runs = in_every_order(&app, |run| {
        let active = subscription(&run.subscription, "active");
        let uncollected = with(active, json!({"pause_collection": {"behavior": "void"}}));
        [
            created(&run.subscription, "active"),
            updated(60, uncollected, json!({"pause_collection": null})),
        ]
    })
    .await;

    for run in runs {
        assert_eq!(
            app.subscription(&run.subscription).await["status"],
            "active"
        );
        let messages = told(&app, "subscription", &run.subscription).await;
        assert_eq!(messages, json!(["subscription.started"]));
    }
    assert_untroubled(&app).await;
}
