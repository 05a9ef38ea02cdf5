//! Polls for a condition, with the drill's one time limit.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

/// Longer than any lease or time-out that a fault can leave behind.
const GIVE_UP_AFTER: Duration = Duration::from_secs(90);
const SHORTEST_PAUSE: Duration = Duration::from_millis(10);
/// A long wait polls less often: each pause is the time waited so far, divided by this.
const PAUSE_DIVISOR: u32 = 20;

/// Waits for a condition. An error counts as "not yet", since the database may be on its way back.
pub async fn wait_until(what: &str, mut holds: impl AsyncFnMut() -> Result<bool>) -> Result<()> {
    let began = Instant::now();
    while !holds().await.unwrap_or(false) {
        ensure!(
            began.elapsed() < GIVE_UP_AFTER,
            "gave up waiting for {what}"
        );
        let pause = SHORTEST_PAUSE.max(began.elapsed() / PAUSE_DIVISOR);
        tokio::time::sleep(pause).await;
    }
    Ok(())
}
