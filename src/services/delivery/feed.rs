//! The feed, which numbers the messages that have committed: adding to it, and reading it.

use std::time::{Duration, Instant};

use crate::db::{self, feed};
use crate::domain::message::Outgoing;
use crate::domain::message_filter::MessageFilter;
use crate::services::Context;

const BATCHES_PUBLISHED_AT_ONCE: i64 = 1000;
/// Each search that finds nothing for a reader looks at this many times as many messages next.
const SEARCH_GROWTH: usize = 4;
/// The most messages that a search grows to.
const WIDEST_SEARCH: usize = 10_000;
/// A reader whose filter has matched nothing by then gets the cursor that was reached.
const LONGEST_SEARCH: Duration = Duration::from_secs(2);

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

/// Like [`publish`], but costs only one query if there is nothing to do. Returns whether there was
/// something.
pub async fn publish_if_needed(context: &Context) -> db::Result<bool> {
    let is_needed = feed::has_unpublished(&mut *context.db.conn().await?).await?;
    if is_needed {
        publish(context).await?;
    }
    Ok(is_needed)
}

/// The cursor after which only messages come that have yet to commit.
pub async fn end_cursor(context: &Context) -> db::Result<i64> {
    publish_if_needed(context).await?;

    let mut conn = context.db.conn().await?;
    let end = feed::end(&mut conn).await?;
    // Retention can have emptied the feed.
    Ok(end.max(feed::horizon(&mut conn).await?))
}

/// What a reader of the feed gets.
pub enum Pulled {
    Page {
        messages: Vec<Outgoing>,
        /// Where the next page begins.
        cursor: i64,
        /// The end of the feed was not reached, though this page may be empty.
        more: bool,
    },
    /// Retention has removed messages that the reader has not had.
    CursorTooOld {
        /// The oldest cursor after which it has removed none.
        oldest_cursor: i64,
    },
}

/// The messages after a cursor, or without one the oldest.
pub async fn pull(
    context: &Context,
    after: Option<i64>,
    filter: &MessageFilter,
    limit: usize,
) -> db::Result<Pulled> {
    let began_at = Instant::now();
    publish_if_needed(context).await?;

    let mut cursor = match after {
        Some(cursor) => cursor,
        None => feed::horizon(&mut *context.db.conn().await?).await?,
    };
    let mut search_width = limit;
    loop {
        let mut tx = context.db.begin().await?;
        let page = feed::read(&mut tx, cursor, filter, search_width, limit).await?;
        // The horizon is read after the page, so that it covers whatever was pruned meanwhile.
        let horizon = feed::horizon(&mut tx).await?;
        let feed_end = feed::end(&mut tx).await?;
        tx.commit().await?;

        // A reader without a cursor has asked for whatever is oldest, and so has missed nothing.
        if after.is_some() && cursor < horizon {
            return Ok(Pulled::CursorTooOld {
                oldest_cursor: horizon,
            });
        }

        let more = page.cursor < feed_end;
        if !page.messages.is_empty() || !more || began_at.elapsed() > LONGEST_SEARCH {
            return Ok(Pulled::Page {
                messages: page.messages,
                cursor: page.cursor,
                more,
            });
        }

        cursor = page.cursor;
        search_width = (search_width * SEARCH_GROWTH).min(WIDEST_SEARCH);
    }
}
