//! Lets many requests share one commit. Writers take whatever is waiting, with no timer, so a lone
//! request is as quick as it can be and a crowd costs little more.

use std::sync::Arc;
use std::time::Duration;

use async_channel::{Receiver, Sender};
use tokio::sync::{Notify, oneshot};
use tokio::time::{Instant, timeout_at};
use tokio_util::task::TaskTracker;

use super::intake::{Receipt, store};
use crate::db::{self, Db};
use crate::providers::arrival::Arrival;
use crate::telemetry::Throttle;

pub const WRITERS: usize = 2;
const WAITING_REQUESTS: usize = 1024;
const GROUP_REQUESTS: usize = 256;
/// A group of this size is written without giving other requests a turn to join it.
const WORTH_A_COMMIT: usize = 24;
const GROUP_BYTES: usize = 2 << 20;
/// Every provider waits longer than this for an answer.
const ANSWER_DEADLINE: Duration = Duration::from_millis(2500);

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
pub struct Inbox(Sender<Job>);

impl Inbox {
    /// `stored` is notified after each commit that brought new events.
    pub fn start(db: &Db, stored: &Arc<Notify>, tasks: &TaskTracker) -> Self {
        let (sender, jobs) = async_channel::bounded(WAITING_REQUESTS);
        for _ in 0..WRITERS {
            tasks.spawn(write(db.clone(), jobs.clone(), stored.clone()));
        }
        Self(sender)
    }

    pub fn is_full(&self) -> bool {
        self.0.is_full()
    }

    /// Succeeds only after the commit. Dropping this future cancels nothing.
    pub async fn commit(
        &self,
        arrival: Arrival,
        reservation: impl Send + Sync + 'static,
    ) -> Result<Receipt, Unavailable> {
        let (reply, receipt) = oneshot::channel();
        let deadline = Instant::now() + ANSWER_DEADLINE;
        let job = Job { arrival, deadline, reply, _reservation: Box::new(reservation) };
        self.0.try_send(job).map_err(|_| Unavailable)?;
        timeout_at(deadline, receipt).await.ok().and_then(Result::ok).ok_or(Unavailable)
    }
}

async fn write(db: Db, jobs: Receiver<Job>, stored: Arc<Notify>) {
    while let Ok(first) = jobs.recv().await {
        // Requests that have already arrived get their turn first, or each would wake a writer alone.
        let mut waiting = 0;
        while waiting < WORTH_A_COMMIT {
            tokio::task::yield_now().await;
            if std::mem::replace(&mut waiting, jobs.len()) >= waiting {
                break;
            }
        }
        let mut bytes = first.arrival.body().len();
        let mut group = vec![first];
        while group.len() < GROUP_REQUESTS && bytes < GROUP_BYTES {
            let Ok(job) = jobs.try_recv() else { break };
            bytes += job.arrival.body().len();
            group.push(job);
        }
        // These have had their 503 and will come again; the time is better spent on those still waiting.
        group.retain(|job| job.deadline > Instant::now());
        write_group(&db, group, &stored).await;
    }
}

/// A group that Postgres refuses is split, so that one bad event never fails its neighbours.
async fn write_group(db: &Db, group: Vec<Job>, stored: &Notify) {
    static FAILURES: Throttle = Throttle::new(1);
    let mut groups = vec![group];
    while let Some(mut group) = groups.pop() {
        let Some(latest) = group.last().map(|job| job.deadline) else { continue };
        let arrivals: Vec<&Arrival> = group.iter().map(|job| &job.arrival).collect();
        let limit = latest.saturating_duration_since(Instant::now()).max(Duration::from_secs(1));
        match db::within(Duration::from_millis(limit.as_millis() as u64), store(db, &arrivals)).await {
            Ok(receipts) => {
                if receipts.iter().any(|receipt| *receipt != Receipt::Duplicate) {
                    stored.notify_one();
                }
                group.into_iter().zip(receipts).for_each(|(job, receipt)| _ = job.reply.send(receipt));
            }
            Err(db::Error::Rejected(_) | db::Error::Failed(_)) if group.len() > 1 => {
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
