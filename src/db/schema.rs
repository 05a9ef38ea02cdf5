//! Migrations, and the server settings that the promises rest on.

use std::sync::LazyLock;

use sqlx::migrate::{MigrateError, Migrator};
use sqlx::{Connection, Executor};

use super::{Conn, Error, Result};

pub const OLDEST_POSTGRES: i32 = 14;

/// The number of this release's newest migration.
pub static NEWEST_KNOWN: LazyLock<i64> = LazyLock::new(|| {
    migrator()
        .iter()
        .map(|migration| migration.version)
        .max()
        .unwrap_or_default()
});

fn migrator() -> Migrator {
    let mut migrator = sqlx::migrate!();
    // sqlx's session lock would not survive a pooler.
    migrator
        .set_locking(false)
        .dangerous_set_table_name("hookledger.migrations");
    migrator
}

/// Applies all pending migrations in one transaction. Its advisory lock makes replicas that start together take
/// turns, and waits for the transactions of [`Db::begin`](super::Db::begin). A table's lock is awaited only
/// briefly, since intake would queue behind the wait. The transaction is sqlx's own, since its migrator nests
/// in no other.
pub async fn migrate(conn: &mut Conn) -> Result<()> {
    // A migration takes as long as it takes, so this passes the session's deadlines by.
    let mut tx = conn.connection.begin().await?;
    tx.execute(
        "SET LOCAL statement_timeout = 0; SET LOCAL lock_timeout = 0;
         SELECT pg_advisory_xact_lock(hashtext('hookledger'), 0);
         SET LOCAL lock_timeout = '2s';
         DO $$ BEGIN
             IF to_regnamespace('hookledger') IS NULL THEN CREATE SCHEMA hookledger; END IF;
         END $$",
    )
    .await?;
    migrator()
        .run_direct(None, &mut *tx, false)
        .await
        .map_err(|error| match error {
            MigrateError::Execute(cause) | MigrateError::ExecuteMigration(cause, _) => cause.into(),
            other => Error::Failed(other.to_string()),
        })?;
    Ok(tx.commit().await?)
}

/// How many of this release's migrations the database lacks.
pub async fn pending_migrations(conn: &mut Conn) -> Result<usize> {
    let exists = sqlx::query_scalar("SELECT to_regclass('hookledger.migrations') IS NOT NULL");
    let applied: Vec<i64> = match exists.fetch_one(&mut *conn).await? {
        true => {
            sqlx::query_scalar("SELECT version FROM hookledger.migrations")
                .fetch_all(conn)
                .await?
        }
        false => Vec::new(),
    };
    Ok(migrator()
        .iter()
        .filter(|migration| !applied.contains(&migration.version))
        .count())
}

/// Whether a later release has migrated the database. This one then only takes webhooks.
pub async fn is_newer(conn: &mut Conn) -> Result<bool> {
    let newer = sqlx::query_scalar("SELECT max(version) > $1 FROM hookledger.migrations");
    Ok(newer.bind(*NEWEST_KNOWN).fetch_one(conn).await?)
}

/// For work that begins outside a transaction. It fails as an outage does if the schema is newer.
pub async fn require_own(conn: &mut Conn) -> Result<()> {
    sqlx::query("SELECT hookledger.require_schema($1)")
        .bind(*NEWEST_KNOWN)
        .execute(conn)
        .await?;
    Ok(())
}

#[derive(sqlx::FromRow)]
pub struct ServerSettings {
    pub major_version: i32,
    pub encoding: String,
    pub fsync: bool,
    /// As the server, database or role sets it, before we raise it for our own sessions.
    pub synchronous_commit: bool,
}

pub async fn server_settings(conn: &mut Conn) -> Result<ServerSettings> {
    let settings = sqlx::query_as(
        "SELECT current_setting('server_version_num')::int / 10000 AS major_version,
                current_setting('server_encoding') AS encoding, current_setting('fsync')::bool AS fsync,
                (SELECT reset_val <> 'off' FROM pg_settings WHERE name = 'synchronous_commit') AS synchronous_commit",
    );
    Ok(settings.fetch_one(conn).await?)
}
