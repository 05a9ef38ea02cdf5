//! Keeps what discarded events have made up from an app that has not had it yet.

use std::collections::{BTreeMap, HashSet};

use super::rederive::CorrectedEntity;
use crate::db::outbox::MessageHeader;
use crate::db::{self, Tx};
use crate::domain::InboxId;
use crate::domain::account::EntityKey;
use crate::services::outbox::withdraw_messages;

/// Withdraws or corrects the messages of these entities. Returns how many deliveries it canceled.
pub async fn withdraw_false_messages(
    tx: &mut Tx,
    corrected: &[CorrectedEntity],
    discredited: &HashSet<InboxId>,
) -> db::Result<u64> {
    if corrected.is_empty() {
        return Ok(0);
    }

    let names: Vec<&EntityKey> = corrected.iter().map(|entity| &entity.key.name).collect();
    let stored = db::outbox::headers(tx, &names).await?;
    let mut verdicts = Verdicts::default();
    for entity in corrected {
        // A payment can have the same name.
        let prefix = format!("{}.", entity.key.kind);
        let messages = stored.get(&entity.key.name).into_iter().flatten();
        let own: Vec<_> = messages.filter(|of| of.kind.starts_with(&prefix)).collect();
        verdicts.judge(entity, &own, discredited);
    }

    db::outbox::correct(tx, &verdicts.corrected).await?;
    withdraw_messages(tx, &verdicts.withdrawn, "its event was discarded").await
}

#[derive(Default)]
struct Verdicts {
    withdrawn: Vec<i64>,
    /// Each message's new state.
    corrected: BTreeMap<i64, serde_json::Value>,
}

impl Verdicts {
    /// `messages` are the entity's, oldest first.
    fn judge(
        &mut self,
        entity: &CorrectedEntity,
        messages: &[&MessageHeader],
        discredited: &HashSet<InboxId>,
    ) {
        let Some(true_state) = &entity.state else {
            self.withdrawn
                .extend(messages.iter().map(|message| message.id));
            return;
        };

        let mut suspects = from_first_discredited(messages, discredited);
        // No correction follows, so the last message is all that tells the app of the true state.
        if !entity.has_changed {
            suspects = suspects.split_last().map_or(&[], |(_, earlier)| earlier);
        }

        for message in suspects {
            if discredited.contains(&message.inbox_id) {
                self.withdrawn.push(message.id);
            } else if entity.has_changed {
                self.corrected.insert(message.id, true_state.fields());
            }
        }
    }
}

/// A false link can stand in later messages without having had one of its own. So only the messages
/// before the first discredited event are surely true.
fn from_first_discredited<'a>(
    messages: &'a [&'a MessageHeader],
    discredited: &HashSet<InboxId>,
) -> &'a [&'a MessageHeader] {
    let Some(&first_event) = discredited.iter().min() else {
        return &[];
    };
    let surely_true = messages.iter().take_while(|of| of.inbox_id < first_event);
    &messages[surely_true.count()..]
}
