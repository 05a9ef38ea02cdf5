//! Commits arrivals to the inbox, and settles duplicates and conflicts.
//!
//! Arrivals are stored in groups.

mod event_ids;
mod rendering;

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

pub use event_ids::renamed_if_discarded;
use tokio::sync::Notify;

use super::group_commit::{CommitHandle, GroupWork};
use crate::db::intake::{self, IncomingEvent, InsertResult};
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

/// Lets webhooks share their commits.
pub type InboxHandle = CommitHandle<Webhooks>;

#[derive(Clone)]
pub struct Webhooks {
    /// It is notified after each commit that brought new events.
    pub new_events: Arc<Notify>,
}

impl GroupWork for Webhooks {
    type Request = Arrival;
    type Answer = Receipt;

    const MOST_REQUESTS: usize = 256;

    fn size(arrival: &Arrival) -> usize {
        arrival.body().len()
    }

    async fn store(&self, db: &Db, arrivals: &[&Arrival]) -> db::Result<Vec<Receipt>> {
        let receipts = store(db, arrivals).await?;
        let only_duplicates = receipts
            .iter()
            .all(|receipt| *receipt == Receipt::Duplicate);
        if !only_duplicates {
            self.new_events.notify_one();
        }
        Ok(receipts)
    }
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
    let mut tx = db.begin_on_any_schema().await?;
    let receipts = store_on(&mut tx, arrivals).await?;
    tx.commit().await?;
    Ok(receipts)
}

async fn store_on(conn: &mut db::Session, arrivals: &[&Arrival]) -> db::Result<Vec<Receipt>> {
    let renamed = event_ids::under_first_ids(conn, arrivals).await?;
    let forged = intake::reused_signatures(conn, arrivals).await?;

    let mut receipts = vec![Receipt::Duplicate; arrivals.len()];
    for &arrival_index in &forged {
        receipts[arrival_index] = Receipt::Forged;
    }

    let incoming_events = sorted_events(arrivals, &renamed, &forged);
    let may_conflict = insert_new(conn, arrivals, &incoming_events, &mut receipts).await?;
    if !may_conflict.is_empty() {
        keep_conflicts(conn, &may_conflict, &mut receipts).await?;
    }
    Ok(receipts)
}

/// The events of the arrivals that are not forged, in the order of their keys.
fn sorted_events<'a>(
    arrivals: &[&'a Arrival],
    renamed: &'a HashMap<usize, Envelope>,
    forged: &HashSet<usize>,
) -> Vec<IncomingEvent<'a>> {
    let mut incoming_events = Vec::new();
    for (arrival_index, &arrival) in arrivals.iter().enumerate() {
        if forged.contains(&arrival_index) {
            continue;
        }
        for ArrivedEvent { account, envelope } in arrival.events() {
            incoming_events.push(IncomingEvent {
                arrival_index,
                arrival,
                account,
                envelope: renamed.get(&arrival_index).unwrap_or(envelope),
            });
        }
    }

    // Sorted, so that two groups never wait on each other's keys. The sort is stable, so that the
    // first body stands.
    incoming_events.sort_by_key(key);
    incoming_events
}

/// What makes an event the same as another.
fn key<'a>(incoming: &IncomingEvent<'a>) -> (&'a str, &'a Account) {
    (&incoming.envelope.event_id, incoming.account)
}

/// Inserts the first event of each key, unless the inbox has that key. Returns the events whose
/// content may differ from what now stands under their key.
async fn insert_new<'a>(
    conn: &mut db::Session,
    arrivals: &[&Arrival],
    incoming_events: &[IncomingEvent<'a>],
    receipts: &mut [Receipt],
) -> db::Result<Vec<IncomingEvent<'a>>> {
    let by_key: Vec<&[IncomingEvent]> = incoming_events.chunk_by(|a, b| key(a) == key(b)).collect();
    let first_of_each: Vec<IncomingEvent> = by_key.iter().map(|copies| copies[0]).collect();
    let results = intake::insert(conn, arrivals, &first_of_each).await?;

    let mut may_conflict = Vec::new();
    for (copies, result) in by_key.into_iter().zip(results) {
        let first = copies[0];
        if result == InsertResult::Stored {
            receipts[first.arrival_index] = Receipt::New;
        }

        let first_stands = matches!(result, InsertResult::Stored | InsertResult::Duplicate);
        for copy in copies {
            if !first_stands || copy.envelope.content_hash != first.envelope.content_hash {
                may_conflict.push(*copy);
            }
        }
    }
    Ok(may_conflict)
}

/// Keeps the body of each event whose content differs from the event that stands under its key.
async fn keep_conflicts(
    conn: &mut db::Session,
    incoming_events: &[IncomingEvent<'_>],
    receipts: &mut [Receipt],
) -> db::Result<()> {
    let first_events = intake::first_events(conn, incoming_events).await?;
    for (first_event, &incoming) in first_events.into_iter().zip(incoming_events) {
        if first_event.same_content {
            continue;
        }

        let inbox_id = first_event.inbox_id;
        let is_harmless = rendering::is_another_rendering(&first_event, incoming);
        let is_open = intake::keep_conflict(conn, inbox_id, incoming, is_harmless).await?;
        if is_open {
            tracing::warn!(inbox_id, "a known event ID came with other content");
            receipts[incoming.arrival_index] = Receipt::Conflict;
        }
    }
    Ok(())
}
