//! Connections and transactions. The pool is deadpool's, since sqlx's own pings each connection on
//! release, without a deadline, and reports a refused connection only as a time-out.

use std::ops::{Deref, DerefMut};
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use deadpool::managed::{Manager, Metrics, Object, Pool, PoolError, RecycleError, RecycleResult};
use sqlx::postgres::{PgConnectOptions, PgSslMode};
use sqlx::{ConnectOptions, Executor, PgConnection, Row};

use super::tls::{self, Tls};
use super::{Error, Result, schema, within};

/// Never `hookledger` alone, by which the database knows the first release and stops it.
const APPLICATION_NAME: &str = concat!("hookledger ", env!("CARGO_PKG_VERSION"));
const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
/// A connection is pinged when it has not been for this long, which weeds out broken, stalled and read-only ones.
const PING_INTERVAL: Duration = Duration::from_secs(1);
const PING_TIMEOUT: Duration = Duration::from_millis(750);

/// Where the database is.
#[derive(Clone)]
pub struct Database {
    options: PgConnectOptions,
    tls: Tls,
}

/// What protects the way to the database.
pub enum Transport {
    VerifiedTls,
    PrivateNetwork,
    /// The URL's `sslmode` allows a public address to be reached unverified.
    Nothing,
}

/// What a pool is for.
#[derive(Clone, Copy, PartialEq)]
pub enum Use {
    /// Short statements that find their rows by key.
    Hot,
    General,
}

#[derive(Clone)]
pub struct Db(Pool<Connector>);

pub struct Connector(Database, Use);

pub struct Pooled {
    connection: PgConnection,
    pinged_at: Instant,
}

pub struct Conn(Object<Connector>);

/// Dropping it unfinished closes its connection, which rolls it back.
pub struct Tx(Option<Conn>);

impl Database {
    /// The error never holds the URL, which may hold a password.
    pub fn from_url(url: &str) -> Result<Self, &'static str> {
        let url = url.trim();
        let malformed = "is not a Postgres URL. Write it like postgres://user:password@host:5432/database, \
                         without quotes and with any special character in the password percent-encoded";
        let url = url::Url::parse(url).ok().filter(|_| url.starts_with("postgres")).ok_or(malformed)?;
        let options = PgConnectOptions::from_url(&url).map_err(|_| malformed)?;
        // PgBouncer refuses extra_float_digits at start-up.
        let options =
            options.application_name(APPLICATION_NAME).extra_float_digits(None).disable_statement_logging();
        let tls = Tls::read(&url);
        Ok(Self { options: tls.heed_root_cert(options)?, tls })
    }

    async fn connect(&self) -> Result<PgConnection> {
        if !self.tls.is_required_by_address(&self.options).await {
            return Ok(self.options.connect().await?);
        }
        let verified = self.options.clone().ssl_mode(PgSslMode::VerifyFull);
        verified.connect().await.map_err(|error| {
            let is_about_tls = matches!(error, sqlx::Error::Tls(_)) || error.to_string().contains("certificate");
            if !is_about_tls {
                return error.into();
            }
            Error::Unavailable(format!(
                "{error}. A public address needs verified TLS: add ?sslrootcert=FILE with its CA to DATABASE_URL, \
                 or ?sslmode=require to encrypt without verifying"
            ))
        })
    }

    /// Connects only when first used.
    pub fn pool(&self, size: usize, purpose: Use) -> Db {
        Db(Pool::builder(Connector(self.clone(), purpose)).max_size(size).build().expect("needs no runtime"))
    }
}

impl Manager for Connector {
    type Type = Pooled;
    type Error = Error;

    async fn create(&self) -> Result<Pooled> {
        within(CONNECT_TIMEOUT, async {
            let mut connection = self.0.connect().await?;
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
            Ok(Pooled { connection, pinged_at: Instant::now() })
        })
        .await
    }

    async fn recycle(&self, pooled: &mut Pooled, _: &Metrics) -> RecycleResult<Error> {
        if pooled.pinged_at.elapsed() > PING_INTERVAL {
            let ping = async {
                let read_only =
                    sqlx::raw_sql("SHOW transaction_read_only").fetch_one(&mut pooled.connection).await?;
                Ok(read_only.try_get::<&str, _>(0)? == "on")
            };
            if within(PING_TIMEOUT, ping).await.map_err(RecycleError::Backend)? {
                // After a failover, the address may lead to the new primary by now.
                return Err(RecycleError::message("read-only"));
            }
            pooled.pinged_at = Instant::now();
        }
        Ok(())
    }
}

impl Db {
    /// A connection on which each statement commits by itself.
    pub async fn conn(&self) -> Result<Conn> {
        self.0.get().await.map(Conn).map_err(|error| match error {
            PoolError::Backend(error) => error,
            other => Error::Unavailable(other.to_string()),
        })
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
        self.start("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SET LOCAL enable_seqscan = off").await
    }

    /// For a statement that reads a whole table, however long that takes.
    pub async fn begin_long(&self) -> Result<Tx> {
        self.start("BEGIN; SET LOCAL statement_timeout = 0; SET LOCAL enable_seqscan = on").await
    }

    async fn start(&self, begin: &'static str) -> Result<Tx> {
        let mut tx = Tx(Some(self.conn().await?));
        tx.execute(begin).await?;
        Ok(tx)
    }

    pub async fn transport(&self) -> Transport {
        let Database { options, tls } = &self.0.manager().0;
        if tls::is_verified(options) || tls.is_required_by_address(options).await {
            Transport::VerifiedTls
        } else if tls.is_public(options).await {
            Transport::Nothing
        } else {
            Transport::PrivateNetwork
        }
    }

    pub async fn ping(&self) -> Result<()> {
        self.conn().await?.execute("SELECT FROM hookledger.queue LIMIT 0").await?;
        Ok(())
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

    /// Commits, unless this is a dry run.
    pub async fn finish(self, dry_run: bool) -> Result<()> {
        if dry_run { self.rollback().await } else { self.commit().await }
    }

    async fn end(mut self, statement: &'static str) -> Result<()> {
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
    type Target = PgConnection;

    fn deref(&self) -> &PgConnection {
        &self.0.connection
    }
}

impl DerefMut for Conn {
    fn deref_mut(&mut self) -> &mut PgConnection {
        &mut self.0.connection
    }
}

impl Deref for Tx {
    type Target = PgConnection;

    fn deref(&self) -> &PgConnection {
        self.0.as_ref().expect("a transaction has its connection until it ends")
    }
}

impl DerefMut for Tx {
    fn deref_mut(&mut self) -> &mut PgConnection {
        self.0.as_mut().expect("a transaction has its connection until it ends")
    }
}
