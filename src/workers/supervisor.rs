//! Keeps every loop of the service going. One that panics, hangs or ends is started again, and
//! holds up no other.

use std::fmt::Display;
use std::time::Duration;

use tokio_util::sync::CancellationToken;
use tokio_util::task::{AbortOnDropHandle, TaskTracker};

use crate::telemetry::Throttle;
use crate::telemetry::loop_health::LoopHealth;

/// The pause before a loop is started again, or a round that has failed is tried again.
const PAUSE_AFTER_FAILURE: Duration = Duration::from_millis(500);
/// A periodic round that has failed is tried again after this, however long its period is.
const MAX_RETRY_WAIT: Duration = Duration::from_secs(30);
/// For a round of a few statements, each of which has a deadline of its own.
pub const DEFAULT_HANG_TIMEOUT: Duration = Duration::from_secs(180);

#[derive(Clone, Default)]
pub struct Supervisor {
    /// Each loop ends at its next pause once this is cancelled.
    pub stop: CancellationToken,
    /// What shutdown waits for.
    pub tasks: TaskTracker,
}

impl Supervisor {
    /// Starts a loop, unless one of this name runs already. `hang_timeout` is how long one of its
    /// [rounds](LoopHealth::round) may go without progress.
    pub fn spawn<F>(
        &self,
        name: &str,
        hang_timeout: Duration,
        run: impl Fn(LoopHealth) -> F + Send + Sync + 'static,
    ) where
        F: Future<Output = ()> + Send + 'static,
    {
        if let Some(loop_health) = LoopHealth::register(name, hang_timeout) {
            self.tasks.spawn(self.clone().supervise(loop_health, run));
        }
    }

    /// Starts a loop that does one round after each `period`. Shutdown cuts a round off.
    pub fn every<F, E>(
        &self,
        name: &str,
        period: Duration,
        round: impl Fn() -> F + Clone + Send + Sync + 'static,
    ) where
        F: Future<Output = Result<(), E>> + Send,
        E: Display + Send,
    {
        let supervisor = self.clone();
        self.spawn(name, DEFAULT_HANG_TIMEOUT, move |loop_health| {
            let supervisor = supervisor.clone();
            let round = round.clone();
            async move { supervisor.repeat(&loop_health, period, period, round).await }
        });
    }

    /// Runs a round after `first_wait`, and then one after each `period`, until shutdown.
    pub async fn repeat<F, E>(
        &self,
        loop_health: &LoopHealth,
        first_wait: Duration,
        period: Duration,
        round: impl Fn() -> F,
    ) where
        F: Future<Output = Result<(), E>>,
        E: Display,
    {
        let mut wait = first_wait;
        while self.pause(wait).await {
            let Some(result) = self
                .stop
                .run_until_cancelled(loop_health.round(round()))
                .await
            else {
                return;
            };
            wait = match result {
                Ok(()) => period,
                Err(error) => {
                    log_failure(loop_health, &error);
                    period.min(MAX_RETRY_WAIT)
                }
            };
        }
    }

    /// Runs a round. After a failure, it logs the error, pauses, and returns `None`.
    pub async fn attempt<T, E: Display>(
        &self,
        loop_health: &LoopHealth,
        round: impl Future<Output = Result<T, E>>,
    ) -> Option<T> {
        match loop_health.round(round).await {
            Ok(value) => return Some(value),
            Err(error) => log_failure(loop_health, &error),
        }

        self.pause(PAUSE_AFTER_FAILURE).await;
        None
    }

    /// Sleeps, and returns whether to go on. Shutdown ends the sleep, and makes it `false`.
    pub async fn pause(&self, duration: Duration) -> bool {
        let sleep = tokio::time::sleep(duration);
        self.stop.run_until_cancelled(sleep).await.is_some()
    }

    async fn supervise<F>(self, loop_health: LoopHealth, run: impl Fn(LoopHealth) -> F)
    where
        F: Future<Output = ()> + Send + 'static,
    {
        loop {
            let cause = run_until_it_stops(&loop_health, run(loop_health.clone())).await;
            if self.stop.is_cancelled() {
                return;
            }

            tracing::error!(
                name = &*loop_health.name,
                cause,
                "a loop has stopped, and is started again"
            );
            loop_health.note_restart(cause);
            if !self.pause(PAUSE_AFTER_FAILURE).await {
                return;
            }
        }
    }
}

/// Runs a loop as a task of its own, aborts it if it hangs, and returns why it stopped.
async fn run_until_it_stops(
    loop_health: &LoopHealth,
    body: impl Future<Output = ()> + Send + 'static,
) -> &'static str {
    let mut task = AbortOnDropHandle::new(tokio::spawn(body));
    tokio::select! {
        joined = &mut task => match joined {
            Ok(()) => "it ended",
            Err(_) => "it panicked",
        },
        () = wait_until_it_hangs(loop_health) => {
            task.abort();
            // If the task does not end even now, `/healthz` fails.
            _ = task.await;
            "it hung"
        }
    }
}

async fn wait_until_it_hangs(loop_health: &LoopHealth) {
    while let Some(time_left) = loop_health
        .hang_timeout
        .checked_sub(loop_health.time_without_progress())
    {
        // Just past the timeout, so that a loop without progress is over it at the next look.
        tokio::time::sleep(time_left + Duration::from_millis(1)).await;
    }
}

fn log_failure(loop_health: &LoopHealth, error: &impl Display) {
    static FAILURE_LOG: Throttle = Throttle::new(1);
    if FAILURE_LOG.allows() {
        tracing::error!(
            name = &*loop_health.name,
            %error,
            "background work is paused, and will resume by itself"
        );
    }
}

#[cfg(test)]
mod tests {
    use std::convert::Infallible;
    use std::future::pending;
    use std::sync::Arc;
    use std::sync::atomic::{AtomicU32, Ordering::SeqCst};

    use tokio::time::sleep;

    use super::*;
    use crate::telemetry::loop_health;

    const MINUTE: Duration = Duration::from_secs(60);

    fn health_of(name: &str) -> LoopHealth {
        loop_health::all()
            .into_iter()
            .find(|loop_health| &*loop_health.name == name)
            .unwrap()
    }

    #[tokio::test(start_paused = true)]
    async fn a_loop_that_panics_starts_again_and_is_stalled_until_a_round_succeeds() {
        let rounds = Arc::new(AtomicU32::new(0));
        let counted = rounds.clone();
        Supervisor::default().every("panics", MINUTE / 10, move || {
            let round = counted.fetch_add(1, SeqCst);
            async move {
                assert!(round >= 3, "planted");
                Ok::<_, Infallible>(())
            }
        });

        sleep(Duration::from_secs(20)).await;
        assert_eq!(health_of("panics").stall().unwrap().error, "it panicked");
        sleep(MINUTE).await;
        assert!(health_of("panics").stall().is_none());
        assert_eq!(health_of("panics").restarts(), 3);
    }

    #[tokio::test(start_paused = true)]
    async fn a_round_that_hangs_is_ended_and_one_that_gets_further_or_a_rest_is_not() {
        let supervisor = Supervisor::default();
        supervisor.spawn("hangs", MINUTE, async |loop_health: LoopHealth| {
            _ = loop_health.round(pending::<Result<(), Infallible>>()).await;
        });
        supervisor.spawn("gets further", MINUTE, async |loop_health: LoopHealth| {
            let round = async {
                for _ in 0..100 {
                    sleep(MINUTE / 2).await;
                    loop_health.note_progress();
                }
                Ok::<_, Infallible>(())
            };
            _ = loop_health.round(round).await;
        });
        supervisor.spawn("rests", MINUTE, |_| pending());

        sleep(MINUTE * 5 / 2).await;
        assert_eq!(
            ["hangs", "gets further", "rests"].map(|name| health_of(name).restarts()),
            [2, 0, 0]
        );
        assert_eq!(health_of("hangs").stall().unwrap().error, "it hung");
        assert!(!health_of("hangs").is_unresponsive());
    }

    #[tokio::test(start_paused = true)]
    async fn a_round_that_nothing_ends_is_unresponsive() {
        let loop_health = LoopHealth::register("unresponsive", MINUTE).unwrap();
        let round = loop_health.round(pending::<Result<(), Infallible>>());
        _ = tokio::time::timeout(MINUTE * 2, round).await;
        assert!(loop_health.is_unresponsive() && loop_health.stall().is_some());
    }
}
