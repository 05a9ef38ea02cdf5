//! Applies the events that were held behind a dead letter, once an operator has settled that.

use super::rederive::Announcing;
use crate::config::Config;
use crate::db::{self, Tx};
use crate::domain::InboxId;
use crate::domain::effect::Effect;
use crate::domain::outcome::Outcome;
use crate::services::booking::apply_now;
use crate::services::correction::Correction;
use crate::services::translation::TranslatedEvent;

/// Bounds the bodies in memory.
const EVENTS_AT_ONCE: usize = 400;

/// Applies what was held behind dead letters of the `settled` events' entities. An event that still
/// has a dead letter before it stays held. Returns all that were held.
pub async fn release_held(
    tx: &mut Tx,
    config: &Config,
    settled: &[Outcome],
    correction: &mut Correction,
) -> db::Result<Vec<InboxId>> {
    release_held_announcing(tx, config, settled, Announcing::All, correction).await
}

/// Like [`release_held`], for a rebuild, which may have to keep old sales from the app.
pub(super) async fn release_held_announcing(
    tx: &mut Tx,
    config: &Config,
    settled: &[Outcome],
    announcing: Announcing,
    correction: &mut Correction,
) -> db::Result<Vec<InboxId>> {
    let entity_ids: Vec<&str> = settled
        .iter()
        .filter_map(|outcome| outcome.entity_id.as_deref())
        .collect();
    let held = db::holds::held_behind(tx, &entity_ids).await?;

    let reopen = |event: &mut TranslatedEvent| {
        // An operator may have held or discarded it since.
        if event.stored.outcome.effect == Some(Effect::BehindDeadLetter) {
            event.stored.outcome.reopen();
            event.announce.keeps_sales_back = announcing != Announcing::All;
        }
    };
    for ids in held.chunks(EVENTS_AT_ONCE) {
        db::queue::enqueue_and_lock(tx, ids).await?;
        apply_now(tx, config, ids, reopen, correction).await?;
    }
    Ok(held)
}
