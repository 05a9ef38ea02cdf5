//! PayPal's odd corners. Every payment here is a sale of USD 40.00.

mod disputes;
mod door;
mod lag;
mod search;

use chrono::{DateTime, SecondsFormat, TimeDelta, Utc};
use hookledger::testkit::provider::Dialect;
use serde_json::{Value, json};

use crate::support::App;
use crate::support::corners::{Scripted, orders_of};

const SEARCH: &str = "/v1/reporting/transactions";

/// The service, and the API that it asks.
struct Shop {
    app: App,
    api: Scripted,
}

impl Shop {
    async fn open() -> Self {
        let api = Scripted::start().await;
        api.answer("/v1/oauth2/token", json!({"access_token": "token"}));
        api.answer("/v1/notifications/webhooks-events", json!({"events": []}));
        let settings = format!(
            "{}[worker]\nretry = ['10ms', '10ms', '10ms']",
            api.api("off")
        );
        Self {
            app: App::of(Dialect::PayPal, &settings).await,
            api,
        }
    }

    /// Makes the sale true at PayPal, and returns its event.
    fn sale(&self, payment: &str) -> Value {
        let capture = capture(payment, "COMPLETED");
        self.api
            .answer(&format!("/v2/payments/captures/{payment}"), capture.clone());
        event(
            &format!("WH-{payment}-sale"),
            "PAYMENT.CAPTURE.COMPLETED",
            capture,
        )
    }

    /// The same for a reversal of the whole sale, whose ID is the payment's with `-REV`.
    fn reversal(&self, payment: &str) -> Value {
        let id = format!("{payment}-REV");
        let reversal = refund(&id, payment, "COMPLETED", "-40.00");
        self.api
            .answer(&format!("/v2/payments/refunds/{id}"), reversal.clone());
        event(&format!("WH-{id}"), "PAYMENT.CAPTURE.REVERSED", reversal)
    }

    /// Posts each event, and waits for its look-up before the next.
    async fn deliver(&self, events: impl IntoIterator<Item = &Value>) {
        for event in events {
            assert_eq!(
                self.app
                    .post_as(Dialect::PayPal, event["id"].as_str().unwrap(), event)
                    .await,
                200
            );
            self.app.settle_lookups().await;
        }
    }

    /// Delivers the events that `story` gives for a payment, in each order to another payment, which it returns.
    async fn in_every_order<const N: usize>(
        &self,
        name: &str,
        story: impl Fn(&str) -> [Value; N],
    ) -> Vec<String> {
        let play = async |(number, order): (usize, Vec<usize>)| {
            let payment = format!("{name}{number}");
            let events = story(&payment);
            self.deliver(order.into_iter().map(|position| &events[position]))
                .await;
            payment
        };
        futures_util::future::join_all(orders_of(N).into_iter().enumerate().map(play)).await
    }

    /// Expects the payment's `[captured, refunded, disputed]`, and the kinds of its open mismatches.
    async fn assert_ends(&self, payment: &str, amounts: [i64; 3], mismatches: &[&str]) {
        let booked = self.app.payment(payment).await;
        assert_eq!(
            json!([booked[1], booked[2], booked[3]]),
            json!(amounts),
            "{payment}"
        );
        assert_eq!(
            self.app.open_mismatches(payment).await,
            json!(mismatches),
            "{payment}"
        );
        assert_eq!(
            self.app
                .db
                .rows("SELECT last_error FROM hookledger.dead_letters")
                .await,
            json!([])
        );
    }

    async fn forwarded(&self) -> i64 {
        self.app.db.count("outbox WHERE type LIKE 'paypal.%'").await
    }
}

fn usd(value: &str) -> Value {
    json!({"currency_code": "USD", "value": value})
}

fn ago(span: TimeDelta) -> DateTime<Utc> {
    DateTime::from_timestamp((Utc::now() - span).timestamp(), 0).unwrap()
}

fn written(time: DateTime<Utc>) -> String {
    time.to_rfc3339_opts(SecondsFormat::Secs, true)
}

fn event(id: &str, event_type: &str, resource: Value) -> Value {
    json!({"id": id, "event_version": "1.0", "event_type": event_type, "resource": resource})
}

fn capture(id: &str, status: &str) -> Value {
    json!({"id": id, "status": status, "amount": usd("40.00")})
}

fn refund(id: &str, payment: &str, status: &str, value: &str) -> Value {
    let up = json!({"rel": "up", "href": format!("https://api.paypal.invalid/v2/payments/captures/{payment}")});
    json!({"id": id, "status": status, "amount": usd(value), "links": [up]})
}

/// The payment's dispute, whose ID is the payment's with `-D`. It has ended, and lists no movements.
fn dispute(payment: &str, outcome: &str) -> Value {
    json!({
        "dispute_id": format!("{payment}-D"), "status": "RESOLVED", "dispute_amount": usd("40.00"),
        "disputed_transactions": [{"seller_transaction_id": payment}],
        "dispute_outcome": {"outcome_code": outcome},
    })
}

/// Each is the type and the value of a movement of the seller's money.
fn with_movements(mut dispute: Value, movements: &[(&str, &str)]) -> Value {
    let movement = |(direction, value): &(&str, &str)| json!({"party": "SELLER", "type": direction, "reason": "DISPUTE_SETTLEMENT", "amount": usd(value)});
    dispute["fund_movements"] = movements.iter().map(movement).collect();
    dispute
}
