//! `prune`, in small transactions.

use std::collections::HashSet;

use crate::db::{self, retention};
use crate::domain::InboxId;
use crate::services::Context;
use crate::services::derive::correction::Correction;

const BODIES_AT_ONCE: i64 = 500;

/// `on_progress` is called after each transaction.
pub async fn prune(
    context: &Context,
    dry_run: bool,
    on_progress: impl Fn(),
) -> db::Result<Correction> {
    let mut correction = Correction::new(dry_run);
    let Some(kept_for) = context.config.retention.bodies.0 else {
        return Ok(correction);
    };
    let cutoff = db::now(&mut *context.db.conn().await?).await? - kept_for;
    let last_place = retention::prunable_feed(&mut *context.db.conn().await?, cutoff).await?;

    let mut after = 0;
    loop {
        let mut tx = context.db.begin().await?;
        let pruned = retention::prune_messages(&mut tx, after, last_place).await?;
        tx.finish(dry_run).await?;
        on_progress();
        let Some((position, count)) = pruned else {
            break;
        };
        after = position;
        correction.messages_removed += count as u64;
    }

    let mut tx = context.db.begin_long().await?;
    let awaited: HashSet<InboxId> = retention::awaited(&mut tx, cutoff, last_place)
        .await?
        .into_iter()
        .collect();
    tx.commit().await?;

    let mut after = 0;
    loop {
        let mut tx = context.db.begin().await?;
        let mut ids = retention::prunable(&mut tx, cutoff, after, BODIES_AT_ONCE).await?;
        let last = ids.last().copied();
        ids.retain(|id| !awaited.contains(id));
        correction.bodies_removed += retention::erase(&mut tx, &ids).await?;
        tx.finish(dry_run).await?;
        on_progress();
        let Some(last) = last else {
            return Ok(correction);
        };
        after = last;
    }
}
