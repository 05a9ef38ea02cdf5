//! The service under test, as a process of its own.

use std::net::{SocketAddr, TcpListener};
use std::process::{Child, Command};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use tempfile::NamedTempFile;

use crate::client::Connection;

pub const ENDPOINT: &str = "bench";
pub const SECRET: &str = "whsec_OnlyForTheThroughputBenchmark000";
const START_LIMIT: Duration = Duration::from_secs(30);

pub struct Service {
    pub address: SocketAddr,
    pub admin: SocketAddr,
    process: Child,
    config: NamedTempFile,
    database_url: String,
}

impl Service {
    /// `more` is appended to the configuration, and `args` to `serve`.
    pub async fn start(database_url: &str, more: &str, args: &[&str]) -> Result<Self> {
        let (address, admin) = free_addresses()?;
        let config = NamedTempFile::with_suffix(".toml")?;
        // Requests are signed before the run, so the tolerance must outlast it.
        let settings = format!(
            r#"
            [server]
            listen = "{address}"
            [admin]
            listen = "{admin}"
            token = {{ env = "BENCH_WEBHOOK_SECRET" }}
            [endpoints.{ENDPOINT}]
            provider = "stripe"
            mode = "test"
            tolerance = "1h"
            reference_from = "metadata.order_id"
            secrets = [{{ env = "BENCH_WEBHOOK_SECRET" }}]
            {more}
            "#
        );
        std::fs::write(&config, settings)?;
        let process = command("serve", &config, database_url).args(args).spawn()?;
        let mut service = Self { address, admin, process, config, database_url: database_url.to_owned() };
        let ready = tokio::time::timeout(START_LIMIT, service.wait_until_ready()).await;
        ready.with_context(|| format!("the service was not ready within {START_LIMIT:?}"))??;
        Ok(service)
    }

    /// Another command on the same configuration and database.
    pub fn command(&self, name: &str) -> Command {
        command(name, &self.config, &self.database_url)
    }

    pub fn pid(&self) -> u32 {
        self.process.id()
    }

    async fn wait_until_ready(&mut self) -> Result<()> {
        loop {
            if let Some(status) = self.process.try_wait()? {
                bail!("the service ended before it was ready ({status})");
            }
            if let Ok(mut connection) = Connection::open(self.address).await
                && connection.ask(b"GET /readyz HTTP/1.1\r\nhost: localhost\r\n\r\n").await? == 200
            {
                return Ok(());
            }
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    }
}

impl Drop for Service {
    fn drop(&mut self) {
        _ = self.process.kill();
        _ = self.process.wait();
    }
}

fn command(name: &str, config: &NamedTempFile, database_url: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_hookledger"));
    command.arg(name).env("DATABASE_URL", database_url).env("HOOKLEDGER_CONFIG", config.path());
    command.env("BENCH_WEBHOOK_SECRET", SECRET).env("HOOKLEDGER_LOG", "error").stdout(std::io::stderr());
    command
}

fn free_addresses() -> Result<(SocketAddr, SocketAddr)> {
    let (first, second) = (TcpListener::bind("127.0.0.1:0")?, TcpListener::bind("127.0.0.1:0")?);
    Ok((first.local_addr()?, second.local_addr()?))
}
