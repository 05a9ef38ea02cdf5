//! What follows a restore from backup, or any other loss of commits.
//!
//! 1. Every sequence moves on, so that no number which anyone has seen names something else.
//! 2. No message is handed out, while the providers are asked about all that may have been lost.
//! 3. The messages that wait get their payments' present state, and go out.
//!
//! `hookledger restore` does all three. A replica that notices a loss does the first, and its
//! workers the rest.

mod plan;
mod verify;

pub use plan::{Plan, is_settled, plan};
pub use verify::{ask_provider, book_queue, read_report};

use super::fleet::Fleet;
use super::reconcile::{self, Progress};
use super::{Context, delivery};
pub use crate::db::restores::Restore;
use crate::db::{self, Db, Tx};
use crate::domain::Timestamp;
use crate::domain::account::Account;
use plan::{endpoints_without_api, estimate_loss, unfinished_restore};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Database(#[from] db::Error),
    #[error(transparent)]
    Reconcile(reconcile::Error),
    #[error(
        "messages wait, since the provider does not confirm the sale of {}. Such a sale may be a \
         forgery that was discarded after the backup. See `payments show`, and discard its events \
         or close its mismatch",
        .0.join(", ")
    )]
    Unconfirmed(Vec<String>),
}

/// Begins a restore if the database is a copy. Whatever writes calls this first.
pub async fn begin_if_copied(db: &Db) -> db::Result<()> {
    let mut tx = db.begin().await?;
    if db::restores::is_copy(&mut tx).await? {
        begin_without_command(&mut tx, None).await?;
    }
    tx.commit().await
}

/// Begins a restore for a replica that has found commits after `intact_until` to be lost.
pub async fn begin_after_loss(db: &Db, intact_until: Timestamp) -> db::Result<()> {
    let mut tx = db.begin().await?;
    // This is called only for its lock, since the other replicas notice the loss too.
    db::restores::is_copy(&mut tx).await?;
    begin_without_command(&mut tx, Some(intact_until)).await?;
    tx.commit().await
}

async fn begin_without_command(tx: &mut Tx, intact_until: Option<Timestamp>) -> db::Result<()> {
    let loss = estimate_loss(tx, intact_until).await?;
    let by_command = false;
    db::restores::begin(tx, &loss, by_command).await?;
    tracing::warn!(
        since = %loss.since,
        "the database has been restored, so messages wait until the providers have been asked"
    );
    Ok(())
}

/// For the command: begins a restore, or goes on with the one that is unfinished.
pub async fn begin(db: &Db, plan: &Plan) -> db::Result<Restore> {
    let by_command = true;
    let mut tx = db.begin().await?;
    let is_copy = db::restores::is_copy(&mut tx).await?;
    // In a copy, an unfinished restore came with the backup, and is about an earlier loss.
    let restore = match unfinished_restore(&mut tx).await? {
        Some(restore) if !is_copy => db::restores::take_over(&mut tx, &restore, &plan.loss).await?,
        _ => db::restores::begin(&mut tx, &plan.loss, by_command).await?,
    };
    tx.commit().await?;
    Ok(restore)
}

/// For a worker: does what it can of a restore that no command has in hand.
pub async fn continue_in_worker(
    context: &Context,
    on_progress: &(dyn Fn(&Account, &Progress) + Sync),
) -> Result<(), Error> {
    let Some(restore) = unfinished_restore(&mut *context.db.conn().await?).await? else {
        return Ok(());
    };
    if restore.by_command {
        return Ok(());
    }

    for endpoint in restore.endpoints_to_ask(&context.config) {
        match ask_provider(context, &restore, endpoint, on_progress).await {
            Ok(_) => {}
            // Another replica is at it.
            Err(reconcile::Error::TakenOver) => return Ok(()),
            Err(reconcile::Error::Database(error)) => return Err(Error::Database(error)),
            Err(error) => return Err(Error::Reconcile(error)),
        }
    }
    finish_if_all_asked(context, &restore).await
}

/// Finishes a restore, unless it has been replaced or another worker has yet to do its share.
async fn finish_if_all_asked(context: &Context, restore: &Restore) -> Result<(), Error> {
    // The row is read again, since each worker adds to it the endpoints that it has verified.
    let mut conn = context.db.conn().await?;
    let verified = match unfinished_restore(&mut conn).await? {
        Some(current) if current.id == restore.id => current.verified,
        _ => return Ok(()),
    };

    let fleet = Fleet::read(&mut conn).await?;
    let some_worker_has_yet_to_ask = fleet
        .workers()
        .flat_map(|worker| &worker.settings.endpoints)
        .any(|(name, endpoint)| endpoint.api && !verified.contains(name));
    if some_worker_has_yet_to_ask {
        return Ok(());
    }

    let without_api = endpoints_without_api(&mut conn, &context.config, restore.since).await?;
    drop(conn);
    let unverified: Vec<String> = without_api
        .into_iter()
        .filter(|name| !verified.contains(name))
        .collect();

    let finished = finish(context, restore, &unverified).await?;
    if finished.is_some() {
        tracing::info!("the restore is finished, and messages go out again");
    }
    Ok(())
}

/// Lets the messages go. `None` if another restore has taken this one's place.
pub async fn finish(
    context: &Context,
    restore: &Restore,
    unverified: &[String],
) -> Result<Option<Restore>, Error> {
    let db = &context.db;
    let unconfirmed = db::restores::unconfirmed_sales(&mut *db.conn().await?).await?;
    if !unconfirmed.is_empty() {
        return Err(Error::Unconfirmed(unconfirmed));
    }

    update_waiting_messages(db).await?;
    let finished = db::restores::finish(&mut *db.conn().await?, restore, unverified).await?;
    delivery::publish(context).await?;
    Ok(finished)
}

/// Gives each waiting message its payment's present state. A message that was written during the
/// restore holds a state that the app may have seen pass long ago.
async fn update_waiting_messages(db: &Db) -> db::Result<()> {
    let mut cursor = Some(0);
    while let Some(after) = cursor {
        let mut tx = db.begin().await?;
        cursor = db::outbox::bring_up_to_date(&mut tx, after).await?;
        tx.commit().await?;
    }
    Ok(())
}
