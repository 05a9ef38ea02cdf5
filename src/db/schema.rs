//! Migrations, and the server settings that the promises rest on.

use std::sync::LazyLock;

use sqlx::migrate::{MigrateError, Migrator};
use sqlx::{Connection, Executor};

use super::{Error, Result, Session};

/// The oldest major version that is supported.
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
    migrator.set_locking(false);
    migrator.dangerous_set_table_name("hookledger.migrations");
    migrator
}

/// Applies all pending migrations in one transaction.
///
/// Its advisory lock makes replicas that start together take turns, and waits for the transactions
/// of [`Db::begin`](super::Db::begin). A table's lock is awaited only briefly, since intake would
/// queue behind the wait.
pub async fn migrate(conn: &mut Session) -> Result<()> {
    // The transaction is sqlx's own, since its migrator nests in no other. It also bypasses the
    // session's deadlines: a migration takes as long as it takes.
    let mut tx = conn.connection.begin().await?;

    // The compiler cannot check several statements in one string.
    tx.execute(
        "SET LOCAL statement_timeout = 0;
         SET LOCAL lock_timeout = 0;
         SELECT pg_advisory_xact_lock(hashtext('hookledger'), 0);
         SET LOCAL lock_timeout = '2s';
         DO $$ BEGIN
             IF to_regnamespace('hookledger') IS NULL THEN CREATE SCHEMA hookledger; END IF;
         END $$",
    )
    .await?;
    tx.execute(include_str!("slow_indexes.sql")).await?;

    migrator()
        .run_direct(None, &mut *tx, false)
        .await
        .map_err(migration_error)?;
    Ok(tx.commit().await?)
}

fn migration_error(error: MigrateError) -> Error {
    match error {
        MigrateError::Execute(cause) | MigrateError::ExecuteMigration(cause, _) => cause.into(),
        other => Error::Failed(other.to_string()),
    }
}

/// How many of this release's migrations the database lacks.
pub async fn pending_migrations(conn: &mut Session) -> Result<usize> {
    let applied = applied_migrations(conn).await?;
    let pending = migrator()
        .iter()
        .filter(|migration| !applied.contains(&migration.version))
        .count();
    Ok(pending)
}

async fn applied_migrations(conn: &mut Session) -> Result<Vec<i64>> {
    let was_ever_migrated = sqlx::query_scalar!(
        r#"SELECT to_regclass('hookledger.migrations') IS NOT NULL AS "exists!""#
    )
    .fetch_one(&mut *conn)
    .await?;
    if !was_ever_migrated {
        return Ok(Vec::new());
    }

    let versions = sqlx::query_scalar!("SELECT version FROM hookledger.migrations")
        .fetch_all(conn)
        .await?;
    Ok(versions)
}

/// Whether a later release has migrated the database. This one then only takes webhooks.
pub async fn is_newer(conn: &mut Session) -> Result<bool> {
    let is_newer = sqlx::query_scalar!(
        r#"SELECT max(version) > $1 AS "is_newer!" FROM hookledger.migrations"#,
        *NEWEST_KNOWN,
    )
    .fetch_one(conn)
    .await?;
    Ok(is_newer)
}

/// Fails as an outage does if the schema is newer. This is for work that begins outside a
/// transaction.
pub async fn require_own(conn: &mut Session) -> Result<()> {
    sqlx::query!("SELECT hookledger.require_schema($1)", *NEWEST_KNOWN)
        .execute(conn)
        .await?;
    Ok(())
}

/// The server's settings that are checked at start-up.
pub struct ServerSettings {
    pub major_version: i32,
    pub encoding: String,
    pub fsync: bool,
    /// As the server, database or role sets it, before we raise it for our own sessions.
    pub synchronous_commit: bool,
}

pub async fn server_settings(conn: &mut Session) -> Result<ServerSettings> {
    let settings = sqlx::query_as!(
        ServerSettings,
        r#"SELECT current_setting('server_version_num')::int / 10000 AS "major_version!",
                  current_setting('server_encoding') AS "encoding!",
                  current_setting('fsync')::bool AS "fsync!",
                  (SELECT reset_val <> 'off' FROM pg_settings WHERE name = 'synchronous_commit')
                      AS "synchronous_commit!""#
    )
    .fetch_one(conn)
    .await?;
    Ok(settings)
}
