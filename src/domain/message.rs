//! What the user's app is told.

use serde::Serialize;
use sha2::{Digest, Sha256};

use super::account::{Account, Mode, PaymentKey};
use super::announce::Cause;
use super::payment::Payment;
use super::payment::milestones::Milestone;
use super::payment::state::State;
use super::{InboxId, Timestamp};

pub const PAYMENT_TYPES: [&str; 10] = [
    "payment.authorized",
    "payment.captured",
    "payment.capture_reversed",
    "payment.refunded",
    "payment.refund_reversed",
    "payment.disputed",
    "payment.dispute_reversed",
    "payment.failed",
    "payment.canceled",
    "payment.updated",
];

/// A message type, in which `*` stands for any text.
#[derive(Clone, PartialEq, Serialize, serde::Deserialize)]
pub struct Pattern(pub String);

impl Pattern {
    /// Whether it matches some type that begins with `prefix`.
    pub fn can_match_under(&self, prefix: &str) -> bool {
        match self.0.split_once('*') {
            Some((start, _)) => start.starts_with(prefix) || prefix.starts_with(start),
            None => self.0.starts_with(prefix),
        }
    }
}

/// The messages that a destination or a reader of the feed gets.
pub struct Subscription {
    pub types: Vec<Pattern>,
    pub modes: Vec<Mode>,
    /// The modes were asked for, and are not the default.
    pub names_modes: bool,
}

/// A message as the app gets it.
pub struct Outgoing {
    pub id: String,
    pub kind: String,
    pub timestamp: Timestamp,
    /// JSON. A provider's event is passed on byte for byte.
    pub data: Vec<u8>,
    /// The key of the event that caused it, where a trace needs that.
    pub event: Option<String>,
}

impl Outgoing {
    /// A body that is not JSON is passed on as text.
    pub fn as_json(data: Vec<u8>) -> Vec<u8> {
        match serde_json::from_slice::<&serde_json::value::RawValue>(&data) {
            Ok(_) => data,
            Err(_) => serde_json::json!(String::from_utf8_lossy(&data))
                .to_string()
                .into(),
        }
    }

    pub fn timestamp_text(&self) -> String {
        self.timestamp
            .to_rfc3339_opts(chrono::SecondsFormat::Secs, true)
    }

    pub fn body(&self) -> Vec<u8> {
        let head = format!(
            r#"{{"type":{},"timestamp":"{}","data":"#,
            serde_json::json!(self.kind),
            self.timestamp_text()
        );
        [head.as_bytes(), &self.data, b"}"].concat()
    }
}

#[derive(Clone, Debug)]
pub struct Message {
    /// Derived from what the message tells, so that it is the same after a restore from backup.
    pub id: String,
    pub kind: String,
    pub account: Account,
    pub payment_id: Option<String>,
    pub inbox_id: InboxId,
    pub timestamp: Timestamp,
    /// JSON. Without it, the data is the body of the inbox event.
    pub data: Option<String>,
}

#[derive(Serialize)]
struct PaymentData<'a> {
    provider: &'a str,
    account: &'a str,
    mode: Mode,
    payment_id: &'a str,
    #[serde(flatten)]
    state: &'a State,
    revision: i64,
    cause: Cause,
}

fn message_id(identity: &str) -> String {
    hex::encode(&Sha256::digest(identity)[..16])
}

impl Message {
    /// Passes a provider's event on as it came.
    pub fn forward(
        account: &Account,
        event_id: &str,
        event_type: &str,
        inbox_id: InboxId,
        at: Timestamp,
    ) -> Self {
        Self {
            id: message_id(&format!("event\0{account}\0{event_id}")),
            kind: format!("{}.{event_type}", account.provider),
            account: account.clone(),
            payment_id: None,
            inbox_id,
            timestamp: at,
            data: None,
        }
    }

    /// Tells of a milestone, with the payment's whole state.
    pub fn of_milestone(
        milestone: Milestone,
        PaymentKey { id, account }: &PaymentKey,
        payment: &Payment,
        inbox_id: InboxId,
        cause: Cause,
    ) -> Self {
        let data = PaymentData {
            provider: &account.provider,
            account: &account.name,
            mode: account.mode,
            payment_id: id,
            state: &payment.state,
            revision: payment.revision,
            cause,
        };
        Self {
            id: message_id(&format!("payment\0{account}\0{id}\0{}", milestone.name)),
            kind: milestone.message_type.to_owned(),
            account: account.clone(),
            payment_id: Some(id.clone()),
            inbox_id,
            timestamp: milestone.happened_at,
            data: Some(serde_json::to_string(&data).expect("plain fields serialise")),
        }
    }
}
