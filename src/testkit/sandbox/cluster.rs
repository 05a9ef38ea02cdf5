//! One cluster's folder (`data/`, `password`, `postgres.log`) and the programs that run on it.

use std::fs::{self, DirBuilder, File, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use std::time::{Duration, Instant};
use std::{env, thread};

use anyhow::{Context, Result, bail, ensure};

use super::binaries::Binaries;
use super::system_user::SystemUser;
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
const POLL_EVERY: Duration = Duration::from_millis(10);
const LOG_LINES_IN_ERRORS: usize = 10;

/// Lines of `postmaster.pid`, counted from 0.
const PID_LINE: usize = 0;
const STATE_LINE: usize = 7;

pub(super) struct Cluster {
    pub(super) dir: PathBuf,
    pub(super) binaries: Binaries,
    user: SystemUser,
    watchdog: Watchdog,
}

/// How one attempt to start the server ended.
pub(super) enum StartOutcome {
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
            user: SystemUser::choose()?,
            watchdog,
        };
        cluster.user.allow_into(&cluster.dir)?;

        if cluster.data_dir().exists() {
            cluster.check_version()?;
        } else {
            cluster.initialise()?;
        }
        Ok(cluster)
    }

    /// The superuser's password.
    pub(super) fn password(&self) -> Result<String> {
        read_trimmed(&self.password_path())
    }

    /// Starts the server, and waits until it is ready or has ended.
    pub(super) fn try_start(&self, port: u16) -> Result<StartOutcome> {
        let mut postgres = self.command("postgres")?;
        postgres.arg("-D").arg(self.data_dir());
        postgres.arg("-p").arg(port.to_string());
        for setting in SETTINGS {
            postgres.args(["-c", setting]);
        }
        let mut server = self.watchdog.spawn(postgres)?;

        let deadline = Instant::now() + READY_WITHIN;
        while server.try_wait()?.is_none() {
            if self.is_ready(&server) {
                return Ok(StartOutcome::Ready(server));
            }
            if Instant::now() > deadline {
                server.kill()?;
            }
            thread::sleep(POLL_EVERY);
        }
        self.explain_failed_start()
    }

    /// Finds in the log why the server ended. A reason that no retry can cure is an error.
    fn explain_failed_start(&self) -> Result<StartOutcome> {
        let log = self.log_tail();
        if log.contains("could not bind") || log.contains("could not listen") {
            return Ok(StartOutcome::PortTaken);
        }
        if log.contains("\"postmaster.pid\" already exists") || log.contains("is still in use") {
            return Ok(StartOutcome::DataInUse);
        }
        bail!("Postgres did not become ready. Its log ends:\n{log}")
    }

    fn initialise(&self) -> Result<()> {
        // Built aside and renamed, so that an interrupted run never passes for a cluster.
        let unfinished = self.dir.join("data.unfinished");
        if unfinished.exists() {
            fs::remove_dir_all(&unfinished)?;
        }
        create_private_dir(&unfinished)?;
        self.user.make_owner_of(&unfinished)?;

        self.write_new_password()?;
        self.run_initdb(&unfinished)?;
        Ok(fs::rename(unfinished, self.data_dir())?)
    }

    fn write_new_password(&self) -> Result<()> {
        let path = self.password_path();
        let password = hex::encode(rand::random::<[u8; 24]>());

        let mut file = create_private_file(&path)?;
        file.write_all(password.as_bytes())?;
        file.sync_all()?;
        self.user.make_owner_of(&path)
    }

    fn run_initdb(&self, data_dir: &Path) -> Result<()> {
        let mut initdb = self.command("initdb")?;
        initdb.args(["--username", SUPERUSER]);
        initdb.args(["--auth=scram-sha-256", "--encoding=UTF8", "--locale=C"]);
        initdb.arg("--pwfile").arg(self.password_path());
        initdb.arg("--pgdata").arg(data_dir);

        let status = self.watchdog.spawn(initdb)?.wait()?;
        ensure!(
            status.success(),
            "initdb failed ({status}):\n{}",
            self.log_tail()
        );
        Ok(())
    }

    fn check_version(&self) -> Result<()> {
        let written_by = read_trimmed(&self.data_dir().join("PG_VERSION"))?;
        ensure!(
            written_by == self.binaries.major.to_string(),
            "the data in {} belongs to Postgres {written_by}, but {} holds Postgres {}. Set \
             HOOKLEDGER_PG_BIN to the bin folder of Postgres {written_by}, or delete the data to \
             start afresh",
            self.dir.display(),
            self.binaries.dir.display(),
            self.binaries.major
        );
        Ok(())
    }

    /// The process is compared too, since an earlier server may have left its file behind.
    fn is_ready(&self, server: &Child) -> bool {
        let pid_file = read_trimmed(&self.data_dir().join("postmaster.pid")).unwrap_or_default();
        let line = |index| pid_file.lines().nth(index).map(str::trim);

        let is_this_server = line(PID_LINE) == Some(&server.id().to_string());
        is_this_server && line(STATE_LINE) == Some("ready")
    }

    /// One of the Postgres programs, with a new, empty log.
    fn command(&self, program: &str) -> Result<Command> {
        let mut command = self.user.command(self.binaries.dir.join(program));

        // PGDATA, PGPORT and the like describe some other server.
        for (name, _) in env::vars_os() {
            if name.as_encoded_bytes().starts_with(b"PG") {
                command.env_remove(name);
            }
        }

        // `explain_failed_start` reads the log, so it has to be in English.
        command.env("LC_ALL", "C");
        command.stderr(create_private_file(&self.log_path())?);
        Ok(command)
    }

    fn log_tail(&self) -> String {
        let bytes = fs::read(self.log_path()).unwrap_or_default();
        let log = String::from_utf8_lossy(&bytes);
        let lines: Vec<_> = log.lines().collect();
        let first_shown = lines.len().saturating_sub(LOG_LINES_IN_ERRORS);
        lines[first_shown..].join("\n")
    }

    fn data_dir(&self) -> PathBuf {
        self.dir.join("data")
    }

    fn password_path(&self) -> PathBuf {
        self.dir.join("password")
    }

    fn log_path(&self) -> PathBuf {
        self.dir.join("postgres.log")
    }
}

/// Creates a folder that only its owner can open.
pub(super) fn create_private_dir(path: &Path) -> io::Result<()> {
    DirBuilder::new().mode(0o700).create(path)
}

/// Creates a file that only its owner can read, or empties the one that is there.
pub(super) fn create_private_file(path: &Path) -> Result<File> {
    OpenOptions::new()
        .write(true)
        .create(true)
        .truncate(true)
        .mode(0o600)
        .open(path)
        .with_context(|| format!("cannot write {}", path.display()))
}

fn read_trimmed(path: &Path) -> Result<String> {
    let text =
        fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))?;
    Ok(text.trim().to_owned())
}
