//! Removes the bodies of some events, and all that their delivery has left.
//!
//! An event that gave no facts is found only by its body. So its body, its forwarded copy and its
//! answers go in one transaction, and a run that is killed leaves nothing that the next cannot find.

use std::collections::BTreeMap;

use crate::db::retention::unbooked::{self, UnbookedEvent};
use crate::db::retention::{self, batches, copies};
use crate::db::{self, Db, Tx};
use crate::domain::InboxId;
use crate::services::Error;
use crate::services::correction::Correction;
use crate::services::outbox::withdraw_messages;
use crate::services::run::Run;

/// Senders wait while a transaction runs, so it is kept short.
const ROWS_A_TRANSACTION: usize = 100;
const MESSAGES_A_PAGE: i64 = 20_000;

/// Erases these events, but for those that may hold unbooked money. Each of those is a problem.
pub async fn erase_events(
    db: &Db,
    events: &[InboxId],
    run: &Run,
    correction: &mut Correction,
) -> Result<(), Error> {
    let mut erasable = Vec::new();
    for ids in events.chunks(ROWS_A_TRANSACTION) {
        let mut tx = db.snapshot().await?;
        erasable.extend(without_unbooked(&mut tx, ids, correction).await?);
        tx.commit().await?;
    }
    // To leave one out would pass for having erased everything.
    if !erasable.iter().all(|id| run.covers_row(*id)) {
        return Err(Error::Outdated);
    }

    let messages = messages_by_event(db, &erasable).await?;
    for ids in erasable.chunks(ROWS_A_TRANSACTION) {
        let mut tx = db.begin().await?;
        unbooked::lock_markers(&mut tx, ids).await?;
        // A sender records an answer under its destination's lock. So it has either done that by
        // now, or will see that the event is erased, and keep none.
        db::destinations::lock_all(&mut tx).await?;

        // An operator may have reopened one since.
        let ids = without_unbooked(&mut tx, ids, correction).await?;
        let message_ids: Vec<i64> = ids.iter().flat_map(|id| &messages[id]).copied().collect();
        remove_bodies(&mut tx, &ids, correction).await?;
        remove_answers(&mut tx, &message_ids, correction).await?;
        remove_forwarded_copies(&mut tx, &message_ids, correction).await?;
        run.commit(tx, correction).await?;
    }
    Ok(())
}

/// Erases the answers to those of these messages that none of `erased_events` has caused. Those are
/// sorted.
pub async fn erase_other_answers(
    db: &Db,
    messages: &[copies::MessageOfEvent],
    erased_events: &[InboxId],
    run: &Run,
    correction: &mut Correction,
) -> Result<(), Error> {
    let is_erased = |id: InboxId| erased_events.binary_search(&id).is_ok();
    let others = messages
        .iter()
        .filter(|message| !is_erased(message.inbox_id));
    let message_ids: Vec<i64> = others.map(|message| message.id).collect();

    for ids in message_ids.chunks(ROWS_A_TRANSACTION) {
        let mut tx = db.begin().await?;
        db::destinations::lock_all(&mut tx).await?;
        remove_answers(&mut tx, ids, correction).await?;
        run.commit(tx, correction).await?;
    }
    Ok(())
}

async fn without_unbooked(
    tx: &mut Tx,
    ids: &[InboxId],
    correction: &mut Correction,
) -> db::Result<Vec<InboxId>> {
    let mut rest = ids.to_vec();
    for event in unbooked::among(tx, ids).await? {
        rest.retain(|id| *id != event.id);
        correction.add_problem(why_it_stays(&event));
    }
    Ok(rest)
}

fn why_it_stays(event: &UnbookedEvent) -> String {
    let id = event.id;
    let (Some(unapplied), Some(status)) = (event.unapplied_id, &event.unapplied_status) else {
        let mismatch = event.mismatch.unwrap_or_default();
        return format!(
            "event {id} keeps its body, since its money is not booked. Close mismatch {mismatch}, \
             and erase again"
        );
    };

    let which = if unapplied == id {
        "it".to_owned()
    } else {
        format!("event {unapplied} of the same request")
    };
    let remedy = match status.as_str() {
        "processing" | "waiting" => "Erase again once a worker has applied it",
        "held" => "Release or discard it, and erase again",
        _ => "Replay or discard it, and erase again",
    };
    format!("event {id} keeps its body, since {which} is {status} and not applied yet. {remedy}")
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
