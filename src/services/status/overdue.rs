//! Finds the accounts whose scheduled reconciliation has missed a run.

use std::collections::BTreeMap;
use std::time::Duration;

use schemars::JsonSchema;
use serde::Serialize;

use crate::config::Config;
use crate::domain::Timestamp;
use crate::services::browse::operations::Coverage;
use crate::services::fleet::Fleet;
use crate::services::reconcile::schedule;

#[derive(Serialize, JsonSchema)]
pub struct Overdue {
    pub account: String,
    pub complete_until: Timestamp,
}

/// Goes by the schedules of this configuration and of the running replicas.
pub fn find(config: &Config, fleet: &Fleet, coverage: &[Coverage], now: Timestamp) -> Vec<Overdue> {
    let intervals = intervals_by_account(config, fleet);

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

/// How often each account is reconciled, by `provider:account:mode`.
fn intervals_by_account(config: &Config, fleet: &Fleet) -> BTreeMap<String, Duration> {
    let own = config.summary();
    let mut intervals = BTreeMap::new();
    for endpoint in own.endpoints.values().chain(fleet.endpoints()) {
        if let Some(every) = endpoint.reconcile_every {
            intervals.insert(endpoint.account().to_string(), every);
        }
    }
    intervals
}
