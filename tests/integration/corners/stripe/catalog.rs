//! Event types and statuses beyond those of an ordinary sale.

use serde_json::json;

use super::{asking, assert_nothing_needs_attention};
use crate::support::App;
use crate::support::stripe::{charge, event, intent, thin, with};

#[tokio::test]
async fn money_that_is_no_sale_opens_a_mismatch_only_if_it_is_the_merchants_and_unexplained() {
    let app = App::start().await;
    let object =
        |id: &str, kind: &str| json!({"id": id, "object": kind, "amount": 700, "currency": "usd"});
    let cash = |kind: &str| {
        let transaction = json!({
            "id": format!("ccsbtxn_{kind}"), "object": "customer_cash_balance_transaction", "type": kind,
            "net_amount": 700, "currency": "usd",
        });
        event("customer_cash_balance_transaction.created", transaction)
    };
    app.deliver([
        event("topup.succeeded", object("tu_1", "topup")),
        event("transfer.created", object("tr_1", "transfer")),
        event(
            "application_fee.created",
            object("fee_1", "application_fee"),
        ),
        event(
            "issuing_dispute.funds_reinstated",
            object("idp_1", "issuing.dispute"),
        ),
        event(
            "hologram.renamed",
            json!({"id": "holo_0", "object": "hologram"}),
        ),
        cash("funded"),
        cash("applied_to_payment"),
    ])
    .await;
    assert_nothing_needs_attention(&app).await;

    app.deliver([
        cash("adjusted_for_overdraft"),
        cash("transferred_to_balance"),
        cash("teleported"),
        event("hologram.paid", object("holo_1", "hologram")),
    ])
    .await;
    let open = "SELECT payment_id, kind, theirs->'amount' FROM hookledger.mismatches ORDER BY id";
    let ids = [
        "ccsbtxn_adjusted_for_overdraft",
        "ccsbtxn_transferred_to_balance",
        "ccsbtxn_teleported",
        "holo_1",
    ];
    assert_eq!(
        app.db.rows(open).await,
        json!(ids.map(|id| json!([id, "unbooked_money", 700])))
    );
    assert_eq!(app.transfers().await, json!([]));
}

#[tokio::test]
async fn an_unlisted_event_type_that_shows_a_charge_is_booked() {
    let app = App::start().await;
    app.deliver([event("payment.created", charge("pi_1", 1000))])
        .await;
    assert_eq!(app.payment("pi_1").await, json!(["captured", 1000, 0, 0]));
}

#[tokio::test]
async fn a_hold_that_runs_out_is_no_dead_letter() {
    let app = App::start().await;
    app.deliver([
        event(
            "payment_intent.requires_action",
            intent("pi_1", "requires_reauthorization", 1000, 0),
        ),
        event("payment_intent.expired", intent("pi_1", "expired", 1000, 0)),
    ])
    .await;
    assert_eq!(app.payment("pi_1").await, json!(["canceled", 0, 0, 0]));
    assert_nothing_needs_attention(&app).await;
}

#[tokio::test]
async fn an_answer_that_is_behind_its_thin_event_is_asked_for_again() {
    let (app, api) = asking("worker.retry = ['1ms', '1ms', '1ms']").await;
    let answers = [
        intent("pi_1", "processing", 1000, 0),
        intent("pi_1", "succeeded", 1000, 1000),
    ];
    api.answer_in_turn(
        "/v1/payment_intents/pi_1",
        answers.map(|answer| (200, answer)),
    );

    app.deliver([with(
        thin("payment_intent", "pi_1"),
        json!({"type": "v1.payment_intent.succeeded"}),
    )])
    .await;
    app.settle_lookups().await;
    assert_eq!(app.payment("pi_1").await, json!(["captured", 1000, 0, 0]));
    assert_nothing_needs_attention(&app).await;
}
