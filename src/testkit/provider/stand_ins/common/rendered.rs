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
