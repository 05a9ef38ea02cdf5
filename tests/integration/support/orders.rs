//! Registering orders as an app does, and paying them.

use serde_json::{Value, json};

use super::stripe::{charge, event, with};
use super::{ADMIN_TOKEN, App, eventually};

/// A Stripe sale in USD that carries the order's reference.
pub fn paid_for(reference: &str, payment: &str, amount: i64) -> Value {
    event("charge.succeeded", charge_for(reference, payment, amount))
}

pub fn charge_for(reference: &str, payment: &str, amount: i64) -> Value {
    let metadata = json!({"metadata": {"order_id": reference}});
    with(charge(payment, amount), metadata)
}

/// The order's address on this admin port.
pub fn order_url(admin: &str, reference: &str) -> url::Url {
    let mut url: url::Url = format!("http://{admin}/api/v1/orders").parse().unwrap();
    url.path_segments_mut().unwrap().push(reference);
    url
}

impl App {
    /// The answer's status and body.
    pub async fn put_order(&self, reference: &str, body: impl ToString) -> (u16, Value) {
        let url = order_url(&self.server().admin, reference);
        let request = self.http.put(url).bearer_auth(ADMIN_TOKEN);
        let answer = request.body(body.to_string()).send().await.unwrap();
        (answer.status().as_u16(), answer.json().await.unwrap())
    }

    /// Registers an order in USD, and returns it.
    pub async fn expect_order(&self, reference: &str, amount: i64) -> Value {
        let terms = json!({"currency": "USD", "amount": amount});
        // A 503 may only mean that the machine is busy.
        let (status, order) = eventually("an answer other than 503", || async {
            Some(self.put_order(reference, &terms).await).filter(|(status, _)| *status != 503)
        })
        .await;
        assert_eq!(status, 200, "{order}");
        order
    }

    /// `[status, captured, refunded, disputed]`, or null if there is no such order.
    pub async fn order(&self, reference: &str) -> Value {
        let select = "SELECT status, captured, refunded, disputed FROM hookledger.orders";
        let rows = self
            .db
            .rows(&format!("{select} WHERE reference = '{reference}'"))
            .await;
        rows[0].clone()
    }

    /// The messages of these types that a new reader of the feed gets.
    pub async fn whole_feed(&self, types: &str) -> Vec<Value> {
        let (mut messages, mut cursor) = (Vec::new(), String::new());
        loop {
            let page = self.feed(&format!("types={types}&after={cursor}")).await;
            messages.extend(page["messages"].as_array().unwrap().clone());
            cursor = page["cursor"].as_str().unwrap().to_owned();
            if page["more"] == false {
                return messages;
            }
        }
    }

    pub async fn order_types_in_feed(&self) -> Vec<Value> {
        let messages = self.whole_feed("order.*").await.into_iter();
        messages.map(|message| message["type"].clone()).collect()
    }

    /// The types of the order's messages as they were written, also those that are withdrawn.
    pub async fn order_messages(&self, reference: &str) -> Value {
        self.db
            .rows(&format!(
                "SELECT type FROM hookledger.outbox
                 WHERE provider = 'app' AND payment_id = '{reference}'
                 ORDER BY id"
            ))
            .await
    }
}
