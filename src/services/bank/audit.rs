//! Finds and mends the deposits whose transfers or `bank_entry_id` are not what their matches give.

use std::collections::{BTreeMap, BTreeSet};

use super::matcher;
use super::neighbourhood::{Neighbourhood, by_account};
use crate::db::bank::deposits;
use crate::db::{self, Tx};
use crate::domain::account::EntityKey;
use crate::domain::bank::deposit;
use crate::domain::bank::matching::Decision;
use crate::domain::settlement::journal::Source;
use crate::services::correction::Correction;
use crate::services::run::Run;
use crate::services::{Context, Error, journal};

const PAYOUTS_A_PAGE: i64 = 1000;

pub struct AuditedDeposits {
    /// What is wrong with each payout that is not right.
    pub problems: BTreeMap<EntityKey, &'static str>,
    /// The ID after which the next page begins, unless this one was empty.
    pub goes_on_after: Option<String>,
}

/// Checks a page of payouts. Those that wait for the matcher are left out.
pub async fn check_after(tx: &mut Tx, after: &str) -> db::Result<AuditedDeposits> {
    let mut page = deposits::audited_after(tx, after, PAYOUTS_A_PAGE).await?;
    let goes_on_after = page.last().map(|payout| payout.key.id.clone());
    page.retain(|payout| !payout.is_queued);

    let keys: Vec<EntityKey> = page.iter().map(|payout| payout.key.clone()).collect();
    let evidence = Neighbourhood::of(tx, &keys).await?.evidence;
    let stored = Decision {
        matches: evidence.earlier.clone(),
        ambiguous: BTreeSet::new(),
    };
    let deposits = deposit::of_all(&evidence, &stored);

    let mut problems = BTreeMap::new();
    for (entry, matched) in &stored.matches {
        if !evidence.entries.contains_key(entry) || !deposits.contains_key(&matched.payout) {
            problems.insert(
                matched.payout.clone(),
                "it has a match of which one side is gone",
            );
        }
    }
    for payout in &page {
        let entry = deposits.get(&payout.key).and_then(|it| it.entry());
        if entry.map(|entry| entry.id) != payout.bank_entry_id {
            problems.insert(
                payout.key.clone(),
                "its bank entry is not the one that it matches",
            );
        }
    }

    for (account, ids) in by_account(&keys) {
        let start = db::settlement::accounts::start_of(tx, account).await?;
        let wanted_of = |id: &&str| match deposits.get(&account.entity(id)) {
            Some(deposit) => deposit.wanted(start),
            None => deposit::nothing_for(id),
        };
        let wanted: Vec<_> = ids.iter().map(wanted_of).collect();
        for lacking in journal::difference(tx, account, &wanted).await? {
            if let Source::Deposit(id) = &lacking.source {
                let problem = "the transfers of its deposit are not what its bank entries give";
                problems.insert(account.entity(id), problem);
            }
        }
    }
    Ok(AuditedDeposits {
        problems,
        goes_on_after,
    })
}

/// Matches these payouts again, in one transaction.
pub async fn mend(
    context: &Context,
    payouts: Vec<EntityKey>,
    run: &Run,
    correction: &mut Correction,
) -> Result<(), Error> {
    if payouts.is_empty() {
        return Ok(());
    }
    let mut tx = matcher::begin(context).await?;
    correction.payouts += payouts.len() as u64;
    matcher::rematch(&mut tx, &context.config, payouts, correction).await?;
    run.commit(tx, correction).await
}
