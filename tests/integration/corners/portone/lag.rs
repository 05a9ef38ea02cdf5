//! An API that is behind its own notices.

use serde_json::{Value, json};

use super::{cancellation, cancelled, change, deliver, notice, paid, path_of, reconcile, start};
use crate::support::corners::orders_of;

fn ready(id: &str) -> Value {
    let mut payment = paid(id);
    payment["status"] = "READY".into();
    payment["statusChangedAt"] = payment["requestedAt"].clone();
    payment["amount"]["paid"] = 0.into();
    payment.as_object_mut().unwrap().remove("paidAt");
    payment
}

fn refunded(id: &str) -> Value {
    cancelled(paid(id), "CANCELLED", &[cancellation("c1", 10000)])
}

#[tokio::test]
async fn a_sale_and_its_refund_are_asked_for_again_in_either_order_of_their_notices() {
    let (app, api) = start("").await;
    for (number, order) in orders_of(2).into_iter().enumerate() {
        let id = &format!("o{number}");
        let steps = [
            ("Paid", ready(id), paid(id)),
            ("Cancelled", paid(id), refunded(id)),
        ];
        let mut newest = 0;
        for position in order {
            let (change, stale, fresh) = &steps[position];
            // An API that has caught up does not fall back.
            if position >= newest {
                let answers = [stale, stale, fresh].map(|payment| (200, payment.clone()));
                api.answer_in_turn(&path_of(fresh), answers);
                newest = position;
            }
            deliver(&app, &notice(change, fresh)).await;
        }
        assert_eq!(app.payment(id).await, json!(["refunded", 10000, 10000, 0]));
    }
    assert_eq!(
        (
            app.db.count("mismatches").await,
            app.db.count("dead_letters").await
        ),
        (0, 0)
    );
}

#[tokio::test]
async fn an_answer_that_stays_behind_opens_a_mismatch_until_a_reconciliation_bears_the_notice_out()
{
    let (app, api) = start("announce_from = 2026-03-01T00:00:00Z").await;
    change(&app, &api, "Paid", &paid("o0")).await;
    api.answer(&path_of(&paid("o1")), ready("o1"));

    deliver(&app, &notice("Paid", &paid("o1"))).await;
    assert_eq!(app.open_mismatches("o1").await, json!(["api_behind"]));
    assert_eq!(app.cli(&["status"]).await.code, 1);

    api.answer(&path_of(&paid("o1")), paid("o1"));
    api.answer("/payments", json!({"items": [paid("o0"), paid("o1")]}));
    assert_eq!(reconcile(&app, "other").await, 0);
    assert_eq!(app.payment("o1").await, json!(["captured", 10000, 0, 0]));
    assert_eq!(app.messages_of("o1").await, json!(["payment.captured"]));
    assert_eq!(app.db.count("dead_letters").await, 0);
}

#[tokio::test]
async fn a_payment_that_the_api_does_not_know_yet_is_asked_for_again() {
    let (app, api) = start("").await;
    let payment = paid("o1");
    api.answer_in_turn(
        &path_of(&payment),
        [(404, json!({})), (200, payment.clone())],
    );
    deliver(&app, &notice("Paid", &payment)).await;
    assert_eq!(app.payment("o1").await, json!(["captured", 10000, 0, 0]));
}
