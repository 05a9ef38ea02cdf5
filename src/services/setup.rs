//! What happens at a start: checks and migrates the database, and registers the configuration.

use std::time::Duration;

use super::{Context, delivery, restore};
use crate::db::schema::{self, OLDEST_POSTGRES, ServerSettings};
use crate::db::{self, Db};

/// Why the database cannot be used.
#[derive(Debug, thiserror::Error)]
pub enum SetupError {
    #[error(transparent)]
    Database(#[from] db::Error),
    #[error("this is Postgres {0}, and Hookledger needs {OLDEST_POSTGRES} or later")]
    TooOld(i32),
    #[error("the database's encoding is {0}. Create it with ENCODING 'UTF8'")]
    Encoding(String),
    #[error("the database lacks {0} of this release's migrations. Run `hookledger migrate`")]
    NotMigrated(usize),
}

/// What to do about a database that lacks some of this release's migrations.
#[derive(Clone, Copy, PartialEq)]
pub enum IfOutdated {
    Migrate,
    Refuse,
}

/// Checks the server and, if allowed, migrates it. Returns how many migrations were applied.
pub async fn prepare(db: &Db, if_outdated: IfOutdated) -> Result<usize, SetupError> {
    let mut conn = db.conn().await?;
    let server = schema::server_settings(&mut conn).await?;
    check_server(server)?;

    let pending = schema::pending_migrations(&mut conn).await?;
    if pending == 0 {
        return Ok(0);
    }
    if if_outdated == IfOutdated::Refuse {
        return Err(SetupError::NotMigrated(pending));
    }
    schema::migrate(&mut conn).await?;
    Ok(pending)
}

/// Refuses a server that cannot work, and warns of one that can lose commits.
fn check_server(server: ServerSettings) -> Result<(), SetupError> {
    if server.major_version < OLDEST_POSTGRES {
        return Err(SetupError::TooOld(server.major_version));
    }
    if server.encoding != "UTF8" {
        return Err(SetupError::Encoding(server.encoding));
    }

    if !server.fsync {
        tracing::warn!("Postgres has fsync off: a power cut can lose acknowledged events");
    }
    if !server.synchronous_commit {
        tracing::warn!(
            "Postgres has synchronous_commit off: Hookledger turns it on for itself, but a pooler \
             can undo that"
        );
    }
    Ok(())
}

/// Fails unless the database has all of this release's migrations.
pub async fn require_schema(db: &Db) -> Result<(), SetupError> {
    let pending = schema::pending_migrations(&mut *db.conn().await?).await?;
    if pending > 0 {
        return Err(SetupError::NotMigrated(pending));
    }
    Ok(())
}

/// Makes a replica's accounts and destinations known, before it takes or books anything.
pub async fn register(context: &Context) -> db::Result<()> {
    if schema::is_newer(&mut *context.db.conn().await?).await? {
        tracing::warn!(
            "a later release has migrated the database, so this one only takes webhooks"
        );
        return Ok(());
    }

    restore::begin_if_copied(&context.db).await?;
    note_accounts_served(context, Duration::ZERO).await?;
    delivery::register_destinations(context).await
}

/// Records that each account is served since this long `ago`, unless it was served before. Money
/// that moved earlier is history.
pub async fn note_accounts_served(context: &Context, ago: Duration) -> db::Result<()> {
    let mut conn = context.db.conn().await?;
    for endpoint in context.config.endpoints.values() {
        db::accounts::note_served(&mut conn, &endpoint.account, ago).await?;
    }
    Ok(())
}
