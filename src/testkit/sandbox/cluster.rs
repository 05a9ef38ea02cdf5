//! One cluster's folder (`data/`, `password`, `postgres.log`) and the programs that run on it.

use std::fs::{self, DirBuilder, File, OpenOptions};
use std::io::Write;
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use std::time::{Duration, Instant};
use std::{env, thread};

use anyhow::{Context, Result, bail, ensure};

use super::account::Account;
use super::binaries::Binaries;
use super::watchdog::Watchdog;

pub(super) const SUPERUSER: &str = "postgres";

const SETTINGS: [&str; 7] = [
    "listen_addresses=127.0.0.1",
    "unix_socket_directories=",
    "fsync=on",
    "synchronous_commit=on",
    "max_connections=400",
    "shared_buffers=256MB",
    "max_wal_size=4GB",
];

/// Long enough to replay a full write-ahead log after a crash.
const READY_WITHIN: Duration = Duration::from_secs(300);
const POLL: Duration = Duration::from_millis(10);
const LOG_LINES_IN_ERRORS: usize = 10;

pub(super) struct Cluster {
    pub(super) dir: PathBuf,
    pub(super) binaries: Binaries,
    account: Account,
    watchdog: Watchdog,
}

/// How one attempt to start the server ended.
pub(super) enum Launch {
    Ready(Child),
    PortTaken,
    /// Another server, perhaps one that is still shutting down, has the data open.
    DataInUse,
}

impl Cluster {
    /// Creates the data in `dir`, or checks the data that is there.
    pub(super) fn open(dir: PathBuf, binaries: Binaries, watchdog: Watchdog) -> Result<Self> {
        let cluster = Self {
            dir,
            binaries,
            account: Account::choose()?,
            watchdog,
        };
        cluster.account.admit_to(&cluster.dir)?;
        if cluster.data().exists() {
            cluster.check_version()?;
        } else {
            cluster.initialise()?;
        }
        Ok(cluster)
    }

    pub(super) fn password(&self) -> Result<String> {
        read(&self.dir.join("password"))
    }

    pub(super) fn launch(&self, port: u16) -> Result<Launch> {
        let mut postgres = self.command("postgres")?;
        postgres
            .arg("-D")
            .arg(self.data())
            .args(["-p", &port.to_string()]);
        postgres.args(SETTINGS.iter().flat_map(|setting| ["-c", setting]));
        let mut server = self.watchdog.guard(postgres)?;

        let deadline = Instant::now() + READY_WITHIN;
        while server.try_wait()?.is_none() {
            if self.is_ready(&server) {
                return Ok(Launch::Ready(server));
            }
            if Instant::now() > deadline {
                server.kill()?;
            }
            thread::sleep(POLL);
        }
        let log = self.log_tail();
        if log.contains("could not bind") || log.contains("could not listen") {
            Ok(Launch::PortTaken)
        } else if log.contains("\"postmaster.pid\" already exists")
            || log.contains("is still in use")
        {
            Ok(Launch::DataInUse)
        } else {
            bail!("Postgres did not become ready. Its log ends:\n{log}")
        }
    }

    fn data(&self) -> PathBuf {
        self.dir.join("data")
    }

    fn initialise(&self) -> Result<()> {
        // Built aside and renamed, so that an interrupted run never passes for a cluster.
        let unfinished = self.dir.join("data.unfinished");
        if unfinished.exists() {
            fs::remove_dir_all(&unfinished)?;
        }
        DirBuilder::new().mode(0o700).create(&unfinished)?;
        self.account.give(&unfinished)?;

        let password_path = self.dir.join("password");
        let mut password = create_private(&password_path)?;
        password.write_all(hex::encode(rand::random::<[u8; 24]>()).as_bytes())?;
        password.sync_all()?;
        self.account.give(&password_path)?;

        let mut initdb = self.command("initdb")?;
        initdb.args([
            "--username",
            SUPERUSER,
            "--auth=scram-sha-256",
            "--encoding=UTF8",
            "--locale=C",
        ]);
        initdb
            .arg("--pwfile")
            .arg(&password_path)
            .arg("--pgdata")
            .arg(&unfinished);
        let status = self.watchdog.guard(initdb)?.wait()?;
        ensure!(
            status.success(),
            "initdb failed ({status}):\n{}",
            self.log_tail()
        );
        Ok(fs::rename(unfinished, self.data())?)
    }

    fn check_version(&self) -> Result<()> {
        let written_by = read(&self.data().join("PG_VERSION"))?;
        ensure!(
            written_by == self.binaries.major.to_string(),
            "the data in {} belongs to Postgres {written_by}, but {} holds Postgres {}. Set \
             HOOKLEDGER_PG_BIN to the bin folder of Postgres {written_by}, or delete the data to start afresh",
            self.dir.display(),
            self.binaries.dir.display(),
            self.binaries.major
        );
        Ok(())
    }

    /// The first line of `postmaster.pid` is the server's process, and the eighth its state.
    fn is_ready(&self, server: &Child) -> bool {
        let status = read(&self.data().join("postmaster.pid")).unwrap_or_default();
        let line = |index| status.lines().nth(index).map(str::trim);
        line(0) == Some(&server.id().to_string()) && line(7) == Some("ready")
    }

    fn command(&self, program: &str) -> Result<Command> {
        let mut command = self.account.command(self.binaries.dir.join(program));
        // PGDATA, PGPORT and the like describe some other server.
        for (name, _) in
            env::vars_os().filter(|(name, _)| name.as_encoded_bytes().starts_with(b"PG"))
        {
            command.env_remove(name);
        }
        // `launch` reads the log, so it has to be in English.
        command
            .env("LC_ALL", "C")
            .stderr(create_private(&self.dir.join("postgres.log"))?);
        Ok(command)
    }

    fn log_tail(&self) -> String {
        let log = fs::read(self.dir.join("postgres.log")).unwrap_or_default();
        let log = String::from_utf8_lossy(&log);
        let lines: Vec<_> = log.lines().collect();
        lines[lines.len().saturating_sub(LOG_LINES_IN_ERRORS)..].join("\n")
    }
}

pub(super) fn create_private(path: &Path) -> Result<File> {
    let file = OpenOptions::new()
        .write(true)
        .create(true)
        .truncate(true)
        .mode(0o600)
        .open(path);
    file.with_context(|| format!("cannot write {}", path.display()))
}

fn read(path: &Path) -> Result<String> {
    let text =
        fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))?;
    Ok(text.trim().to_owned())
}
