//! What an operator can do about deliveries.

use std::collections::BTreeMap;

use crate::db::browse::Page;
use crate::db::browse::deliveries::{self as browse, Delivery, Filter};
use crate::db::{self, Tx, deliveries, destinations};
use crate::domain::Timestamp;
use crate::services::fleet::Fleet;
use crate::services::{Context, Error};

const AT_ONCE: i64 = 1000;

/// Pauses a destination with a reason, or resumes it with `None`. False if there is no such destination.
pub async fn set_paused(
    context: &Context,
    name: &str,
    reason: Option<String>,
    dry_run: bool,
) -> db::Result<bool> {
    let mut tx = context.db.begin().await?;
    let Some(mut locked) = destinations::lock(&mut tx, name).await? else {
        return Ok(false);
    };
    if reason.is_none() {
        (locked.health.failures, locked.health.quiet_until) = (0, locked.now);
    }
    locked.health.paused = reason;
    locked.save(&mut tx).await?;
    tx.finish(dry_run).await.map(|()| true)
}

/// Sends the deliveries that match again, each with a fresh schedule. Returns how many.
pub async fn retry_matching(context: &Context, filter: &Filter, dry_run: bool) -> db::Result<u64> {
    let (mut found, mut page) = (Vec::new(), Page::first(10 * AT_ONCE));
    loop {
        let rows = browse::list(&mut *context.db.conn().await?, filter, page).await?;
        let Some(last) = rows.last() else { break };
        page.before = Some(last.id);
        found.push(by_destination(&rows));
    }
    // Oldest first, so that each payment's messages go out in their order.
    let mut count = 0;
    for (destination, ids) in found.into_iter().rev().flatten() {
        for ids in ids.rchunks(AT_ONCE as usize) {
            count += retry(context, &destination, ids, dry_run).await?;
        }
    }
    Ok(count)
}

fn by_destination(rows: &[Delivery]) -> BTreeMap<String, Vec<i64>> {
    let mut groups: BTreeMap<String, Vec<i64>> = BTreeMap::new();
    rows.iter().for_each(|row| {
        groups
            .entry(row.destination.clone())
            .or_default()
            .push(row.id)
    });
    groups
}

/// An operator who retries believes that the destination is back, so it is no longer only probed.
pub async fn retry(
    context: &Context,
    destination: &str,
    ids: &[i64],
    dry_run: bool,
) -> db::Result<u64> {
    let mut tx = context.db.begin().await?;
    let Some(mut locked) = destinations::lock(&mut tx, destination).await? else {
        return Ok(0);
    };
    (locked.health.failures, locked.health.quiet_until) = (0, locked.now);
    locked.save(&mut tx).await?;
    let count = deliveries::retry(&mut tx, &locked, ids).await?;
    tx.finish(dry_run).await.map(|()| count)
}

/// Queues the earlier messages that a destination wants and never had. It ends at the last message that there was
/// when it began, and returns how many it queued.
pub async fn backfill(
    context: &Context,
    name: &str,
    since: Timestamp,
    dry_run: bool,
) -> Result<u64, Error> {
    let mut conn = context.db.conn().await?;
    let subscriptions = super::subscriptions_of(&mut conn, &context.config, name).await?;
    let last_message = deliveries::last_message_id(&mut conn).await?;
    let feed_end = db::feed::end(&mut conn).await?;
    drop(conn);

    let (mut first, mut count) = (0, 0);
    loop {
        let mut search = context.db.begin_long().await?;
        let ids =
            deliveries::messages_since(&mut search, since, first..=last_message, AT_ONCE).await?;
        search.commit().await?;

        let mut tx = context.db.begin().await?;
        let mut locked = lock(&mut tx, name).await?;
        if subscriptions.is_empty() {
            let remedy = "so its `events` are not known. Give a --config that has it";
            return Err(Error::Refused(format!(
                "no replica with the destination {name} is running, {remedy}"
            )));
        }
        count += deliveries::add(
            &mut tx,
            &locked,
            &subscriptions,
            &ids,
            deliveries::Route::Backfill,
        )
        .await?;
        // What the feed still holds for it can be older than these.
        while !dry_run && locked.behind && locked.position < feed_end {
            deliveries::follow_feed(&mut tx, &mut locked, &subscriptions, 8).await?;
        }
        deliveries::put_oldest_first(&mut tx, &locked, &ids).await?;
        locked.save(&mut tx).await?;
        tx.finish(dry_run).await?;

        match ids.last() {
            Some(last) if ids.len() as i64 == AT_ONCE => first = last + 1,
            _ => return Ok(count),
        }
    }
}

/// Cancels what still waits for a destination that no replica has any more, and removes it. Returns how many
/// deliveries that were.
pub async fn forget(context: &Context, name: &str, dry_run: bool) -> Result<u64, Error> {
    let fleet = Fleet::read(&mut *context.db.conn().await?).await?;
    if fleet.has_destination(name) {
        let remedy = "Remove it from the configuration, and restart each replica first";
        return Err(Error::Refused(format!(
            "a replica still runs with the destination {name}. {remedy}"
        )));
    }

    let (mut after, mut count) = (0, 0);
    loop {
        let mut tx = context.db.begin().await?;
        let locked = lock(&mut tx, name).await?;
        let ids = deliveries::open_of_destination(&mut tx, &locked, after, AT_ONCE).await?;
        let Some(&last) = ids.last() else {
            // Last, so that a run which is cut off can be repeated.
            locked.delete(&mut tx).await?;
            tx.finish(dry_run).await?;
            return Ok(count);
        };
        deliveries::end_leases(&mut tx, &locked, &ids).await?;
        count +=
            deliveries::cancel(&mut tx, &locked, &ids, "its destination was forgotten").await?;
        locked.save(&mut tx).await?;
        tx.finish(dry_run).await?;
        after = last;
    }
}

async fn lock(tx: &mut Tx, name: &str) -> Result<destinations::Locked, Error> {
    destinations::lock(tx, name)
        .await?
        .ok_or_else(|| Error::NotFound(format!("destination {name}")))
}
