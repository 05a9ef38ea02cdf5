//! A Postgres server that belongs to this process and never outlives it.

use std::fs::{self, File, TryLockError};
use std::ops::Range;
use std::path::Path;
use std::process::Child;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};
use std::{env, thread};

use anyhow::{Context, Result, bail, ensure};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use super::binaries::Binaries;
use super::cluster::{Cluster, SUPERUSER, StartOutcome, create_private_dir, create_private_file};
use super::watchdog::Watchdog;

const FAST_SHUTDOWN: Signal = Signal::SIGINT;
const IMMEDIATE_SHUTDOWN: Signal = Signal::SIGQUIT;

/// Below the ports that the kernel hands out, so that no connection takes ours during a restart.
const PORTS: Range<u16> = 20_000..32_000;
const FREE_WITHIN: Duration = Duration::from_secs(30);
const RETRY_AFTER: Duration = Duration::from_millis(100);

/// A private server on loopback. Every method blocks; dropping it stops the server.
pub struct Postgres {
    server: Mutex<Option<Child>>,
    port: u16,
    password: String,
    cluster: Cluster,
    /// Held on data that is kept. Scratch data needs neither a lock nor a clean shutdown.
    lock: Option<File>,
}

impl Postgres {
    /// Starts a server on temporary data, which is removed afterwards.
    pub fn scratch() -> Result<Self> {
        let binaries = Binaries::find()?;
        let temp_dir = fs::canonicalize(env::temp_dir())
            .context("there is no temporary folder. Check TMPDIR")?;
        let random_suffix = hex::encode(rand::random::<[u8; 12]>());
        let dir = temp_dir.join(format!("hookledger-pg-{random_suffix}"));

        // The watchdog comes first, so that the folder is never without one.
        let watchdog = Watchdog::start(IMMEDIATE_SHUTDOWN, Some(&dir))?;
        create_private_dir(&dir)
            .with_context(|| format!("cannot create {}. Check TMPDIR", dir.display()))?;

        let cluster = Cluster::open(dir, binaries, watchdog)?;
        Self::start_on_any_port(cluster, None)
    }

    /// Starts a server whose data and password stay in `data_dir`. The port changes between runs.
    pub fn persistent(data_dir: &Path) -> Result<Self> {
        let binaries = Binaries::find()?;
        let cannot_create = || {
            format!(
                "cannot create {}. Choose a writable folder",
                data_dir.display()
            )
        };
        fs::create_dir_all(data_dir).with_context(cannot_create)?;
        let dir = fs::canonicalize(data_dir).with_context(cannot_create)?;

        let lock = lock_folder(&dir)?;
        let watchdog = Watchdog::start(FAST_SHUTDOWN, None)?;
        let cluster = Cluster::open(dir, binaries, watchdog)?;
        Self::start_on_any_port(cluster, Some(lock))
    }

    fn start_on_any_port(cluster: Cluster, lock: Option<File>) -> Result<Self> {
        let password = cluster.password()?;
        // Postgres itself finds out whether a port is free: asking first would leave a race.
        let started = start_when_free(&cluster, || rand::random_range(PORTS))?;
        Ok(Self {
            server: Mutex::new(Some(started.process)),
            port: started.port,
            password,
            cluster,
            lock,
        })
    }

    /// The superuser's URL, with its password. The database `postgres` always exists.
    pub fn url(&self, database: &str) -> String {
        format!(
            "postgres://{SUPERUSER}:{}@127.0.0.1:{}/{database}",
            self.password, self.port
        )
    }

    pub fn port(&self) -> u16 {
        self.port
    }

    /// The folder of the server's programs.
    pub fn bin_dir(&self) -> &Path {
        &self.cluster.binaries.dir
    }

    /// The server's main process, while it runs.
    pub fn pid(&self) -> Option<u32> {
        self.server().as_ref().map(Child::id)
    }

    /// Closes every connection, writes a checkpoint and waits for the server to end.
    pub fn stop(&self) -> Result<()> {
        self.shut_down(FAST_SHUTDOWN)
    }

    /// Ends the server with no checkpoint, so that the next start has to recover.
    pub fn crash(&self) -> Result<()> {
        self.shut_down(IMMEDIATE_SHUTDOWN)
    }

    /// Starts the server again on the same port, unless it is running.
    pub fn start(&self) -> Result<()> {
        let mut server = self.server();
        if server.is_none() {
            let started = start_when_free(&self.cluster, || self.port)?;
            *server = Some(started.process);
        }
        Ok(())
    }

    fn shut_down(&self, signal: Signal) -> Result<()> {
        let mut server = self.server();
        let Some(child) = server.as_mut() else {
            return Ok(());
        };

        let pid = Pid::from_raw(child.id().try_into()?);
        kill(pid, signal).context("cannot signal Postgres")?;
        child.wait().context("cannot wait for Postgres to end")?;
        Ok(())
    }

    /// The running server. One that has ended is forgotten, since its ID may be given out again.
    fn server(&self) -> MutexGuard<'_, Option<Child>> {
        let mut server = self.server.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(child) = server.as_mut()
            && let Ok(Some(_exit_status)) = child.try_wait()
        {
            *server = None;
        }
        server
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        // Should any of this fail, the watchdog and the closing file do the same a moment later.
        if let Some(lock) = &self.lock {
            let _ = self.stop();
            let _ = lock.unlock();
        } else {
            let _ = self.crash();
        }
    }
}

/// Keeps a second owner away from the data, for as long as the file is open.
fn lock_folder(dir: &Path) -> Result<File> {
    let lock = create_private_file(&dir.join("lock"))?;
    match lock.try_lock() {
        Ok(()) => Ok(lock),
        Err(TryLockError::WouldBlock) => bail!(already_running(dir)),
        Err(TryLockError::Error(error)) => bail!("cannot lock {}: {error}", dir.display()),
    }
}

struct StartedServer {
    process: Child,
    port: u16,
}

/// Tries until the port and the data are free: a killed owner's server may still be shutting down.
fn start_when_free(cluster: &Cluster, next_port: impl Fn() -> u16) -> Result<StartedServer> {
    let deadline = Instant::now() + FREE_WITHIN;
    loop {
        let port = next_port();
        let obstacle = match cluster.try_start(port)? {
            StartOutcome::Ready(process) => return Ok(StartedServer { process, port }),
            StartOutcome::PortTaken => {
                format!("Postgres cannot listen on 127.0.0.1:{port}. Free that port")
            }
            StartOutcome::DataInUse => already_running(&cluster.dir),
        };
        ensure!(Instant::now() < deadline, obstacle);
        thread::sleep(RETRY_AFTER);
    }
}

fn already_running(dir: &Path) -> String {
    format!(
        "Postgres is already running on {}. Stop the other `hookledger dev`, or set \
         HOOKLEDGER_DEV_DIR to another folder",
        dir.display()
    )
}
