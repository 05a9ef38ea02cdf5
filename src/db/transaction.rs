//! The kinds of transaction, and how they begin and end.
//!
//! Each begins with several statements in one string, which takes one round trip. The compiler
//! cannot check such a string.

use std::ops::{Deref, DerefMut};
use std::sync::LazyLock;

use sqlx::Executor;

use super::pool::Conn;
use super::session::Deadline;
use super::{Db, Result, Session, schema};

static BEGIN_SHORT: LazyLock<String> = LazyLock::new(|| {
    format!(
        "BEGIN ISOLATION LEVEL READ COMMITTED;
         SET LOCAL lock_timeout = '2s';
         SET LOCAL statement_timeout = '15s';
         SET LOCAL idle_in_transaction_session_timeout = '15s';
         SET LOCAL jit = off;
         SET LOCAL enable_seqscan = off;
         SET LOCAL enable_hashjoin = off;
         SET LOCAL enable_mergejoin = off;
         SET LOCAL enable_material = off;
         SET LOCAL plan_cache_mode = force_generic_plan;
         SELECT set_config('synchronous_commit', 'on', true)
         WHERE current_setting('synchronous_commit') = 'off';
         SELECT pg_advisory_xact_lock_shared(hashtext('hookledger'), 0);
         SELECT hookledger.require_schema({})",
        *schema::NEWEST_KNOWN
    )
});

const BEGIN_SNAPSHOT: &str = "\
    BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY;
    SET LOCAL enable_seqscan = off;
    SET LOCAL idle_in_transaction_session_timeout = '1min'";

const BEGIN_LONG: &str = "\
    BEGIN ISOLATION LEVEL READ COMMITTED;
    SET LOCAL statement_timeout = 0;
    SET LOCAL enable_seqscan = on;
    SET LOCAL idle_in_transaction_session_timeout = '1min'";

const LIFT_TIME_LIMITS: &str = "\
    SET LOCAL lock_timeout = '1min';
    SET LOCAL statement_timeout = 0;
    SET LOCAL idle_in_transaction_session_timeout = '1min'";

const BEGIN_ON_ANY_SCHEMA: &str = "\
    BEGIN ISOLATION LEVEL READ COMMITTED;
    SET LOCAL idle_in_transaction_session_timeout = '5s'";

/// A transaction. Dropping it unfinished closes its connection, which rolls it back.
pub struct Tx {
    /// `None` once the transaction has ended, and the connection is back in its pool.
    conn: Option<Conn>,
}

impl Db {
    /// A short transaction that reaches all its rows through indexes. It fails as an outage does if
    /// a later release has migrated the database, and no migration can commit until it ends.
    pub async fn begin(&self) -> Result<Tx> {
        self.begin_with(&BEGIN_SHORT).await
    }

    /// Sees the database as it was at its first statement, and reaches its rows through indexes.
    pub async fn snapshot(&self) -> Result<Tx> {
        self.begin_with(BEGIN_SNAPSHOT).await
    }

    /// For a statement that reads a whole table, however long that takes.
    pub async fn begin_long(&self) -> Result<Tx> {
        let tx = self.begin_with(BEGIN_LONG).await?;
        self.without_deadline(tx).await
    }

    /// Like [`begin`](Self::begin), for writes that must commit together however many they are.
    pub async fn begin_bulk(&self) -> Result<Tx> {
        let mut tx = self.begin().await?;
        tx.execute(LIFT_TIME_LIMITS).await?;
        self.without_deadline(tx).await
    }

    async fn without_deadline(&self, mut tx: Tx) -> Result<Tx> {
        let backend_pid = sqlx::query_scalar!(r#"SELECT pg_backend_pid() AS "pid!""#)
            .fetch_one(&mut *tx)
            .await?;
        tx.deadline = Deadline::WhileRunning {
            database: Box::new(self.database().clone()),
            backend_pid,
        };
        Ok(tx)
    }

    /// For intake and log-ins, which go on under a later release's schema and wait for no migration.
    pub async fn begin_on_any_schema(&self) -> Result<Tx> {
        self.begin_with(BEGIN_ON_ANY_SCHEMA).await
    }

    async fn begin_with(&self, statements: &'static str) -> Result<Tx> {
        let mut tx = Tx {
            conn: Some(self.conn().await?),
        };
        tx.execute(statements).await?;
        Ok(tx)
    }
}

impl Tx {
    /// After an error here the outcome is unknown.
    pub async fn commit(self) -> Result<()> {
        // COMMIT alone would quietly roll back a transaction in which a statement had failed.
        self.end_with("SELECT; COMMIT").await
    }

    pub async fn rollback(self) -> Result<()> {
        self.end_with("ROLLBACK").await
    }

    /// Rolls back, and closes the connection, in case the fault lay with that.
    pub async fn abandon(mut self) -> Result<()> {
        self.execute("ROLLBACK").await?;
        Ok(())
    }

    /// A dry run is rolled back.
    pub async fn commit_unless_dry_run(self, dry_run: bool) -> Result<()> {
        if dry_run {
            self.rollback().await
        } else {
            self.commit().await
        }
    }

    async fn end_with(mut self, statements: &'static str) -> Result<()> {
        self.deadline = Deadline::Fixed;
        self.execute(statements).await?;

        // This returns the connection to its pool.
        self.conn = None;
        Ok(())
    }
}

impl Drop for Tx {
    fn drop(&mut self) {
        if let Some(conn) = self.conn.take() {
            conn.close();
        }
    }
}

impl Deref for Tx {
    type Target = Session;

    fn deref(&self) -> &Session {
        self.conn
            .as_ref()
            .expect("a transaction has its connection until it ends")
    }
}

impl DerefMut for Tx {
    fn deref_mut(&mut self) -> &mut Session {
        self.conn
            .as_mut()
            .expect("a transaction has its connection until it ends")
    }
}
