//! A subscription that still runs well after its period has ended has probably lost a webhook. It is
//! looked up, or else shown as a mismatch.

use std::collections::BTreeMap;

use serde_json::json;

use crate::config::Config;
use crate::db::lookups::{LookupRequest, RequestsByTarget};
use crate::db::mismatches::{Mismatch, SUBSCRIPTION_OVERDUE};
use crate::db::overdue::OverdueSubscription;
use crate::db::{self, Tx};
use crate::domain::account::Account;
use crate::domain::billing::state::BillingKind;
use crate::providers;
use crate::services::Context;
use crate::services::fleet::Fleet;
use crate::services::provider_api::allowance::ReadAllowance;

/// A round takes only as many as keep the line of look-ups this short, since those of payments
/// stand in the same line.
const MOST_IN_LINE: i64 = 100;

const NO_API: &str = "its period is over, and no event has told of a renewal or an end. Have the \
                      provider send the lost event again, or set `billing = true` in the \
                      endpoint's `api` and reconcile";
const NO_READS_LEFT: &str = "its period is over, no event has told of a renewal or an end, and the \
                             account has used up its reads. Raise `api.monthly_reads` and reconcile";

/// One bounded round.
pub async fn follow_up(context: &Context) -> db::Result<()> {
    let mut tx = context.db.begin().await?;
    let in_line = db::lookups::billing_jobs_in_line(&mut tx).await?;
    let room = (MOST_IN_LINE - in_line).max(0);
    let overdue = db::overdue::take(&mut tx, room).await?;
    if overdue.is_empty() {
        return tx.commit().await;
    }

    let mut by_key_owner: BTreeMap<Account, Vec<OverdueSubscription>> = BTreeMap::new();
    for subscription in overdue {
        let key_owner = subscription.name.account.without_sub_account();
        by_key_owner
            .entry(key_owner)
            .or_default()
            .push(subscription);
    }

    let config = &context.config;
    let fleet = Fleet::read(&mut tx).await?;
    let mut requests = RequestsByTarget::new();
    let mut mismatches = Vec::new();
    for (account, subscriptions) in &by_key_owner {
        let has_key = config.endpoint_with_billing_api(account).is_some();
        if !has_key && !fleet.has_billing_api(account) {
            mismatches.extend(
                subscriptions
                    .iter()
                    .map(|overdue| mismatch(overdue, NO_API)),
            );
            continue;
        }

        // The jobs that stand in line have not been counted as reads yet.
        let wanted = in_line + subscriptions.len() as i64;
        let granted = reads_granted(&mut tx, config, account, wanted).await? - in_line;
        let (to_ask, to_show) = subscriptions.split_at(granted.max(0) as usize);
        for overdue in to_ask {
            let name = overdue.name.clone();
            requests.insert((name.account, name.id), lookup_request());
        }
        mismatches.extend(
            to_show
                .iter()
                .map(|overdue| mismatch(overdue, NO_READS_LEFT)),
        );
    }

    db::mismatches::open(&mut tx, &mismatches).await?;
    db::lookups::request(&mut tx, &requests).await?;
    tx.commit().await
}

/// Where only another replica has the key, the provider's own allowance counts.
async fn reads_granted(
    tx: &mut Tx,
    config: &Config,
    account: &Account,
    wanted: i64,
) -> db::Result<i64> {
    let Some(provider) = providers::api_of(&account.provider) else {
        return Ok(0);
    };
    let mut allowance = ReadAllowance::new(provider, config.monthly_reads(account));
    allowance.grant(tx, account, wanted).await
}

fn lookup_request() -> LookupRequest {
    LookupRequest {
        kind: Some(BillingKind::Subscription.to_string()),
        waiting: Vec::new(),
        quiet: false,
    }
}

fn mismatch(overdue: &OverdueSubscription, cause: &str) -> Mismatch {
    Mismatch {
        entity: overdue.name.clone(),
        kind: SUBSCRIPTION_OVERDUE,
        ours: json!({
            "status": overdue.status,
            "current_period_end": overdue.current_period_end,
            "trial_end": overdue.trial_end,
            "cancel_at": overdue.cancel_at,
        }),
        theirs: json!({ "cause": cause }),
    }
}
