//! Replaces entities by what their events give now. `rebuild`, `discard` and taking a conflict's
//! other body all come down to this.

use std::collections::BTreeSet;

use crate::config::Config;
use crate::db::audit::SelectedEvent;
use crate::db::events::Selection;
use crate::db::{self, Tx};
use crate::domain::InboxId;
use crate::domain::account::EntityKey;
use crate::domain::words::count;
use crate::services::Error;
use crate::services::booking::write_entries;
use crate::services::correction::Correction;
use crate::services::run::Run;
use crate::services::settlement;
use crate::services::subjects::StoredEntities;
pub use crate::services::subjects::{Announcing, Rederivation};
use crate::services::translation::{self, RereadEvent, reread};

/// Bounds a transaction, and the locks that it takes.
pub(super) const ENTITIES_AT_ONCE: usize = 100;

/// Splits events into groups for one transaction each. They come sorted by entity. An entity's
/// events stay together, so that the app hears of one correction and not of each step.
///
/// A confirmed run leaves out those that its preview did not find, and says so.
pub fn in_groups_of_entities(
    selected: &[SelectedEvent],
    run: &Run,
    correction: &mut Correction,
) -> Vec<Vec<InboxId>> {
    let mut events: Vec<&SelectedEvent> = selected.iter().collect();
    events.retain(|event| run.covers_row(event.inbox_id));
    if events.len() < selected.len() {
        let newer = count((selected.len() - events.len()) as u64, "event");
        correction.add_problem(format!(
            "this has left out {newer} that came after the preview. Run it again for those"
        ));
    }

    let by_entity: Vec<_> = events
        .chunk_by(|one, next| one.entity_id.is_some() && one.entity_id == next.entity_id)
        .collect();

    let mut groups = Vec::new();
    for entities in by_entity.chunks(ENTITIES_AT_ONCE) {
        let events = entities.iter().copied().flatten();
        groups.push(events.map(|event| event.inbox_id).collect());
    }
    groups
}

/// Derives again the entities under which these events are filed.
pub async fn entities_of_events(
    tx: &mut Tx,
    config: &Config,
    ids: &[InboxId],
    request: &Rederivation<'_>,
    correction: &mut Correction,
) -> Result<(), Error> {
    let events = reread(tx, config, Selection::These(ids)).await?;
    let keys = events.iter().filter_map(RereadEvent::filed_under).collect();
    entities(tx, config, keys, request, correction).await
}

/// Derives these entities again, with all that share a name or an event with them.
pub async fn entities(
    tx: &mut Tx,
    config: &Config,
    keys: BTreeSet<EntityKey>,
    request: &Rederivation<'_>,
    correction: &mut Correction,
) -> Result<(), Error> {
    let Related { stored, events } = lock_related(tx, config, keys).await?;
    if request.announcing != Announcing::Nothing {
        require_settings(config, &events)?;
    }

    let filed_ids = events
        .iter()
        .filter_map(|event| event.stored.outcome.entity_id.clone());
    let ids = Vec::from_iter(BTreeSet::from_iter(filed_ids));

    settlement::audit::lock_journals(tx, &ids, &events).await?;
    let entries = stored
        .rederive(tx, config, events, request, correction)
        .await?;
    correction.add_entries(&entries);
    write_entries(tx, &entries).await?;
    settlement::audit::follow_payments(tx, config, &ids, correction).await?;
    Ok(())
}

/// Entities that have to be derived together, and all their events.
#[derive(Default)]
struct Related {
    stored: StoredEntities,
    events: Vec<RereadEvent>,
}

/// Follows aliases, and the names in both the stored and the present facts, until they lead nowhere
/// new. It waits for each lock.
async fn lock_related(
    tx: &mut Tx,
    config: &Config,
    mut wanted: BTreeSet<EntityKey>,
) -> db::Result<Related> {
    let mut related = Related::default();
    let mut locked = BTreeSet::new();

    while !wanted.is_empty() {
        db::locks::lock(tx, &wanted).await?;
        let alias_targets = related.stored.read(tx, &wanted).await?;

        // This selects by ID, in all accounts.
        let ids: Vec<String> = wanted.iter().map(|key| key.id.clone()).collect();
        let mut events = reread(tx, config, Selection::OfEntities(&ids)).await?;
        events.retain(|event| event.filed_under().is_some_and(|key| wanted.contains(&key)));
        locked.append(&mut wanted);

        wanted.extend(alias_targets);
        wanted.extend(events.iter().flat_map(RereadEvent::names));
        wanted.retain(|key| !locked.contains(key));
        related.events.extend(events);
    }
    Ok(related)
}

/// Whether the app may hear of a correction depends on each event's `announce_from`.
fn require_settings(config: &Config, events: &[RereadEvent]) -> Result<(), Error> {
    for event in events {
        if !translation::knows_settings(config, &event.stored) {
            return Err(Error::lacks_endpoint(&event.stored.endpoint));
        }
    }
    Ok(())
}

/// Refuses unless the configuration has the endpoint of each of these events.
pub async fn require_endpoints(tx: &mut Tx, config: &Config, ids: &[InboxId]) -> Result<(), Error> {
    let unknown = db::events::other_endpoints(tx, ids, &config.bookable_endpoints()).await?;
    match unknown.first() {
        Some(endpoint) => Err(Error::lacks_endpoint(endpoint)),
        None => Ok(()),
    }
}
