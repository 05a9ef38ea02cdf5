//! Saves what the matcher has decided: matches, transfers, mismatches and messages. Only what
//! differs is written, so to match again changes nothing.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::json;
use strum::VariantArray;

use super::messages;
use super::neighbourhood::{Neighbourhood, by_account, is_unproven_seller};
use crate::config::Config;
use crate::db::bank::{deposits, imports, matches};
use crate::db::mismatches::Mismatch;
use crate::db::settlement::work::{self, Work};
use crate::db::{self, Tx};
use crate::domain::account::{Account, EntityKey, Mode};
use crate::domain::bank::coverage::{Coverage, LONGEST_QUIET_GAP};
use crate::domain::bank::days::{self, DaySpan};
use crate::domain::bank::deposit::{self, Deposit, DepositGap, DepositGapKind};
use crate::domain::bank::evidence::{EntryId, Evidence, Match, Matches};
use crate::domain::bank::matching::{self, Decision};
use crate::domain::entries::NewEntries;
use crate::domain::money::Currency;
use crate::services::correction::Correction;
use crate::services::correction::bank::MatchChange;
use crate::services::journal;

pub async fn save(
    tx: &mut Tx,
    config: &Config,
    neighbourhood: &Neighbourhood,
    correction: &mut Correction,
) -> db::Result<()> {
    let decision = matching::decide(&neighbourhood.evidence);
    save_matches(tx, neighbourhood, &decision, correction).await?;

    let coverage = read_coverage(tx, neighbourhood).await?;
    let mut deposits = deposit::of_all(&neighbourhood.evidence, &decision);

    // The accounts are in order, so that two writers never wait for each other's locks.
    for (account, ids) in by_account(&neighbourhood.affected) {
        let mut share = AccountShare {
            account,
            deposits: Vec::new(),
            gone: Vec::new(),
            was_unproven_seller: neighbourhood.evidence.unproven_sellers.contains(account),
        };
        for id in ids {
            match deposits.remove(&account.entity(id)) {
                Some(deposit) => share.deposits.push(deposit),
                None => share.gone.push(id),
            }
        }

        journal::lock(tx, account).await?;
        let mut entries = share.save(tx, &coverage).await?;
        let news = messages::Change {
            account,
            deposits: &share.deposits,
            gone: &share.gone,
            neighbourhood,
        };
        correction.deliveries_canceled += news.withdraw_untrue(tx).await?;
        entries.messages = news.announce(tx, config).await?;
        correction.add_entries(&entries);
    }
    Ok(())
}

async fn save_matches(
    tx: &mut Tx,
    neighbourhood: &Neighbourhood,
    decision: &Decision,
    correction: &mut Correction,
) -> db::Result<()> {
    let Neighbourhood {
        affected, evidence, ..
    } = neighbourhood;
    let lacking_in = |these: &Matches, others: &Matches| {
        let mut lacking = these.clone();
        lacking.retain(|entry, it| affected.contains(&it.payout) && others.get(entry) != Some(it));
        lacking
    };
    let old = lacking_in(&evidence.earlier, &decision.matches);
    let new = lacking_in(&decision.matches, &evidence.earlier);

    let entries: Vec<EntryId> = old.keys().chain(new.keys()).copied().collect();
    let mut losers = matches::delete(tx, &entries).await?;
    matches::add(tx, &new).await?;

    // A change that is still queued can have cost a payout farther away its entry.
    losers.retain(|payout| !affected.contains(payout));
    for EntityKey { id, account } in &losers {
        work::add(tx, account, &[(Work::Match, id.as_str())]).await?;
    }

    for (entry, matched) in &old {
        let has_only_new_basis = new.get(entry).is_some_and(|it| it.payout == matched.payout);
        if !has_only_new_basis {
            let change = match_change(evidence, *entry, matched, true);
            correction.bank.get_or_insert_default().add_match(change);
        }
    }
    for (entry, matched) in &new {
        let change = match_change(evidence, *entry, matched, false);
        correction.bank.get_or_insert_default().add_match(change);
    }
    Ok(())
}

fn match_change(evidence: &Evidence, id: EntryId, matched: &Match, withdrawn: bool) -> MatchChange {
    let entry = evidence.entries.get(&id);
    MatchChange {
        entry: Some(id),
        payout_id: matched.payout.id.clone(),
        account: matched.payout.account.to_string(),
        matched_by: matched.basis.to_string(),
        withdrawn,
        booked_on: entry.map(|entry| entry.booked_on),
        amount: entry.map(|entry| entry.amount),
        currency: entry.map(|entry| entry.currency.code().to_owned()),
    }
}

async fn read_coverage(tx: &mut Tx, neighbourhood: &Neighbourhood) -> db::Result<Coverage> {
    let mut windows = BTreeMap::<(Mode, Currency), BTreeSet<DaySpan>>::new();
    for (key, payout) in &neighbourhood.evidence.payouts {
        let window = DaySpan::of_deposit(payout.arrival_date);
        let around = window.widened(LONGEST_QUIET_GAP, LONGEST_QUIET_GAP);
        let money = (key.account.mode, payout.currency);
        windows.entry(money).or_default().insert(around);
    }

    let mut statements = Vec::new();
    for ((mode, currency), spans) in windows {
        for days in days::joined(Vec::from_iter(spans)) {
            statements.extend(imports::statements(tx, mode, currency, days).await?);
        }
    }
    Ok(Coverage::of(&statements))
}

/// One account's part of the affected payouts.
struct AccountShare<'a> {
    account: &'a Account,
    deposits: Vec<Deposit<'a>>,
    gone: Vec<&'a str>,
    was_unproven_seller: bool,
}

impl AccountShare<'_> {
    /// The caller holds the account's lock.
    async fn save(&self, tx: &mut Tx, coverage: &Coverage) -> db::Result<NewEntries> {
        let account = self.account;
        deposits::save(tx, account, &self.deposits).await?;
        deposits::delete(tx, account, &self.gone).await?;

        // All of a seller's payouts are looked for, or none.
        let is_unproven = is_unproven_seller(tx, account).await?;
        if is_unproven != self.was_unproven_seller {
            deposits::queue_all(tx, account).await?;
        }

        let start = db::settlement::accounts::start_of(tx, account).await?;
        let mut ids = self.gone.clone();
        let mut wanted: Vec<_> = ids.iter().map(|id| deposit::nothing_for(id)).collect();
        let mut found = Vec::new();
        for deposit in &self.deposits {
            let payout = deposit.payout;
            ids.push(&payout.payout_id);
            wanted.push(deposit.wanted(start));

            let is_covered =
                coverage.covers_deposit(account.mode, payout.currency, payout.arrival_date);
            if deposit.is_in_journal(start)
                && let Some(gap) = deposit.check(is_covered && !is_unproven)
            {
                found.push(mismatch_of(account.entity(&payout.payout_id), &gap));
            }
        }

        let kinds: Vec<_> = DepositGapKind::VARIANTS
            .iter()
            .map(|it| it.into_str())
            .collect();
        db::settlement::gaps::replace(tx, account, &ids, &kinds, found).await?;
        Ok(NewEntries {
            posted: journal::post(tx, account, &wanted).await?,
            ..NewEntries::default()
        })
    }
}

fn mismatch_of(payout: EntityKey, gap: &DepositGap) -> Mismatch {
    Mismatch {
        entity: payout,
        kind: gap.kind.into_str(),
        ours: json!({ "amount": gap.expected, "currency": gap.currency }),
        theirs: json!({
            "amount": gap.booked,
            "currency": gap.currency,
            "difference": gap.booked.saturating_sub(gap.expected),
            "cause": gap.cause,
        }),
    }
}
