//! Lets many requests share one commit.
//!
//! A request is handed to a [`CommitHandle`], and waits. A [`Writer`] takes whatever is waiting,
//! stores it as one group, and then answers each request. There is no timer, so a lone request is
//! as quick as it can be and a crowd costs little more.

use std::convert::Infallible;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use async_channel::{Receiver, Sender};
use tokio::sync::oneshot;
use tokio::time::{Instant, timeout_at};

use crate::db::{self, Db};
use crate::telemetry::Throttle;
use crate::telemetry::loop_health::LoopHealth;

/// How many groups are written at the same time.
pub const WRITERS: usize = 2;
const MOST_WAITING_REQUESTS: usize = 1024;
/// A group takes no more requests once its bodies have reached this size.
const MOST_BYTES_A_GROUP: usize = 2 << 20;
/// With this many requests waiting, a group is written without giving others a turn to join it.
const WORTH_A_COMMIT: usize = 24;
/// Every provider waits longer than this for an answer.
pub const ANSWER_DEADLINE: Duration = Duration::from_millis(2500);
/// A write gets at least this long, however near its requests' deadlines are.
const SHORTEST_WRITE_LIMIT: Duration = Duration::from_secs(1);
const TRIAL_DEADLINE: Duration = Duration::from_secs(1);

/// One kind of request, and how a group of them is stored.
pub trait GroupWork: Clone + Send + Sync + 'static {
    type Request: Send + Sync;
    type Answer: Send;

    /// In one group.
    const MOST_REQUESTS: usize;

    /// The size of the request's body, in bytes.
    fn size(request: &Self::Request) -> usize;

    /// Gives one answer for each request, and returns only once they are all durable. After an
    /// error some may be, and storing them again is safe.
    fn store(
        &self,
        db: &Db,
        requests: &[&Self::Request],
    ) -> impl Future<Output = db::Result<Vec<Self::Answer>>> + Send;
}

/// The database is away or overloaded. The event may or may not be stored, and a resend is safe.
pub struct Unavailable;

/// A request that waits for its commit. To drop it without a reply answers it [`Unavailable`].
struct WaitingRequest<W: GroupWork> {
    content: W::Request,
    deadline: Instant,
    reply: oneshot::Sender<W::Answer>,
    /// Keeps the body counted against the memory limit, even if its client has hung up.
    _reservation: Box<dyn Send + Sync>,
}

/// The requests' side of the queue. The writers stop when the last handle is dropped and they have
/// stored what was waiting.
#[derive(Clone)]
pub struct CommitHandle<W: GroupWork> {
    waiting: Sender<WaitingRequest<W>>,
    has_failed: Arc<AtomicBool>,
}

/// The database's side of the queue. Each of the [`WRITERS`] runs a copy.
#[derive(Clone)]
pub struct Writer<W: GroupWork> {
    db: Db,
    work: W,
    waiting: Receiver<WaitingRequest<W>>,
    has_failed: Arc<AtomicBool>,
}

impl<W: GroupWork> CommitHandle<W> {
    pub fn new(db: Db, work: W) -> (Self, Writer<W>) {
        let (sender, receiver) = async_channel::bounded(MOST_WAITING_REQUESTS);
        let has_failed = Arc::new(AtomicBool::new(false));

        let handle = Self {
            waiting: sender,
            has_failed: has_failed.clone(),
        };
        let writer = Writer {
            db,
            work,
            waiting: receiver,
            has_failed,
        };
        (handle, writer)
    }

    /// Whether the last group could not be stored.
    pub fn has_failed(&self) -> bool {
        self.has_failed.load(Relaxed)
    }

    /// Clears [`Self::has_failed`], for a caller that has shown that events can be stored again.
    pub fn note_recovery(&self) {
        self.has_failed.store(false, Relaxed);
    }

    pub fn is_full(&self) -> bool {
        self.waiting.is_full()
    }

    /// Stores a request, and succeeds only after the commit. Dropping this future cancels nothing.
    pub async fn commit(
        &self,
        content: W::Request,
        reservation: impl Send + Sync + 'static,
    ) -> Result<W::Answer, Unavailable> {
        let (reply, replied) = oneshot::channel();
        let deadline = Instant::now() + ANSWER_DEADLINE;
        let request = WaitingRequest {
            content,
            deadline,
            reply,
            _reservation: Box::new(reservation),
        };
        self.waiting.try_send(request).map_err(|_| Unavailable)?;

        match timeout_at(deadline, replied).await {
            Ok(Ok(answer)) => Ok(answer),
            // The writer has given up on it, or has not got to it in time.
            Ok(Err(_)) | Err(_) => Err(Unavailable),
        }
    }
}

impl<W: GroupWork> Writer<W> {
    /// Writes one group after another, until every [`CommitHandle`] is dropped.
    pub async fn run(self, loop_health: LoopHealth) {
        while let Ok(first) = self.waiting.recv().await {
            self.let_others_join().await;
            let group = self.take_group(first);

            // A round never counts as failed: that shows as refused requests, and in readiness.
            let round = async {
                self.write(group).await;
                Ok::<_, Infallible>(())
            };
            _ = loop_health.round(round).await;
        }
    }

    /// Yields for as long as that makes the queue grow. Without this, requests that have arrived
    /// together would each wake a writer alone.
    async fn let_others_join(&self) {
        let mut waiting_before = 0;
        loop {
            tokio::task::yield_now().await;
            let waiting_now = self.waiting.len();
            if waiting_now <= waiting_before || waiting_now >= WORTH_A_COMMIT {
                return;
            }
            waiting_before = waiting_now;
        }
    }

    fn take_group(&self, first: WaitingRequest<W>) -> Vec<WaitingRequest<W>> {
        let mut bytes = W::size(&first.content);
        let mut group = vec![first];
        while group.len() < W::MOST_REQUESTS && bytes < MOST_BYTES_A_GROUP {
            let Ok(request) = self.waiting.try_recv() else {
                break;
            };
            bytes += W::size(&request.content);
            group.push(request);
        }
        group
    }

    /// Stores a group, and answers its requests. A group that Postgres refuses is split in halves
    /// until the bad event stands alone, so that it never fails its neighbours.
    async fn write(&self, whole_group: Vec<WaitingRequest<W>>) {
        static FAILURE_LOG: Throttle = Throttle::new(1);

        let mut unwritten = vec![whole_group];
        while let Some(mut group) = unwritten.pop() {
            // A request past its deadline has had its 503, and will come again. The time is better
            // spent on those that still wait.
            group.retain(|request| request.deadline > Instant::now());
            let Some(newest) = group.last() else {
                continue;
            };

            let stored = self.store(&group, newest.deadline).await;
            self.has_failed.store(stored.is_err(), Relaxed);
            let error = match stored {
                Ok(answers) => {
                    Self::reply(group, answers);
                    continue;
                }
                Err(error) => error,
            };

            if group.len() > 1 && self.may_be_one_events_fault(&error).await {
                // The first half goes on top, so that it is written first.
                let second_half = group.split_off(group.len() / 2);
                unwritten.push(second_half);
                unwritten.push(group);
            } else if FAILURE_LOG.allows() {
                tracing::error!(%error, "cannot store events, so answering 503");
            }
        }
    }

    async fn store(
        &self,
        group: &[WaitingRequest<W>],
        deadline: Instant,
    ) -> db::Result<Vec<W::Answer>> {
        let contents: Vec<&W::Request> = group.iter().map(|request| &request.content).collect();
        let time_left = deadline.saturating_duration_since(Instant::now());
        // In whole milliseconds, since the error of a timeout prints it.
        let limit = Duration::from_millis(time_left.as_millis() as u64).max(SHORTEST_WRITE_LIMIT);
        db::within(limit, self.work.store(&self.db, &contents)).await
    }

    fn reply(group: Vec<WaitingRequest<W>>, answers: Vec<W::Answer>) {
        for (request, answer) in group.into_iter().zip(answers) {
            // The client may have hung up.
            _ = request.reply.send(answer);
        }
    }

    async fn may_be_one_events_fault(&self, error: &db::Error) -> bool {
        match error {
            db::Error::Rejected(_) | db::Error::Failed(_) => true,
            db::Error::Unavailable(_) => false,
            // If a harmless event can be stored, it was no outage.
            db::Error::MaybeUnavailable(_) => {
                let trial = db::within(TRIAL_DEADLINE, db::trial::store(&self.db)).await;
                trial.is_ok()
            }
        }
    }
}
