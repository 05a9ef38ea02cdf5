//! The part of `audit` and `rebuild` that follows from no single event: the opening, the sums of
//! payouts, the stored balances, and records that no event stands for.

use std::collections::{BTreeMap, BTreeSet};

use super::checks::Checker;
use super::opening;
use crate::config::Config;
use crate::db::settlement::accounts::{self, SettledAccount};
use crate::db::settlement::work::{self, WHOLE_ACCOUNT, Work};
use crate::db::settlement::{audit, payments, payouts, records};
use crate::db::{self, Tx};
use crate::domain::account::{Account, EntityKey};
use crate::domain::settlement::journal::{JournalTransfer, Source};
use crate::domain::settlement::records::RecordIds;
use crate::services::correction::Correction;
use crate::services::journal::{self, OpenRecords, derive_records};
use crate::services::translation::RereadEvent;

const PAYOUTS_AT_ONCE: usize = 100;

/// The account, if nothing about its start is still on its way.
async fn at_rest(tx: &mut Tx, account: &Account) -> db::Result<Option<SettledAccount>> {
    let settled = accounts::read(tx, account).await?;
    Ok(settled.filter(|of| of.complete_until.is_some() && !of.has_old_payments_to_queue))
}

/// Those of these payments whose opening is wrong, and not queued to be posted.
pub async fn payments_with_wrong_opening(
    tx: &mut Tx,
    ids: &[String],
) -> db::Result<Vec<EntityKey>> {
    let mut wrong = Vec::new();
    for account in audit::accounts_of_payments(tx, ids).await? {
        let Some(settled) = at_rest(tx, &account).await? else {
            continue;
        };
        let found = payments::read(tx, &account, ids, settled.start).await?;
        let wanted = opening::wanted_for_payments(ids, &found, settled.start);
        let lacking = journal::difference(tx, &account, &wanted).await?;

        let unqueued = without_work(tx, &account, Work::Payment, ids_of(&lacking)).await?;
        wrong.extend(unqueued.iter().map(|id| account.entity(id)));
    }
    Ok(wrong)
}

/// Locks the journal of each account that these payments or events can post to.
///
/// Call it before writing any balance or destination. Workers and the matcher lock in that order, so
/// the other order could deadlock with them.
pub async fn lock_journals(tx: &mut Tx, ids: &[String], events: &[RereadEvent]) -> db::Result<()> {
    let mut accounts = BTreeSet::from_iter(audit::accounts_of_payments(tx, ids).await?);
    for event in events {
        if event.stored_settlement_facts().is_some() {
            accounts.insert(event.stored.account.clone());
        }
    }

    for account in &accounts {
        journal::lock(tx, account).await?;
    }
    Ok(())
}

/// Posts the opening of these payments as their ledger now calls for, and checks them.
pub async fn follow_payments(
    tx: &mut Tx,
    config: &Config,
    ids: &[String],
    correction: &mut Correction,
) -> db::Result<()> {
    for account in audit::accounts_of_payments(tx, ids).await? {
        journal::lock(tx, &account).await?;
        let Some(settled) = at_rest(tx, &account).await? else {
            continue;
        };
        let found = payments::read(tx, &account, ids, settled.start).await?;
        let wanted = opening::wanted_for_payments(ids, &found, settled.start);
        let lacking = journal::difference(tx, &account, &wanted).await?;

        if let Some(checker) = Checker::of(config, &settled) {
            let wrong = Vec::from_iter(ids_of(&lacking));
            correction.add_posted(&checker.payments(tx, &wrong).await?);
        }
    }
    Ok(())
}

/// Says what is wrong with the rest of the journal.
pub async fn check_journal(tx: &mut Tx) -> db::Result<Vec<String>> {
    let mut problems = Vec::new();
    for key in audit::stray_records(tx).await? {
        let EntityKey { id, account } = key;
        problems.push(format!(
            "{id} in {account} is booked, and its events do not tell of it"
        ));
    }
    for wrong in audit::wrong_balances(tx).await? {
        problems.push(format!(
            "the journal's balance of {} in {} is off by {} minor units of {}",
            wrong.ledger_account, wrong.account, -wrong.shortfall, wrong.currency
        ));
    }

    for account in accounts::all(tx).await? {
        let Some(settled) = at_rest(tx, &account).await? else {
            continue;
        };
        if has_wrong_opening(tx, &settled).await? {
            problems.push(format!(
                "the opening balance of {account} is not what was worked out"
            ));
        }
        for id in wrong_payouts(tx, &settled).await? {
            problems.push(format!(
                "the sums of payout {id} in {account} are not those of its lines"
            ));
        }
    }
    Ok(problems)
}

/// Mends what [`check_journal`] finds.
pub async fn mend_journal(
    tx: &mut Tx,
    config: &Config,
    correction: &mut Correction,
) -> db::Result<()> {
    let mut strays = BTreeMap::<Account, RecordIds>::new();
    for key in audit::stray_records(tx).await? {
        let ids = strays.entry(key.account).or_default();
        ids.lines.insert(key.id.clone());
        ids.payouts.insert(key.id);
    }
    for (account, ids) in strays {
        journal::lock(tx, &account).await?;
        let mut records = OpenRecords::read(tx, &account, ids.clone()).await?;
        records.current = derive_records(tx, &ids, &records.stored, &BTreeMap::new()).await?;
        correction.add_corrected(&records.current.news_since(&records.stored));
        correction.add_posted(&records.save_all(tx).await?);
    }

    for wrong in audit::wrong_balances(tx).await? {
        audit::mend_balance(tx, &wrong).await?;
        correction.balances_mended += 1;
    }

    for account in accounts::all(tx).await? {
        let Some(settled) = at_rest(tx, &account).await? else {
            continue;
        };
        let wrong = wrong_payouts(tx, &settled).await?;
        if wrong.is_empty() && !has_wrong_opening(tx, &settled).await? {
            continue;
        }

        journal::lock(tx, &account).await?;
        if let Some(checker) = Checker::of(config, &settled) {
            correction.payouts += wrong.len() as u64;
            correction.add_posted(&checker.payouts(tx, &wrong).await?);
            correction.add_posted(&checker.balance(tx).await?);
        }
    }
    Ok(())
}

async fn has_wrong_opening(tx: &mut Tx, settled: &SettledAccount) -> db::Result<bool> {
    let account = &settled.account;
    let opening = opening::of_funds(tx, settled).await?;
    let wanted = opening::wanted_for_funds(opening.as_ref());
    if journal::difference(tx, account, &[wanted])
        .await?
        .is_empty()
    {
        return Ok(false);
    }
    let whole_account = BTreeSet::from([WHOLE_ACCOUNT.to_owned()]);
    Ok(!without_work(tx, account, Work::Balance, whole_account)
        .await?
        .is_empty())
}

/// The payouts whose opening or stored sums are wrong, and that are not queued.
async fn wrong_payouts(tx: &mut Tx, settled: &SettledAccount) -> db::Result<Vec<String>> {
    let (account, start) = (&settled.account, settled.start);
    let mut wrong = BTreeSet::new();

    for ids in audit::payout_ids(tx, account)
        .await?
        .chunks(PAYOUTS_AT_ONCE)
    {
        let borrowed_ids: Vec<&str> = ids.iter().map(String::as_str).collect();
        let found = records::read_payouts(tx, account, &borrowed_ids).await?;
        let sums = payouts::sum_lines(tx, account, ids, start.at).await?;
        let wanted = opening::wanted_for_payouts(ids, &found, &sums, start);
        wrong.extend(ids_of(&journal::difference(tx, account, &wanted).await?));

        let with_other_sums = sums.into_iter().filter(|(_, lines)| !lines.are_stored);
        wrong.extend(with_other_sums.map(|(id, _)| id));
    }
    without_work(tx, account, Work::Payout, wrong).await
}

/// The payments or payouts whose opening these transfers are for.
fn ids_of(transfers: &[JournalTransfer]) -> BTreeSet<String> {
    let id_of = |transfer: &JournalTransfer| match &transfer.source {
        Source::OpeningPayment(id) | Source::OpeningPayout(id) => Some(id.clone()),
        _ => None,
    };
    transfers.iter().filter_map(id_of).collect()
}

async fn without_work(
    tx: &mut Tx,
    account: &Account,
    kind: Work,
    mut ids: BTreeSet<String>,
) -> db::Result<Vec<String>> {
    if !ids.is_empty() {
        let suspects = Vec::from_iter(ids.iter().cloned());
        for queued in work::due_among(tx, account, kind, &suspects).await? {
            ids.remove(&queued);
        }
    }
    Ok(Vec::from_iter(ids))
}
