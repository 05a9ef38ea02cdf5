//! Spaces out the requests that all replicas together make for one account.

use std::time::Duration;

use crate::config::Api;
use crate::db::{self, Db};
use crate::domain::account::Account;
use crate::domain::failure::Failure;

/// How long a request waits for the database before it is sent.
pub const DATABASE_DEADLINE: Duration = Duration::from_secs(10);
/// With a longer pause than this, a look-up would outlast its lease.
const LONGEST_PAUSE: Duration = Duration::from_secs(30);
const MICROS_A_SECOND: u64 = 1_000_000;

/// Reserves the account's next free moment for a request, and sleeps until then. Returns false at
/// once, with nothing reserved, if that is more than `longest_wait` away.
pub async fn wait_for_turn(
    db: &Db,
    account: &Account,
    api: &Api,
    longest_wait: Option<Duration>,
) -> Result<bool, Failure> {
    let requests_a_second = u64::from(api.rate.get());
    let spacing = Duration::from_micros(MICROS_A_SECOND / requests_a_second);

    let reserve = async {
        let mut conn = db.conn().await?;
        db::lookups::take_turn(&mut conn, account, spacing, longest_wait).await
    };
    let turn = db::within(DATABASE_DEADLINE, reserve)
        .await
        .map_err(|error| Failure::Transient(error.to_string()))?;
    let Some(wait) = turn else {
        return Ok(false);
    };
    tokio::time::sleep(wait).await;
    Ok(true)
}

/// Obeys a `Retry-After`. An error is dropped, since the caller has the API's refusal to report.
pub async fn pause_all_replicas(db: &Db, account: &Account, retry_after: Duration) {
    let pause = retry_after.min(LONGEST_PAUSE);
    let record = async { db::lookups::hold_off(&mut *db.conn().await?, account, pause).await };
    _ = db::within(DATABASE_DEADLINE, record).await;
}
