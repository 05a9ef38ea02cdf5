//! Getting messages to the user's app: by push, and by a feed that it pulls.

mod backfill;
pub mod control;
pub mod dispatch;
mod feed;
mod filters;
pub mod replay;
mod routes;
pub mod routing;

pub use backfill::{Backfill, backfill};
pub use feed::{Pulled, end_cursor, publish, publish_if_needed, pull};
pub use filters::reader_filter;
pub use routes::Routes;

use super::Context;
use crate::db;

/// Makes the configured destinations known. This runs before the replica books anything, so that a
/// new destination misses none of that.
pub async fn register_destinations(context: &Context) -> db::Result<()> {
    // A new destination begins at the end of the feed, so the older messages go in first.
    publish(context).await?;

    let destinations = &context.config.destinations;
    let names: Vec<&str> = destinations.keys().map(String::as_str).collect();
    db::destinations::register(&mut *context.db.conn().await?, &names).await
}
