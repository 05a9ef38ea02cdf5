//! Finds the accounts whose scheduled reconciliation or settlement sync has missed a run.

use std::collections::BTreeMap;
use std::time::Duration;

use schemars::JsonSchema;
use serde::Serialize;

use crate::config::{Config, EndpointSummary};
use crate::domain::Timestamp;
use crate::services::browse::operations::Coverage;
use crate::services::browse::settlement_status::SettlementCoverage;
use crate::services::fleet::Fleet;
use crate::services::reconcile::schedule;

/// A provider that lists its lines by the day has them complete only this long after.
const LINES_LAG: Duration = Duration::from_secs(2 * 86_400);

#[derive(Serialize, JsonSchema)]
pub struct Overdue {
    pub account: String,
    pub complete_until: Timestamp,
}

/// Goes by the schedules of this configuration and of the running replicas.
pub fn find(config: &Config, fleet: &Fleet, coverage: &[Coverage], now: Timestamp) -> Vec<Overdue> {
    let intervals = intervals_by_account(config, fleet, |_| true);

    let mut overdue = Vec::new();
    for covered in coverage {
        let Coverage {
            provider,
            account,
            mode,
            ..
        } = covered;
        // A sub-account, `parent/sub`, is on its parent's schedule.
        let parent = account.split('/').next().unwrap_or_default();
        let Some(&every) = intervals.get(&format!("{provider}:{parent}:{mode}")) else {
            continue;
        };
        let Some(complete_until) = covered.complete_until else {
            continue;
        };

        // Coverage that ends far in the future is off its schedule too, since no run is ever due.
        let longest_age = schedule::longest_coverage_age(provider, every);
        let on_schedule = now - longest_age..=now + longest_age;
        if !on_schedule.contains(&complete_until) {
            overdue.push(Overdue {
                account: format!("{provider}:{account}:{mode}"),
                complete_until,
            });
        }
    }
    overdue
}

/// The same for settlement, which is read on the same schedule.
pub fn find_syncs(
    config: &Config,
    fleet: &Fleet,
    coverage: &[SettlementCoverage],
    now: Timestamp,
) -> Vec<Overdue> {
    let intervals = intervals_by_account(config, fleet, |endpoint| endpoint.settlement);

    let mut overdue = Vec::new();
    for of in coverage {
        let parent = of.account.split('/').next().unwrap_or_default();
        let every = intervals.get(&format!("{}:{parent}:{}", of.provider, of.mode));
        let (Some(&every), Some(complete_until)) = (every, of.complete_until) else {
            continue;
        };

        let longest_age = schedule::longest_coverage_age(&of.provider, every) + LINES_LAG;
        if complete_until < now - longest_age {
            overdue.push(Overdue {
                account: of.account_name(),
                complete_until,
            });
        }
    }
    overdue
}

/// How often each account is read, by `provider:account:mode`.
fn intervals_by_account(
    config: &Config,
    fleet: &Fleet,
    is_wanted: fn(&EndpointSummary) -> bool,
) -> BTreeMap<String, Duration> {
    let own = config.summary();
    let mut intervals = BTreeMap::new();
    for endpoint in own.endpoints.values().chain(fleet.endpoints()) {
        if let Some(every) = endpoint.reconcile_every
            && is_wanted(endpoint)
        {
            intervals.insert(endpoint.account().to_string(), every);
        }
    }
    intervals
}
