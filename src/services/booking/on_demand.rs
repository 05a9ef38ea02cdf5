//! Booking for a command, which names its events and waits for the result.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use super::isolation::{BATCH_DEADLINE, Batch, Booker};
use super::{apply_batch, load_translated};
use crate::config::Config;
use crate::db::locks::IfBusy;
use crate::db::{self, Tx};
use crate::domain::InboxId;
use crate::domain::account::EntityKey;
use crate::domain::outcome::{Outcome, Source};
use crate::services::correction::Correction;
use crate::services::subjects;
use crate::services::translation::TranslatedEvent;

/// How often a command looks at its events while a worker has them, or their entities.
pub(super) const BUSY_POLL: Duration = Duration::from_millis(20);
const EVENTS_A_PAGE: i64 = 400;

impl Booker {
    /// Returns once these events have left the queue, here or through another worker. It also books
    /// the earlier events of their objects, since no worker may be running.
    pub async fn book_these(&mut self, ids: &[InboxId]) -> db::Result<()> {
        let mut left = ids.to_vec();
        let mut progressed_at = Instant::now();

        while !left.is_empty() {
            let round = self.book(Batch::These(left.clone())).await?;
            if !round.predecessors.is_empty() {
                let earlier_round = self.book(Batch::These(round.predecessors)).await?;
                if earlier_round.has_booked {
                    progressed_at = Instant::now();
                    continue;
                }
            }

            let still_queued =
                db::queue::still_queued(&mut *self.context.db.conn().await?, &left).await?;
            if still_queued.len() < left.len() {
                progressed_at = Instant::now();
            } else if progressed_at.elapsed() > BATCH_DEADLINE {
                let id = left[0];
                let cause = format!("event {id}, or its payment, stays locked by another session");
                return Err(db::Error::Unavailable(cause));
            } else {
                tokio::time::sleep(BUSY_POLL).await;
            }
            left = still_queued;
        }
        Ok(())
    }

    /// Returns once all that these endpoints have queued from these sources by now is booked.
    pub async fn book_queued(&mut self, endpoints: &[&str], sources: &[Source]) -> db::Result<()> {
        let db = self.context.db.clone();
        let newest = db::queue::newest(&mut *db.conn().await?).await?;
        let filter = db::queue::QueueFilter {
            endpoints,
            sources,
            newest,
        };

        loop {
            let ids = db::queue::oldest_of(&mut *db.conn().await?, &filter, EVENTS_A_PAGE).await?;
            if ids.is_empty() {
                return Ok(());
            }
            Box::pin(self.book_these(&ids)).await?;
        }
    }
}

/// Applies events within an operator's own transaction, which has locked their queue rows, and adds
/// what that did to `correction`. Returns their new outcomes.
///
/// `prepare` gets each event first, for instance to reopen it. An event stays in the queue if its
/// entity stays busy, or if its endpoint is not in this configuration.
pub async fn apply_now(
    tx: &mut Tx,
    config: &Config,
    ids: &[InboxId],
    prepare: impl Fn(&mut TranslatedEvent),
    correction: &mut Correction,
) -> db::Result<Vec<Outcome>> {
    let mut events = Vec::new();
    load_translated(tx, config, ids, &mut events).await?;
    events.iter_mut().for_each(prepare);

    let names = events.iter().flat_map(TranslatedEvent::names).collect();
    wait_for_entities(tx, names).await?;

    // An event that stays in the queue must reach its worker as it was prepared.
    let open: Vec<Outcome> = events
        .iter()
        .map(|event| event.stored.outcome.clone())
        .filter(Outcome::is_open)
        .collect();
    db::outcomes::mark(tx, &open, &[]).await?;
    for event in &mut events {
        event.stored.has_marker = true;
    }

    let bookable = config.bookable_endpoints();
    events.retain(|event| bookable.contains(&event.stored.endpoint.as_str()));
    let now = db::now(tx).await?;
    let decisions = apply_batch(tx, config, &events, now, IfBusy::Wait).await?;
    db::mismatches::close_without_dead_letter(tx).await?;

    correction.add_entries(&decisions.entries);
    correction.add_outcomes(&decisions.outcomes);
    correction.left_to_workers += (ids.len() - decisions.dequeued.len()) as u64;
    Ok(decisions.outcomes)
}

/// Unlike a worker, an operator waits for the entities, also behind their aliases. An event that
/// was left to a worker would be announced as news, even by a rebuild.
async fn wait_for_entities(tx: &mut Tx, mut wanted: BTreeSet<EntityKey>) -> db::Result<()> {
    let mut locked = BTreeSet::new();
    while !wanted.is_empty() {
        db::locks::lock(tx, &wanted).await?;
        let targets = subjects::alias_targets(tx, &wanted).await?;

        locked.append(&mut wanted);
        wanted.extend(targets.into_iter().filter(|key| !locked.contains(key)));
    }
    Ok(())
}
