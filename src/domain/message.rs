//! What the user's app is told.

use serde::Serialize;
use sha2::{Digest, Sha256};

use super::account::{Account, Mode, PaymentKey};
use super::ledger::{Movement, Posting};
use super::state::{State, Status};
use super::words::words;
use super::{InboxId, Timestamp};

words! {
    Cause {
        Webhook = "webhook",
        Lookup = "lookup",
        Rebuild = "rebuild",
    }
}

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
#[derive(Clone, serde::Deserialize)]
pub struct Pattern(pub String);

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
            Err(_) => serde_json::json!(String::from_utf8_lossy(&data)).to_string().into(),
        }
    }

    pub fn timestamp_text(&self) -> String {
        self.timestamp.to_rfc3339_opts(chrono::SecondsFormat::Secs, true)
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

/// Decides which changes are announced, and what they give as their cause.
#[derive(Clone, Copy, Debug)]
pub struct Announce {
    pub cause: Cause,
    /// What happened before this time is booked in silence.
    pub from: Option<Timestamp>,
}

impl Announce {
    pub fn covers(self, happened_at: Timestamp) -> bool {
        self.from.is_none_or(|from| happened_at >= from)
    }
}

#[derive(Clone, Debug)]
pub struct Message {
    /// Derived from what the message tells, so that a restore from backup never gives one ID two meanings.
    pub id: String,
    pub kind: String,
    pub account: Account,
    pub payment_id: Option<String>,
    pub inbox_id: InboxId,
    pub timestamp: Timestamp,
    /// A payment's state as JSON. Without it, the data is the body of the inbox event.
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
}

/// One change of one payment.
pub struct Change<'a> {
    pub payment: &'a PaymentKey,
    pub revision: i64,
    pub before: &'a State,
    pub after: &'a State,
    pub postings: &'a [Posting],
    pub inbox_id: InboxId,
    pub at: Timestamp,
}

impl Change<'_> {
    /// A message for each milestone that the change crosses, each with the whole new state.
    pub fn messages(&self, announce: Announce) -> Vec<Message> {
        let mut milestones = self.milestones();
        milestones.retain(|(_, at)| announce.covers(*at));
        if milestones.is_empty() {
            return Vec::new();
        }
        let (PaymentKey { id, account }, revision) = (self.payment, self.revision);
        let data = PaymentData {
            provider: &account.provider,
            account: &account.name,
            mode: account.mode,
            payment_id: id,
            state: self.after,
            revision,
            cause: announce.cause,
        };
        let data = serde_json::to_string(&data).expect("plain fields serialise");
        let message = |(kind, timestamp): (&str, Timestamp)| Message {
            id: message_id(&format!("{kind}\0{account}\0{id}\0{revision}")),
            kind: kind.to_owned(),
            account: account.clone(),
            payment_id: Some(id.clone()),
            inbox_id: self.inbox_id,
            timestamp,
            data: Some(data.clone()),
        };
        milestones.into_iter().map(message).collect()
    }

    fn milestones(&self) -> Vec<(&'static str, Timestamp)> {
        let mut crossed = Vec::new();
        for &movement in Movement::ALL {
            let change = self.after.amounts[movement] - self.before.amounts[movement];
            let kind = match (movement, change.signum()) {
                (_, 0) => continue,
                (Movement::Capture, 1) => "payment.captured",
                (Movement::Capture, _) => "payment.capture_reversed",
                (Movement::Refund, 1) => "payment.refunded",
                (Movement::Refund, _) => "payment.refund_reversed",
                (Movement::Dispute, 1) => "payment.disputed",
                (Movement::Dispute, _) => "payment.dispute_reversed",
            };
            let postings = self.postings.iter().filter(|posting| posting.movement == movement);
            crossed.push((kind, postings.map(|posting| posting.effective_at).max().unwrap_or(self.at)));
        }
        let new_status = self.after.status != self.before.status;
        let new_reference = self.after.reference != self.before.reference;
        match self.after.status {
            Status::Authorized if new_status => crossed.push(("payment.authorized", self.at)),
            Status::Failed if new_status => crossed.push(("payment.failed", self.at)),
            Status::Canceled if new_status => crossed.push(("payment.canceled", self.at)),
            Status::Pending | Status::Failed | Status::Canceled => {}
            // The order reference can come after the money, and the app cannot ship without it.
            _ if new_reference && crossed.is_empty() => crossed.push(("payment.updated", self.at)),
            _ => {}
        }
        crossed
    }
}
