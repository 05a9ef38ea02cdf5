//! `attention.opened` and `attention.resolved`.

use serde::{Deserialize, Serialize};

use super::cause::{Cause, Urgency};
use super::stake::Stake;
use crate::domain::account::{Account, Mode};
use crate::domain::message::{Message, message_id};
use crate::domain::{InboxId, Timestamp};

/// No event causes these messages. The view `outbox` knows them by this, and shows null for their
/// event and their account.
const NO_EVENT: InboxId = 0;

/// It is also stored with its episode, so its keys are part of the storage format.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct MessageData {
    pub attention_id: String,
    pub cause: Cause,
    pub subject: Option<String>,
    pub problem: String,
    pub urgency: Urgency,
    pub count: Option<i64>,
    #[serde(flatten)]
    pub stake: Stake,
    pub advice: String,
    pub command: String,
    pub url: Option<String>,
    pub opened_at: Timestamp,
    /// 0 in the first message.
    pub reminder: u32,
}

impl MessageData {
    pub(super) fn opened(&self, now: Timestamp) -> Message {
        let identity = format!("opened\0{}", self.reminder);
        self.message("attention.opened", &identity, now)
    }

    pub(super) fn resolved(&self, now: Timestamp) -> Message {
        self.message("attention.resolved", "resolved", now)
    }

    fn message(&self, kind: &str, identity: &str, now: Timestamp) -> Message {
        let stand_in_account = Account {
            provider: "hookledger".to_owned(),
            name: String::new(),
            mode: Mode::Live,
        };
        Message {
            id: message_id(&format!("attention\0{}\0{identity}", self.attention_id)),
            kind: kind.to_owned(),
            account: stand_in_account,
            // This gives an episode's messages a lane, so they arrive in order.
            entity_id: Some(self.attention_id.clone()),
            inbox_id: NO_EVENT,
            timestamp: now,
            data: Some(serde_json::to_string(self).expect("it has only text for keys")),
        }
    }
}
