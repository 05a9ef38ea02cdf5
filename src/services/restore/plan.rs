//! Works out what may have been lost, and which providers can be asked about it.

use std::collections::BTreeSet;

use crate::config::Config;
use crate::db::restores::{Loss, Restore};
use crate::db::{self, Tx};
use crate::domain::Timestamp;
use crate::domain::account::Mode;
use crate::providers::arrival::LONGEST_RETRIES;
use crate::services::Context;
use crate::services::fleet::Fleet;

/// What the command has to do.
pub struct Plan {
    pub loss: Loss,
    /// Replicas are running, and nothing shows that the database has lost anything.
    pub looks_intact: bool,
    /// The endpoints that may have lost money, and that no API key of this configuration can ask
    /// about.
    pub endpoints_without_api: BTreeSet<String>,
}

/// Makes the command's plan, and changes nothing.
pub async fn plan(context: &Context, backup_time: Option<Timestamp>) -> db::Result<Plan> {
    let mut tx = context.db.begin().await?;
    let loss = estimate_loss(&mut tx, backup_time).await?;
    let mut cannot_ask = endpoints_without_api(&mut tx, &context.config, loss.since).await?;

    // An earlier run of the same restore may have verified some of them by their reports.
    let is_copy = db::restores::is_copy(&mut tx).await?;
    if let Some(earlier) = unfinished_restore(&mut tx).await?
        && !is_copy
        && earlier.since <= loss.since
    {
        cannot_ask.retain(|name| !earlier.verified.contains(name));
    }

    let latest = db::restores::latest(&mut tx).await?;
    let fleet = Fleet::read(&mut tx).await?;
    tx.rollback().await?;

    let no_restore_is_open = latest.as_ref().is_none_or(is_settled);
    let is_served = fleet.running().next().is_some();
    Ok(Plan {
        loss,
        looks_intact: is_served && no_restore_is_open && !is_copy,
        endpoints_without_api: cannot_ask,
    })
}

/// Nothing was lost before `intact_until`. If that is not known, the last moment of which the
/// database has a trace stands for it.
pub async fn estimate_loss(tx: &mut Tx, intact_until: Option<Timestamp>) -> db::Result<Loss> {
    let last_trace = db::restores::last_trace(tx).await?;
    let loss_began = intact_until.unwrap_or(last_trace).min(last_trace);
    // A webhook that was lost may have been on its way for days.
    let mut since = loss_began - LONGEST_RETRIES;

    // This restore also makes up for what an earlier one has left undone.
    if let Some(earlier) = db::restores::latest(tx).await?
        && !is_settled(&earlier)
    {
        since = since.min(earlier.since);
    }

    let last_transfer_id = db::restores::last_transfer(tx, intact_until).await?;
    Ok(Loss {
        since,
        last_transfer_id,
    })
}

/// Whether the restore is finished, and each provider was asked or an operator has decided to do
/// without.
pub fn is_settled(restore: &Restore) -> bool {
    restore.finished_at.is_some() && (restore.by_command || restore.unverified.is_empty())
}

pub async fn unfinished_restore(conn: &mut db::Session) -> db::Result<Option<Restore>> {
    let latest = db::restores::latest(conn).await?;
    Ok(latest.filter(|restore| restore.finished_at.is_none()))
}

/// The names of the endpoints whose losses matter, and that this configuration cannot ask about.
pub async fn endpoints_without_api(
    conn: &mut db::Session,
    config: &Config,
    since: Timestamp,
) -> db::Result<BTreeSet<String>> {
    let mut names = BTreeSet::new();
    for name in db::restores::endpoints_in_use(conn, since).await? {
        if !config.endpoints.contains_key(&name) {
            names.insert(name);
        }
    }

    for endpoint in config.endpoints.values() {
        // Test money ships orders only where nothing is live.
        let ships_orders = endpoint.account.mode == Mode::Live || !config.has_live_endpoint();
        let has_api = config.endpoint_with_api(&endpoint.account).is_some();
        if endpoint.provider.profile().is_booked && ships_orders && !has_api {
            names.insert(endpoint.name.clone());
        }
    }
    Ok(names)
}
