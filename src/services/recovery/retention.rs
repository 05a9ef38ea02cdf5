//! `prune` and `erase`, in small transactions.

use std::collections::HashSet;

use super::Error;
use crate::db::{self, retention};
use crate::domain::InboxId;
use crate::services::Context;
use crate::services::browse::events::{Event, Filter};
use crate::services::browse::{Page, Scope};
use crate::services::derive::correction::Correction;

const BODIES_AT_ONCE: i64 = 500;

/// A dry run keeps its messages, so it counts only the bodies that no message holds yet.
pub async fn prune(context: &Context, dry_run: bool) -> db::Result<Correction> {
    let mut correction = Correction::new(dry_run);
    let Some(kept_for) = context.config.retention.bodies.0 else { return Ok(correction) };
    let cutoff = db::now(&mut *context.db.conn().await?).await? - kept_for;

    let mut after = 0;
    loop {
        let mut tx = context.db.begin().await?;
        let pruned = retention::prune_messages(&mut tx, cutoff, after).await?;
        tx.finish(dry_run).await?;
        let Some((position, count)) = pruned else { break };
        (after, correction.messages_removed) = (position, correction.messages_removed + count as u64);
    }

    let mut tx = context.db.begin_long().await?;
    let awaited: HashSet<InboxId> = retention::awaited(&mut tx, cutoff).await?.into_iter().collect();
    tx.commit().await?;
    let mut after = 0;
    loop {
        let mut tx = context.db.begin().await?;
        let mut ids = retention::prunable(&mut tx, cutoff, after, BODIES_AT_ONCE).await?;
        let last = ids.last().copied();
        ids.retain(|id| !awaited.contains(id));
        correction.bodies_removed += retention::erase(&mut tx, &ids).await?;
        tx.finish(dry_run).await?;
        let Some(last) = last else { return Ok(correction) };
        after = last;
    }
}

pub(super) async fn events_of(context: &Context, payment: i64) -> Result<Vec<Event>, Error> {
    let payment = context.payment(payment).await?.ok_or(Error::NotFound(format!("payment {payment}")))?;
    let scope = Scope::of(&payment.provider, &payment.account, &payment.mode);
    Ok(context
        .events(
            &Filter { scope, payment: Some(payment.payment_id), ..Filter::default() },
            Page::first(i64::MAX),
        )
        .await?)
}

/// An event that has not been applied has nothing but its body, so erasing that would lose its money.
/// A batch has one body, so the events that came with these lose theirs too.
pub(super) async fn erase(
    context: &Context,
    mut events: Vec<Event>,
    dry_run: bool,
) -> Result<Correction, Error> {
    let mut tx = context.db.snapshot().await?;
    let mates =
        retention::batch_mates(&mut tx, &events.iter().map(|event| event.id).collect::<Vec<_>>()).await?;
    tx.commit().await?;
    for mate in mates {
        events.extend(context.event(mate).await?);
    }
    let is_open = |event: &&Event| {
        event.evidence.is_none() && !matches!(event.status.as_str(), "succeeded" | "discarded")
    };
    if let Some(Event { id, status, .. }) = events.iter().find(is_open) {
        return Err(Error::Refused(format!(
            "event {id} is {status}, and its money would be lost. Replay or discard it first"
        )));
    }
    let ids: Vec<InboxId> = events.iter().map(|event| event.id).collect();
    let mut tx = context.db.begin_long().await?;
    retention::erase_answers(&mut tx, &ids).await?;
    let bodies_removed = retention::erase(&mut tx, &ids).await?;
    tx.finish(dry_run).await?;
    Ok(Correction { bodies_removed, ..Correction::new(dry_run) })
}
