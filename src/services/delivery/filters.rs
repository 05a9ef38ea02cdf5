//! Which messages a destination, or a reader of the feed, gets.

use strum::VariantArray;

use crate::config::{Config, DestinationSummary};
use crate::db;
use crate::domain::account::Mode;
use crate::domain::message::{MessageFilter, Pattern};
use crate::services::Context;
use crate::services::fleet::Fleet;

/// What each replica's configuration, and this one, asks for on a destination's behalf. It gets all
/// of that, since a message that one replica's filter has passed over would be lost to the others.
pub async fn destination_filters(
    conn: &mut db::Session,
    config: &Config,
    name: &str,
) -> db::Result<Vec<MessageFilter>> {
    let fleet = Fleet::read(conn).await?;
    let default_modes = default_modes(conn, config, &fleet).await?;
    let filter_of = |destination: DestinationSummary| MessageFilter {
        types: destination.events,
        names_modes: destination.modes.is_some(),
        modes: destination.modes.unwrap_or_else(|| default_modes.clone()),
    };

    let mut filters = Vec::new();
    for replica in fleet.possibly_running() {
        if let Some(destination) = replica.settings.destinations.get(name) {
            filters.push(filter_of(destination.clone()));
        }
    }
    if let Some(destination) = config.destinations.get(name) {
        filters.push(filter_of(destination.summary()));
    }
    Ok(filters)
}

/// The filter of a reader of the feed that asks for these types and modes.
pub async fn reader_filter(
    context: &Context,
    types: Vec<Pattern>,
    modes: Option<Vec<Mode>>,
) -> db::Result<MessageFilter> {
    let names_modes = modes.is_some();
    let modes = match modes {
        Some(modes) => modes,
        None => {
            let mut conn = context.db.conn().await?;
            let fleet = Fleet::read(&mut conn).await?;
            default_modes(&mut conn, &context.config, &fleet).await?
        }
    };
    Ok(MessageFilter {
        types,
        modes,
        names_modes,
    })
}

/// Whoever names no modes gets only live messages, as soon as any endpoint is live.
async fn default_modes(
    conn: &mut db::Session,
    config: &Config,
    fleet: &Fleet,
) -> db::Result<Vec<Mode>> {
    if fleet.is_any_endpoint_live(conn, config).await? {
        return Ok(vec![Mode::Live]);
    }
    Ok(Mode::VARIANTS.to_vec())
}
