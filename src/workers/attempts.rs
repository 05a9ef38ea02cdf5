//! The deliveries that one sender holds: waiting, in flight, or yet to be recorded.
//!
//! A quick destination answers in less time than a transaction takes. So its sender leases some
//! deliveries ahead, and sends those while the next transaction runs.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use futures_util::future::BoxFuture;
use tokio::task::JoinSet;

use crate::config::Destination;
use crate::services::delivery::dispatch::{FinishedAttempt, Lease, Report};

/// A sender leases ahead what it expects to begin within this time.
const LEASED_AHEAD: Duration = Duration::from_millis(25);
/// But no more than this many, nor more than about this much data, since it is held in memory.
const MOST_AHEAD: usize = 224;
const MOST_BYTES_AHEAD: usize = 4 << 20;
/// A delivery that has waited longer is given back. It may have been withdrawn or paused by now, and
/// its lease must last for its attempt.
const LONGEST_WAIT: Duration = Duration::from_millis(100);
/// So many finished attempts are recorded without waiting for more.
const FULL_REPORT: usize = 128;

/// A leased delivery whose attempt has not begun.
struct Waiting {
    lease: Lease,
    since: Instant,
    attempt: BoxFuture<'static, FinishedAttempt>,
}

/// An attempt that panics is forgotten, and made again when its lease ends.
#[derive(Default)]
pub struct Attempts {
    waiting: VecDeque<Waiting>,
    in_flight: JoinSet<FinishedAttempt>,
    unrecorded: Report,
    /// How many may be in flight.
    concurrency: usize,
}

impl Attempts {
    pub fn is_empty(&self) -> bool {
        self.waiting.is_empty() && self.in_flight.is_empty() && self.unrecorded.is_empty()
    }

    /// How many more deliveries to lease.
    pub fn room_at(&mut self, destination: &Destination) -> usize {
        self.concurrency = usize::from(destination.concurrency().get());
        let ahead = match destination.rate {
            // Each has its time, and would miss that in a line.
            Some(_) => 0,
            None => self.worth_leasing_ahead(),
        };
        let held = self.in_flight.len() + self.waiting.len();
        (self.concurrency + ahead).saturating_sub(held)
    }

    /// It goes by the attempts that have just finished. If they took 10 ms each, 32 at a time, then
    /// 80 more can begin within 25 ms.
    fn worth_leasing_ahead(&self) -> usize {
        let finished = &self.unrecorded.finished;
        if finished.is_empty() || self.unrecorded.blames_destination() {
            return 0;
        }

        let total_time: Duration = finished.iter().map(|each| each.attempt.duration).sum();
        let mean_time = total_time / finished.len() as u32;
        let rounds = LEASED_AHEAD.div_duration_f64(mean_time);
        let can_begin = (rounds * self.concurrency as f64) as usize;

        let largest = finished.iter().map(|each| each.bytes).fold(1, usize::max);
        let fit_in_memory = MOST_BYTES_AHEAD / largest;
        can_begin.min(fit_in_memory).min(MOST_AHEAD)
    }

    /// The attempt begins once there is room for it.
    pub fn add(&mut self, lease: Lease, attempt: BoxFuture<'static, FinishedAttempt>) {
        self.waiting.push_back(Waiting {
            lease,
            since: Instant::now(),
            attempt,
        });
        self.begin_waiting();
    }

    /// Gives back all that has not begun.
    pub fn give_back_waiting(&mut self) {
        let leases = self.waiting.drain(..).map(|waiting| waiting.lease);
        self.unrecorded.unsent.extend(leases);
    }

    /// What the database has yet to hear of. If it cannot be told, [`keep`](Self::keep) that.
    pub fn take_report(&mut self) -> Report {
        std::mem::take(&mut self.unrecorded)
    }

    pub fn keep(&mut self, earlier: Report) {
        let later = std::mem::replace(&mut self.unrecorded, earlier);
        self.unrecorded.finished.extend(later.finished);
        self.unrecorded.unsent.extend(later.unsent);
    }

    /// Takes the attempts that have finished, without waiting.
    pub fn collect_finished(&mut self) {
        while let Some(joined) = self.in_flight.try_join_next() {
            self.note(joined.ok());
        }
    }

    /// Goes on sending until `work` is done.
    pub async fn send_during<T>(&mut self, work: impl Future<Output = T>) -> T {
        tokio::select! {
            result = work => result,
            () = self.send_for_ever() => unreachable!("it never ends"),
        }
    }

    /// Waits until there is something to record, which may be never.
    pub async fn wait_for_news(&mut self) {
        if self.unrecorded.is_empty() && self.wait_for_one().await.is_none() {
            std::future::pending().await
        }
    }

    /// Waits until all are finished, or enough of them for a transaction.
    pub async fn wait_for_full_report(&mut self) {
        while self.unrecorded.finished.len() < FULL_REPORT && self.wait_for_one().await.is_some() {}
    }

    async fn send_for_ever(&mut self) {
        while self.wait_for_one().await.is_some() {}
        std::future::pending().await
    }

    /// Returns `None` at once if no attempt is in flight. Cancelling this loses none.
    async fn wait_for_one(&mut self) -> Option<()> {
        let joined = self.in_flight.join_next().await?;
        self.note(joined.ok());
        Some(())
    }

    fn note(&mut self, finished: Option<FinishedAttempt>) {
        self.unrecorded.finished.extend(finished);
        self.begin_waiting();
    }

    fn begin_waiting(&mut self) {
        // Whether the destination gets more is decided once the database knows of this.
        if self.unrecorded.blames_destination() {
            self.give_back_waiting();
        }

        while self.in_flight.len() < self.concurrency
            && let Some(next) = self.waiting.pop_front()
        {
            if next.since.elapsed() > LONGEST_WAIT {
                self.unrecorded.unsent.push(next.lease);
            } else {
                self.in_flight.spawn(next.attempt);
            }
        }
    }
}
