//! Lets many requests share one commit. Writers take whatever is waiting, with no timer, so a lone
//! request is as quick as it can be and a crowd costs little more.

use std::convert::Infallible;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use async_channel::{Receiver, Sender};
use tokio::sync::{Notify, oneshot};
use tokio::time::{Instant, timeout_at};

use super::intake::{Receipt, store};
use crate::db::{self, Db};
use crate::providers::arrival::Arrival;
use crate::telemetry::Throttle;
use crate::telemetry::pulse::Pulse;

pub const WRITERS: usize = 2;
const WAITING_REQUESTS: usize = 1024;
const GROUP_REQUESTS: usize = 256;
/// A group of this size is written without giving other requests a turn to join it.
const WORTH_A_COMMIT: usize = 24;
const GROUP_BYTES: usize = 2 << 20;
/// Every provider waits longer than this for an answer.
const ANSWER_DEADLINE: Duration = Duration::from_millis(2500);
const TRIAL_DEADLINE: Duration = Duration::from_secs(1);

/// The database is away or overloaded. The event may or may not be stored, and a resend is safe.
pub struct Unavailable;

struct Job {
    arrival: Arrival,
    deadline: Instant,
    reply: oneshot::Sender<Receipt>,
    /// Keeps the body counted against the memory limit, even if its client has hung up.
    _reservation: Box<dyn Send + Sync>,
}

/// The writers stop when the last handle is dropped and they have stored what was waiting.
#[derive(Clone)]
pub struct Inbox {
    jobs: Sender<Job>,
    has_failed: Arc<AtomicBool>,
}

/// Each of the [`WRITERS`] runs a copy.
#[derive(Clone)]
pub struct Writer {
    db: Db,
    jobs: Receiver<Job>,
    stored: Arc<Notify>,
    has_failed: Arc<AtomicBool>,
}

impl Inbox {
    /// `stored` is notified after each commit that brought new events.
    pub fn new(db: Db, stored: Arc<Notify>) -> (Self, Writer) {
        let (sender, jobs) = async_channel::bounded(WAITING_REQUESTS);
        let has_failed = Arc::new(AtomicBool::new(false));
        (
            Self {
                jobs: sender,
                has_failed: has_failed.clone(),
            },
            Writer {
                db,
                jobs,
                stored,
                has_failed,
            },
        )
    }

    /// Whether the last group could not be stored.
    pub fn has_failed(&self) -> bool {
        self.has_failed.load(Relaxed)
    }

    /// For whoever has shown that events can be stored again.
    pub fn note_recovery(&self) {
        self.has_failed.store(false, Relaxed);
    }

    pub fn is_full(&self) -> bool {
        self.jobs.is_full()
    }

    /// Succeeds only after the commit. Dropping this future cancels nothing.
    pub async fn commit(
        &self,
        arrival: Arrival,
        reservation: impl Send + Sync + 'static,
    ) -> Result<Receipt, Unavailable> {
        let (reply, receipt) = oneshot::channel();
        let deadline = Instant::now() + ANSWER_DEADLINE;
        let job = Job {
            arrival,
            deadline,
            reply,
            _reservation: Box::new(reservation),
        };
        self.jobs.try_send(job).map_err(|_| Unavailable)?;
        timeout_at(deadline, receipt)
            .await
            .ok()
            .and_then(Result::ok)
            .ok_or(Unavailable)
    }
}

impl Writer {
    pub async fn run(self, pulse: Pulse) {
        while let Ok(first) = self.jobs.recv().await {
            let group = self.gather(first).await;
            // Its failures show as refused requests, and in readiness.
            let round = async {
                self.write(group).await;
                Ok::<_, Infallible>(())
            };
            _ = pulse.round(round).await;
        }
    }

    async fn gather(&self, first: Job) -> Vec<Job> {
        // Requests that have already arrived get their turn first, or each would wake a writer alone.
        let mut waiting = 0;
        while waiting < WORTH_A_COMMIT {
            tokio::task::yield_now().await;
            if std::mem::replace(&mut waiting, self.jobs.len()) >= waiting {
                break;
            }
        }

        let mut bytes = first.arrival.body().len();
        let mut group = vec![first];
        while group.len() < GROUP_REQUESTS && bytes < GROUP_BYTES {
            let Ok(job) = self.jobs.try_recv() else { break };
            bytes += job.arrival.body().len();
            group.push(job);
        }
        group
    }

    /// A group that Postgres refuses is split, so that one bad event never fails its neighbours.
    async fn write(&self, group: Vec<Job>) {
        static FAILURES: Throttle = Throttle::new(1);
        let mut groups = vec![group];
        while let Some(mut group) = groups.pop() {
            // These have had their 503 and will come again; the time is better spent on those still waiting.
            group.retain(|job| job.deadline > Instant::now());
            let Some(latest) = group.last().map(|job| job.deadline) else {
                continue;
            };
            let arrivals: Vec<&Arrival> = group.iter().map(|job| &job.arrival).collect();
            let limit = latest
                .saturating_duration_since(Instant::now())
                .max(Duration::from_secs(1));

            let stored = db::within(
                Duration::from_millis(limit.as_millis() as u64),
                store(&self.db, &arrivals),
            )
            .await;
            self.has_failed.store(stored.is_err(), Relaxed);
            match stored {
                Ok(receipts) => {
                    if receipts
                        .iter()
                        .any(|receipt| *receipt != Receipt::Duplicate)
                    {
                        self.stored.notify_one();
                    }
                    group
                        .into_iter()
                        .zip(receipts)
                        .for_each(|(job, receipt)| _ = job.reply.send(receipt));
                }
                Err(error) if group.len() > 1 && self.may_lie_with_an_event(&error).await => {
                    groups.push(group.split_off(group.len() / 2));
                    groups.push(group);
                }
                Err(error) if FAILURES.allows() => {
                    tracing::error!(%error, "cannot store events, so answering 503")
                }
                Err(_) => {}
            }
        }
    }

    async fn may_lie_with_an_event(&self, error: &db::Error) -> bool {
        match error {
            db::Error::Rejected(_) | db::Error::Failed(_) => true,
            db::Error::Unsure(_) => db::within(TRIAL_DEADLINE, db::trial::store(&self.db))
                .await
                .is_ok(),
            db::Error::Unavailable(_) => false,
        }
    }
}
