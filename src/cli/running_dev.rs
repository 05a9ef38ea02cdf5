//! How other commands find `dev` while it runs.

use std::fs::{File, TryLockError};
use std::io::Write;
use std::net::SocketAddr;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use serde::{Deserialize, Serialize};

use crate::config::{Config, ConfigError};
use crate::db::Database;
use crate::testkit::sandbox;

const FILE_NAME: &str = "running.json";

/// What a running `dev` writes to its file.
#[derive(Serialize, Deserialize)]
pub struct RunningDev {
    pub config: PathBuf,
    pub database_url: String,
    pub listen: SocketAddr,
    pub admin: SocketAddr,
    pub test_provider: SocketAddr,
    /// With `--stripe`, the file that holds the secret of the Stripe CLI.
    pub stripe_cli_secret: Option<PathBuf>,
}

/// The lock that `dev` holds on its file. It ends with the process, however that dies, so a stale
/// file misleads nobody.
pub struct DevLock(File);

/// Opens a file that only its owner can read.
pub fn open_private_file(path: &Path) -> std::io::Result<File> {
    File::options()
        .create(true)
        .write(true)
        .truncate(false)
        .mode(0o600)
        .open(path)
}

impl DevLock {
    /// Locks and empties the file in `folder`. Only one `dev` can.
    pub fn claim(folder: &Path) -> Result<Self> {
        let file = open_private_file(&folder.join(FILE_NAME))?;
        if file.try_lock().is_err() {
            bail!(
                "`hookledger dev` is already running. \
                 Stop it, or set HOOKLEDGER_DEV_DIR to run a second one"
            );
        }

        file.set_len(0)?;
        Ok(Self(file))
    }

    pub fn publish(&mut self, running: &RunningDev) -> Result<()> {
        let json = serde_json::to_vec(running)?;
        self.0.write_all(&json)?;
        Ok(())
    }
}

impl RunningDev {
    /// Returns `None` unless a `dev` is running and has finished starting.
    pub fn find() -> Option<Self> {
        let folder = sandbox::state_dir().ok()?;
        let file = File::open(folder.join(FILE_NAME)).ok()?;

        let is_locked = matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock));
        if !is_locked {
            return None;
        }
        serde_json::from_reader(file).ok()
    }

    /// Whether `dev` runs with this configuration file.
    pub fn uses(&self, config: &Path) -> bool {
        config.canonicalize().is_ok_and(|path| path == self.config)
    }

    /// The configuration of `dev`, with the ports that it really got.
    pub fn config(&self) -> Result<Config, ConfigError> {
        let mut config = Config::load(&self.config)?;
        config.server.listen = self.listen;
        config.admin.listen = self.admin;
        config.set_test_provider_port(self.test_provider.port());
        if let Some(secret_file) = &self.stripe_cli_secret {
            config.accept_stripe_cli(secret_file.clone())?;
        }
        Ok(config)
    }

    pub fn database(&self) -> Result<Database, ConfigError> {
        Database::from_url(&self.database_url)
            .map_err(|problem| ConfigError::new(format!("{FILE_NAME} {problem}")))
    }
}
