//! What keeps the queue fed and tidy. Each chore stands alone, so that none can hold up another.

use crate::db;
use crate::domain::InboxId;
use crate::services::Context;

/// Moves due retries and overdue waits into the queue. Returns what work is waiting after `after`.
pub async fn requeue_due(context: &Context, after: InboxId) -> db::Result<db::queue::PendingWork> {
    let endpoints = context.config.bookable_endpoints();
    let mut conn = context.db.conn().await?;
    db::queue::requeue_due(&mut conn, &endpoints, after).await
}

/// Clears the claims of dead workers, once their events are finished.
pub async fn clear_claims(context: &Context) -> db::Result<()> {
    let mut tx = context.db.begin().await?;
    db::claims::sweep(&mut tx).await?;
    tx.commit().await
}

/// Queues the held events that have no dead letter before them any more.
pub async fn requeue_unblocked(context: &Context) -> db::Result<()> {
    let mut tx = context.db.begin().await?;
    db::holds::requeue_unblocked(&mut tx).await?;
    tx.commit().await
}

/// Closes the dead letters and mismatches that have lost their cause.
pub async fn close_cases(context: &Context) -> db::Result<()> {
    let mut tx = context.db.begin().await?;
    db::wrong_mode::close_received_in_both(&mut tx).await?;
    db::mismatches::close_without_dead_letter(&mut tx).await?;
    tx.commit().await
}
