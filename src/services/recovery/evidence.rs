//! `retention.evidence`: removing the oldest bodies although they gave facts.

use std::collections::{BTreeSet, HashSet};

use crate::db::retention::evidence::{self, FinishedEvent};
use crate::db::{self, Db, Tx, retention};
use crate::domain::{InboxId, Timestamp};

/// One event can have the facts of 500 lines.
const EVENTS_AT_ONCE: i64 = 200;

pub struct Expiry<'a, F> {
    pub db: &'a Db,
    pub received_before: Timestamp,
    /// The cutoff of `retention.bodies`. An old event that was replayed since then can have a young
    /// message, of which `needed_by_messages` knows nothing.
    pub finished_before: Timestamp,
    pub needed_by_messages: &'a HashSet<InboxId>,
    pub dry_run: bool,
    pub on_progress: &'a F,
}

impl<F: Fn()> Expiry<'_, F> {
    /// Returns how many bodies it removed.
    pub async fn run(&self) -> db::Result<u64> {
        let spared_before = self.expire_spared().await?;
        let newly_due = self.expire_newly_due().await?;
        Ok(spared_before + newly_due)
    }

    async fn expire_spared(&self) -> db::Result<u64> {
        let mut expired = 0;
        let mut after = 0;
        loop {
            let mut tx = self.db.begin().await?;
            evidence::lock_mark(&mut tx).await?;
            let ids = evidence::next_spared(&mut tx, after, EVENTS_AT_ONCE).await?;
            let Some(&last) = ids.last() else {
                tx.rollback().await?;
                return Ok(expired);
            };

            expired += self.expire_or_spare(&mut tx, &ids).await?;
            self.finish(tx).await?;
            after = last;
        }
    }

    async fn expire_newly_due(&self) -> db::Result<u64> {
        let mut expired = 0;
        let mut after = 0;
        loop {
            let mut tx = self.db.begin().await?;
            // Another replica may have moved the mark on, and a dry run leaves it behind.
            after = after.max(evidence::lock_mark(&mut tx).await?);
            let cutoff = self.received_before;
            let ids = evidence::next_due(&mut tx, after, cutoff, EVENTS_AT_ONCE).await?;
            let Some(&last) = ids.last() else {
                tx.rollback().await?;
                return Ok(expired);
            };

            expired += self.expire_or_spare(&mut tx, &ids).await?;
            evidence::move_mark(&mut tx, last).await?;
            self.finish(tx).await?;
            after = last;
        }
    }

    async fn expire_or_spare(&self, tx: &mut Tx, ids: &[InboxId]) -> db::Result<u64> {
        let finished =
            evidence::lock_finished(tx, ids, self.received_before, self.finished_before).await?;

        let all_names = BTreeSet::from_iter(finished.iter().flat_map(names_in));
        let in_doubt = evidence::with_open_mismatch(tx, &Vec::from_iter(all_names)).await?;
        let in_doubt: HashSet<&str> = in_doubt.iter().map(String::as_str).collect();

        let mut unneeded = Vec::new();
        for event in &finished {
            let explains_mismatch = names_in(event).iter().any(|name| in_doubt.contains(name));
            if !explains_mismatch && !self.needed_by_messages.contains(&event.id) {
                unneeded.push(event.id);
            }
        }

        let expired = retention::expire(tx, &unneeded).await?;
        evidence::note_spared(tx, ids).await?;
        Ok(expired)
    }

    async fn finish(&self, tx: Tx) -> db::Result<()> {
        tx.commit_unless_dry_run(self.dry_run).await?;
        (self.on_progress)();
        Ok(())
    }
}

/// The IDs under which a mismatch can stand that this event helps to explain.
fn names_in(event: &FinishedEvent) -> Vec<&str> {
    let mut names = Vec::from_iter(event.entity_id.as_deref());
    names.extend(event.facts.names());

    if let Some(settlement) = event.facts.of_settlement() {
        for line in &settlement.lines {
            names.push(&line.line_id);
            names.extend(line.payment_id.as_deref());
            names.extend(line.payout_id.as_deref());
        }
        for payout in &settlement.payouts {
            names.push(&payout.payout_id);
        }
    }
    names
}
