//! PortOne's odd corners.

mod lag;
mod money;
mod stores;

use hookledger::testkit::provider::Dialect;
use serde_json::{Value, json};

use crate::support::App;
use crate::support::corners::Scripted;

const PAID_AT: &str = "2026-03-02T01:00:00Z";
const CANCELLED_AT: &str = "2026-03-05T01:00:00Z";

/// A live endpoint, whose look-ups are tried again quickly. `changes` are further keys of the endpoint.
async fn start(changes: &str) -> (App, Scripted) {
    let api = Scripted::start().await;
    let retry = "[worker]\nretry = ['50ms', '50ms', '50ms']";
    let settings = format!("mode = 'live'\n{}{changes}\n{retry}", api.api("off"));
    (App::of(Dialect::PortOne, &settings).await, api)
}

/// A card payment of KRW 10000 in `store-a`.
fn paid(id: &str) -> Value {
    json!({
        "status": "PAID", "id": id, "transactionId": "attempt-1", "storeId": "store-a", "version": "V2",
        "channel": {"type": "LIVE"}, "method": {"type": "PaymentMethodCard"}, "currency": "KRW",
        "amount": {"total": 10000, "taxFree": 0, "discount": 0, "paid": 10000, "cancelled": 0},
        "requestedAt": "2026-03-02T00:59:00Z", "statusChangedAt": PAID_AT, "paidAt": PAID_AT, "disputes": [],
    })
}

fn cancellation(id: &str, amount: i64) -> Value {
    json!({
        "status": "SUCCEEDED", "id": id, "totalAmount": amount, "trigger": "API",
        "requestedAt": CANCELLED_AT, "cancelledAt": CANCELLED_AT,
    })
}

fn cancelled(mut payment: Value, status: &str, cancellations: &[Value]) -> Value {
    let amounts = cancellations
        .iter()
        .map(|cancellation| cancellation["totalAmount"].as_i64().unwrap());
    payment["amount"]["cancelled"] = amounts.sum::<i64>().into();
    payment["status"] = status.into();
    payment["statusChangedAt"] = CANCELLED_AT.into();
    payment["cancellations"] = cancellations.into();
    payment.as_object_mut().unwrap().remove("disputes");
    payment
}

/// The notice of the change that left the payment like this.
fn notice(change: &str, payment: &Value) -> Value {
    let mut data = json!({"paymentId": payment["id"], "storeId": payment["storeId"], "transactionId": "attempt-1"});
    if let Some(last) = payment["cancellations"]
        .as_array()
        .and_then(|all| all.last())
    {
        data["cancellationId"] = last["id"].clone();
    }
    json!({"type": format!("Transaction.{change}"), "timestamp": payment["statusChangedAt"], "data": data})
}

fn path_of(payment: &Value) -> String {
    format!("/payments/{}", payment["id"].as_str().unwrap())
}

async fn post(app: &App, notice: &Value) {
    let webhook_id = format!("webhook-{}", crate::support::unique_number());
    assert_eq!(
        app.post_as(Dialect::PortOne, &webhook_id, notice).await,
        200
    );
}

async fn deliver(app: &App, notice: &Value) {
    post(app, notice).await;
    app.settle_lookups().await;
}

/// The API shows the payment like this, and PortOne sends the notice of that.
async fn change(app: &App, api: &Scripted, change: &str, payment: &Value) {
    api.answer(&path_of(payment), payment.clone());
    deliver(app, &notice(change, payment)).await;
}

async fn reconcile(app: &App, endpoint: &str) -> i32 {
    let run = app
        .cli(&["reconcile", "--endpoint", endpoint, "--since", "2026-03-01"])
        .await;
    eprintln!("{run:?}");
    app.settle_lookups().await;
    run.code
}
