//! Runs the matcher. One runs at a time, and holds its lock until its transaction ends.

use std::collections::{BTreeSet, HashSet};

use super::neighbourhood::Neighbourhood;
use super::{outcome, search};
use crate::config::Config;
use crate::db::bank::deposits;
use crate::db::locks::{self, IfBusy};
use crate::db::{self, Tx};
use crate::domain::account::EntityKey;
use crate::services::Context;
use crate::services::correction::Correction;

const LOCK: &str = "the matcher";
const PAYOUTS_AT_ONCE: usize = 1000;

/// Waits for the matcher's lock.
pub(super) async fn begin(context: &Context) -> db::Result<Tx> {
    let mut tx = context.db.begin_bulk().await?;
    locks::lock(&mut tx, &BTreeSet::from([LOCK])).await?;
    Ok(tx)
}

/// Matches the payouts that have changed, until none is left. With [`IfBusy::Skip`], it leaves them
/// for later while another matcher runs.
pub async fn drain_queue(context: &Context, if_busy: IfBusy) -> db::Result<()> {
    // Whoever waits must also wait for the payouts that another matcher has taken, and sees those
    // in the queue until it commits.
    while is_any_queued(context).await? {
        let mut tx = context.db.begin_bulk().await?;
        let attempt = locks::take(&mut tx, BTreeSet::from([LOCK]), if_busy).await?;
        if attempt.held.is_empty() {
            return tx.rollback().await;
        }

        let payouts = deposits::take_queued(&mut tx, PAYOUTS_AT_ONCE as i64).await?;
        let mut unseen = Correction::default();
        rematch(&mut tx, &context.config, payouts, &mut unseen).await?;
        tx.commit().await?;
    }
    Ok(())
}

async fn is_any_queued(context: &Context) -> db::Result<bool> {
    deposits::is_any_queued(&mut *context.db.conn().await?).await
}

/// Brings these payouts up to date, and all others on which they can bear. Those that are close in
/// time should be close in the list. The caller holds the matcher's lock.
pub(super) async fn rematch(
    tx: &mut Tx,
    config: &Config,
    mut payouts: Vec<EntityKey>,
    correction: &mut Correction,
) -> db::Result<()> {
    let mut listed = HashSet::new();
    payouts.retain(|payout| listed.insert(payout.clone()));

    // All references come first, or an amount could be matched that a later batch has a name for.
    let mut batches = Vec::new();
    for batch in payouts.chunks(PAYOUTS_AT_ONCE) {
        batches.push((batch, search::find_mentions(tx, batch).await?));
    }

    for (batch, once_naming) in batches {
        let neighbourhood = Neighbourhood::around(tx, batch, once_naming).await?;
        outcome::save(tx, config, &neighbourhood, correction).await?;
    }
    Ok(())
}
