//! A story in one provider's words.

use bytes::Bytes;
use serde_json::Value;

use super::records::Record;

/// All that a provider sends and keeps about one payment.
#[derive(Default)]
pub struct RenderedStory {
    pub payment_id: String,
    pub(crate) sub_account: Option<String>,
    /// An authorisation that the provider keeps as a payment of its own.
    pub hold_id: Option<String>,
    /// The ID that a checkout holds before there is a payment, at a provider that has one.
    pub checkout_id: Option<String>,
    /// In the order in which they happened.
    pub webhooks: Vec<Webhook>,
    /// What the read API holds. Of two with one kind and ID, the later stands.
    pub(crate) records: Vec<Record>,
}

/// A webhook that is not signed yet.
#[derive(Clone)]
pub struct Webhook {
    pub id: String,
    pub body: Bytes,
}

/// A webhook, and the Unix time at which it is sent.
pub struct DatedWebhook {
    pub at: i64,
    pub webhook: Webhook,
}

impl DatedWebhook {
    pub(crate) fn new(at: i64, id: String, body: &Value) -> Self {
        let body = format!("{body:#}").into();
        let webhook = Webhook { id, body };
        Self { at, webhook }
    }
}

/// A file in which a provider lists the lines of its balance.
pub struct Report {
    pub file_name: String,
    pub text: String,
}

impl RenderedStory {
    pub(crate) fn new(payment_id: String) -> Self {
        Self {
            payment_id,
            ..Self::default()
        }
    }

    pub(crate) fn add_webhook(&mut self, id: String, body: &Value) {
        self.webhooks.push(Webhook {
            id,
            body: format!("{body:#}").into(),
        });
    }

    /// Whether any webhook has a field with exactly this text.
    pub(crate) fn has_in_webhooks(&self, text: &str) -> bool {
        self.webhooks_contain(&format!(": {}", Value::from(text)))
    }

    /// Whether any object in the webhooks or the records has this key.
    pub(crate) fn has_key(&self, key: &str) -> bool {
        let json = format!("{}:", Value::from(key));
        let is_in_record = |record: &Record| record.body.to_string().contains(&json);
        self.webhooks_contain(&json) || self.records.iter().any(is_in_record)
    }

    fn webhooks_contain(&self, json: &str) -> bool {
        let has_it = |webhook: &Webhook| String::from_utf8_lossy(&webhook.body).contains(json);
        self.webhooks.iter().any(has_it)
    }

    /// Has the read API show `body`, in the list `kind`.
    pub(crate) fn add_record(&mut self, kind: &'static str, id: &str, at: i64, body: &Value) {
        self.records.push(Record {
            kind,
            id: id.to_owned(),
            payment_id: self.payment_id.clone(),
            listed_at: at,
            body: body.clone(),
        });
    }
}
