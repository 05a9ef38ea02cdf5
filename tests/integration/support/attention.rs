//! Checks for problems that run often, and the time between their messages.

use serde_json::Value;

use super::receiver::Receiver;
use super::{App, eventually};

/// It must stand before any table.
pub const CHECK_OFTEN: &str = "attention.check_every = '100ms'\n";

impl Receiver {
    /// The configuration of a destination that takes only `attention.*`.
    pub fn for_alerts(&self, name: &str, more: &str) -> String {
        self.destination(name, &format!("events = ['attention.*']\n{more}"))
    }

    /// The `attention.*` messages that it has had about this cause.
    pub fn alerts(&self, cause: &str) -> Vec<Value> {
        let messages = self.all().into_iter().map(|request| request.json());
        let about_it = messages.filter(|message| message["data"]["cause"] == cause);
        about_it.collect()
    }

    /// The `number`th message about this cause, counted from 1.
    pub async fn wait_for_alert(&self, cause: &str, number: usize) -> Value {
        eventually(&format!("message {number} about {cause}"), || async {
            self.alerts(cause).into_iter().nth(number - 1)
        })
        .await
    }
}

impl App {
    /// Waits until a check has run from its start to its end. Each prunes the row that this plants.
    pub async fn wait_for_check(&self) {
        let plant = "INSERT INTO hookledger.attention
                         (id, cause, opened_at, resolved_at, relapses, told_to, highest_count)
                     VALUES ('att_old', 'conflicts', 'epoch', 'epoch', 0, '{}', 0)";
        // The first can be pruned by a check that had already begun.
        for _ in 0..2 {
            self.db.execute(plant).await;
            let planted = "attention WHERE id = 'att_old'";
            self.db.wait_for_count(planted, 0).await;
        }
    }

    /// Makes all problems older by an SQL interval, and waits for a check.
    pub async fn let_pass(&self, time: &str) {
        self.wait_for_check().await;
        let age = format!(
            "SELECT pg_advisory_xact_lock(('x' || left(encode(sha256('attention'), 'hex'), 16))::bit(64)::bigint);
             UPDATE hookledger.attention
             SET opened_at = opened_at - span, told_at = told_at - span,
                 clear_since = clear_since - span, resolved_at = resolved_at - span
             FROM (SELECT interval '{time}') passed (span)"
        );
        self.db.execute(&age).await;
        self.wait_for_check().await;
    }

    /// Like `opened 0` for each message that was written about this cause, with its `reminder`.
    pub async fn told_of(&self, cause: &str) -> Vec<String> {
        let select = format!(
            "SELECT split_part(type, '.', 2) || ' ' || (payload #>> '{{data,reminder}}')
             FROM hookledger.outbox
             WHERE type LIKE 'attention.%' AND payload #>> '{{data,cause}}' = '{cause}'
             ORDER BY id"
        );
        serde_json::from_value(self.db.rows(&select).await).unwrap()
    }
}
