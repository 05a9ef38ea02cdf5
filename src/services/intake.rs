//! Commits arrivals to the inbox, and settles duplicates and conflicts.

use std::collections::{BTreeMap, HashMap};

use crate::db::intake::{self, Entry, Found, Standing};
use crate::db::{self, Db};
use crate::domain::outcome::Source;
use crate::domain::payment::Payment;
use crate::domain::payment::event_facts::EventFacts;
use crate::providers::arrival::Arrival;
use crate::providers::{Envelope, Meaning, StoredEvent};

use super::translation::translate;

/// What became of an arrival. With several events in it, the greatest stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Receipt {
    Duplicate,
    New,
    Conflict,
    /// Its signature is good for one body only, and came with another. Nothing was stored.
    Forged,
}

/// Returns only once every arrival is durable. After an error some may be, and storing them again is safe.
pub async fn store(db: &Db, arrivals: &[&Arrival]) -> db::Result<Vec<Receipt>> {
    let notes_its_request =
        |arrival: &&Arrival| arrival.single_use.is_some() || arrival.fingerprint.is_some();
    if !arrivals.iter().any(notes_its_request) {
        return store_on(&mut *db.conn().await?, arrivals).await;
    }

    // Several statements write, and share one commit this way.
    let mut tx = db.begin_intake().await?;
    let receipts = store_on(&mut tx, arrivals).await?;
    tx.commit().await?;
    Ok(receipts)
}

async fn store_on(conn: &mut db::Session, arrivals: &[&Arrival]) -> db::Result<Vec<Receipt>> {
    let renamed = under_first_ids(conn, arrivals).await?;
    let forged = intake::reused_signatures(conn, arrivals).await?;
    let mut entries = Vec::new();
    let mut receipts = vec![Receipt::Duplicate; arrivals.len()];
    for (place, arrival) in arrivals.iter().enumerate() {
        if forged.contains(&place) {
            receipts[place] = Receipt::Forged;
            continue;
        }
        entries.extend(arrival.events().iter().map(|(account, envelope)| Entry {
            place,
            arrival,
            account,
            envelope: renamed.get(&place).unwrap_or(envelope),
        }));
    }

    // Sorted, so that two groups never wait on each other's keys. Stable, so that the first body stands.
    entries.sort_by_key(|entry| (&entry.envelope.event_id, entry.account));
    let runs: Vec<&[Entry]> = entries
        .chunk_by(|a, b| (&a.envelope.event_id, a.account) == (&b.envelope.event_id, b.account))
        .collect();
    let firsts: Vec<Entry> = runs.iter().map(|run| run[0]).collect();

    let mut unsettled = Vec::new();
    for (run, found) in runs
        .into_iter()
        .zip(intake::insert(conn, arrivals, &firsts).await?)
    {
        if found == Found::Nothing {
            receipts[run[0].place] = Receipt::New;
        }
        let may_differ = |entry: &&Entry| {
            found == Found::Something || entry.envelope.content_hash != run[0].envelope.content_hash
        };
        unsettled.extend(run.iter().filter(may_differ));
    }
    if unsettled.is_empty() {
        return Ok(receipts);
    }

    for (standing, entry) in intake::standing(conn, &unsettled)
        .await?
        .into_iter()
        .zip(unsettled)
    {
        if !standing.same_content {
            let harmless = is_another_rendering(&standing, entry);
            if intake::keep_conflict(conn, standing.inbox_id, entry, harmless).await? {
                tracing::warn!(
                    inbox_id = standing.inbox_id,
                    "a known event ID came with other content"
                );
                receipts[entry.place] = Receipt::Conflict;
            }
        }
    }
    Ok(receipts)
}

/// An answer of the API that an operator has discarded still holds its key. This gives each such answer a new
/// one, since the provider has now said it again.
pub async fn past_discarded_copies(
    conn: &mut db::Session,
    arrivals: Vec<Arrival>,
) -> db::Result<Vec<Arrival>> {
    let keys: Vec<_> = arrivals
        .iter()
        .map(|arrival| &arrival.events()[0])
        .collect();
    let counts = db::events::discarded_copies(conn, &keys).await?;

    let rename = |(arrival, discarded): (Arrival, i64)| {
        if discarded == 0 || arrival.source != Source::Lookup {
            return arrival;
        }
        let event_id = format!("{}:{discarded}", arrival.events()[0].1.event_id);
        arrival.under_id(event_id)
    };
    Ok(arrivals.into_iter().zip(counts).map(rename).collect())
}

/// A known request can be sent again under another ID where that is not signed. This gives such an event the
/// ID under which it first came, by its arrival's place, so that it is a duplicate like any other.
async fn under_first_ids(
    conn: &mut db::Session,
    arrivals: &[&Arrival],
) -> db::Result<HashMap<usize, Envelope>> {
    let mut requests = Vec::new();
    let mut proposed_ids = BTreeMap::new();
    for (place, arrival) in arrivals.iter().enumerate() {
        if let (Some(fingerprint), [(account, envelope)]) = (&arrival.fingerprint, arrival.events())
        {
            let key = (fingerprint.clone(), account.clone());
            proposed_ids
                .entry(key.clone())
                .or_insert(envelope.event_id.as_str());
            requests.push((place, key, envelope));
        }
    }
    let first_ids = db::signed_requests::first_ids(conn, &proposed_ids).await?;
    let rename = |(place, key, envelope): (usize, _, &Envelope)| {
        (
            place,
            Envelope {
                event_id: first_ids[&key].clone(),
                ..envelope.clone()
            },
        )
    };
    Ok(requests.into_iter().map(rename).collect())
}

/// Whether the entry is the standing event in another API version, or with other empty fields, and proves the
/// same money.
fn is_another_rendering(standing: &Standing, entry: Entry) -> bool {
    if standing.event_type != entry.envelope.event_type {
        return false;
    }
    let is_other_version = standing.schema_version != entry.envelope.schema_version;
    let has_same_values = |first: &[u8]| {
        entry
            .arrival
            .differs_only_in_empty_fields(entry.envelope, first)
    };
    let has_same_values = standing.body.as_deref().is_some_and(has_same_values);
    if !is_other_version && !has_same_values {
        return false;
    }

    // An empty field can mean something, such as a list of refunds that is known to be complete.
    let read = |body| {
        let stored = StoredEvent::new(body, standing.account.mode, standing.received_at);
        translate(&standing.account, Source::Webhook, &stored)
    };
    let first = match &standing.body {
        Some(body) => read(body),
        None => Ok(standing
            .event_facts
            .clone()
            .map_or(Meaning::NoPayment, Meaning::Facts)),
    };
    match (first, read(entry.payload())) {
        (
            Ok(Meaning::Facts(first) | Meaning::Unconfirmed(first, _)),
            Ok(Meaning::Facts(second) | Meaning::Unconfirmed(second, _)),
        ) => same_money(&first, &second),
        (Ok(first), Ok(second)) => first == second,
        // The first is a dead letter already, and the second could not mend it.
        (Err(_), Err(_)) => has_same_values,
        _ => false,
    }
}

fn same_money(first: &EventFacts, second: &EventFacts) -> bool {
    let proves = |event_facts| {
        let mut payment = Payment::default();
        payment.merge(event_facts, 0);
        (payment.record.facts.proven(), payment.state.currency)
    };
    first
        .names()
        .any(|name| second.names().any(|other| other == name))
        && proves(first) == proves(second)
}
