//! What follows a restore from backup, or any other loss of commits.
//!
//! 1. Every sequence moves on, so that no number which anyone has seen names something else.
//! 2. No message is handed out, while the providers are asked about all that may have been lost.
//! 3. The messages that wait get their payments' present state, and go out.
//!
//! `hookledger restore` does all three. A replica that notices a loss does the first, and its workers the rest.

mod verify;

use std::collections::BTreeSet;

pub use verify::{ask_provider, book_queue, read_report};

use super::fleet::Fleet;
use super::reconcile::{self, Progress};
use super::{Context, delivery};
use crate::config::Config;
use crate::db::restores::Loss;
pub use crate::db::restores::Restore;
use crate::db::{self, Db, Tx};
use crate::domain::Timestamp;
use crate::domain::account::{Account, Mode};
use crate::providers::arrival::LONGEST_RETRIES;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Database(#[from] db::Error),
    #[error(transparent)]
    Reconcile(reconcile::Error),
    #[error(
        "messages wait, since the provider does not confirm the sale of {}. Such a sale may be a forgery that was discarded after \
         the backup. See `payments show`, and discard its events or close its mismatch",
        .0.join(", ")
    )]
    Unconfirmed(Vec<String>),
}

/// Begins a restore if the database is a copy. Whatever writes calls this first.
pub async fn begin_if_copied(db: &Db) -> db::Result<()> {
    let mut tx = db.begin().await?;
    if db::restores::is_copy(&mut tx).await? {
        begin_by_itself(&mut tx, None).await?;
    }
    tx.commit().await
}

/// For a replica that has found commits after `whole_until` to be lost.
pub async fn begin_after_loss(db: &Db, whole_until: Timestamp) -> db::Result<()> {
    let mut tx = db.begin().await?;
    // For its lock, since the other replicas notice the loss too.
    db::restores::is_copy(&mut tx).await?;
    begin_by_itself(&mut tx, Some(whole_until)).await?;
    tx.commit().await
}

async fn begin_by_itself(tx: &mut Tx, whole_until: Option<Timestamp>) -> db::Result<()> {
    let loss = loss(tx, whole_until).await?;
    db::restores::begin(tx, &loss, false).await?;
    tracing::warn!(since = %loss.since, "the database has been restored, so messages wait until the providers have been asked");
    Ok(())
}

/// Nothing was lost before `whole_until`. Without that, the database's last trace stands for it.
async fn loss(tx: &mut Tx, whole_until: Option<Timestamp>) -> db::Result<Loss> {
    let last_trace = db::restores::last_trace(tx).await?;
    // A webhook that was lost may have been on its way for days.
    let since = whole_until.map_or(last_trace, |given| given.min(last_trace)) - LONGEST_RETRIES;

    let earlier = db::restores::latest(tx)
        .await?
        .filter(|restore| !is_settled(restore));
    Ok(Loss {
        since: earlier.map_or(since, |restore| restore.since.min(since)),
        last_transfer_id: db::restores::last_transfer(tx, whole_until).await?,
    })
}

/// Whether each provider was asked, or an operator has decided to do without.
pub fn is_settled(restore: &Restore) -> bool {
    restore.finished_at.is_some() && (restore.by_command || restore.unverified.is_empty())
}

/// What the command has to do.
pub struct Plan {
    pub loss: Loss,
    /// Replicas are running, and nothing shows that the database has lost anything.
    pub looks_whole: bool,
    /// The endpoints that may have lost money, and that no API key of this configuration can ask about.
    pub cannot_ask: BTreeSet<String>,
}

/// It changes nothing.
pub async fn plan(context: &Context, backup_time: Option<Timestamp>) -> db::Result<Plan> {
    let mut tx = context.db.begin().await?;
    let loss = loss(&mut tx, backup_time).await?;
    let since = loss.since;
    let mut cannot_ask = cannot_ask(&mut tx, &context.config, since).await?;

    // An earlier run may have had their reports.
    let is_copy = db::restores::is_copy(&mut tx).await?;
    let unfinished = unfinished(&mut tx)
        .await?
        .filter(|restore| !is_copy && restore.since <= since);
    if let Some(restore) = unfinished {
        cannot_ask.retain(|name| !restore.verified.contains(name));
    }

    let none_is_open = db::restores::latest(&mut tx)
        .await?
        .is_none_or(|restore| is_settled(&restore));
    let is_served = Fleet::read(&mut tx).await?.running().next().is_some();
    tx.rollback().await?;
    Ok(Plan {
        loss,
        looks_whole: is_served && none_is_open && !is_copy,
        cannot_ask,
    })
}

/// For the command: begins a restore, or goes on with the one that is unfinished.
pub async fn begin(db: &Db, plan: &Plan) -> db::Result<Restore> {
    let mut tx = db.begin().await?;
    let is_copy = db::restores::is_copy(&mut tx).await?;
    let restore = match unfinished(&mut tx).await? {
        Some(restore) if !is_copy => db::restores::take_over(&mut tx, &restore, &plan.loss).await?,
        _ => db::restores::begin(&mut tx, &plan.loss, true).await?,
    };
    tx.commit().await?;
    Ok(restore)
}

async fn unfinished(conn: &mut db::Session) -> db::Result<Option<Restore>> {
    Ok(db::restores::latest(conn)
        .await?
        .filter(|restore| restore.finished_at.is_none()))
}

/// Those of the configuration that book money which ships orders, and those in use that it lacks.
async fn cannot_ask(
    conn: &mut db::Session,
    config: &Config,
    since: Timestamp,
) -> db::Result<BTreeSet<String>> {
    let mut names = BTreeSet::from_iter(db::restores::endpoints_in_use(conn, since).await?);
    names.retain(|name| !config.endpoints.contains_key(name));

    for endpoint in config.endpoints.values() {
        let ships_orders = endpoint.account.mode == Mode::Live || !config.has_live_endpoint();
        let has_api = config.endpoint_with_api(&endpoint.account).is_some();
        if endpoint.provider.profile().books && ships_orders && !has_api {
            names.insert(endpoint.name.clone());
        }
    }
    Ok(names)
}

/// For a worker: does what it can of a restore that no command has in hand.
pub async fn carry_on(
    context: &Context,
    on_progress: &(dyn Fn(&Account, &Progress) + Sync),
) -> Result<(), Error> {
    let restore = unfinished(&mut *context.db.conn().await?).await?;
    let Some(restore) = restore.filter(|restore| !restore.by_command) else {
        return Ok(());
    };

    for endpoint in restore.endpoints_to_ask(&context.config) {
        match ask_provider(context, &restore, endpoint, on_progress).await {
            // Another replica is at it.
            Err(reconcile::Error::TakenOver) => return Ok(()),
            Err(reconcile::Error::Database(error)) => return Err(error.into()),
            asked => asked.map_err(Error::Reconcile)?,
        };
    }

    let mut conn = context.db.conn().await?;
    let Some(now) = unfinished(&mut conn)
        .await?
        .filter(|now| now.id == restore.id)
    else {
        return Ok(());
    };
    let fleet = Fleet::read(&mut conn).await?;
    let mut others_endpoints = fleet
        .workers()
        .flat_map(|worker| &worker.settings.endpoints);
    if others_endpoints.any(|(name, endpoint)| endpoint.api && !now.verified.contains(name)) {
        return Ok(());
    }
    let mut unverified = cannot_ask(&mut conn, &context.config, restore.since).await?;
    unverified.retain(|name| !now.verified.contains(name));
    drop(conn);

    if finish(context, &restore, &Vec::from_iter(unverified))
        .await?
        .is_some()
    {
        tracing::info!("the restore is finished, and messages go out again");
    }
    Ok(())
}

/// Lets the messages go. Those that were written on the way hold a state that the app may have seen pass long ago,
/// so each gets its payment's present one first. `None` if another restore has taken this one's place.
pub async fn finish(
    context: &Context,
    restore: &Restore,
    unverified: &[String],
) -> Result<Option<Restore>, Error> {
    let unconfirmed = db::restores::unconfirmed_sales(&mut *context.db.conn().await?).await?;
    if !unconfirmed.is_empty() {
        return Err(Error::Unconfirmed(unconfirmed));
    }

    let mut after = Some(0);
    while let Some(batch) = after {
        let mut tx = context.db.begin().await?;
        after = db::outbox::bring_up_to_date(&mut tx, batch).await?;
        tx.commit().await?;
    }

    let finished =
        db::restores::finish(&mut *context.db.conn().await?, restore, unverified).await?;
    delivery::publish(context).await?;
    Ok(finished)
}
