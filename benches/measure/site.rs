//! One receiver's own database, and what has been posted to it.

use std::ops::Range;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use hookledger::testkit::sandbox::Postgres;
use sqlx::{AssertSqlSafe, Connection, Executor, PgConnection};

use crate::process;
use crate::service::{Receiver, Service};
use crate::workload::{Balances, USUAL, Workload};

const DRAIN_LIMIT: Duration = Duration::from_secs(600);

pub struct Site<'p> {
    pub receiver: Receiver,
    pub postgres: &'p Postgres,
    pub db: PgConnection,
    pub url: String,
    name: String,
    pub workload: &'static Workload,
    pub laps: usize,
    /// The events that were booked before the first lap, and that move no money.
    pub earlier_events: usize,
}

impl<'p> Site<'p> {
    pub async fn new(postgres: &'p Postgres, receiver: Receiver) -> Result<Self> {
        static COUNT: AtomicU32 = AtomicU32::new(0);
        let name = format!("bench_{}", COUNT.fetch_add(1, Ordering::Relaxed));
        administer(postgres, format!("CREATE DATABASE {name}")).await?;
        let url = postgres.url(&name);
        Ok(Self {
            receiver,
            postgres,
            db: PgConnection::connect(&url).await?,
            url,
            name,
            workload: &USUAL,
            laps: 0,
            earlier_events: 0,
        })
    }

    pub async fn serve(&self, role: &str) -> Result<Service> {
        Service::start(self.receiver, &self.url, role, "").await
    }

    /// The numbers of the requests of the next laps.
    pub fn next(&mut self, laps: usize) -> Range<usize> {
        self.laps += laps;
        (self.laps - laps) * self.workload.requests()..self.laps * self.workload.requests()
    }

    /// So that no run pays for the one before it.
    pub async fn rest(&mut self) -> Result<()> {
        self.db.execute("CHECKPOINT").await?;
        Ok(())
    }

    /// Of the load generator, the service and Postgres.
    pub fn cpu_seconds(&self, service: &Service) -> Result<[f64; 3]> {
        let postgres = self.postgres.pid().context("Postgres is not running")?;
        let family = process::family_cpu_seconds;
        Ok([
            process::own_cpu_seconds(std::process::id())?,
            family(service.pid())?,
            family(postgres)?,
        ])
    }

    pub async fn backlog_exceeds(&mut self, events: i64) -> Result<bool> {
        let beyond = sqlx::query(match self.receiver {
            Receiver::Hookledger => {
                "SELECT FROM hookledger.queue ORDER BY inbox_id DESC OFFSET $1 LIMIT 1"
            }
            Receiver::Usual(_) => {
                "SELECT FROM inbox WHERE processed_at IS NULL ORDER BY id DESC OFFSET $1 LIMIT 1"
            }
            Receiver::SyncEngine(_) => return Ok(false),
        });
        Ok(beyond
            .bind(events)
            .fetch_optional(&mut self.db)
            .await?
            .is_some())
    }

    pub async fn backlog(&mut self) -> Result<usize> {
        let count = sqlx::query_scalar::<_, i64>(match self.receiver {
            Receiver::Hookledger => "SELECT count(*) FROM hookledger.queue",
            _ => "SELECT count(*) FROM inbox WHERE processed_at IS NULL",
        });
        Ok(count.fetch_one(&mut self.db).await? as usize)
    }

    /// By Hookledger.
    pub async fn booked(&mut self) -> Result<i64> {
        Ok(
            sqlx::query_scalar("SELECT count(*) FROM hookledger.outcomes")
                .fetch_one(&mut self.db)
                .await?,
        )
    }

    pub async fn drain(&mut self, poll: Duration) -> Result<()> {
        let started = Instant::now();
        while self.backlog_exceeds(0).await? {
            ensure!(started.elapsed() < DRAIN_LIMIT, "the backlog is stuck");
            tokio::time::sleep(poll).await;
        }
        Ok(())
    }

    /// Of all tables and indexes, without the write-ahead log.
    pub async fn disk_bytes(&mut self) -> Result<i64> {
        Ok(
            sqlx::query_scalar("SELECT pg_database_size(current_database())")
                .fetch_one(&mut self.db)
                .await?,
        )
    }

    /// Fails unless the receiver holds the provider's truth of all that was posted.
    pub async fn check(&mut self) -> Result<()> {
        let (count, expected, balances) = match self.receiver {
            Receiver::Hookledger => (
                "SELECT count(*) FROM hookledger.inbox WHERE status = 'succeeded' AND source = 'webhook'",
                self.workload.events(),
                Some("SELECT currency, ledger_account, balance FROM hookledger.ledger_balances"),
            ),
            Receiver::Usual(_) => (
                "SELECT count(processed_at) FROM inbox",
                self.workload.events(),
                Some(
                    "SELECT currency, account, sum(change)::bigint
                     FROM ledger, LATERAL (VALUES (debit, amount), (credit, -amount)) side (account, change) GROUP BY 1, 2",
                ),
            ),
            Receiver::SyncEngine(_) => ("SELECT count(*) FROM stripe.payment_intents", self.workload.payments, None),
        };
        let (count, expected): (i64, _) = (
            sqlx::query_scalar(count).fetch_one(&mut self.db).await?,
            expected * self.laps + self.earlier_events,
        );
        ensure!(
            count == expected as i64,
            "{:?} holds {count} of {expected}",
            self.receiver
        );

        let Some(balances) = balances else {
            return Ok(());
        };
        let rows: Vec<(String, String, i64)> =
            sqlx::query_as(balances).fetch_all(&mut self.db).await?;
        let booked: Balances = rows
            .into_iter()
            .filter(|row| row.2 != 0)
            .map(|(currency, account, sum)| ((currency, account), sum))
            .collect();
        let truth = self
            .workload
            .balances
            .iter()
            .map(|(key, sum)| (key.clone(), sum * self.laps as i64))
            .filter(|(_, sum)| *sum != 0);
        let truth: Balances = truth.collect();
        ensure!(
            booked == truth,
            "the ledger of {:?} is wrong\n booked: {booked:?}\n  truth: {truth:?}",
            self.receiver
        );
        Ok(())
    }

    /// Checks the ledger, and deletes the data.
    pub async fn finish(mut self) -> Result<()> {
        self.check().await?;
        self.delete().await
    }

    pub async fn delete(self) -> Result<()> {
        administer(
            self.postgres,
            format!("DROP DATABASE {} WITH (FORCE)", self.name),
        )
        .await
    }
}

async fn administer(postgres: &Postgres, statement: String) -> Result<()> {
    sqlx::raw_sql(AssertSqlSafe(statement))
        .execute(&mut PgConnection::connect(&postgres.url("postgres")).await?)
        .await?;
    Ok(())
}

/// Refuses a long run that would fill the disk.
pub fn need_disk(gigabytes: u64) -> Result<()> {
    let disk = nix::sys::statvfs::statvfs(&std::env::temp_dir())?;
    let free = disk.blocks_available() * disk.fragment_size() / 1_000_000_000;
    ensure!(
        free >= gigabytes,
        "this needs {gigabytes} GB in TMPDIR, and {free} are free"
    );
    Ok(())
}
