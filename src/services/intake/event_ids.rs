//! The two cases in which an event is stored under another ID than the one that it came with.

use std::collections::{BTreeMap, HashMap};

use crate::db;
use crate::domain::outcome::Source;
use crate::providers::Envelope;
use crate::providers::arrival::{Arrival, ArrivedEvent};

/// Gives a new ID to each answer of the API of which an operator has discarded a copy. That copy
/// still holds the key, but the provider has now said it again.
pub async fn renamed_if_discarded(
    conn: &mut db::Session,
    arrivals: Vec<Arrival>,
) -> db::Result<Vec<Arrival>> {
    // What the API gives is always one event.
    let events: Vec<_> = arrivals
        .iter()
        .map(|arrival| &arrival.events()[0])
        .collect();
    let discarded_copies = db::events::discarded_copies(conn, &events).await?;

    let mut to_store = Vec::with_capacity(arrivals.len());
    for (arrival, discarded) in arrivals.into_iter().zip(discarded_copies) {
        if discarded == 0 || arrival.source != Source::Lookup {
            to_store.push(arrival);
            continue;
        }
        let envelope = &arrival.events()[0].envelope;
        let new_id = format!("{}:{discarded}", envelope.event_id);
        to_store.push(arrival.under_id(new_id));
    }
    Ok(to_store)
}

/// Where an event's ID is not signed, a known request can be sent again under another ID. This
/// gives each such event the ID under which its request first came, so that it is a duplicate like
/// any other. Returns the new envelopes by their arrivals' indexes.
pub async fn under_first_ids(
    conn: &mut db::Session,
    arrivals: &[&Arrival],
) -> db::Result<HashMap<usize, Envelope>> {
    let mut requests = Vec::new();
    let mut proposed_ids = BTreeMap::new();
    for (arrival_index, arrival) in arrivals.iter().enumerate() {
        let Some(fingerprint) = &arrival.fingerprint else {
            continue;
        };
        let [ArrivedEvent { account, envelope }] = arrival.events() else {
            continue;
        };

        // Within the group too, the first ID stands.
        let request = (fingerprint.clone(), account.clone());
        proposed_ids
            .entry(request.clone())
            .or_insert(envelope.event_id.as_str());
        requests.push((arrival_index, request, envelope));
    }
    let first_ids = db::signed_requests::first_ids(conn, &proposed_ids).await?;

    let mut renamed = HashMap::with_capacity(requests.len());
    for (arrival_index, request, envelope) in requests {
        let under_first_id = Envelope {
            event_id: first_ids[&request].clone(),
            ..envelope.clone()
        };
        renamed.insert(arrival_index, under_first_id);
    }
    Ok(renamed)
}
