use std::process::Command;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, LazyLock};

use hookledger::testkit::sandbox::Postgres;
use serde_json::Value;
use sqlx::postgres::PgPoolOptions;
use sqlx::{AssertSqlSafe, Connection, PgConnection, PgPool};

use super::eventually;

/// The tables and views of the contract, as an SQL array.
pub const PUBLIC_SQL: &str = "'{inbox,dead_letters,conflicts,orders,subscriptions,invoices,payments,ledger_transfers,ledger_balances,outbox,deliveries,mismatches,\
    settlement_lines,payouts,settlement_coverage,bank_entries,journal,journal_balances}'";

/// One cluster for all tests, with a migrated template. It ends with the test process.
static SHARED: LazyLock<Arc<Postgres>> = LazyLock::new(|| migrated(Postgres::scratch().unwrap()));

fn migrated(postgres: Postgres) -> Arc<Postgres> {
    let mut migrate = Command::new(env!("CARGO_BIN_EXE_hookledger"));
    let output = migrate
        .arg("migrate")
        .env("DATABASE_URL", postgres.url("template1"))
        .output()
        .unwrap();
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
    Arc::new(postgres)
}

pub struct Database {
    pub postgres: Arc<Postgres>,
    pub name: String,
    pub pool: PgPool,
}

impl Database {
    pub async fn new() -> Self {
        Self::create(SHARED.clone(), "template1").await
    }

    pub async fn unmigrated() -> Self {
        Self::create(SHARED.clone(), "template0").await
    }

    /// For tests that stop or crash Postgres.
    pub async fn in_own_cluster() -> Self {
        Self::create(migrated(Postgres::scratch().unwrap()), "template1").await
    }

    /// A backup, which nothing but its place tells from the original. Nobody may be using that.
    pub async fn copy(&self) -> Self {
        let mut admin = PgConnection::connect(&self.postgres.url("postgres"))
            .await
            .unwrap();
        let end_sessions = sqlx::query(
            "SELECT pg_terminate_backend(pid, 10000) FROM pg_stat_activity WHERE datname = $1",
        );
        end_sessions
            .bind(&self.name)
            .execute(&mut admin)
            .await
            .unwrap();
        Self::create(self.postgres.clone(), &self.name).await
    }

    /// A backup by `pg_dump`, loaded into a new database.
    pub async fn dump_and_load(&self) -> Self {
        let file = tempfile::NamedTempFile::new().unwrap();
        let path = file.path().to_str().unwrap();
        let loaded = Self::create(self.postgres.clone(), "template0").await;
        for (program, args) in [
            ("pg_dump", ["-Fc", "-f", path, &self.url()]),
            ("pg_restore", ["-e", "-d", &loaded.url(), path]),
        ] {
            let mut command = pg_program(&self.postgres, program);
            command.args(args);
            super::Finished::run(command).await.success();
        }
        loaded
    }

    async fn create(postgres: Arc<Postgres>, template: &str) -> Self {
        static COUNT: AtomicU32 = AtomicU32::new(0);
        let name = format!("test_{}", COUNT.fetch_add(1, Ordering::Relaxed));
        let mut admin = PgConnection::connect(&postgres.url("postgres"))
            .await
            .unwrap();
        let create = AssertSqlSafe(format!("CREATE DATABASE {name} TEMPLATE {template}"));
        sqlx::raw_sql(create).execute(&mut admin).await.unwrap();
        let pool = PgPoolOptions::new()
            .max_connections(4)
            .connect_lazy(&postgres.url(&name))
            .unwrap();
        Self {
            postgres,
            name,
            pool,
        }
    }

    pub fn url(&self) -> String {
        self.postgres.url(&self.name)
    }

    /// The same database behind a proxy's port.
    pub fn url_through(&self, port: u16) -> String {
        let mut url: url::Url = self.url().parse().unwrap();
        url.set_port(Some(port)).unwrap();
        url.into()
    }

    pub async fn try_execute(&self, sql: &str) -> Result<(), sqlx::Error> {
        sqlx::raw_sql(AssertSqlSafe(sql))
            .execute(&self.pool)
            .await
            .map(drop)
    }

    pub async fn execute(&self, sql: &str) {
        self.try_execute(sql).await.unwrap();
    }

    /// The result as JSON: an array of rows, each an array of values, or a bare value if there is one column.
    pub async fn rows(&self, select: &str) -> Value {
        let wrapped = format!("SELECT coalesce(json_agg(row_to_json(r)), '[]') FROM ({select}) r");
        let rows: Value = sqlx::query_scalar(AssertSqlSafe(wrapped))
            .fetch_one(&self.pool)
            .await
            .unwrap();
        let row = |row: &Value| match row
            .as_object()
            .unwrap()
            .values()
            .cloned()
            .collect::<Vec<_>>()
        {
            mut values if values.len() == 1 => values.remove(0),
            values => values.into(),
        };
        rows.as_array().unwrap().iter().map(row).collect()
    }

    /// `from` is a table or view of the schema, with any conditions.
    pub async fn count(&self, from: &str) -> i64 {
        self.rows(&format!("SELECT count(*) FROM hookledger.{from}"))
            .await[0]
            .as_i64()
            .unwrap()
    }

    /// It goes on waiting for as long as the count comes closer, since a backlog can take minutes.
    pub async fn wait_for_count(&self, from: &str, expected: i64) {
        let what = format!("{expected} rows in {from}");
        let mut closest = u64::MAX;
        while closest > 0 {
            closest = eventually(&what, || async {
                let distance = self.count(from).await.abs_diff(expected);
                (distance < closest).then_some(distance)
            })
            .await;
            if closest > 0 {
                tokio::time::sleep(super::POLL).await;
            }
        }
    }
}

/// One of the programs that came with this server, even if only `postgres` is linked into the PATH.
pub fn pg_program(postgres: &Postgres, name: &str) -> Command {
    Command::new(
        postgres
            .bin_dir()
            .join("postgres")
            .canonicalize()
            .unwrap()
            .with_file_name(name),
    )
}
