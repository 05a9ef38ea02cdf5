//! Counts wrong tokens and failed log-ins, and slows them down.
//!
//! Only what has already proved wrong comes here, so no flood can lock a valid token out. The limit
//! is the replica's and not a client's, so that a guesser gains nothing by having many addresses.

use std::time::Duration;

use tokio::sync::Semaphore;

use super::error::ApiError;
use crate::telemetry::Throttle;
use crate::telemetry::metrics::Entrance;

const WINDOW: Duration = Duration::from_mins(1);
/// So many wrong guesses in a window are answered as what they are.
const GUESSES_A_WINDOW: u32 = 20;
const DELAY: Duration = Duration::from_millis(500);
/// Any more are answered at once, or they would take up the connections that valid tokens need.
const MOST_DELAYED: usize = 64;

pub struct Guesses {
    throttle: Throttle,
    delayed: Semaphore,
}

impl Guesses {
    pub fn new() -> Self {
        Self {
            throttle: Throttle::over(WINDOW, GUESSES_A_WINDOW),
            delayed: Semaphore::new(MOST_DELAYED),
        }
    }

    /// Counts a failure, and gives the answer to it: `refusal` itself, or 429 past the limit.
    pub async fn refuse(&self, entrance: Entrance, refusal: ApiError) -> ApiError {
        entrance.failures().inc();
        if self.throttle.allows() {
            return refusal;
        }

        if let Ok(_place) = self.delayed.try_acquire() {
            tokio::time::sleep(DELAY).await;
        }
        ApiError::TooManyGuesses {
            cause: refusal.to_string(),
            retry_after: WINDOW,
        }
    }
}
