//! The service's scratch database: how the drill reads it, and how it takes it away.
//!
//! An argument named `rows` is what follows `FROM hookledger.` in a query: a table or view, and
//! perhaps conditions. It is not escaped, so it may hold only IDs that the drill made.

use std::time::Duration;

use anyhow::Result;
use sqlx::postgres::PgPoolOptions;
use sqlx::{AssertSqlSafe, Connection, PgConnection, PgPool};
use tokio::task::block_in_place;
use url::Url;

use crate::testkit::drill::wait::wait_until;
use crate::testkit::sandbox::{Postgres, Proxy};

pub const DATABASE_NAME: &str = "drill";
const POOL_SIZE: u32 = 4;

/// Counting many rows is slow, so the pause between two counts grows with their number.
const ROWS_A_MILLISECOND_OF_PAUSE: u64 = 10;
const LONGEST_PAUSE: Duration = Duration::from_secs(1);

pub struct Database {
    /// The service connects through this.
    pub proxy: Proxy,
    /// The drill's own connections, which go around the proxy.
    pub pool: PgPool,
    postgres: Postgres,
}

/// A way for the service to lose its database.
#[derive(Clone, Copy)]
pub enum Outage {
    /// Connections are closed.
    Cut,
    /// Connections stay open, and pass nothing.
    Stall,
    /// The server ends with no checkpoint.
    Crash,
}

impl Database {
    pub async fn start() -> Result<Self> {
        let postgres = block_in_place(Postgres::scratch)?;
        let proxy = Proxy::start(postgres.port()).await?;
        let pool = PgPoolOptions::new()
            .max_connections(POOL_SIZE)
            .connect_lazy(&postgres.url(DATABASE_NAME))?;

        let database = Self {
            proxy,
            pool,
            postgres,
        };
        database
            .administer(&format!("CREATE DATABASE {DATABASE_NAME}"))
            .await?;
        Ok(database)
    }

    pub fn url_through_proxy(&self) -> Result<Url> {
        let mut url: Url = self.postgres.url(DATABASE_NAME).parse()?;
        _ = url.set_port(Some(self.proxy.port()));
        Ok(url)
    }

    pub fn begin_outage(&self, outage: Outage) -> Result<()> {
        match outage {
            Outage::Cut => self.proxy.cut(),
            Outage::Stall => self.proxy.stall(),
            Outage::Crash => block_in_place(|| self.postgres.crash())?,
        }
        Ok(())
    }

    pub fn end_outage(&self, outage: Outage) -> Result<()> {
        self.proxy.restore();
        if matches!(outage, Outage::Crash) {
            block_in_place(|| self.postgres.start())?;
        }
        Ok(())
    }

    /// Runs statements in the drill's database.
    pub async fn execute(&self, sql: &str) -> Result<()> {
        sqlx::raw_sql(AssertSqlSafe(sql))
            .execute(&self.pool)
            .await?;
        Ok(())
    }

    /// Runs a statement from outside the drill's database, so that it can copy or drop it.
    pub async fn administer(&self, sql: &str) -> Result<()> {
        let mut connection = PgConnection::connect(&self.postgres.url("postgres")).await?;
        sqlx::raw_sql(AssertSqlSafe(sql))
            .execute(&mut connection)
            .await?;
        Ok(())
    }

    /// Ends every session in the drill's database.
    pub async fn end_sessions(&self) -> Result<()> {
        let end_sessions = format!(
            "SELECT pg_terminate_backend(pid)
             FROM pg_stat_activity
             WHERE datname = '{DATABASE_NAME}'"
        );
        self.administer(&end_sessions).await
    }

    pub async fn count(&self, rows: &str) -> Result<i64> {
        let sql = format!("SELECT count(*) FROM hookledger.{rows}");
        let count = sqlx::query_scalar(AssertSqlSafe(sql))
            .fetch_one(&self.pool)
            .await?;
        Ok(count)
    }

    /// How often the event is in the inbox.
    pub async fn times_stored(&self, event_id: &str) -> Result<i64> {
        self.count(&format!("inbox WHERE event_id = '{event_id}'"))
            .await
    }

    pub async fn rows_of_payment(&self, table: &str, payment_id: &str) -> Result<i64> {
        self.count(&format!("{table} WHERE payment_id = '{payment_id}'"))
            .await
    }

    /// Waits until there is at least one such row.
    pub async fn wait_for_row(&self, what: &str, rows: &str) -> Result<()> {
        wait_until(what, async || Ok(self.count(rows).await? > 0)).await
    }

    /// Waits until no event is queued, or about to be queued again.
    pub async fn wait_for_workers(&self) -> Result<()> {
        // An event whose look-up or pause has ended stays outside the queue until the next poll.
        let coming_back = "outcomes WHERE due_at < now() + interval '1 second'";

        self.wait_until_empty("queue").await?;
        self.wait_until_empty(coming_back).await?;
        self.wait_until_empty("queue").await
    }

    /// Waits until every message so far has arrived, by following it through each stage.
    pub async fn wait_for_deliveries(&self) -> Result<()> {
        let not_yet_sent = "feed WHERE position > (SELECT position FROM hookledger.destinations)";

        self.wait_for_workers().await?;
        self.wait_until_empty("unpublished").await?;
        self.wait_until_empty(not_yet_sent).await?;
        self.wait_until_empty("deliveries WHERE status = 'pending'")
            .await
    }

    /// Waits until there are no such rows. The time limit starts again whenever their number falls.
    pub async fn wait_until_empty(&self, rows: &str) -> Result<()> {
        let what = format!("{rows} to empty");
        let mut rows_left = i64::MAX;
        while rows_left > 0 {
            let rows_before = rows_left;
            wait_until(&what, async || {
                rows_left = self.count(rows).await?;
                Ok(rows_left < rows_before)
            })
            .await?;

            let millis = rows_left.unsigned_abs() / ROWS_A_MILLISECOND_OF_PAUSE;
            tokio::time::sleep(Duration::from_millis(millis).min(LONGEST_PAUSE)).await;
        }
        Ok(())
    }
}
