//! Adyen's webhooks. Most stories are told twice: with basic auth, which vouches for an item's unsigned
//! fields, and without it.

mod batches;
mod capture;
mod codes;
mod retries;

use hookledger::testkit::provider::{Dialect, SignedRequest, Webhook};
use serde_json::{Value, json};

use crate::support::App;
use crate::support::adyen::{MANUAL, batch, item};
use crate::support::corners::orders_of;
use crate::support::dialects::signed;

const PASSWORD: &str = "pass word";

/// A service with one Adyen endpoint.
struct Shop {
    app: App,
    has_basic_auth: bool,
}

/// An item of a story, before it is given a payment.
#[derive(Clone)]
struct Event {
    code: &'static str,
    /// What follows the payment's reference in the item's own. Empty for the payment itself.
    suffix: &'static str,
    cents: i64,
    /// In place of the usual ones.
    fields: Value,
}

fn event(code: &'static str, suffix: &'static str, cents: i64) -> Event {
    Event {
        code,
        suffix,
        cents,
        fields: json!({}),
    }
}

impl Event {
    fn with(mut self, field: &str, value: impl Into<Value>) -> Self {
        self.fields[field] = value.into();
        self
    }

    fn of(&self, payment: &str) -> Value {
        let mut item = item(
            self.code,
            payment,
            &format!("{payment}{}", self.suffix),
            self.cents,
        );
        item["eventDate"] = "2026-03-14T13:30:00+01:00".into();
        for (field, value) in self.fields.as_object().unwrap() {
            item[field] = value.clone();
        }
        item
    }
}

/// The item with its `hmacSignature`.
fn sign(item: Value) -> Value {
    let webhook = Webhook {
        id: String::new(),
        body: batch(false, item).to_string().into(),
    };
    let batch: Value = serde_json::from_slice(&signed(MANUAL, &webhook).body).unwrap();
    batch["notificationItems"][0]["NotificationRequestItem"].clone()
}

impl Shop {
    async fn with_basic_auth(dialect: Dialect) -> Self {
        Self {
            app: App::of(dialect, "basic_auth.file = 'basic'").await,
            has_basic_auth: true,
        }
    }

    async fn without_basic_auth(dialect: Dialect) -> Self {
        Self {
            app: App::of(dialect, "").await,
            has_basic_auth: false,
        }
    }

    /// Posts these items as they are, in one batch. Returns the answer's status and body.
    async fn post(&self, items: &[Value], password: Option<&str>) -> (u16, String) {
        let items = Vec::from_iter(
            items
                .iter()
                .map(|item| json!({ "NotificationRequestItem": item })),
        );
        let body = json!({ "live": "false", "notificationItems": items })
            .to_string()
            .into();
        let mut request = self.app.request(SignedRequest {
            headers: Vec::new(),
            body,
        });
        if let Some(password) = password {
            request = request.basic_auth("adyen", Some(password));
        }
        let answer = request.send().await.unwrap();
        (answer.status().as_u16(), answer.text().await.unwrap())
    }

    /// Signs and posts each item, and then waits until all are booked.
    async fn deliver(&self, items: impl IntoIterator<Item = Value>) {
        let password = self.has_basic_auth.then_some(PASSWORD);
        for item in items {
            assert_eq!(
                self.post(&[sign(item)], password).await,
                (200, "[accepted]".to_owned())
            );
        }
        self.app.settle().await;
    }

    /// Tells the story in each of its orders, to a payment of its own. Returns those, which begin with `name`.
    async fn in_every_order(&self, name: &str, story: &[Event]) -> Vec<String> {
        let orders = orders_of(story.len());
        let payments = Vec::from_iter((0..orders.len()).map(|number| format!("{name}{number}")));
        for turn in 0..story.len() {
            let items = orders
                .iter()
                .zip(&payments)
                .map(|(order, payment)| story[order[turn]].of(payment));
            self.deliver(items).await;
        }
        payments
    }

    /// `state` is `[status, captured, refunded, disputed]`, and `open` holds kinds of mismatches.
    async fn expect(&self, payments: &[String], state: Value, open: &[&str]) {
        for payment in payments {
            let found = (
                self.app.payment(payment).await,
                self.app.open_mismatches(payment).await,
            );
            assert_eq!(found, (state.clone(), json!(open)), "{payment}");
        }
    }

    /// Reads a report with these rows for each payment: a record type, a suffix as in [`Event`], and euros.
    /// They are an hour apart.
    async fn reconcile(&self, payments: &[String], rows: &[[&str; 3]]) {
        let mut report =
            "Merchant Account,Psp Reference,Booking Date,TimeZone,Record Type,Payment Currency,\
                          Authorised (PC),Captured (PC),Modification Psp Reference\n"
                .to_owned();
        for payment in payments {
            for (hour, [record, suffix, euros]) in (14..).zip(rows) {
                let date = format!("2026-03-14 {hour}:00:00,CET");
                report +=
                    &format!("Shop,{payment},{date},{record},EUR,,{euros},{payment}{suffix}\n");
            }
        }
        self.app.write("report.csv", report);
        self.app
            .cli(&["reconcile", "--endpoint", "other", "--file", "report.csv"])
            .await
            .success();
    }

    async fn expect_all_is_well(&self) {
        assert_eq!(self.app.db.count("dead_letters").await, 0);
        assert_eq!(
            self.app
                .db
                .count("mismatches WHERE resolved_at IS NULL")
                .await,
            0
        );
        self.app.cli(&["audit"]).await.success();
    }
}
