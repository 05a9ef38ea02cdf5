//! A subscription's life in one provider's words.

use serde_json::Value;

use super::formats::instant;
use super::records::Record;
use super::rendered::Webhook;
use crate::testkit::provider::life::LifeTruth;

/// All that a provider sends and keeps about one subscription, its invoices and its payments.
pub struct RenderedLife {
    pub truth: LifeTruth,
    /// In the order in which they happened.
    pub webhooks: Vec<Webhook>,
    /// What the read API holds. Of two with one kind and ID, the later stands.
    pub(crate) records: Vec<Record>,
}

/// Collects a life's webhooks and records while a stand-in plays it.
#[derive(Default)]
pub struct Outbox {
    webhooks: Vec<Webhook>,
    records: Vec<Record>,
}

impl Outbox {
    /// The position that the next webhook gets.
    pub fn position(&self) -> usize {
        self.webhooks.len()
    }

    /// The time of the next webhook, in this second. Its milliseconds are its position, so they
    /// rise from one webhook to the next.
    pub fn precise_time(&self, at: i64) -> String {
        let second = instant(at).format("%Y-%m-%dT%H:%M:%S");
        assert!(self.position() < 1000, "a life has fewer webhooks");
        format!("{second}.{:03}Z", self.position())
    }

    pub fn add_webhook(&mut self, id: String, body: &Value) {
        self.webhooks.push(Webhook {
            id,
            body: format!("{body:#}").into(),
        });
    }

    /// Has the read API show `body`, in the list `kind`.
    pub fn add_record(&mut self, kind: &'static str, id: &str, at: i64, body: &Value) {
        self.records.push(Record {
            kind,
            id: id.to_owned(),
            payment_id: id.to_owned(),
            listed_at: at,
            body: body.clone(),
        });
    }

    /// The same for an object that has its ID in `id`.
    pub fn add_object(&mut self, kind: &'static str, at: i64, object: &Value) {
        let id = object["id"].as_str().expect("the object has an ID");
        self.add_record(kind, id, at, object);
    }

    pub fn finish(self, truth: LifeTruth) -> RenderedLife {
        RenderedLife {
            truth,
            webhooks: self.webhooks,
            records: self.records,
        }
    }
}
