//! How things stand, and what needs attention.

mod attention;

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use schemars::JsonSchema;
use serde::Serialize;

use super::Context;
use super::browse::deliveries::Destination;
use super::browse::operations::{self, Counts, Coverage, KeyUse};
use super::fleet::Fleet;
use super::lookups::HINTS_KEY_ID;
use super::reconcile::schedule;
use super::restore::{self, Restore};
use crate::config::{Config, Keys};
use crate::db;
pub use crate::db::replicas::Replica;
use crate::domain::Timestamp;
pub use attention::{Attention, OLD_TRANSACTION};

use crate::providers::endpoint::OnUnsigned;
use crate::telemetry::activity::{self, Activity};

#[derive(Serialize, JsonSchema)]
pub struct Status {
    pub attention: Vec<Attention>,
    /// A later release has migrated the database, so this one only takes webhooks.
    pub stands_back: bool,
    #[serde(flatten)]
    pub counts: Counts,
    pub destinations: Vec<Destination>,
    pub keys: Vec<KeyUse>,
    pub coverage: Vec<Coverage>,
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
    /// The destinations that some running replica has.
    #[serde(skip)]
    configured_destinations: BTreeSet<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct Unserved {
    pub count: i64,
    /// `event` or `look-up`.
    pub work: &'static str,
    /// What a worker would have to have, such as `the endpoint shop`.
    pub needs: String,
}

#[derive(Serialize, JsonSchema)]
pub struct Overdue {
    pub account: String,
    pub complete_until: Timestamp,
}

/// `keys` are the configured ones, as far as this process can read them.
pub async fn status(context: &Context, keys: &Keys) -> db::Result<Status> {
    let destinations = context.destinations().await?;
    let mut conn = context.db.conn().await?;
    let (counts, coverage) = (
        operations::counts(&mut conn).await?,
        operations::coverage(&mut conn).await?,
    );
    let stands_back = db::schema::is_newer(&mut conn).await?;
    let mut uses = operations::key_uses(&mut conn).await?;
    for (endpoint, key) in keys
        .endpoints
        .iter()
        .flat_map(|(name, held)| held.keys.iter().map(move |key| (name, key)))
    {
        let unused = KeyUse {
            endpoint: endpoint.clone(),
            key_id: key.id.clone(),
            last_used_at: None,
            configured: true,
            until: key.until,
        };
        match uses
            .iter_mut()
            .find(|known| (&known.endpoint, &known.key_id) == (endpoint, &key.id))
        {
            Some(known) => {
                *known = KeyUse {
                    last_used_at: known.last_used_at,
                    ..unused
                }
            }
            None => uses.push(unused),
        }
    }
    uses.extend(unused_hints(context, &uses));
    uses.sort_by(|a, b| a.endpoint.cmp(&b.endpoint));
    let fleet = Fleet::read(&mut conn).await?;
    let mut status = Status {
        attention: Vec::new(),
        stands_back,
        replicas: fleet.running().cloned().collect(),
        disagreements: fleet.disagreements(),
        unserved: unserved(&mut conn, &fleet).await?,
        overdue: overdue(&context.config, &fleet, &coverage, counts.now),
        restore: db::restores::latest(&mut conn)
            .await?
            .filter(|restore| !restore::is_settled(restore)),
        configured_destinations: fleet
            .running()
            .flat_map(|replica| replica.settings.destinations.keys().cloned())
            .collect(),
        counts,
        destinations,
        keys: uses,
        coverage,
    };
    status.attention = attention::all(&status);
    Ok(status)
}

/// While no worker runs at all, the queue's age tells enough.
async fn unserved(conn: &mut db::Session, fleet: &Fleet) -> db::Result<Vec<Unserved>> {
    let mut unserved = Vec::new();
    if fleet.workers().next().is_none() {
        return Ok(unserved);
    }

    for (endpoint, count) in db::queue::waiting_by_endpoint(conn).await? {
        if !fleet.books(&endpoint) {
            unserved.push(Unserved {
                count,
                work: "event",
                needs: format!("the endpoint {endpoint}"),
            });
        }
    }
    for due in db::lookups::due_by_account(conn).await? {
        if !fleet.looks_up(&due.account) {
            unserved.push(Unserved {
                count: due.jobs,
                work: "look-up",
                needs: format!("the `api` of {}", due.account),
            });
        }
    }
    Ok(unserved)
}

/// By the schedules of this configuration and of the running replicas. Coverage that ends in the future is never due.
fn overdue(config: &Config, fleet: &Fleet, coverage: &[Coverage], now: Timestamp) -> Vec<Overdue> {
    let own = config.summary();
    let endpoints = own
        .endpoints
        .values()
        .chain(fleet.endpoints().map(|(_, endpoint)| endpoint));
    let schedules: BTreeMap<String, Duration> = endpoints
        .filter_map(|endpoint| Some((endpoint.account().to_string(), endpoint.reconcile_every?)))
        .collect();

    let overdue = |Coverage {
                       provider,
                       account,
                       mode,
                       complete_until,
                       ..
                   }: &Coverage| {
        let parent = account.split('/').next().unwrap_or_default();
        let every = schedules.get(&format!("{provider}:{parent}:{mode}"))?;
        let complete_until = (*complete_until)?;
        let longest_age = schedule::longest_coverage_age(provider, *every);
        let is_plausible = (now - longest_age..=now + longest_age).contains(&complete_until);
        (!is_plausible).then(|| Overdue {
            account: format!("{provider}:{account}:{mode}"),
            complete_until,
        })
    };
    coverage.iter().filter_map(overdue).collect()
}

/// A row for each endpoint that takes hints, and that none has yet led to a payment.
fn unused_hints(context: &Context, uses: &[KeyUse]) -> Vec<KeyUse> {
    let has_row = |name: &str| {
        uses.iter()
            .any(|used| used.endpoint == name && used.key_id == HINTS_KEY_ID)
    };
    let endpoints = context.config.endpoints.values();
    endpoints
        .filter(|endpoint| endpoint.on_unsigned == OnUnsigned::Hint && !has_row(&endpoint.name))
        .map(|endpoint| KeyUse {
            endpoint: endpoint.name.clone(),
            key_id: HINTS_KEY_ID.to_owned(),
            last_used_at: None,
            configured: false,
            until: None,
        })
        .collect()
}

impl KeyUse {
    /// Whether it is a key, and this process does not have it.
    pub fn is_unloaded(&self) -> bool {
        !self.configured && self.key_id != HINTS_KEY_ID
    }
}

impl Status {
    pub fn age(&self, since: Option<Timestamp>) -> Duration {
        since
            .and_then(|since| (self.counts.now - since).to_std().ok())
            .unwrap_or_default()
    }

    /// When the last of an endpoint's keys ends, if all of them do.
    pub fn keys_end(&self, endpoint: &str) -> Option<Timestamp> {
        let keys = self
            .keys
            .iter()
            .filter(|key| key.configured && key.endpoint == endpoint);
        keys.map(|key| key.until)
            .collect::<Option<Vec<_>>>()?
            .into_iter()
            .max()
    }
}

/// Writes what this process has noted since the last time. What cannot be written is kept for the next.
pub async fn flush_activity(context: &Context) -> db::Result<()> {
    let noted = activity::note(std::mem::take);
    if noted == Activity::default() {
        return Ok(());
    }
    let add = async { db::activity::add(&mut *context.db.conn().await?, &noted).await };
    db::within(Duration::from_secs(3), add)
        .await
        .inspect_err(|_| noted.restore())
}

pub async fn forget_old_activity(context: &Context) -> db::Result<()> {
    db::activity::forget_old(&mut *context.db.conn().await?).await
}
