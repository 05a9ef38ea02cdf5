//! Removes the bodies of some events, and all that their delivery has left.
//!
//! An event that gave no facts is found only by its body. So its body, its forwarded copy and its
//! answers go in one transaction, and a run that is killed leaves nothing that the next cannot find.

use std::collections::{BTreeMap, BTreeSet};

use super::plan::why_it_stays;
use super::repeats::Item;
use crate::db::retention::{self, batches, copies, repeats, unbooked};
use crate::db::{self, Db, Tx};
use crate::domain::InboxId;
use crate::services::Error;
use crate::services::correction::Correction;
use crate::services::outbox::withdraw_messages;
use crate::services::run::Run;

/// Senders wait while a transaction runs, so it is kept short.
const ROWS_A_TRANSACTION: usize = 100;
const MESSAGES_A_PAGE: i64 = 20_000;

/// Erases these events, in their order.
pub async fn erase_events(
    db: &Db,
    events: &[InboxId],
    run: &Run,
    correction: &mut Correction,
) -> Result<(), Error> {
    let messages = messages_by_event(db, events).await?;
    for ids in events.chunks(ROWS_A_TRANSACTION) {
        let mut tx = db.begin().await?;
        lock_finished(&mut tx, ids).await?;
        // A sender records an answer under its destination's lock. So it has either done that by
        // now, or will see that the event is erased, and keep none.
        db::destinations::lock_all(&mut tx).await?;

        let message_ids: Vec<i64> = ids.iter().flat_map(|id| &messages[id]).copied().collect();
        remove_bodies(&mut tx, ids, correction).await?;
        remove_answers(&mut tx, &message_ids, correction).await?;
        remove_forwarded_copies(&mut tx, &message_ids, correction).await?;
        run.commit(tx, correction).await?;
    }
    Ok(())
}

/// Blanks these items, and leaves the rest of their requests.
pub async fn erase_repeats(
    db: &Db,
    items: &[&Item],
    run: &Run,
    correction: &mut Correction,
) -> Result<(), Error> {
    for item in items {
        let mut tx = db.begin().await?;
        lock_finished(&mut tx, &item.kept_for).await?;
        if !repeats::blank(&mut tx, item.place, &item.part, &item.bytes).await? {
            let id = item.found_under;
            return Err(Error::Refused(format!(
                "a body of event {id} has changed meanwhile. Erase again"
            )));
        }
        correction.bodies_removed += 1;

        if let Some(conflict) = item.own_conflict() {
            let was_open = repeats::close_conflict(&mut tx, conflict).await?;
            correction.resolved += u64::from(was_open);
        }
        run.commit(tx, correction).await?;
    }
    Ok(())
}

/// Erases the answers to those of these messages that none of `erased_events` has caused, and lets
/// no new ones be stored.
pub async fn erase_other_answers(
    db: &Db,
    messages: &[copies::MessageOfEvent],
    erased_events: &BTreeSet<InboxId>,
    run: &Run,
    correction: &mut Correction,
) -> Result<(), Error> {
    let others = messages
        .iter()
        .filter(|message| !erased_events.contains(&message.inbox_id));
    let message_ids: Vec<i64> = others.map(|message| message.id).collect();

    for ids in message_ids.chunks(ROWS_A_TRANSACTION) {
        let mut tx = db.begin().await?;
        db::destinations::lock_all(&mut tx).await?;
        copies::keep_no_answers_to(&mut tx, ids).await?;
        remove_answers(&mut tx, ids, correction).await?;
        run.commit(tx, correction).await?;
    }
    Ok(())
}

/// Keeps these events from being reopened. If an operator has reopened one since the plan was made,
/// the run stops, since what leads to that event must now stay.
async fn lock_finished(tx: &mut Tx, ids: &[InboxId]) -> Result<(), Error> {
    unbooked::lock_markers(tx, ids).await?;
    match unbooked::among(tx, ids).await?.first() {
        Some(reopened) => Err(Error::Refused(why_it_stays(reopened))),
        None => Ok(()),
    }
}

/// Reads all messages. An event is forwarded before it is finished, so no copy comes after this.
async fn messages_by_event(db: &Db, events: &[InboxId]) -> db::Result<BTreeMap<InboxId, Vec<i64>>> {
    let mut by_event = BTreeMap::from_iter(events.iter().map(|id| (*id, Vec::new())));
    let mut conn = db.conn().await?;
    let mut after = 0;
    loop {
        let page = copies::messages_after(&mut conn, after, MESSAGES_A_PAGE).await?;
        let Some(last) = page.last() else {
            return Ok(by_event);
        };
        after = last.id;

        for message in page {
            if let Some(of_event) = by_event.get_mut(&message.inbox_id) {
                of_event.push(message.id);
            }
        }
    }
}

async fn remove_bodies(
    tx: &mut Tx,
    ids: &[InboxId],
    correction: &mut Correction,
) -> db::Result<()> {
    for id in batches::sharing_a_body(tx, ids).await? {
        batches::cut_out(tx, id).await?;
        correction.bodies_removed += 1;
    }
    correction.resolved += retention::count_open_conflicts(tx, ids).await?;
    correction.bodies_removed += retention::erase(tx, ids).await?;
    Ok(())
}

async fn remove_answers(
    tx: &mut Tx,
    message_ids: &[i64],
    correction: &mut Correction,
) -> db::Result<()> {
    let removed = copies::erase_answers_to(tx, message_ids).await?;
    correction.erasure.get_or_insert_default().answers_removed += removed;
    Ok(())
}

/// The messages of our own, such as `payment.captured`, hold only facts, and still go out.
async fn remove_forwarded_copies(
    tx: &mut Tx,
    message_ids: &[i64],
    correction: &mut Correction,
) -> db::Result<()> {
    let forwarded = copies::empty_forwarded(tx, message_ids).await?;
    correction.erasure.get_or_insert_default().copies_removed += forwarded.len() as u64;

    let why = "its event was erased";
    correction.deliveries_canceled += withdraw_messages(tx, &forwarded, why).await?;
    Ok(())
}
