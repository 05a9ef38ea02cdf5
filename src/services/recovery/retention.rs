//! `prune`: removes old messages and bodies, in small transactions, and then the texts of the old
//! bank entries that match no payout.

use std::collections::HashSet;

use super::evidence::Expiry;
use crate::db::{self, Db, retention};
use crate::domain::{InboxId, Timestamp};
use crate::services::Context;
use crate::services::correction::Correction;

const BODIES_AT_ONCE: i64 = 500;

/// Applies `[retention]`. `on_progress` is called after each transaction.
pub async fn prune(
    context: &Context,
    dry_run: bool,
    on_progress: impl Fn(),
) -> db::Result<Correction> {
    let mut correction = Correction::new(dry_run);
    // Evidence is never kept for less time than other bodies.
    let Some(kept_for) = context.config.retention.bodies.0 else {
        return Ok(correction);
    };

    let db = &context.db;
    let now = db::now(&mut *db.conn().await?).await?;
    let cutoff = now - kept_for;
    let last_feed_position = retention::prunable_feed(&mut *db.conn().await?, cutoff).await?;
    let pruner = Pruner {
        db,
        cutoff,
        last_feed_position,
        dry_run,
        on_progress,
    };

    correction.messages_removed = pruner.remove_messages().await?;

    // Until the upgrade has read a body, nobody knows whether it gives facts.
    let upgrade = db::billing::upgrade::remaining(&mut *db.conn().await?).await?;
    if upgrade.is_none() {
        let still_needed = pruner.events_that_messages_need().await?;
        correction.bodies_removed = pruner.remove_bodies(&still_needed).await?;

        if let Some(evidence_kept_for) = context.config.retention.evidence.0 {
            let expiry = Expiry {
                db,
                received_before: now - evidence_kept_for,
                finished_before: cutoff,
                needed_by_messages: &still_needed,
                dry_run,
                on_progress: &pruner.on_progress,
            };
            correction.bodies_expired = expiry.run().await?;
        }
    }

    let mut tx = db.begin_bulk().await?;
    correction.bodies_removed += db::bank::imports::expire_texts(&mut tx, cutoff).await?;
    tx.commit_unless_dry_run(dry_run).await?;
    Ok(correction)
}

struct Pruner<'a, F> {
    db: &'a Db,
    /// What is newer than this stays.
    cutoff: Timestamp,
    /// Up to here the feed is old enough, and every destination has passed it.
    last_feed_position: i64,
    dry_run: bool,
    on_progress: F,
}

impl<F: Fn()> Pruner<'_, F> {
    /// Goes through the feed one row at a time. Returns how many messages it removed.
    async fn remove_messages(&self) -> db::Result<u64> {
        let mut removed = 0;
        let mut after = 0;
        loop {
            let mut tx = self.db.begin().await?;
            let pruned = retention::prune_messages(&mut tx, after, self.last_feed_position).await?;
            tx.commit_unless_dry_run(self.dry_run).await?;
            (self.on_progress)();

            let Some(batch) = pruned else {
                return Ok(removed);
            };
            removed += batch.deleted as u64;
            after = batch.position;
        }
    }

    /// Returns how many bodies it removed.
    async fn remove_bodies(&self, still_needed: &HashSet<InboxId>) -> db::Result<u64> {
        let mut removed = 0;
        let mut after = 0;
        loop {
            let mut tx = self.db.begin().await?;
            let mut ids = retention::prunable(&mut tx, self.cutoff, after, BODIES_AT_ONCE).await?;
            let last_id = ids.last().copied();
            ids.retain(|id| !still_needed.contains(id));
            removed += retention::expire(&mut tx, &ids).await?;
            tx.commit_unless_dry_run(self.dry_run).await?;
            (self.on_progress)();

            let Some(last_id) = last_id else {
                return Ok(removed);
            };
            after = last_id;
        }
    }

    /// The events whose bodies are forwarded by old messages that outlast this pruning.
    async fn events_that_messages_need(&self) -> db::Result<HashSet<InboxId>> {
        let mut tx = self.db.begin_long().await?;
        let ids =
            retention::needed_by_messages(&mut tx, self.cutoff, self.last_feed_position).await?;
        tx.commit().await?;
        Ok(HashSet::from_iter(ids))
    }
}
