//! Tells an operator which events an action leaves without their effect.

use std::collections::{BTreeSet, HashMap};

use super::correction::Correction;
use super::notice::NoticeKind;
use crate::db::{self, Tx};
use crate::domain::InboxId;
use crate::domain::effect::Effect;
use crate::domain::outcome::{EventStatus, Outcome};

/// Names those of these events that have not ended well. Call it last in the transaction, since one
/// event can end the wait of another.
pub async fn report(tx: &mut Tx, ids: &[InboxId], correction: &mut Correction) -> db::Result<()> {
    let mut outcomes = HashMap::new();
    for outcome in db::outcomes::get_all(tx, ids).await? {
        outcomes.insert(outcome.inbox_id, outcome);
    }

    for id in BTreeSet::from_iter(ids.iter().copied()) {
        let outcome = outcomes.remove(&id).unwrap_or_else(|| Outcome::pending(id));
        if let Some(kind) = what_is_open(&outcome) {
            correction.add_to_notice(tx, kind, id).await?;
        }
    }
    Ok(())
}

/// Names the events that a change to their payment has left waiting, or made dead letters.
pub async fn report_stranded(
    tx: &mut Tx,
    changed: &[Outcome],
    correction: &mut Correction,
) -> db::Result<()> {
    for outcome in changed {
        let kind = match what_is_open(outcome) {
            Some(NoticeKind::StillFails) => NoticeKind::BecomesDeadLetter,
            Some(NoticeKind::AwaitsCapture) => NoticeKind::AwaitsCapture,
            _ => continue,
        };
        correction.add_to_notice(tx, kind, outcome.inbox_id).await?;
    }
    Ok(())
}

fn what_is_open(outcome: &Outcome) -> Option<NoticeKind> {
    match (outcome.status, outcome.effect) {
        (EventStatus::Succeeded | EventStatus::Discarded, _) => None,
        (EventStatus::Failed | EventStatus::Retrying, _) => Some(NoticeKind::StillFails),
        (EventStatus::Held, _) => Some(NoticeKind::Held),
        (EventStatus::Waiting, Some(Effect::AwaitsLookup)) => Some(NoticeKind::AwaitsLookup),
        (EventStatus::Waiting, Some(Effect::AwaitsCapture)) => Some(NoticeKind::AwaitsCapture),
        (EventStatus::Waiting | EventStatus::Processing, _) => Some(NoticeKind::Queued),
    }
}
