//! Getting messages to the user's app: by push, and by a feed that it pulls.

pub mod control;
pub mod dispatch;

use super::Context;
use crate::db::{self, feed};
use crate::domain::account::Mode;
use crate::domain::message::{Outgoing, Pattern, Subscription};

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
    // A worker without endpoints may have started before any was known.
    if context.config.has_live_endpoint() {
        db::destinations::default_to_live(&mut *context.db.conn().await?).await?;
    }
    for destination in context.config.destinations.values() {
        let subscription = subscription(context, destination.types(), destination.modes.clone()).await?;
        db::destinations::register(&mut *context.db.conn().await?, &destination.name, &subscription).await?;
    }
    Ok(())
}

/// Whoever names no modes gets only live messages, as soon as any endpoint is live.
pub async fn subscription(
    context: &Context,
    types: Vec<Pattern>,
    modes: Option<Vec<Mode>>,
) -> db::Result<Subscription> {
    if let Some(modes) = modes {
        return Ok(Subscription { types, modes, names_modes: true });
    }
    // A worker can run without endpoints.
    let any_is_live = if context.config.endpoints.is_empty() {
        db::accounts::any_is_live(&mut *context.db.conn().await?).await?
    } else {
        context.config.has_live_endpoint()
    };
    let modes = if any_is_live { vec![Mode::Live] } else { Mode::ALL.to_vec() };
    Ok(Subscription { types, modes, names_modes: false })
}

pub enum Pulled {
    /// No messages means that there are no more for now.
    Page { messages: Vec<Outgoing>, cursor: i64 },
    /// Retention has removed messages that the reader has not had. After this cursor, it has removed none.
    Overtaken { oldest_whole: i64 },
}

/// The messages after a cursor, or without one the oldest.
pub async fn pull(
    context: &Context,
    after: Option<i64>,
    subscription: &Subscription,
    limit: usize,
) -> db::Result<Pulled> {
    if feed::has_unpublished(&mut *context.db.conn().await?).await? {
        publish(context).await?;
    }
    let mut cursor = match after {
        Some(cursor) => cursor,
        None => feed::horizon(&mut *context.db.conn().await?).await?,
    };
    let mut span = limit;
    loop {
        let mut tx = context.db.begin().await?;
        let (messages, next) = feed::read(&mut tx, cursor, subscription, span, limit).await?;
        // After the page, so that it covers whatever was pruned while that was read.
        let horizon = feed::horizon(&mut tx).await?;
        tx.commit().await?;
        if after.is_some() && cursor < horizon {
            return Ok(Pulled::Overtaken { oldest_whole: horizon });
        }
        if !messages.is_empty() || next == cursor {
            return Ok(Pulled::Page { messages, cursor: next });
        }
        (cursor, span) = (next, (span * 4).min(WIDEST_SEARCH));
    }
}
