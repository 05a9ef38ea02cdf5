//! Compares lines, payouts and their transfers with the facts of their events.

use std::collections::{BTreeMap, BTreeSet};

use crate::db::settlement::balances;
use crate::db::settlement::work::{self, Work};
use crate::db::{self, Tx};
use crate::domain::account::Account;
use crate::domain::settlement::facts::SettlementFacts;
use crate::domain::settlement::journal::Source;
use crate::domain::settlement::records::RecordIds;
use crate::services::journal::{self, OpenRecords, derive_records};
use crate::services::subjects::findings::{CheckedEntities, Problem};
use crate::services::translation::RereadEvent;

type Told<'e> = (&'e RereadEvent, &'e SettlementFacts);

/// Checks all that these events tell of. That their bodies still give those facts is checked with
/// each event.
pub async fn check(
    tx: &mut Tx,
    events: &[RereadEvent],
    checked: &mut CheckedEntities,
) -> db::Result<()> {
    let mut by_account = BTreeMap::<&Account, Vec<Told>>::new();
    for event in events {
        if let Some(facts) = event.stored_settlement_facts() {
            let of_account = by_account.entry(&event.stored.account).or_default();
            of_account.push((event, facts));
        }
    }
    for (account, told) in by_account {
        check_account(tx, account, &told, checked).await?;
    }
    Ok(())
}

async fn check_account(
    tx: &mut Tx,
    account: &Account,
    told: &[Told<'_>],
    checked: &mut CheckedEntities,
) -> db::Result<()> {
    let mut ids = RecordIds::default();
    let mut in_hand = BTreeMap::new();
    for &(event, facts) in told {
        ids.add(facts);
        in_hand.insert(event.id(), Some(facts));
    }

    let mut records = OpenRecords::read(tx, account, ids.clone()).await?;
    records.current = derive_records(tx, &ids, &records.stored, &in_hand).await?;
    let wrongly_posted = wrongly_posted_lines(tx, &records).await?;
    let (stored, derived) = (&records.stored, &records.current);

    for &(event, facts) in told {
        let mut report = |text: String| {
            let entity = account.entity(&facts.name);
            checked.problems.push(Problem::mendable(entity, text));
        };

        for id in facts.lines.iter().map(|line| &line.line_id) {
            if stored.lines.get(id) != derived.lines.get(id) {
                report(format!("line {id} is not what its events give"));
            } else if wrongly_posted.contains(id) {
                report(format!("the transfers of line {id} are not what it gives"));
            }
        }
        for id in facts.payouts.iter().map(|payout| &payout.payout_id) {
            if stored.payouts.get(id) != derived.payouts.get(id) {
                report(format!("payout {id} is not what its events give"));
            }
        }
        if balances::of_event(tx, event.id()).await? != facts.balance {
            report("the provider's balance is not stored as it was told".to_owned());
        }

        // Each is counted with the first event that tells of it.
        let is_first = |inbox_ids: &[i64]| inbox_ids.first() == Some(&event.id());
        let lines = facts.lines.iter().map(|line| &derived.lines[&line.line_id]);
        checked.counts.lines += lines.filter(|of| is_first(&of.inbox_ids)).count() as u64;
        let payouts = (facts.payouts.iter()).map(|payout| &derived.payouts[&payout.payout_id]);
        checked.counts.payouts += payouts.filter(|of| is_first(&of.inbox_ids)).count() as u64;
    }
    Ok(())
}

/// The lines whose transfers differ from what they give, and that are not queued to be posted.
async fn wrongly_posted_lines(tx: &mut Tx, records: &OpenRecords) -> db::Result<BTreeSet<String>> {
    let account = &records.account;
    let wanted = records.wanted(records.ids());

    let mut ids = BTreeSet::new();
    for transfer in journal::difference(tx, account, &wanted).await? {
        if let Source::Line(id) = transfer.source {
            ids.insert(id);
        }
    }
    if !ids.is_empty() {
        let suspects = Vec::from_iter(ids.iter().cloned());
        for queued in work::due_among(tx, account, Work::Line, &suspects).await? {
            ids.remove(&queued);
        }
    }
    Ok(ids)
}
