//! Folders that the environment names.

use std::env;
use std::path::{self, PathBuf};

use anyhow::{Context, Result};

/// Where `hookledger dev` keeps its state. The folder may not exist yet.
pub(crate) fn state_dir() -> Result<PathBuf> {
    if let Some(dir) = path_from_env("HOOKLEDGER_DEV_DIR") {
        return path::absolute(dir)
            .context("cannot resolve HOOKLEDGER_DEV_DIR. Give an absolute path");
    }
    if nix::unistd::geteuid().is_root() {
        // Root's home is closed to the user that Postgres runs as.
        return Ok(PathBuf::from("/var/lib/hookledger-dev"));
    }
    Ok(data_home()?.join("hookledger-dev"))
}

/// The user's folder for the data of programs, by the XDG rules.
fn data_home() -> Result<PathBuf> {
    if let Some(dir) = path_from_env("XDG_DATA_HOME")
        && dir.is_absolute()
    {
        return Ok(dir);
    }
    let home = env::home_dir()
        .context("this user has no home folder. Set HOOKLEDGER_DEV_DIR to a folder for the data")?;
    Ok(home.join(".local/share"))
}

/// An empty variable counts as unset.
pub(super) fn path_from_env(name: &str) -> Option<PathBuf> {
    let value = env::var_os(name)?;
    if value.is_empty() {
        return None;
    }
    Some(PathBuf::from(value))
}
