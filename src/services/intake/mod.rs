//! Commits arrivals to the inbox, and settles duplicates and conflicts.
//!
//! Arrivals are stored in groups. An arrival's *place* is its index in the group, and an *entry* is
//! one of its events.

mod event_ids;
mod rendering;

use std::collections::{HashMap, HashSet};

pub use event_ids::past_discarded_copies;

use crate::db::intake::{self, Entry, Found};
use crate::db::{self, Db};
use crate::domain::account::Account;
use crate::providers::Envelope;
use crate::providers::arrival::{Arrival, ArrivedEvent};

/// What became of an arrival. With several events in it, the greatest stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Receipt {
    Duplicate,
    New,
    /// A known event ID came with other content, which is kept for an operator.
    Conflict,
    /// Its signature is good for one body only, and came with another. Nothing was stored.
    Forged,
}

/// Stores a group, and gives one receipt for each arrival. Returns only once every arrival is
/// durable. After an error some may be, and storing them again is safe.
pub async fn store(db: &Db, arrivals: &[&Arrival]) -> db::Result<Vec<Receipt>> {
    let records_a_signature = arrivals
        .iter()
        .any(|arrival| arrival.single_use.is_some() || arrival.fingerprint.is_some());
    if !records_a_signature {
        return store_on(&mut *db.conn().await?, arrivals).await;
    }

    // Several statements write, and a transaction lets them share one commit.
    let mut tx = db.begin_intake().await?;
    let receipts = store_on(&mut tx, arrivals).await?;
    tx.commit().await?;
    Ok(receipts)
}

async fn store_on(conn: &mut db::Session, arrivals: &[&Arrival]) -> db::Result<Vec<Receipt>> {
    let renamed = event_ids::under_first_ids(conn, arrivals).await?;
    let forged = intake::reused_signatures(conn, arrivals).await?;

    let mut receipts = vec![Receipt::Duplicate; arrivals.len()];
    for &place in &forged {
        receipts[place] = Receipt::Forged;
    }

    let entries = sorted_entries(arrivals, &renamed, &forged);
    let may_conflict = insert_new(conn, arrivals, &entries, &mut receipts).await?;
    if !may_conflict.is_empty() {
        keep_conflicts(conn, &may_conflict, &mut receipts).await?;
    }
    Ok(receipts)
}

/// The events of the arrivals that are not forged, in the order of their keys.
fn sorted_entries<'a>(
    arrivals: &[&'a Arrival],
    renamed: &'a HashMap<usize, Envelope>,
    forged: &HashSet<usize>,
) -> Vec<Entry<'a>> {
    let mut entries = Vec::new();
    for (place, &arrival) in arrivals.iter().enumerate() {
        if forged.contains(&place) {
            continue;
        }
        for ArrivedEvent { account, envelope } in arrival.events() {
            entries.push(Entry {
                place,
                arrival,
                account,
                envelope: renamed.get(&place).unwrap_or(envelope),
            });
        }
    }

    // Sorted, so that two groups never wait on each other's keys. The sort is stable, so that the
    // first body stands.
    entries.sort_by_key(key);
    entries
}

/// What makes an event the same as another.
fn key<'a>(entry: &Entry<'a>) -> (&'a str, &'a Account) {
    (&entry.envelope.event_id, entry.account)
}

/// Inserts the first entry of each key, unless the inbox has that key. Returns the entries whose
/// content may differ from what now stands under their key.
async fn insert_new<'a>(
    conn: &mut db::Session,
    arrivals: &[&Arrival],
    entries: &[Entry<'a>],
    receipts: &mut [Receipt],
) -> db::Result<Vec<Entry<'a>>> {
    let by_key: Vec<&[Entry]> = entries.chunk_by(|a, b| key(a) == key(b)).collect();
    let first_of_each: Vec<Entry> = by_key.iter().map(|copies| copies[0]).collect();
    let found_under_keys = intake::insert(conn, arrivals, &first_of_each).await?;

    let mut may_conflict = Vec::new();
    for (copies, found) in by_key.into_iter().zip(found_under_keys) {
        let first = copies[0];
        if found == Found::Nothing {
            receipts[first.place] = Receipt::New;
        }

        let first_stands = matches!(found, Found::Nothing | Found::SameContent);
        for copy in copies {
            if !first_stands || copy.envelope.content_hash != first.envelope.content_hash {
                may_conflict.push(*copy);
            }
        }
    }
    Ok(may_conflict)
}

/// Keeps the body of each entry whose content differs from the event that stands under its key.
async fn keep_conflicts(
    conn: &mut db::Session,
    entries: &[Entry<'_>],
    receipts: &mut [Receipt],
) -> db::Result<()> {
    let standing_events = intake::standing(conn, entries).await?;
    for (standing, &entry) in standing_events.into_iter().zip(entries) {
        if standing.same_content {
            continue;
        }

        let inbox_id = standing.inbox_id;
        let is_harmless = rendering::is_another_rendering(&standing, entry);
        let is_open = intake::keep_conflict(conn, inbox_id, entry, is_harmless).await?;
        if is_open {
            tracing::warn!(inbox_id, "a known event ID came with other content");
            receipts[entry.place] = Receipt::Conflict;
        }
    }
    Ok(())
}
