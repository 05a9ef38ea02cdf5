//! A worker's record of the batch that it is working on.
//!
//! A rollback erases the count of attempts, so an event that kills the process would be tried for
//! ever. So each batch is first recorded outside its transaction, as a claim, which that
//! transaction removes. A claim that is left behind makes its events suspects.

use crate::db::queue::LockedEvent;
use crate::db::{self, Db, Tx};
use crate::domain::InboxId;

/// The claims that this worker has recorded and that are still there, although it is alive.
#[derive(Default)]
pub struct OpenClaims(Vec<i64>);

/// The claim of the batch in hand.
#[derive(Clone, Copy)]
pub struct Claim {
    token: i64,
    first_event: InboxId,
}

impl OpenClaims {
    /// `is_lone_suspect` says that a death would be this one event's doing.
    pub async fn record(
        &mut self,
        db: &Db,
        events: &[InboxId],
        is_lone_suspect: bool,
    ) -> db::Result<Claim> {
        let token = rand::random();
        // First, since the claim may be stored although we never hear of that.
        self.0.push(token);

        let mut conn = db.spare_conn().await?;
        db::claims::record(&mut conn, token, events, is_lone_suspect).await?;
        Ok(Claim {
            token,
            first_event: events[0],
        })
    }

    /// For a batch that has committed, and so has removed its own claim.
    pub fn forget(&mut self, claim: Claim) {
        self.0.retain(|token| *token != claim.token);
    }

    /// Removes the claims of the batches that have failed. Nobody died of those.
    pub async fn release_all(&mut self, db: &Db) -> db::Result<()> {
        if self.0.is_empty() {
            return Ok(());
        }
        let mut conn = db.conn().await?;
        db::claims::release(&mut conn, &self.0, 0).await?;
        self.0.clear();
        Ok(())
    }
}

impl Claim {
    /// Removes the claim if, and only if, the batch's transaction commits.
    pub async fn release_with(self, tx: &mut Tx) -> db::Result<()> {
        db::claims::release(tx, &[self.token], self.first_event).await
    }
}

/// Of these events, the ones whose claim was really left behind.
///
/// `seems_claimed` can be a false alarm. If another worker commits while we lock our batch, we still
/// see its claim, although the commit has removed it. So we read the claims again. This time the
/// answer is sure: we hold the events' rows, so any other worker that had them has ended its batch.
///
/// Nearly every batch has no such event, and needs no second query.
pub async fn suspects_among(tx: &mut Tx, queued: &[LockedEvent]) -> db::Result<Vec<InboxId>> {
    let seemed_claimed: Vec<InboxId> = queued
        .iter()
        .filter(|event| event.seems_claimed)
        .map(|event| event.inbox_id)
        .collect();
    if seemed_claimed.is_empty() {
        return Ok(Vec::new());
    }
    db::claims::claimed_among(tx, &seemed_claimed).await
}
