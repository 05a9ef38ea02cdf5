//! Pools of connections. They are deadpool's, since sqlx's own pings each connection on release,
//! without a deadline, and reports a refused connection only as a time-out.

use std::ops::{Deref, DerefMut};
use std::time::{Duration, Instant};

use deadpool::managed::{Manager, Metrics, Object, Pool, PoolError, RecycleError, RecycleResult};
use sqlx::{Executor, Row};

use super::{Database, Error, Result, Session, Transport, within};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
/// How long to wait for a connection to come free.
const WAIT_TIMEOUT: Duration = Duration::from_secs(60);
/// A connection is pinged before use if its last ping is this old, which weeds out broken, stalled
/// and read-only ones.
const PING_INTERVAL: Duration = Duration::from_secs(1);
const PING_TIMEOUT: Duration = Duration::from_millis(750);

/// A transaction pooler may lose these. They bound waits and guide plans, and transactions set
/// again what they rely on. The compiler cannot check several statements in one string.
const SESSION_SETTINGS: &str = "\
    SET jit = off;
    SET lock_timeout = '2s';
    SET statement_timeout = '30s';
    SET default_transaction_isolation = 'read committed';
    SET client_min_messages = warning;
    SELECT set_config('synchronous_commit', 'on', false)
    WHERE current_setting('synchronous_commit') = 'off'";

/// What a pool is for.
#[derive(Clone, Copy, PartialEq)]
pub enum PoolPurpose {
    /// Short statements that find their rows by key.
    KeyedAccess,
    General,
}

impl PoolPurpose {
    fn planner_settings(self) -> &'static str {
        match self {
            // A plan that was cached while a table was small must still suit it when it is large.
            Self::KeyedAccess => {
                "SET enable_seqscan = off; SET plan_cache_mode = force_generic_plan"
            }
            Self::General => "SET plan_cache_mode = force_custom_plan",
        }
    }
}

/// A pool of connections.
#[derive(Clone)]
pub struct Db {
    pool: Pool<Connector>,
    /// One more connection, for callers that hold a transaction. If they took a second one from
    /// `pool`, they could all wait for each other.
    spare: Pool<Connector>,
}

impl Database {
    /// The pool connects only when it is first used.
    pub fn pool(&self, size: usize, purpose: PoolPurpose) -> Db {
        let pool_of = |size| {
            let connector = Connector {
                database: self.clone(),
                purpose,
            };
            Pool::builder(connector)
                .max_size(size)
                .build()
                .expect("needs no runtime")
        };
        Db {
            pool: pool_of(size),
            spare: pool_of(1),
        }
    }
}

impl Db {
    /// A connection on which each statement commits by itself.
    pub async fn conn(&self) -> Result<Conn> {
        borrow_from(&self.pool).await
    }

    /// A connection for one quick statement of a caller that holds a transaction of this pool.
    pub async fn spare_conn(&self) -> Result<Conn> {
        borrow_from(&self.spare).await
    }

    /// Opens all of the pool's connections now, so that nothing else can take the last that the
    /// server allows.
    pub async fn reserve(&self) -> Result<()> {
        let mut held = Vec::new();
        while self.pool.status().size < self.pool.status().max_size {
            held.push(self.conn().await?);
        }
        Ok(())
    }

    pub async fn transport(&self) -> Transport {
        self.database().transport().await
    }

    pub(super) fn database(&self) -> &Database {
        &self.pool.manager().database
    }
}

async fn borrow_from(pool: &Pool<Connector>) -> Result<Conn> {
    let borrow = async {
        match pool.get().await {
            Ok(pooled) => Ok(Conn(pooled)),
            Err(PoolError::Backend(error)) => Err(error),
            Err(other) => Err(Error::Unavailable(other.to_string())),
        }
    };
    within(WAIT_TIMEOUT, borrow).await
}

/// A borrowed session. Dropping it returns it to its pool.
pub struct Conn(Object<Connector>);

impl Conn {
    /// Closes the connection instead of returning it.
    pub(super) fn close(self) {
        drop(Object::take(self.0));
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

struct PooledSession {
    session: Session,
    pinged_at: Instant,
}

/// Opens a pool's connections, and decides whether one can be used again.
struct Connector {
    database: Database,
    purpose: PoolPurpose,
}

impl Connector {
    async fn connect(&self) -> Result<PooledSession> {
        // Boxed, or every future that takes a connection would have room for this large one.
        let mut connection = Box::pin(self.database.connect()).await?;
        connection.execute(SESSION_SETTINGS).await?;
        connection.execute(self.purpose.planner_settings()).await?;

        Ok(PooledSession {
            session: Session::new(connection),
            pinged_at: Instant::now(),
        })
    }
}

impl Manager for Connector {
    type Type = PooledSession;
    type Error = Error;

    async fn create(&self) -> Result<PooledSession> {
        within(CONNECT_TIMEOUT, self.connect()).await
    }

    async fn recycle(&self, pooled: &mut PooledSession, _: &Metrics) -> RecycleResult<Error> {
        if pooled.session.is_interrupted {
            return Err(RecycleError::message("interrupted"));
        }
        if pooled.pinged_at.elapsed() <= PING_INTERVAL {
            return Ok(());
        }

        let ping = within(PING_TIMEOUT, is_read_only(&mut pooled.session));
        let is_read_only = ping.await.map_err(RecycleError::Backend)?;
        if is_read_only {
            // After a failover, the address may lead to the new primary by now.
            return Err(RecycleError::message("read-only"));
        }
        pooled.pinged_at = Instant::now();
        Ok(())
    }
}

async fn is_read_only(session: &mut Session) -> Result<bool> {
    // Not prepared, and so not checked: a ping must take a single round trip.
    let row = sqlx::raw_sql("SHOW transaction_read_only")
        .fetch_one(session)
        .await?;
    Ok(row.try_get::<&str, _>(0)? == "on")
}
