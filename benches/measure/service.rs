//! A receiver under test, as a process of its own.

use std::net::{SocketAddr, TcpListener};
use std::path::Path;
use std::process::{Child, Command};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use tempfile::NamedTempFile;

use crate::client::Connection;

pub const THIS_BUILD: &str = env!("CARGO_BIN_EXE_hookledger");
pub const ENDPOINT: &str = "bench";
pub const SECRET: &str = "whsec_OnlyForTheThroughputBenchmark000";
const PEERS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/benches/peers");
const START_LIMIT: Duration = Duration::from_secs(60);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Receiver {
    Hookledger,
    Usual(Tuning),
    SyncEngine(Tuning),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Tuning {
    pub processes: usize,
    /// Of each process: its connections for intake, and its workers.
    pub pool: usize,
}

pub struct Service {
    pub address: SocketAddr,
    pub admin: SocketAddr,
    process: Child,
    config: NamedTempFile,
    database_url: String,
}

pub fn build_peers() -> Result<()> {
    for args in [&["ci", "--silent"][..], &["run", "--silent", "build"]] {
        let status = Command::new("npm")
            .args(args)
            .current_dir(PEERS)
            .status()
            .context("cannot run npm. Install Node 20 or later")?;
        ensure!(status.success(), "npm {} failed in {PEERS}", args.join(" "));
    }
    Ok(())
}

impl Service {
    /// `more` is appended to Hookledger's configuration.
    pub async fn start(
        receiver: Receiver,
        database_url: &str,
        role: &str,
        more: &str,
    ) -> Result<Self> {
        Self::launch(receiver, Path::new(THIS_BUILD), database_url, role, more).await
    }

    /// Starts this build of Hookledger or another, in all roles.
    pub async fn start_program(program: &Path, database_url: &str, more: &str) -> Result<Self> {
        Self::launch(Receiver::Hookledger, program, database_url, "all", more).await
    }

    async fn launch(
        receiver: Receiver,
        program: &Path,
        database_url: &str,
        role: &str,
        more: &str,
    ) -> Result<Self> {
        let (address, admin) = free_addresses()?;
        let config = NamedTempFile::with_suffix(".toml")?;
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
            reference_from = "metadata.order_id"
            secrets = [{{ env = "BENCH_WEBHOOK_SECRET" }}]
            {more}
            "#
        );
        std::fs::write(&config, settings)?;
        let peer = |script, Tuning { processes, pool }| {
            let mut node = Command::new("node");
            node.arg(format!("{PEERS}/built/{script}.js"))
                .env("NODE_ENV", "production")
                .env("ROLE", role);
            node.env("DATABASE_URL", database_url)
                .env("BENCH_WEBHOOK_SECRET", SECRET);
            node.envs(
                [
                    ("PROCESSES", processes),
                    ("POOL", pool),
                    ("PORT", address.port().into()),
                ]
                .map(|(k, v)| (k, v.to_string())),
            );
            node.spawn()
        };
        let process = match receiver {
            Receiver::Hookledger => command(program, "serve", &config, database_url)
                .args(["--role", role])
                .spawn()?,
            Receiver::Usual(tuning) => peer("usual", tuning)?,
            Receiver::SyncEngine(tuning) => peer("sync-engine", tuning)?,
        };
        let mut service = Self {
            address,
            admin,
            process,
            config,
            database_url: database_url.to_owned(),
        };
        let ready = tokio::time::timeout(START_LIMIT, service.wait_until_ready()).await;
        ready.with_context(|| format!("the service was not ready within {START_LIMIT:?}"))??;
        Ok(service)
    }

    /// Another command on the same configuration and database.
    pub fn command(&self, name: &str) -> Command {
        command(
            Path::new(THIS_BUILD),
            name,
            &self.config,
            &self.database_url,
        )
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
                && connection
                    .ask(b"GET /readyz HTTP/1.1\r\nhost: localhost\r\n\r\n")
                    .await?
                    == 200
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

fn command(program: &Path, name: &str, config: &NamedTempFile, database_url: &str) -> Command {
    let mut command = Command::new(program);
    command
        .arg(name)
        .env("DATABASE_URL", database_url)
        .env("HOOKLEDGER_CONFIG", config.path());
    command
        .env("BENCH_WEBHOOK_SECRET", SECRET)
        .env("HOOKLEDGER_LOG", "error")
        .stdout(std::io::stderr());
    command
}

fn free_addresses() -> Result<(SocketAddr, SocketAddr)> {
    let (first, second) = (
        TcpListener::bind("127.0.0.1:0")?,
        TcpListener::bind("127.0.0.1:0")?,
    );
    Ok((first.local_addr()?, second.local_addr()?))
}
