//! Getting messages to the user's app: by push, and by a feed that it pulls.

pub mod control;
pub mod dispatch;

use std::time::{Duration, Instant};

use strum::VariantArray;

use super::Context;
use super::fleet::Fleet;
use crate::config::{Config, DestinationSummary};
use crate::db::{self, feed};
use crate::domain::account::Mode;
use crate::domain::message::{Outgoing, Pattern, Subscription};

const BATCHES_PUBLISHED_AT_ONCE: i64 = 1000;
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

/// The same, at the cost of one look if there is nothing to do. Returns whether there was.
pub async fn publish_if_needed(context: &Context) -> db::Result<bool> {
    let is_needed = feed::has_unpublished(&mut *context.db.conn().await?).await?;
    if is_needed {
        publish(context).await?;
    }
    Ok(is_needed)
}

/// Runs before this replica books anything, so that a new destination misses none of that.
pub async fn register_destinations(context: &Context) -> db::Result<()> {
    publish(context).await?;
    let names: Vec<&str> = context
        .config
        .destinations
        .keys()
        .map(String::as_str)
        .collect();
    db::destinations::register(&mut *context.db.conn().await?, &names).await
}

/// What this configuration asks for on a destination's behalf, and what each replica's does. It gets all of that,
/// since a message that one replica's filter has passed over would be lost to the others.
async fn subscriptions_of(
    conn: &mut db::Session,
    config: &Config,
    name: &str,
) -> db::Result<Vec<Subscription>> {
    let fleet = Fleet::read(conn).await?;
    let default_modes = default_modes(conn, config, &fleet).await?;

    let own = config
        .destinations
        .get(name)
        .map(|destination| destination.summary());
    let others = fleet
        .possibly_running()
        .filter_map(|replica| replica.settings.destinations.get(name).cloned());
    let subscription = |DestinationSummary { events, modes, .. }| Subscription {
        types: events,
        names_modes: modes.is_some(),
        modes: modes.unwrap_or_else(|| default_modes.clone()),
    };
    Ok(others.chain(own).map(subscription).collect())
}

/// Whoever names no modes gets only live messages, as soon as any endpoint is live. Live money shows that too, while
/// the replicas that have those endpoints are down.
async fn default_modes(
    conn: &mut db::Session,
    config: &Config,
    fleet: &Fleet,
) -> db::Result<Vec<Mode>> {
    let any_is_live = match fleet.has_live_endpoint(config) {
        Some(true) => true,
        Some(false) => db::browse::ledger::has_live_transfers(conn).await?,
        None => db::accounts::any_is_live(conn).await?,
    };
    Ok(if any_is_live {
        vec![Mode::Live]
    } else {
        Mode::VARIANTS.to_vec()
    })
}

/// That of a reader of the feed.
pub async fn subscription(
    context: &Context,
    types: Vec<Pattern>,
    modes: Option<Vec<Mode>>,
) -> db::Result<Subscription> {
    if let Some(modes) = modes {
        return Ok(Subscription {
            types,
            modes,
            names_modes: true,
        });
    }
    let mut conn = context.db.conn().await?;
    let fleet = Fleet::read(&mut conn).await?;
    let modes = default_modes(&mut conn, &context.config, &fleet).await?;
    Ok(Subscription {
        types,
        modes,
        names_modes: false,
    })
}

pub enum Pulled {
    /// With `more`, the end of the feed was not reached, though the page may be empty.
    Page {
        messages: Vec<Outgoing>,
        cursor: i64,
        more: bool,
    },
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
    let began_at = Instant::now();
    publish_if_needed(context).await?;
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
        let more = next < feed::end(&mut tx).await?;
        tx.commit().await?;
        if after.is_some() && cursor < horizon {
            return Ok(Pulled::Overtaken {
                oldest_whole: horizon,
            });
        }
        if !messages.is_empty() || !more || began_at.elapsed() > LONGEST_SEARCH {
            return Ok(Pulled::Page {
                messages,
                cursor: next,
                more,
            });
        }
        (cursor, span) = (next, (span * 4).min(WIDEST_SEARCH));
    }
}
