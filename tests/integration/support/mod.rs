pub mod adyen;
mod app;
pub mod attention;
pub mod bank;
pub mod billing;
mod certificates;
pub mod console;
pub mod corners;
mod database;
pub mod dialects;
pub mod eventful;
pub mod example;
pub mod first_release;
pub mod gate;
mod lived_in;
mod lived_in_books;
pub mod lives;
pub mod mailpit;
pub mod nginx;
pub mod orders;
mod probes;
mod process;
pub mod provider;
pub mod razorpay;
pub mod receiver;
pub mod replicas;
pub mod sender;
pub mod settled;
pub mod shop;
pub mod sign_on;
pub mod slack;
pub mod stripe;
mod tokens;
pub mod wire;

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

pub use app::{ADMIN_TOKEN, APP_SECRET, App, SECRET, THIS_RELEASE};
pub use database::{Database, PUBLIC_SQL, pg_program};
pub use process::{Finished, Server};

/// Only a failing test waits this long.
const PATIENCE: Duration = Duration::from_secs(60);
const POLL: Duration = Duration::from_millis(15);

/// Waits until `check` gives a value.
pub async fn eventually<T, F: Future<Output = Option<T>>>(
    what: &str,
    mut check: impl FnMut() -> F,
) -> T {
    let began = Instant::now();
    loop {
        if let Some(value) = check().await {
            return value;
        }
        assert!(began.elapsed() < PATIENCE, "gave up waiting for: {what}");
        tokio::time::sleep(POLL).await;
    }
}

/// A number that no other call gives, and that is too large for a test to have written it by hand.
pub fn unique_number() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(1_000_000);
    NEXT.fetch_add(1, Ordering::Relaxed)
}

pub fn now() -> i64 {
    chrono::Utc::now().timestamp()
}
