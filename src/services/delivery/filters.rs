//! What a destination, or a reader of the feed, asks for.

use strum::VariantArray;

use crate::config::{Config, DestinationSummary};
use crate::db;
use crate::domain::account::Mode;
use crate::domain::message::Pattern;
use crate::domain::message_filter::MessageFilter;
use crate::services::Context;
use crate::services::fleet::Fleet;

/// For each of these destinations, what this configuration and each replica's ask for on its
/// behalf. It gets all of that, since a message that one replica's filter has passed over would be
/// lost to the others.
pub async fn destination_filters(
    conn: &mut db::Session,
    config: &Config,
    names: &[String],
) -> db::Result<Vec<Vec<MessageFilter>>> {
    let fleet = Fleet::read(conn).await?;
    let default_modes = default_modes(conn, config, &fleet).await?;

    let mut all_filters = Vec::new();
    for name in names {
        let own = config.destinations.get(name).map(|own| own.summary());
        let of_replicas = fleet
            .possibly_running()
            .filter_map(|replica| replica.settings.destinations.get(name));

        let mut versions: Vec<&DestinationSummary> = own.iter().chain(of_replicas).collect();
        // Mostly they all agree.
        versions.dedup();
        let filters = versions
            .into_iter()
            .map(|version| filter_of(version, &default_modes));
        all_filters.push(filters.collect());
    }
    Ok(all_filters)
}

fn filter_of(destination: &DestinationSummary, default_modes: &[Mode]) -> MessageFilter {
    let named_modes = destination.modes.as_deref();
    MessageFilter {
        types: destination.events.clone(),
        modes: named_modes.unwrap_or(default_modes).to_vec(),
        names_modes: named_modes.is_some(),
        providers: destination.providers.clone(),
        accounts: destination.accounts.clone(),
        conditions: destination.conditions.clone(),
    }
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
        ..MessageFilter::default()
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
