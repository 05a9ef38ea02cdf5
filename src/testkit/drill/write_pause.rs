//! Stops the service at an exact write, from outside.
//!
//! A trigger in the scratch database calls the function `gate`, which sleeps for as long as the
//! table `shut` has a row.

use anyhow::Result;

use super::system::Database;
use super::wait::wait_until;

/// Where a write is stopped. Each variant names a table.
#[derive(Clone, Copy)]
pub enum PauseAt {
    /// Before a row goes into the table.
    RowInsert(&'static str),
    /// Before a statement that inserts into the table, even if it has no row to insert.
    InsertStatement(&'static str),
    /// In the commit of a transaction that wrote to the table.
    Commit(&'static str),
}

impl PauseAt {
    /// The part of `CREATE TRIGGER` that says when it fires.
    fn trigger(self) -> String {
        match self {
            Self::RowInsert(table) => {
                format!("TRIGGER gate BEFORE INSERT ON hookledger.{table} FOR EACH ROW")
            }
            Self::InsertStatement(table) => {
                format!("TRIGGER gate BEFORE INSERT ON hookledger.{table} FOR EACH STATEMENT")
            }
            Self::Commit(table) => format!(
                "CONSTRAINT TRIGGER gate AFTER INSERT ON hookledger.{table}
                 INITIALLY DEFERRED FOR EACH ROW"
            ),
        }
    }
}

/// A trigger that holds writes until [`WritePause::remove`]. A database has one at a time.
pub struct WritePause<'a> {
    database: &'a Database,
}

impl<'a> WritePause<'a> {
    /// Stops every write that gets to `place`.
    pub async fn install(database: &'a Database, place: PauseAt) -> Result<Self> {
        Self::install_where(database, place, "true").await
    }

    /// Stops only the rows that meet an SQL condition, in which the row is `NEW`.
    pub async fn install_where(
        database: &'a Database,
        place: PauseAt,
        condition: &str,
    ) -> Result<Self> {
        let trigger = place.trigger();
        let install = format!(
            "DROP FUNCTION IF EXISTS gate CASCADE;
             DROP TABLE IF EXISTS shut;
             CREATE TABLE shut AS SELECT;

             CREATE FUNCTION gate() RETURNS trigger LANGUAGE plpgsql AS $$
             BEGIN
                 WHILE EXISTS (TABLE shut) LOOP
                     PERFORM pg_sleep(0.02);
                 END LOOP;
                 RETURN NEW;
             END $$;

             CREATE {trigger} WHEN ({condition}) EXECUTE FUNCTION gate()"
        );
        database.execute(&install).await?;
        Ok(Self { database })
    }

    /// Makes the trigger fail its writes, in place of holding them.
    pub async fn refuse_writes(&self) -> Result<()> {
        let replace = "
            CREATE OR REPLACE FUNCTION gate() RETURNS trigger LANGUAGE plpgsql AS $$
            BEGIN
                RAISE 'poison';
            END $$";
        self.database.execute(replace).await
    }

    /// Waits until a session of the service is held.
    pub async fn reached(&self) -> Result<()> {
        let find_held = "SELECT FROM pg_stat_activity WHERE wait_event = 'PgSleep'";
        self.repeat_until_row("the service to reach the write", find_held)
            .await
    }

    /// Ends the session that is held, so that nothing of its transaction can commit.
    pub async fn abort_held_session(&self) -> Result<()> {
        let end_held = "
            SELECT pg_terminate_backend(pid, 10000)
            FROM pg_stat_activity
            WHERE wait_event = 'PgSleep'";
        self.repeat_until_row("the session to end", end_held).await
    }

    /// Lets a held session go on, and returns once its transaction has ended.
    pub async fn remove(self) -> Result<()> {
        release_held_writes(self.database).await?;
        self.database.execute("DROP FUNCTION gate CASCADE").await
    }

    async fn repeat_until_row(&self, what: &str, sql: &'static str) -> Result<()> {
        wait_until(what, async || {
            let row = sqlx::query(sql).fetch_optional(&self.database.pool).await?;
            Ok(row.is_some())
        })
        .await
    }
}

/// Lets writes pass the trigger, and leaves the trigger in place.
pub async fn release_held_writes(database: &Database) -> Result<()> {
    database.execute("DELETE FROM shut").await
}
