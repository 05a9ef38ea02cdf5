//! Connections and transactions. The pool is deadpool's, since sqlx's own pings each connection on
//! release, without a deadline, and reports a refused connection only as a time-out.

use std::ops::{Deref, DerefMut};
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use deadpool::managed::{Manager, Metrics, Object, Pool, PoolError, RecycleError, RecycleResult};
use sqlx::{Executor, Row};

use super::session::{Deadline, Session};
use super::{Database, Error, Result, Transport, schema, within};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
/// For a connection to come free.
const WAIT_TIMEOUT: Duration = Duration::from_secs(60);
/// A connection is pinged when it has not been for this long, which weeds out broken, stalled and read-only ones.
const PING_INTERVAL: Duration = Duration::from_secs(1);
const PING_TIMEOUT: Duration = Duration::from_millis(750);

/// What a pool is for.
#[derive(Clone, Copy, PartialEq)]
pub enum Use {
    /// Short statements that find their rows by key.
    Hot,
    General,
}

#[derive(Clone)]
pub struct Db {
    pool: Pool<Connector>,
    /// One more connection, for whoever holds a transaction. From the same pool, they could all wait for each other.
    spare: Pool<Connector>,
}

pub struct Connector(Database, Use);

pub struct Pooled {
    session: Session,
    pinged_at: Instant,
}

pub struct Conn(Object<Connector>);

/// Dropping it unfinished closes its connection, which rolls it back.
pub struct Tx(Option<Conn>);

impl Database {
    /// Connects only when first used.
    pub fn pool(&self, size: usize, purpose: Use) -> Db {
        let of_size = |size| {
            Pool::builder(Connector(self.clone(), purpose))
                .max_size(size)
                .build()
        };
        Db {
            pool: of_size(size).expect("needs no runtime"),
            spare: of_size(1).expect("needs no runtime"),
        }
    }
}

impl Manager for Connector {
    type Type = Pooled;
    type Error = Error;

    async fn create(&self) -> Result<Pooled> {
        within(CONNECT_TIMEOUT, async {
            // Boxed, or every future that takes a connection would have room for this large one.
            let mut connection = Box::pin(self.0.connect()).await?;
            // A transaction pooler may lose these. They bound waits and guide plans, and transactions
            // set again what they rely on.
            connection
                .execute(
                    "SET jit = off; SET lock_timeout = '2s'; SET statement_timeout = '30s';
                     SET default_transaction_isolation = 'read committed'; SET client_min_messages = warning;
                     SELECT set_config('synchronous_commit', 'on', false)
                     WHERE current_setting('synchronous_commit') = 'off'",
                )
                .await?;
            if self.1 == Use::General {
                connection.execute("SET plan_cache_mode = force_custom_plan").await?;
            } else {
                // A plan that was cached while a table was small must still suit it when it is large.
                connection
                    .execute("SET enable_seqscan = off; SET plan_cache_mode = force_generic_plan")
                    .await?;
            }
            Ok(Pooled { session: Session::new(connection), pinged_at: Instant::now() })
        })
        .await
    }

    async fn recycle(&self, pooled: &mut Pooled, _: &Metrics) -> RecycleResult<Error> {
        if pooled.session.is_interrupted {
            return Err(RecycleError::message("interrupted"));
        }
        if pooled.pinged_at.elapsed() > PING_INTERVAL {
            let ping = async {
                let read_only = sqlx::raw_sql("SHOW transaction_read_only")
                    .fetch_one(&mut pooled.session)
                    .await?;
                Ok(read_only.try_get::<&str, _>(0)? == "on")
            };
            if within(PING_TIMEOUT, ping)
                .await
                .map_err(RecycleError::Backend)?
            {
                // After a failover, the address may lead to the new primary by now.
                return Err(RecycleError::message("read-only"));
            }
            pooled.pinged_at = Instant::now();
        }
        Ok(())
    }
}

async fn connection_of(pool: &Pool<Connector>) -> Result<Conn> {
    let get = async {
        pool.get().await.map(Conn).map_err(|error| match error {
            PoolError::Backend(error) => error,
            other => Error::Unavailable(other.to_string()),
        })
    };
    within(WAIT_TIMEOUT, get).await
}

impl Db {
    /// A connection on which each statement commits by itself.
    pub async fn conn(&self) -> Result<Conn> {
        connection_of(&self.pool).await
    }

    /// The same, for a quick statement of someone who holds a transaction of this pool.
    pub async fn spare_conn(&self) -> Result<Conn> {
        connection_of(&self.spare).await
    }

    /// Opens all of the pool's connections now, so that nothing else can take the last that the server allows.
    pub async fn reserve(&self) -> Result<()> {
        let mut held = Vec::new();
        while self.pool.status().size < self.pool.status().max_size {
            held.push(self.conn().await?);
        }
        Ok(())
    }

    /// A short transaction that reaches all its rows through indexes. It fails as an outage does if a later
    /// release has migrated the database, and no migration can commit until it ends.
    pub async fn begin(&self) -> Result<Tx> {
        static BEGIN: LazyLock<String> = LazyLock::new(|| {
            format!(
                "BEGIN ISOLATION LEVEL READ COMMITTED;
                 SET LOCAL lock_timeout = '2s'; SET LOCAL statement_timeout = '15s';
                 SET LOCAL idle_in_transaction_session_timeout = '15s'; SET LOCAL jit = off;
                 SET LOCAL enable_seqscan = off; SET LOCAL enable_hashjoin = off; SET LOCAL enable_mergejoin = off;
                 SET LOCAL enable_material = off; SET LOCAL plan_cache_mode = force_generic_plan;
                 SELECT set_config('synchronous_commit', 'on', true) WHERE current_setting('synchronous_commit') = 'off';
                 SELECT pg_advisory_xact_lock_shared(hashtext('hookledger'), 0);
                 SELECT hookledger.require_schema({})",
                *schema::NEWEST_KNOWN
            )
        });
        self.start(&BEGIN).await
    }

    /// Sees the database as it was at its first statement, and reaches its rows through indexes.
    pub async fn snapshot(&self) -> Result<Tx> {
        self.start(
            "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY;
             SET LOCAL enable_seqscan = off; SET LOCAL idle_in_transaction_session_timeout = '1min'",
        )
        .await
    }

    /// For a statement that reads a whole table, however long that takes.
    pub async fn begin_long(&self) -> Result<Tx> {
        let begin = "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL statement_timeout = 0; SET LOCAL enable_seqscan = on;
                     SET LOCAL idle_in_transaction_session_timeout = '1min'";
        let mut tx = self.start(begin).await?;
        let backend_pid = sqlx::query_scalar("SELECT pg_backend_pid()")
            .fetch_one(&mut *tx)
            .await?;
        tx.deadline = Deadline::WhileRunning {
            database: Box::new(self.database().clone()),
            backend_pid,
        };
        Ok(tx)
    }

    /// For intake, which goes on under a later release's schema and waits for no migration.
    pub async fn begin_intake(&self) -> Result<Tx> {
        self.start(
            "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL idle_in_transaction_session_timeout = '5s'",
        )
        .await
    }

    async fn start(&self, begin: &'static str) -> Result<Tx> {
        let mut tx = Tx(Some(self.conn().await?));
        tx.execute(begin).await?;
        Ok(tx)
    }

    pub async fn transport(&self) -> Transport {
        self.database().transport().await
    }

    fn database(&self) -> &Database {
        &self.pool.manager().0
    }
}

impl Tx {
    /// After an error here the outcome is unknown.
    pub async fn commit(self) -> Result<()> {
        // COMMIT alone would quietly roll back a transaction in which a statement had failed.
        self.end("SELECT; COMMIT").await
    }

    pub async fn rollback(self) -> Result<()> {
        self.end("ROLLBACK").await
    }

    /// Rolls back, and closes the connection, in case the fault lay with that.
    pub async fn abandon(mut self) -> Result<()> {
        self.execute("ROLLBACK").await?;
        Ok(())
    }

    /// Commits, unless this is a dry run.
    pub async fn finish(self, dry_run: bool) -> Result<()> {
        if dry_run {
            self.rollback().await
        } else {
            self.commit().await
        }
    }

    async fn end(mut self, statement: &'static str) -> Result<()> {
        self.deadline = Deadline::Fixed;
        self.execute(statement).await?;
        self.0.take();
        Ok(())
    }
}

impl Drop for Tx {
    fn drop(&mut self) {
        drop(self.0.take().map(|conn| Object::take(conn.0)));
    }
}

impl Deref for Conn {
    type Target = Session;

    fn deref(&self) -> &Session {
        &self.0.session
    }
}

impl DerefMut for Conn {
    fn deref_mut(&mut self) -> &mut Session {
        &mut self.0.session
    }
}

impl Deref for Tx {
    type Target = Session;

    fn deref(&self) -> &Session {
        self.0
            .as_ref()
            .expect("a transaction has its connection until it ends")
    }
}

impl DerefMut for Tx {
    fn deref_mut(&mut self) -> &mut Session {
        self.0
            .as_mut()
            .expect("a transaction has its connection until it ends")
    }
}
