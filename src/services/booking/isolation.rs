//! Takes batches from the queue, and keeps one bad event from holding up the rest.
//!
//! A batch that fails is split in halves until the bad event stands alone. The events of a worker
//! that died are [suspects](super::claims), and are tried one by one.

use std::collections::HashSet;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use tokio::sync::Mutex;

use super::claims::{Claim, OpenClaims, suspects_among};
use super::decide::Decisions;
use super::neighbours::Neighbours;
use super::{apply_batch, load_translated, object_order, telemetry};
use crate::db::locks::IfBusy;
use crate::db::queue::LockedEvent;
use crate::db::{self, Tx};
use crate::domain::failure::{Failure, Reason};
use crate::domain::{InboxId, Timestamp};
use crate::providers::ObjectHash;
use crate::services::Context;
use crate::services::translation::TranslatedEvent;

/// A batch ends with the first event that takes its bodies past this size.
const BATCH_BYTES: usize = 4 << 20;
pub(super) const BATCH_DEADLINE: Duration = Duration::from_secs(30);
/// A suspect becomes a dead letter once this many workers have died while it was their only event.
const DEATHS_ALLOWED: usize = 3;

/// For a batch that is done with.
const NO_MORE_BATCHES: Vec<Batch> = Vec::new();

/// Two suspects never run at once in a process, or the guilty one would take the other with it.
static ONE_SUSPECT_AT_A_TIME: Mutex<()> = Mutex::const_new(());

/// What one round of a worker has done.
#[derive(Default)]
pub struct RoundProgress {
    /// The last event that was taken from the queue.
    pub last_taken: Option<InboxId>,
    pub taken: usize,
    /// More events were ready than fit the batch.
    pub has_more: bool,
    /// Some events have left the queue.
    pub has_booked: bool,
    /// Some events stayed in the queue, since another worker had them or their entities, or since
    /// it was not their turn.
    pub has_skipped: bool,
    /// How many of those it had taken itself.
    pub skipped: usize,
    /// The objects of those events. Their later events cannot be booked either.
    pub skipped_objects: HashSet<ObjectHash>,
    /// Earlier events of the batch's objects that were queued outside it.
    pub predecessors: Vec<InboxId>,
}

impl RoundProgress {
    /// Notes which of the `locked` events are not among those that `went_on`. Both are sorted.
    fn note_skipped(&mut self, locked: &[LockedEvent], went_on: &[InboxId]) {
        for event in locked {
            if went_on.binary_search(&event.inbox_id).is_err() {
                self.has_skipped = true;
                self.skipped += 1;
                self.skipped_objects.extend(event.object);
            }
        }
    }
}

/// Where a worker looks for its next batch.
pub struct QueueSearch {
    pub after: InboxId,
    /// It goes on from its last batch, and will come back for whatever it passes now.
    pub is_within_backlog: bool,
    /// The objects whose events it leaves, since it has skipped an earlier one of each.
    pub passed_over: Vec<ObjectHash>,
    /// No event up to this one is queued, or will be once intake has committed it.
    pub finished_up_to: InboxId,
}

/// The events that one transaction is to take from the queue.
pub(super) enum Batch {
    Next(QueueSearch),
    These(Vec<InboxId>),
    Suspect(InboxId),
}

/// How a batch's transaction ended, if not by an outage.
enum Ending {
    Committed(Decisions),
    Refused(db::Error),
    Panicked,
}

/// What to count against the one event that is to blame.
struct FailedAttempts<'a> {
    failure: Failure,
    count: usize,
    /// The entity that the event is about, if that much could be read.
    entity_id: Option<&'a str>,
}

pub struct Booker {
    pub context: Context,
    claims: OpenClaims,
    /// The event that has just failed alone with an error that may also have been an outage.
    failed_once: Option<InboxId>,
    /// Where the search for a batch's predecessors begins. For a command it stays at the start.
    finished_up_to: InboxId,
    neighbours: Neighbours,
}

impl Booker {
    /// For a command, which books alone.
    pub fn new(context: Context) -> Self {
        Self::beside(context, Neighbours::join(Arc::default()))
    }

    pub fn beside(context: Context, neighbours: Neighbours) -> Self {
        Self {
            context,
            claims: OpenClaims::default(),
            failed_once: None,
            finished_up_to: 0,
            neighbours,
        }
    }

    /// Books the next batch of events. It leaves the events of the endpoints that this
    /// configuration does not have.
    pub async fn book_next(&mut self, mut search: QueueSearch) -> db::Result<RoundProgress> {
        self.finished_up_to = search.finished_up_to;
        if search.is_within_backlog {
            search.after = self.neighbours.skip_their_stretch(search.after);
        }
        let progress = self.book(Batch::Next(search)).await;
        self.neighbours.clear_own_batch();
        progress
    }

    /// Books a batch, and then the smaller ones that take its place if it fails.
    pub(super) async fn book(&mut self, first: Batch) -> db::Result<RoundProgress> {
        self.failed_once = None;
        let mut progress = RoundProgress::default();
        // A stack: its last batch is the next one.
        let mut to_do = vec![first];
        let mut unrecorded_failure = None;

        while let Some(batch) = to_do.pop() {
            let _guard = match batch {
                Batch::Suspect(_) => Some(ONE_SUSPECT_AT_A_TIME.lock().await),
                Batch::Next(_) | Batch::These(_) => None,
            };
            match db::within(BATCH_DEADLINE, self.try_batch(batch, &mut progress)).await {
                Ok(replacements) => to_do.extend(replacements.into_iter().rev()),
                Err(outage @ db::Error::Unavailable(_)) => return Err(outage),
                // Not even an event's failure could be written. The others are booked all the same.
                Err(error) => unrecorded_failure = Some(error),
            }
        }

        match unrecorded_failure {
            Some(error) => Err(error),
            None => Ok(progress),
        }
    }

    /// Returns the batches that take this one's place. There are none if it is done with.
    async fn try_batch(
        &mut self,
        batch: Batch,
        progress: &mut RoundProgress,
    ) -> db::Result<Vec<Batch>> {
        self.claims.release_all(&self.context.db).await?;
        let mut tx = self.context.db.begin().await?;
        let locked = self.lock(&mut tx, &batch, progress).await?;
        let queued = self.keep_in_turn(&mut tx, &locked, progress).await?;
        if queued.is_empty() {
            tx.rollback().await?;
            return Ok(NO_MORE_BATCHES);
        }

        let is_lone_suspect = matches!(batch, Batch::Suspect(_));
        if is_lone_suspect {
            let deaths = db::claims::solo_crash_tokens(&mut tx, queued[0].inbox_id).await?;
            if deaths.len() >= DEATHS_ALLOWED {
                self.give_up_suspect(tx, &queued[0], &deaths).await?;
                return Ok(NO_MORE_BATCHES);
            }
        } else {
            let suspects = suspects_among(&mut tx, &queued).await?;
            if !suspects.is_empty() {
                tx.rollback().await?;
                return Ok(set_suspects_apart(&queued, &suspects));
            }
        }

        self.apply(tx, &queued, is_lone_suspect, progress).await
    }

    /// Locks the batch's queue rows. It passes over the ones that another worker has.
    async fn lock(
        &self,
        tx: &mut Tx,
        batch: &Batch,
        progress: &mut RoundProgress,
    ) -> db::Result<Vec<LockedEvent>> {
        match batch {
            Batch::Next(search) => {
                let endpoints = self.context.config.bookable_endpoints();
                let ready =
                    db::queue::lock_next(tx, &endpoints, search.after, &search.passed_over).await?;
                let ready_count = ready.len();
                let is_full = ready
                    .first()
                    .is_some_and(|event| event.batch_size == ready_count as i64);
                let queued = within_byte_limit(ready);
                self.neighbours.show_own_batch(search.after, &queued);

                progress.last_taken = queued.last().map(|event| event.inbox_id);
                progress.taken = queued.len();
                progress.has_more = is_full || queued.len() < ready_count;
                Ok(queued)
            }
            Batch::These(ids) => {
                let queued = within_byte_limit(db::queue::lock_these(tx, ids).await?);
                progress.has_skipped |= queued.len() < ids.len();
                Ok(queued)
            }
            Batch::Suspect(id) => db::queue::lock_these(tx, &[*id]).await,
        }
    }

    /// Of the locked events, those that would overtake no earlier event of their object.
    async fn keep_in_turn(
        &self,
        tx: &mut Tx,
        locked: &[LockedEvent],
        progress: &mut RoundProgress,
    ) -> db::Result<Vec<LockedEvent>> {
        let config = &self.context.config;
        let neighbours = &self.neighbours;
        let turn =
            object_order::in_turn(tx, config, locked, self.finished_up_to, neighbours).await?;

        let ids: Vec<InboxId> = turn.events.iter().map(|event| event.inbox_id).collect();
        progress.note_skipped(locked, &ids);
        progress.predecessors.extend(turn.predecessors);
        Ok(turn.events)
    }

    /// Applies events whose queue rows `tx` has locked. Returns the batches to try next.
    async fn apply(
        &mut self,
        tx: Tx,
        queued: &[LockedEvent],
        is_lone_suspect: bool,
        progress: &mut RoundProgress,
    ) -> db::Result<Vec<Batch>> {
        let ids: Vec<InboxId> = queued.iter().map(|event| event.inbox_id).collect();
        let now = queued[0].now;
        let db = &self.context.db;
        let claim = self.claims.record(db, &ids, is_lone_suspect).await?;

        let mut events = Vec::new();
        let ending = self.transact(tx, &ids, claim, now, &mut events).await?;

        let failure = match ending {
            Ending::Committed(decisions) => {
                self.claims.forget(claim);
                progress.has_booked |= !decisions.dequeued.is_empty();
                progress.note_skipped(queued, &decisions.dequeued);
                telemetry::report_batch(&events, &decisions.outcomes, now);
                return Ok(NO_MORE_BATCHES);
            }
            Ending::Refused(db::Error::MaybeUnavailable(cause)) => {
                self.rule_out_outage(&cause).await?;
                if self.deserves_second_try(&ids) {
                    return Ok(vec![Batch::These(ids)]);
                }
                Failure::Transient(db::Error::Failed(cause).to_string())
            }
            Ending::Refused(error) => match error.as_failure() {
                Some(failure) => failure,
                // The commit has met an outage.
                None => return Err(error),
            },
            Ending::Panicked => Failure::panicked(),
        };

        if ids.len() > 1 {
            return Ok(split_in_halves(&ids));
        }
        let attempt = FailedAttempts {
            failure,
            count: 1,
            entity_id: events.first().and_then(TranslatedEvent::entity_id),
        };
        self.blame(ids[0], attempt).await?;
        Ok(NO_MORE_BATCHES)
    }

    /// Applies the events, and ends the transaction. `events` gets as many as could be read, also
    /// after a failure.
    async fn transact(
        &self,
        mut tx: Tx,
        ids: &[InboxId],
        claim: Claim,
        now: Timestamp,
        events: &mut Vec<TranslatedEvent>,
    ) -> db::Result<Ending> {
        let config = &self.context.config;
        let work = async {
            load_translated(&mut tx, config, ids, events).await?;
            claim.release_with(&mut tx).await?;
            apply_batch(&mut tx, config, events, now, IfBusy::Skip).await
        };

        let Ok(result) = AssertUnwindSafe(work).catch_unwind().await else {
            tx.rollback().await?;
            return Ok(Ending::Panicked);
        };
        match result {
            Ok(decisions) => match tx.commit().await {
                Ok(()) => Ok(Ending::Committed(decisions)),
                Err(error) => Ok(Ending::Refused(error)),
            },
            Err(outage @ db::Error::Unavailable(_)) => Err(outage),
            Err(error @ db::Error::MaybeUnavailable(_)) => {
                tx.abandon().await?;
                Ok(Ending::Refused(error))
            }
            Err(error) => {
                tx.rollback().await?;
                Ok(Ending::Refused(error))
            }
        }
    }

    /// Fails if Postgres does not take a sale of our own making either. No event is to blame then.
    async fn rule_out_outage(&self, cause: &str) -> db::Result<()> {
        match db::trial::book(&self.context.db).await {
            Err(db::Error::Unavailable(_) | db::Error::MaybeUnavailable(_)) => {
                Err(db::Error::Unavailable(cause.to_owned()))
            }
            _ => Ok(()),
        }
    }

    /// An outage may have ended just before it was ruled out. So an event that stands alone is
    /// blamed only if it fails again after that.
    fn deserves_second_try(&mut self, ids: &[InboxId]) -> bool {
        let &[id] = ids else {
            return false;
        };
        let has_failed_before = self.failed_once == Some(id);
        self.failed_once = Some(id);
        !has_failed_before
    }

    /// Counts a failure against an event, in a new transaction.
    async fn blame(&mut self, id: InboxId, attempts: FailedAttempts<'_>) -> db::Result<()> {
        self.claims.release_all(&self.context.db).await?;
        let mut tx = self.context.db.begin().await?;

        let queued = db::queue::lock_these(&mut tx, &[id]).await?;
        match queued.first() {
            Some(event) => self.commit_failure(tx, event, attempts).await,
            // Another worker has taken it meanwhile.
            None => tx.rollback().await,
        }
    }

    /// `deaths` are the claims that were left behind with only this event.
    async fn give_up_suspect(
        &self,
        mut tx: Tx,
        event: &LockedEvent,
        deaths: &[i64],
    ) -> db::Result<()> {
        db::claims::release(&mut tx, deaths, 0).await?;

        let count = deaths.len();
        let cause = format!("the process died {count} times while applying this event alone");
        let attempts = FailedAttempts {
            failure: Failure::Permanent(Reason::Crashed, cause),
            count,
            entity_id: None,
        };
        self.commit_failure(tx, event, attempts).await
    }

    /// Makes a retry or a dead letter of an event whose queue row `tx` has locked.
    async fn commit_failure(
        &self,
        mut tx: Tx,
        event: &LockedEvent,
        attempts: FailedAttempts<'_>,
    ) -> db::Result<()> {
        let mut outcome = db::outcomes::get(&mut tx, event.inbox_id).await?;
        if outcome.is_open() {
            outcome.attempts += attempts.count as i32;
            if outcome.entity_id.is_none() {
                outcome.entity_id = attempts.entity_id.map(str::to_owned);
            }
            let schedule = &self.context.config.worker.retry;
            outcome.fail(&attempts.failure, schedule, event.now, rand::random());
        }

        db::outcomes::mark(&mut tx, std::slice::from_ref(&outcome), &[event.inbox_id]).await?;
        tx.commit().await?;
        telemetry::report_outcome(&outcome);
        Ok(())
    }
}

/// The events past the limit stay locked and queued, and the next batch begins with them.
fn within_byte_limit(mut queued: Vec<LockedEvent>) -> Vec<LockedEvent> {
    let mut bytes = 0;
    let mut count = 0;
    while count < queued.len() && bytes < BATCH_BYTES {
        bytes += queued[count].bytes as usize;
        count += 1;
    }
    queued.truncate(count);
    queued
}

fn split_in_halves(ids: &[InboxId]) -> Vec<Batch> {
    let (first, second) = ids.split_at(ids.len().div_ceil(2));
    vec![Batch::These(first.to_vec()), Batch::These(second.to_vec())]
}

/// The other events go first, in case a suspect kills this worker too.
fn set_suspects_apart(queued: &[LockedEvent], suspects: &[InboxId]) -> Vec<Batch> {
    let mut others = Vec::new();
    let mut batches = Vec::new();
    for event in queued {
        if suspects.contains(&event.inbox_id) {
            batches.push(Batch::Suspect(event.inbox_id));
        } else {
            others.push(event.inbox_id);
        }
    }

    if !others.is_empty() {
        batches.insert(0, Batch::These(others));
    }
    batches
}
