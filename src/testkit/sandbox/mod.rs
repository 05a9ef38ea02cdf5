//! A private Postgres, and a proxy that breaks the way to it, for `hookledger dev` and the tests.

mod account;
mod binaries;
mod cluster;
mod postgres;
mod proxy;
#[cfg(test)]
mod tests;
mod watchdog;

use std::env;
use std::path::{self, PathBuf};

use anyhow::{Context, Result};

pub use postgres::Postgres;
pub use proxy::Proxy;

/// Where `hookledger dev` keeps its state. The folder may not exist yet.
pub(crate) fn state_dir() -> Result<PathBuf> {
    if let Some(dir) = path_from_env("HOOKLEDGER_DEV_DIR") {
        return path::absolute(dir)
            .context("cannot resolve HOOKLEDGER_DEV_DIR. Give an absolute path");
    }
    if nix::unistd::geteuid().is_root() {
        // Root's home is closed to the account that Postgres runs as.
        return Ok(PathBuf::from("/var/lib/hookledger-dev"));
    }
    let data_home = path_from_env("XDG_DATA_HOME")
        .filter(|dir| dir.is_absolute())
        .or_else(|| Some(env::home_dir()?.join(".local/share")))
        .context("this user has no home folder. Set HOOKLEDGER_DEV_DIR to a folder for the data")?;
    Ok(data_home.join("hookledger-dev"))
}

fn path_from_env(name: &str) -> Option<PathBuf> {
    env::var_os(name)
        .filter(|value| !value.is_empty())
        .map(PathBuf::from)
}
