//! Keeps the database's record of each replica's activity, which `status` reads, up to date.

use std::time::Duration;

use crate::db;
use crate::services::Context;
use crate::telemetry::activity::{self, Activity};

const FLUSH_DEADLINE: Duration = Duration::from_secs(3);

/// Writes what this process has noted since the last time. What cannot be written is kept for the
/// next.
pub async fn flush_activity(context: &Context) -> db::Result<()> {
    let noted = activity::update(std::mem::take);
    if noted == Activity::default() {
        return Ok(());
    }

    let write = async { db::activity::add(&mut *context.db.conn().await?, &noted).await };
    let written = db::within(FLUSH_DEADLINE, write).await;
    if written.is_err() {
        noted.put_back();
    }
    written
}

pub async fn forget_old_activity(context: &Context) -> db::Result<()> {
    db::activity::forget_old(&mut *context.db.conn().await?).await
}
