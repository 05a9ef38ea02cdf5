//! What an operator can do about deliveries.

use std::collections::BTreeMap;

use super::replay::new_id_suffix;
use crate::db::browse::Page;
use crate::db::browse::deliveries::{self as browse, Delivery, Filter};
use crate::db::deliveries::RetryTerms;
use crate::db::destinations::LockedDestination;
use crate::db::{self, Tx, deliveries, destinations};
use crate::services::fleet::Fleet;
use crate::services::run::Run;
use crate::services::{Context, Error};

pub(super) const DELIVERIES_A_TRANSACTION: i64 = 1000;
const DELIVERIES_A_PAGE: i64 = 10_000;

/// Stops sending to a destination. Its messages wait.
pub async fn pause(
    context: &Context,
    name: &str,
    reason: &str,
    dry_run: bool,
) -> Result<(), Error> {
    let mut tx = context.db.begin().await?;
    let mut destination = lock_existing(&mut tx, name).await?;
    destination.health.paused = Some(reason.to_owned());
    destination.save(&mut tx).await?;
    Ok(tx.commit_unless_dry_run(dry_run).await?)
}

/// Sends to a paused destination again, beginning with all that waits. Returns how many that is.
pub async fn resume(context: &Context, name: &str, dry_run: bool) -> Result<u64, Error> {
    // While it is still paused, so that no delivery gets two early attempts.
    let count = send_now(context, name, dry_run).await?;

    let mut tx = context.db.begin().await?;
    let mut destination = lock_existing(&mut tx, name).await?;
    destination.health.paused = None;
    destination.save(&mut tx).await?;
    tx.commit_unless_dry_run(dry_run).await?;
    Ok(count)
}

/// Ends the wait of each of a destination's pending deliveries. Returns how many are pending.
pub async fn send_now(context: &Context, name: &str, dry_run: bool) -> Result<u64, Error> {
    let mut count = 0;
    let mut after = 0;
    loop {
        let mut tx = context.db.begin().await?;
        let mut destination = lock_existing(&mut tx, name).await?;
        let ids =
            deliveries::make_due(&mut tx, &destination, after, DELIVERIES_A_TRANSACTION).await?;
        forget_failures(&mut destination);
        destination.save(&mut tx).await?;
        tx.commit_unless_dry_run(dry_run).await?;
        count += ids.len() as u64;

        let was_full = ids.len() as i64 == DELIVERIES_A_TRANSACTION;
        match ids.last() {
            Some(last) if was_full => after = *last,
            _ => return Ok(count),
        }
    }
}

/// An operator who resumes or retries believes that the destination is back. So it gets its
/// messages at once, and no longer only a probe now and then.
pub(super) fn forget_failures(destination: &mut LockedDestination) {
    destination.health.failures = 0;
    destination.health.quiet_until = destination.now;
}

/// Sends one delivery again, whatever its status. Returns 0 if there is nothing left to send.
pub async fn retry_one(
    context: &Context,
    delivery: &Delivery,
    new_id: bool,
    dry_run: bool,
) -> db::Result<u64> {
    let suffix = new_id.then(new_id_suffix);
    let terms = RetryTerms {
        only_status: None,
        new_id_suffix: suffix.as_deref(),
    };
    retry(
        context,
        &delivery.destination,
        &[delivery.id],
        terms,
        dry_run,
    )
    .await
}

/// Sends some of a destination's deliveries again, each with a fresh schedule. Returns how many.
async fn retry(
    context: &Context,
    name: &str,
    ids: &[i64],
    terms: RetryTerms<'_>,
    dry_run: bool,
) -> db::Result<u64> {
    let mut tx = context.db.begin().await?;
    let Some(mut destination) = destinations::lock(&mut tx, name).await? else {
        return Ok(0);
    };
    forget_failures(&mut destination);
    destination.save(&mut tx).await?;

    let count = deliveries::retry(&mut tx, &destination, ids, terms).await?;
    tx.commit_unless_dry_run(dry_run).await?;
    Ok(count)
}

/// Does a [`retry`] of all the deliveries that match. Returns how many, by destination.
pub async fn retry_matching(
    context: &Context,
    filter: &Filter,
    new_ids: bool,
    run: &Run,
) -> db::Result<BTreeMap<String, u64>> {
    let mut pages = Vec::new();
    let mut page = Page::first(DELIVERIES_A_PAGE);
    loop {
        let mut rows = browse::list(&mut *context.db.conn().await?, filter, page).await?;
        let Some(last) = rows.last() else { break };
        page.before = Some(last.id);
        rows.retain(|row| run.covers_row(row.id));
        pages.push(ids_by_destination(&rows));
    }

    let suffix = new_ids.then(new_id_suffix);
    let terms = RetryTerms {
        only_status: filter.wanted_status(),
        new_id_suffix: suffix.as_deref(),
    };

    // The list is newest first. Going through it backwards sends each lane's messages in order.
    let mut counts = BTreeMap::new();
    for (destination, ids) in pages.into_iter().rev().flatten() {
        let count = counts.entry(destination.clone()).or_default();
        for batch in ids.rchunks(DELIVERIES_A_TRANSACTION as usize) {
            *count += retry(context, &destination, batch, terms, run.is_dry()).await?;
        }
    }
    Ok(counts)
}

fn ids_by_destination(rows: &[Delivery]) -> BTreeMap<String, Vec<i64>> {
    let mut by_destination: BTreeMap<String, Vec<i64>> = BTreeMap::new();
    for row in rows {
        let ids = by_destination.entry(row.destination.clone()).or_default();
        ids.push(row.id);
    }
    by_destination
}

/// Cancels what still waits for a destination that no replica has any more, and removes it.
/// Returns how many deliveries it canceled.
pub async fn forget(context: &Context, name: &str, dry_run: bool) -> Result<u64, Error> {
    let fleet = Fleet::read(&mut *context.db.conn().await?).await?;
    if fleet.has_destination(name) {
        return Err(Error::Refused(format!(
            "a replica still runs with the destination {name}. Remove it from the configuration, \
             and restart each replica first"
        )));
    }

    let mut count = 0;
    let mut after = 0;
    loop {
        let mut tx = context.db.begin().await?;
        let destination = lock_existing(&mut tx, name).await?;
        let ids =
            deliveries::open_of_destination(&mut tx, &destination, after, DELIVERIES_A_TRANSACTION)
                .await?;
        let Some(&last) = ids.last() else {
            // The row goes last, so that a run which is cut off can be repeated.
            destination.delete(&mut tx).await?;
            tx.commit_unless_dry_run(dry_run).await?;
            return Ok(count);
        };

        let cause = "its destination was forgotten";
        deliveries::end_leases(&mut tx, &destination, &ids).await?;
        count += deliveries::cancel(&mut tx, &destination, &ids, cause).await?;
        destination.save(&mut tx).await?;
        tx.commit_unless_dry_run(dry_run).await?;
        after = last;
    }
}

pub(super) async fn lock_existing(tx: &mut Tx, name: &str) -> Result<LockedDestination, Error> {
    let destination = destinations::lock(tx, name).await?;
    destination.ok_or_else(|| Error::NotFound(format!("destination {name}")))
}
