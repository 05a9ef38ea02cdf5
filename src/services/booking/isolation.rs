//! Takes batches from the queue, and keeps one bad event from holding up the rest: a failing batch is
//! split until that event stands alone, and the events of a worker that died are tried one by one.

use std::panic::AssertUnwindSafe;
use std::time::{Duration, Instant};

use futures_util::FutureExt;
use tokio::sync::Mutex;

use super::decide::Decided;
use super::{TranslatedEvent, apply_batch, members, report};
use crate::config::Config;
use crate::db::queue::Queued;
use crate::db::{self, Tx};
use crate::domain::failure::{Failure, Reason};
use crate::domain::outcome::Source;
use crate::domain::{InboxId, Timestamp};
use crate::services::{Context, translation};

const BATCH_BYTES: usize = 4 << 20;
const BATCH_DEADLINE: Duration = Duration::from_secs(30);
/// How often a command looks at its events while a worker holds them, or their payments.
const BUSY_POLL: Duration = Duration::from_millis(20);
const EVENTS_A_PAGE: i64 = 400;
/// A suspect becomes a dead letter once this many workers have died holding it alone.
const DEATHS_ALLOWED: usize = 3;

/// Two suspects never run at once in a process, or the guilty one would take the other down with it.
static SUSPECT_TURN: Mutex<()> = Mutex::const_new(());

#[derive(Default)]
pub struct Progress {
    /// The last event that was taken from the queue.
    pub last: Option<InboxId>,
    pub taken: usize,
    /// More events were ready than fit the batch.
    pub more: bool,
    /// Some events stayed in the queue, since their payments were busy.
    pub deferred: bool,
}

enum Step {
    Next { after: InboxId },
    These(Vec<InboxId>),
    Suspect(InboxId),
}

/// How a batch's transaction ended.
enum Ending {
    Committed(Decided),
    Refused(db::Error),
    Panicked,
}

pub struct Booker {
    pub context: Context,
    /// Records of batches that ended without a death, and could not be removed yet.
    stale_claims: Vec<i64>,
    /// The event that has just failed alone, although a trial then passed.
    doubted: Option<InboxId>,
}

impl Booker {
    pub fn new(context: Context) -> Self {
        Self {
            context,
            stale_claims: Vec::new(),
            doubted: None,
        }
    }

    /// Works off one batch of this configuration's events after `after`. Those of other endpoints stay queued.
    pub async fn work(&mut self, after: InboxId) -> db::Result<Progress> {
        self.work_off(Step::Next { after }).await
    }

    /// Returns once these events have left the queue, here or by another worker.
    pub async fn book_these(&mut self, ids: &[InboxId]) -> db::Result<()> {
        let mut left = ids.to_vec();
        let mut progressed_at = Instant::now();
        while !left.is_empty() {
            self.work_off(Step::These(left.clone())).await?;

            let still_queued = db::queue::among(&mut *self.context.db.conn().await?, &left).await?;
            if still_queued.len() < left.len() {
                progressed_at = Instant::now();
            } else if progressed_at.elapsed() > BATCH_DEADLINE {
                let cause = format!(
                    "event {}, or its payment, stays locked by another session",
                    left[0]
                );
                return Err(db::Error::Unavailable(cause));
            } else {
                tokio::time::sleep(BUSY_POLL).await;
            }
            left = still_queued;
        }
        Ok(())
    }

    /// The same for all that these endpoints have queued from these sources by now.
    pub async fn book_queued(&mut self, endpoints: &[&str], sources: &[Source]) -> db::Result<()> {
        let db = self.context.db.clone();
        let newest = db::queue::newest(&mut *db.conn().await?).await?;
        let part = db::queue::Part {
            endpoints,
            sources,
            newest,
        };
        loop {
            let ids = db::queue::oldest_of(&mut *db.conn().await?, &part, EVENTS_A_PAGE).await?;
            if ids.is_empty() {
                return Ok(());
            }
            Box::pin(self.book_these(&ids)).await?;
        }
    }

    async fn work_off(&mut self, first: Step) -> db::Result<Progress> {
        self.doubted = None;
        let mut progress = Progress::default();
        let mut steps = vec![first];
        // Not even the failure of some event could be written. The others are booked all the same.
        let mut unrecorded = None;

        while let Some(step) = steps.pop() {
            let _turn = if let Step::Suspect(_) = step {
                Some(SUSPECT_TURN.lock().await)
            } else {
                None
            };
            match db::within(BATCH_DEADLINE, self.take(step, &mut progress)).await {
                Ok(next_steps) => steps.extend(next_steps.into_iter().rev()),
                Err(outage @ db::Error::Unavailable(_)) => return Err(outage),
                Err(error) => unrecorded = Some(error),
            }
        }
        unrecorded.map_or(Ok(progress), Err)
    }

    /// Returns the steps that take this one's place.
    async fn take(&mut self, step: Step, progress: &mut Progress) -> db::Result<Vec<Step>> {
        self.release_stale_claims().await?;
        let mut tx = self.context.db.begin().await?;
        let queued = match &step {
            Step::Next { after } => {
                next_batch(&mut tx, &self.context.config, *after, progress).await?
            }
            Step::These(ids) => within_byte_limit(db::queue::lock_these(&mut tx, ids).await?),
            Step::Suspect(id) => db::queue::lock_these(&mut tx, &[*id]).await?,
        };
        if let Step::These(ids) = &step {
            progress.deferred |= queued.len() < ids.len();
        }

        let alone = matches!(step, Step::Suspect(_));
        if queued.is_empty() || (!alone && queued.iter().any(|event| event.suspect)) {
            tx.rollback().await?;
            return Ok(set_suspects_apart(&queued));
        }
        if alone {
            let deaths = db::claims::deaths_alone(&mut tx, queued[0].inbox_id).await?;
            if deaths.len() >= DEATHS_ALLOWED {
                db::claims::release(&mut tx, &deaths, 0).await?;
                let cause = format!(
                    "the process died {} times while applying this event alone",
                    deaths.len()
                );
                let failure = Failure::Permanent(Reason::Crashed, cause);
                return self
                    .fail(tx, &queued[0], &failure, deaths.len(), None)
                    .await
                    .map(|()| Vec::new());
            }
        }
        self.apply(tx, &queued, alone, progress).await
    }

    async fn apply(
        &mut self,
        tx: Tx,
        queued: &[Queued],
        alone: bool,
        progress: &mut Progress,
    ) -> db::Result<Vec<Step>> {
        let db = self.context.db.clone();
        let ids: Vec<InboxId> = queued.iter().map(|event| event.inbox_id).collect();
        let token = rand::random();
        self.stale_claims.push(token);
        db::claims::record(&mut *db.spare_conn().await?, token, &ids, alone).await?;

        let mut readings = Vec::new();
        let failure = match self
            .transact(tx, &ids, token, queued[0].now, &mut readings)
            .await?
        {
            Ending::Committed(decided) => {
                self.stale_claims.pop();
                progress.deferred |= decided.finished.len() < ids.len();
                report::batch(&readings, &decided.outcomes, queued[0].now);
                return Ok(Vec::new());
            }
            Ending::Refused(db::Error::Unsure(cause)) => {
                self.rule_out_outage(&cause).await?;
                // An outage may have ended just before the trial, so an event has to fail again after that.
                if ids.len() == 1 && self.doubted.replace(ids[0]) != Some(ids[0]) {
                    return Ok(vec![Step::These(ids)]);
                }
                Failure::Transient(db::Error::Failed(cause).to_string())
            }
            Ending::Refused(error) => error.as_failure().ok_or(error)?,
            Ending::Panicked => translation::panicked(),
        };
        if ids.len() > 1 {
            return Ok(ids
                .chunks(ids.len().div_ceil(2))
                .map(|half| Step::These(half.to_vec()))
                .collect());
        }

        self.release_stale_claims().await?;
        let mut tx = db.begin().await?;
        match db::queue::lock_these(&mut tx, &ids).await?.first() {
            Some(event) => {
                self.fail(
                    tx,
                    event,
                    &failure,
                    1,
                    readings.first().and_then(TranslatedEvent::payment_id),
                )
                .await?
            }
            None => tx.rollback().await?,
        }
        Ok(Vec::new())
    }

    /// Applies the events and ends the transaction. `readings` gets as much as was read.
    async fn transact(
        &self,
        mut tx: Tx,
        ids: &[InboxId],
        claim: i64,
        now: Timestamp,
        readings: &mut Vec<TranslatedEvent>,
    ) -> db::Result<Ending> {
        let config = &self.context.config;
        let batch = async {
            let events = db::events::load(&mut tx, ids).await?;
            readings.extend(
                events
                    .into_iter()
                    .map(|event| TranslatedEvent::new(config, event)),
            );
            members::redirect(&mut tx, readings).await?;
            db::claims::release(&mut tx, &[claim], ids[0]).await?;
            apply_batch(&mut tx, config, readings, now).await
        };

        match AssertUnwindSafe(batch).catch_unwind().await {
            Ok(Ok((_, decided))) => Ok(tx
                .commit()
                .await
                .map_or_else(Ending::Refused, |()| Ending::Committed(decided))),
            Ok(Err(outage @ db::Error::Unavailable(_))) => Err(outage),
            Ok(Err(error @ db::Error::Unsure(_))) => {
                tx.abandon().await.map(|()| Ending::Refused(error))
            }
            Ok(Err(error)) => tx.rollback().await.map(|()| Ending::Refused(error)),
            Err(_) => tx.rollback().await.map(|()| Ending::Panicked),
        }
    }

    /// Fails if Postgres does not take a sale of our own making either. No event is to blame then.
    async fn rule_out_outage(&self, cause: &str) -> db::Result<()> {
        match db::trial::book(&self.context.db).await {
            Err(db::Error::Unavailable(_) | db::Error::Unsure(_)) => {
                Err(db::Error::Unavailable(cause.to_owned()))
            }
            _ => Ok(()),
        }
    }

    /// Counts failed attempts against an event whose queue row `tx` has locked.
    async fn fail(
        &self,
        mut tx: Tx,
        event: &Queued,
        failure: &Failure,
        attempts: usize,
        payment: Option<&str>,
    ) -> db::Result<()> {
        let mut outcome = db::outcomes::get(&mut tx, event.inbox_id).await?;
        if outcome.is_open() {
            outcome.attempts += attempts as i32;
            outcome.payment_id = outcome.payment_id.or(payment.map(str::to_owned));
            outcome.fail(
                failure,
                &self.context.config.worker.retry,
                event.now,
                rand::random(),
            );
        }
        db::outcomes::mark(&mut tx, std::slice::from_ref(&outcome), &[event.inbox_id]).await?;
        tx.commit().await?;
        report::outcome(&outcome);
        Ok(())
    }

    async fn release_stale_claims(&mut self) -> db::Result<()> {
        if !self.stale_claims.is_empty() {
            db::claims::release(&mut *self.context.db.conn().await?, &self.stale_claims, 0).await?;
            self.stale_claims.clear();
        }
        Ok(())
    }
}

async fn next_batch(
    tx: &mut Tx,
    config: &Config,
    after: InboxId,
    progress: &mut Progress,
) -> db::Result<Vec<Queued>> {
    let ready = db::queue::lock_next(tx, &config.endpoint_names(), after).await?;
    let ready_count = ready.len();
    let is_full = ready
        .first()
        .is_some_and(|event| event.batch_size == ready_count as i64);
    let queued = within_byte_limit(ready);

    progress.last = queued.last().map(|event| event.inbox_id);
    progress.taken = queued.len();
    progress.more = is_full || queued.len() < ready_count;
    Ok(queued)
}

/// The events past the limit stay locked and queued, and the next batch begins with them.
fn within_byte_limit(mut queued: Vec<Queued>) -> Vec<Queued> {
    let mut bytes = 0;
    queued.retain(|event| {
        let fits = bytes < BATCH_BYTES;
        bytes += event.bytes as usize;
        fits
    });
    queued
}

/// The unsuspected events go first, in case a suspect kills this worker too.
fn set_suspects_apart(queued: &[Queued]) -> Vec<Step> {
    let ids = |suspect| {
        queued
            .iter()
            .filter(move |event| event.suspect == suspect)
            .map(|event| event.inbox_id)
    };
    let rest = Some(ids(false).collect::<Vec<_>>()).filter(|rest| !rest.is_empty());
    rest.map(Step::These)
        .into_iter()
        .chain(ids(true).map(Step::Suspect))
        .collect()
}
