//! Toss Payments, and what the look-ups of every provider share.

mod cancels;
mod deposits;
mod hints;
mod lag;
mod signed;

use hookledger::testkit::provider::Dialect;
use serde_json::{Value, json};

use crate::support::App;
use crate::support::corners::Scripted;

const REQUESTED: &str = "2026-11-27T10:00:00+09:00";
const APPROVED: &str = "2026-11-28T15:00:00+09:00";
const LATER: &str = "2026-11-29T09:00:00+09:00";
const QUICK_RETRIES: &str = "[worker]\nretry = ['1ms', '1ms']";
const NO_RETRY_SOON: &str = "[worker]\nretry = ['1h']";

/// The service with a Toss endpoint, and the API that it asks.
struct Shop {
    app: App,
    api: Scripted,
}

impl Shop {
    /// `changes` are further keys of the endpoint, and then other sections.
    async fn start(changes: &str) -> Self {
        let api = Scripted::start().await;
        let app = App::of(Dialect::Toss, &format!("{}{changes}", api.api("off"))).await;
        Self { app, api }
    }

    /// What the API gives for this payment from now on, by its key and by its order.
    fn shows(&self, payment: &Value) {
        self.api.answer(
            &by_key(payment["paymentKey"].as_str().unwrap()),
            payment.clone(),
        );
        self.api.answer(
            &format!(
                "/v1/payments/orders/{}",
                payment["orderId"].as_str().unwrap()
            ),
            payment.clone(),
        );
    }

    async fn post_signed(&self, event: &Value) {
        assert_eq!(self.app.post_as(Dialect::Toss, "", event).await, 200);
    }

    /// Posts it, and waits for all that follows from it.
    async fn deliver(&self, event: &Value) {
        self.post_signed(event).await;
        self.app.settle_lookups().await;
    }

    async fn post_unsigned(&self, event: &Value) -> u16 {
        self.app
            .http
            .post(self.app.url("other"))
            .json(event)
            .send()
            .await
            .unwrap()
            .status()
            .as_u16()
    }

    async fn hint(&self, key: &str) {
        assert_eq!(
            self.post_unsigned(&changed(&paid(key, 1), APPROVED)).await,
            200
        );
        self.app.settle_lookups().await;
    }

    async fn reconcile(&self) -> i32 {
        self.api.answer("/v1/transactions", json!([]));
        self.app
            .cli(&[
                "reconcile",
                "--endpoint",
                "other",
                "--since",
                "1d",
                "--trust-key",
            ])
            .await
            .code
    }

    /// Waits until a look-up has been put off.
    async fn until_backing_off(&self) {
        self.app
            .db
            .wait_for_count("lookups WHERE last_error IS NOT NULL AND lease IS NULL", 1)
            .await;
    }
}

fn by_key(key: &str) -> String {
    format!("/v1/payments/{key}")
}

fn by_order(key: &str) -> String {
    format!("/v1/payments/orders/order-{key}")
}

/// A Payment that has never been approved.
fn unpaid(key: &str, status: &str, amount: i64) -> Value {
    json!({
        "mId": "shop", "version": "2022-11-16", "paymentKey": key, "orderId": format!("order-{key}"),
        "status": status, "currency": "KRW", "totalAmount": amount, "balanceAmount": amount,
        "requestedAt": REQUESTED, "approvedAt": null, "cancels": null,
    })
}

fn awaiting_deposit(key: &str, amount: i64) -> Value {
    unpaid(key, "WAITING_FOR_DEPOSIT", amount)
}

fn paid(key: &str, amount: i64) -> Value {
    let mut payment = unpaid(key, "DONE", amount);
    payment["approvedAt"] = json!(APPROVED);
    payment
}

fn cancel(key: &str, status: &str, amount: i64) -> Value {
    json!({
        "transactionKey": format!("cancel-{key}"), "cancelAmount": amount, "canceledAt": LATER, "cancelStatus": status,
    })
}

/// A sale of 10,000 with a cancel of 4,000.
fn with_cancel(key: &str, cancel_status: &str) -> Value {
    let mut payment = paid(key, 10_000);
    payment["cancels"] = json!([cancel(key, cancel_status, 4000)]);
    if cancel_status == "DONE" {
        payment["status"] = json!("PARTIAL_CANCELED");
        payment["balanceAmount"] = json!(6000);
    }
    payment
}

fn changed(payment: &Value, at: &str) -> Value {
    json!({ "eventType": "PAYMENT_STATUS_CHANGED", "createdAt": at, "data": payment })
}

fn deposit_callback(key: &str, status: &str, at: &str) -> Value {
    json!({
        "createdAt": at, "secret": "ps_1", "status": status, "transactionKey": format!("{key}-{at}"),
        "orderId": format!("order-{key}"),
    })
}
