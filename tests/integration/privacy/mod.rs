//! Erasing a customer, and the expiry of evidence.

mod customer;
mod evidence;
mod leftovers;
mod providers;
mod survival;

use serde_json::{Value, json};

use crate::support::stripe::{charge, event, with};
use crate::support::{App, Finished, pg_program};

/// A customer, with the texts that an erasure must remove.
struct Person {
    id: &'static str,
    name: &'static str,
    email: &'static str,
    street: &'static str,
}

const ERASED: Person = Person {
    id: "cus_1",
    name: "Firstname Erased",
    email: "erased@example.com",
    street: "1 Erased Street",
};

/// The other's ID is the beginning of this one.
const KEPT: Person = Person {
    id: "cus_12",
    name: "Firstname Kept",
    email: "kept@example.com",
    street: "2 Kept Street",
};

impl Person {
    fn texts(&self) -> [&'static str; 3] {
        [self.name, self.email, self.street]
    }

    /// `object`, with this person's data and without their ID.
    fn described_in(&self, object: Value) -> Value {
        let details =
            json!({"name": self.name, "email": self.email, "address": {"line1": self.street}});
        with(object, json!({"billing_details": details}))
    }

    /// A Stripe object of this customer.
    fn owns(&self, object: Value) -> Value {
        with(self.described_in(object), json!({"customer": self.id}))
    }

    fn pays(&self, payment: &str) -> Value {
        event("charge.succeeded", self.owns(charge(payment, 1000)))
    }

    fn is_updated(&self) -> Value {
        let customer = json!({"id": self.id, "object": "customer"});
        event("customer.updated", self.described_in(customer))
    }

    /// How often each of this person's texts is in the database.
    async fn traces(&self, app: &App) -> [usize; 3] {
        let dump = readable_dump(app).await;
        self.texts().map(|text| dump.matches(text).count())
    }

    async fn assert_is_stored(&self, app: &App) {
        assert!(!self.traces(app).await.contains(&0));
    }

    async fn assert_is_gone(&self, app: &App) {
        let dump = readable_dump(app).await;
        for text in self.texts() {
            assert_eq!(dump.lines().find(|line| line.contains(text)), None);
        }
    }
}

/// A plain `pg_dump`, with each `bytea` as text in place of hex. Postgres has undone its own
/// compression by then, and Hookledger has none.
async fn readable_dump(app: &App) -> String {
    let mut pg_dump = pg_program(&app.db.postgres, "pg_dump");
    pg_dump.arg(app.db.url());
    let dump = Finished::run(pg_dump).await.success().stdout;

    let mut readable = String::new();
    for cell in dump.split_inclusive(['\t', '\n']) {
        let Some(rest) = cell.strip_prefix(r"\\x") else {
            readable += cell;
            continue;
        };
        let (digits, separator) = rest.split_at(rest.len() - 1);
        readable += &String::from_utf8_lossy(&hex::decode(digits).unwrap());
        readable += separator;
    }
    readable
}

/// `erase --customer`, with further flags.
async fn erase(app: &App, id: &str, flags: &[&str]) -> Finished {
    let command = ["erase", "--customer", id, "--yes", "--json"];
    app.cli(&[&command, flags].concat()).await
}

/// The count that a result gives for one kind of thing that stays.
fn staying(result: &Value, kind: &str) -> Value {
    let stays = result["erasure"]["stays"].as_array().unwrap();
    let of_kind = stays.iter().find(|kept| kept["kind"] == kind);
    of_kind.map_or(Value::Null, |kept| kept["count"].clone())
}

async fn number_of(app: &App, event: &Value) -> String {
    let id = event["id"].as_str().unwrap();
    let select = format!("SELECT id FROM hookledger.inbox WHERE event_id = '{id}'");
    app.db.rows(&select).await[0].to_string()
}

/// Makes all events eight years older.
async fn age_events(app: &App) {
    app.db.wait_for_count("unpublished", 0).await;
    let age = "UPDATE hookledger.events SET received_at = received_at - interval '8 years'";
    app.db.execute(age).await;
}
