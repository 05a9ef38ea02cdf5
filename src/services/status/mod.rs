//! How things stand, and what needs attention.

mod activity;
mod alerts;
mod attention;
mod census;
mod keys;
mod overdue;
mod problem;
mod remedies;
mod settlement;
mod stakes;
mod unserved;

use std::collections::BTreeMap;
use std::time::Duration;

pub use activity::{flush_activity, forget_old_activity};
pub use alerts::check_attention;
pub use attention::OLD_TRANSACTION;
pub use census::{Census, Counted};
pub use overdue::Overdue;
pub use problem::Attention;
use schemars::JsonSchema;
use serde::Serialize;
pub use settlement::{SettlementStatus, failures_in_words};
pub use unserved::Unserved;

use super::Context;
use super::browse::billing_totals::{self, BillingUpgrade};
use super::browse::deliveries::Destination;
use super::browse::operations::{self, Coverage, KeyUse, OpenWork};
use super::fleet::Fleet;
use super::restore::{self, Restore};
use crate::config::Keys;
use crate::db;
use crate::db::access::tokens::ExpiringToken;
pub use crate::db::replicas::Replica;
use crate::domain::Timestamp;
pub use crate::domain::attention::Urgency;

// The doc comments of this type are published in the OpenAPI description.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Status")]
pub struct ServiceStatus {
    /// The worst first.
    pub attention: Vec<Attention>,
    /// A later release has migrated the database, so this one only takes webhooks.
    pub stands_back: bool,
    #[serde(flatten)]
    pub counts: OpenWork,
    /// The part of `mismatches` that is about orders, by kind.
    pub order_mismatches: BTreeMap<&'static str, i64>,
    /// The part of `refusals` that `allow_from` has caused, by endpoint.
    pub address_refusals: Vec<operations::AddressRefusals>,
    pub destinations: Vec<Destination>,
    pub keys: Vec<KeyUse>,
    /// Tokens that are in use, and end soon or have just ended.
    pub expiring_tokens: Vec<ExpiringToken>,
    pub coverage: Vec<Coverage>,
    pub settlement: SettlementStatus,
    /// Those that are running.
    pub replicas: Vec<Replica>,
    /// Where their configurations differ.
    pub disagreements: Vec<String>,
    /// Work that no running worker is configured for.
    pub unserved: Vec<Unserved>,
    /// The accounts whose scheduled reconciliation has missed a turn.
    pub overdue: Vec<Overdue>,
    /// The last restore, until it is finished and each provider was asked.
    pub restore: Option<Restore>,
    /// It is there while an upgraded database is still being read for billing. That is no fault.
    pub billing_upgrade: Option<BillingUpgrade>,
    #[serde(skip)]
    fleet: Fleet,
}

/// Reads how things stand. `loaded_keys` are the configured keys, as far as this process can read
/// them.
pub async fn status(context: &Context, loaded_keys: &Keys) -> db::Result<ServiceStatus> {
    let mut status = status_without_amounts(context, loaded_keys).await?;
    if status.attention.is_empty() {
        return Ok(status);
    }

    let mut items = std::mem::take(&mut status.attention);
    let mut tx = context.db.snapshot().await?;
    let episodes = db::attention::open(&mut tx).await?;
    for item in &mut items {
        item.stake = stakes::of_cause(&mut tx, &context.config, &status, item.cause).await?;
        let episode = episodes
            .iter()
            .find(|one| one.is_about(item.cause, &item.subject));
        item.opened_at = episode.map(|episode| episode.opened_at);
    }
    tx.commit().await?;

    status.attention = items;
    Ok(status)
}

/// Like [`status`], for a caller that asks all day. No problem has its amount, or its `opened_at`.
pub async fn status_without_amounts(
    context: &Context,
    loaded_keys: &Keys,
) -> db::Result<ServiceStatus> {
    let config = &context.config;
    let destinations = context.destinations().await?;

    let mut conn = context.db.conn().await?;
    let counts = operations::counts(&mut conn).await?;
    let order_mismatches = operations::order_mismatches(&mut conn).await?;
    let address_refusals = operations::address_refusals(&mut conn).await?;
    let coverage = operations::coverage(&mut conn).await?;
    let stands_back = db::schema::is_newer(&mut conn).await?;
    let used_keys = operations::key_uses(&mut conn).await?;
    let expiring_tokens = db::access::tokens::expiring(&mut conn).await?;
    let fleet = Fleet::read(&mut conn).await?;
    let unserved = unserved::find(&mut conn, &fleet).await?;
    let settlement = SettlementStatus::read(&mut conn, config, &fleet, counts.now).await?;
    let latest_restore = db::restores::latest(&mut conn).await?;
    let billing_upgrade = billing_totals::upgrade(&mut conn).await?;

    let mut status = ServiceStatus {
        attention: Vec::new(),
        stands_back,
        destinations,
        keys: keys::list(config, loaded_keys, used_keys),
        expiring_tokens,
        replicas: fleet.running().cloned().collect(),
        disagreements: fleet.disagreements(),
        unserved,
        overdue: overdue::find(config, &fleet, &coverage, counts.now),
        restore: latest_restore.filter(|latest| !restore::is_settled(latest)),
        billing_upgrade,
        fleet,
        counts,
        order_mismatches,
        address_refusals,
        coverage,
        settlement,
    };
    status.attention = attention::all(&status);
    Ok(status)
}

impl ServiceStatus {
    /// How far the billing upgrade is, while it runs.
    pub fn upgrade_in_words(&self) -> Option<String> {
        let BillingUpgrade { done_up_to, last } = self.billing_upgrade.as_ref()?;
        let percent = 100 * done_up_to / last.max(&1);
        Some(format!(
            "The upgrade is reading stored events for subscriptions, invoices and links: \
             {percent}% done, at event {done_up_to} of {last}. Some are missing until it ends."
        ))
    }

    /// How long ago a time was, by the database's clock. Zero for no time, or one in the future.
    pub fn age(&self, since: Option<Timestamp>) -> Duration {
        match since {
            Some(since) => (self.counts.now - since).to_std().unwrap_or_default(),
            None => Duration::ZERO,
        }
    }

    /// When the last of an endpoint's keys ends, if all of them do.
    pub fn keys_end(&self, endpoint: &str) -> Option<Timestamp> {
        let ends: Vec<Option<Timestamp>> = self
            .keys
            .iter()
            .filter(|key| key.configured && key.endpoint == endpoint)
            .map(|key| key.until)
            .collect();
        if ends.contains(&None) {
            return None;
        }
        ends.into_iter().flatten().max()
    }
}
