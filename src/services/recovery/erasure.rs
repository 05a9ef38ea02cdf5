//! `erase`: removing every stored copy of some events' bodies.

use super::Error;
use crate::db::{self, retention};
use crate::domain::InboxId;
use crate::services::Context;
use crate::services::browse::events::{Event, Filter};
use crate::services::browse::{Page, Scope};
use crate::services::derive::correction::Correction;

pub async fn erase_payment(
    context: &Context,
    payment_id: &str,
    scope: Scope,
    dry_run: bool,
) -> Result<Correction, Error> {
    // These first, so that none is missed which a worker files meanwhile.
    let mut search = context.db.begin_long().await?;
    let names = retention::names_of(&mut search, payment_id, &scope).await?;
    let unfiled = retention::unfiled_naming(&mut search, &names, &scope).await?;
    search.commit().await?;

    let filter = Filter {
        scope,
        payment: Some(payment_id.to_owned()),
        ..Filter::default()
    };
    let mut events = context.events(&filter, Page::first(i64::MAX)).await?;
    for id in unfiled {
        events.extend(context.event(id).await?);
    }
    if events.is_empty() {
        return Err(Error::NotFound(format!("payment {payment_id}")));
    }
    erase(context, events, dry_run).await
}

/// A batch has one body, so the events that came with these lose theirs too.
pub async fn erase(
    context: &Context,
    mut events: Vec<Event>,
    dry_run: bool,
) -> Result<Correction, Error> {
    let mut tx = context.db.snapshot().await?;
    let mates = retention::batch_mates(&mut tx, &ids_of(&events)).await?;
    tx.commit().await?;
    for mate in mates {
        events.extend(context.event(mate).await?);
    }
    events.iter().try_for_each(require_applied)?;

    // A sender records an answer under its destination's lock. So it has either done that by now, or will see
    // that the event is erased, and keep none.
    let ids = ids_of(&events);
    let mut tx = context.db.begin().await?;
    db::destinations::lock_all(&mut tx).await?;
    let bodies_removed = retention::erase(&mut tx, &ids).await?;
    tx.finish(dry_run).await?;

    let mut tx = context.db.begin_long().await?;
    retention::erase_answers(&mut tx, &ids).await?;
    tx.finish(dry_run).await?;
    Ok(Correction {
        bodies_removed,
        ..Correction::new(dry_run)
    })
}

fn ids_of(events: &[Event]) -> Vec<InboxId> {
    events.iter().map(|event| event.id).collect()
}

/// An event that has not been applied has nothing but its body, so erasing that would lose its money.
fn require_applied(
    Event {
        id,
        status,
        evidence,
        ..
    }: &Event,
) -> Result<(), Error> {
    let remedy = match status.as_str() {
        _ if evidence.is_some() => return Ok(()),
        "succeeded" | "discarded" => return Ok(()),
        "processing" | "waiting" => "Run this again once a worker has applied it",
        _ => "Replay or discard it first",
    };
    Err(Error::Refused(format!(
        "event {id} is {status}, and its money would be lost. {remedy}"
    )))
}
