//! Replaces lines and payouts by what their events give now, for a rebuild or a discard.

use std::collections::BTreeMap;

use crate::db::settlement::balances;
use crate::db::{self, Tx};
use crate::domain::account::{Account, EntityKey};
use crate::domain::announce::Cause;
use crate::domain::entries::NewEntries;
use crate::domain::settlement::facts::SettlementFacts;
use crate::domain::settlement::message::{self, Occasion};
use crate::domain::settlement::payout::PayoutStatus;
use crate::domain::settlement::records::RecordIds;
use crate::domain::{InboxId, Timestamp};
use crate::services::correction::Correction;
use crate::services::journal::{self, OpenRecords, derive_records};
use crate::services::outbox::withdraw_messages;
use crate::services::subjects::outcomes::changed_outcomes;
use crate::services::subjects::{Announcing, Rederivation};
use crate::services::translation::RereadEvent;

/// The events' part in one account.
#[derive(Default)]
struct Share<'e> {
    /// What they told of before, and what they tell of now.
    ids: RecordIds,
    /// What each event gives the account now.
    facts: BTreeMap<InboxId, Option<&'e SettlementFacts>>,
}

/// Derives again all that these events tell of, or have told of.
pub async fn rederive(
    tx: &mut Tx,
    mut events: Vec<RereadEvent>,
    request: &Rederivation<'_>,
    now: Timestamp,
    correction: &mut Correction,
) -> db::Result<NewEntries> {
    let mut entries = NewEntries::default();
    if events.is_empty() {
        return Ok(entries);
    }

    let shares = shares_by_account(&events, request);
    for (account, share) in &shares {
        journal::lock(tx, account).await?;
        let mut records = OpenRecords::read(tx, account, share.ids.clone()).await?;
        records.current = derive_records(tx, &share.ids, &records.stored, &share.facts).await?;
        for facts in share.facts.values().flatten() {
            records.note_unreadable(facts);
        }

        let corrected = records.current.news_since(&records.stored);
        correction.add_corrected(&corrected);
        correction.deliveries_canceled += withdraw_untrue(tx, &records, &corrected).await?;
        if request.announcing != Announcing::Nothing {
            announce_corrections(&records, &corrected, now, &mut entries);
        }
        entries.posted.extend(records.save_all(tx).await?);
    }

    for event in &events {
        let facts = shares[&event.account].facts[&event.id()];
        let balance = facts.and_then(|facts| facts.balance.as_ref());
        balances::replace(tx, &event.account, event.id(), balance).await?;
    }

    drop(shares);
    events.retain(|event| !request.discarded.contains(&event.id()));
    let outcomes = changed_outcomes(&events, &Default::default(), now);
    db::outcomes::mark(tx, &outcomes, &[]).await?;
    Ok(entries)
}

/// An event that changes its account gives the old one nothing.
fn shares_by_account<'e>(
    events: &'e [RereadEvent],
    request: &Rederivation,
) -> BTreeMap<&'e Account, Share<'e>> {
    let mut shares = BTreeMap::<&Account, Share>::new();
    for event in events {
        let old_share = shares.entry(&event.stored.account).or_default();
        old_share.facts.insert(event.id(), None);
        if let Some(stored) = event.stored_settlement_facts() {
            old_share.ids.add(stored);
        }

        let still_counts = !request.discarded.contains(&event.id());
        let fresh = event.settlement_facts().filter(|_| still_counts);
        let new_share = shares.entry(&event.account).or_default();
        new_share.facts.insert(event.id(), fresh);
        if let Some(fresh) = fresh {
            new_share.ids.add(fresh);
        }
    }
    shares
}

/// Withdraws each message that tells of a status which its payout has not reached after all.
async fn withdraw_untrue(
    tx: &mut Tx,
    records: &OpenRecords,
    corrected: &RecordIds,
) -> db::Result<u64> {
    if corrected.payouts.is_empty() {
        return Ok(0);
    }
    let as_key = |id: &String| records.account.entity(id);
    let keys: Vec<EntityKey> = corrected.payouts.iter().map(as_key).collect();
    let messages = db::outbox::headers(tx, &Vec::from_iter(&keys)).await?;

    let mut untrue = Vec::new();
    for key in &keys {
        let record = records.current.payouts.get(&key.id);
        let status = record.map(|record| record.payout.status);
        for header in messages.get(key).into_iter().flatten() {
            let is_untrue = match header.kind.as_str() {
                message::PAID => status < Some(PayoutStatus::Paid),
                message::FAILED => status != Some(PayoutStatus::Failed),
                _ => false,
            };
            if is_untrue {
                untrue.push(header.id);
            }
        }
    }
    withdraw_messages(tx, &untrue, "its event was discarded").await
}

/// Tells the app of each stored payout that turns out to have another status.
fn announce_corrections(
    records: &OpenRecords,
    corrected: &RecordIds,
    now: Timestamp,
    entries: &mut NewEntries,
) {
    for id in &corrected.payouts {
        let (Some(old), Some(new)) = (
            records.stored.payouts.get(id),
            records.current.payouts.get(id),
        ) else {
            continue;
        };
        let has_other_status = old.payout.status != new.payout.status;
        let message_type = message::type_for(new.payout.status).filter(|_| has_other_status);
        let (Some(message_type), Some(&inbox_id)) = (message_type, new.inbox_ids.last()) else {
            continue;
        };

        let occasion = Occasion {
            inbox_id,
            at: now,
            cause: Cause::Rebuild,
        };
        let message = message::about(&records.account, &new.payout, message_type, occasion);
        entries.messages.push(message);
    }
}
