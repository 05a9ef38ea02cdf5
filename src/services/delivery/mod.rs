//! Getting messages to the user's app: by push, and by a feed that it pulls.

pub mod control;
pub mod dispatch;

use super::Context;
use crate::db::{self, feed};
use crate::domain::message::{Outgoing, Pattern};

const BATCHES_PUBLISHED_AT_ONCE: i64 = 1000;
const WIDEST_SEARCH: usize = 10_000;

/// Puts every message that has committed into the feed.
pub async fn publish(context: &Context) -> db::Result<()> {
    loop {
        let mut tx = context.db.begin().await?;
        let published = feed::publish(&mut tx, BATCHES_PUBLISHED_AT_ONCE).await?;
        tx.commit().await?;
        if published < BATCHES_PUBLISHED_AT_ONCE {
            return Ok(());
        }
    }
}

/// Runs before this replica books anything, so that a new destination misses none of that.
pub async fn register_destinations(context: &Context) -> db::Result<()> {
    publish(context).await?;
    for destination in context.config.destinations.values() {
        db::destinations::register(&mut *context.db.conn().await?, &destination.name, &destination.events)
            .await?;
    }
    Ok(())
}

/// The messages after `cursor`, and the next cursor. An empty page means that there are no more for now.
pub async fn pull(
    context: &Context,
    mut cursor: i64,
    patterns: &[Pattern],
    limit: usize,
) -> db::Result<(Vec<Outgoing>, i64)> {
    if feed::has_unpublished(&mut *context.db.conn().await?).await? {
        publish(context).await?;
    }
    let mut span = limit;
    loop {
        let mut tx = context.db.begin().await?;
        let (messages, next) = feed::read(&mut tx, cursor, patterns, span, limit).await?;
        tx.commit().await?;
        if !messages.is_empty() || next == cursor {
            return Ok((messages, next));
        }
        (cursor, span) = (next, (span * 4).min(WIDEST_SEARCH));
    }
}
