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
    Ok(data_home("HOOKLEDGER_DEV_DIR")?.join("hookledger-dev"))
}

/// Where `hookledger listen` keeps its state. The folder may not exist yet.
pub(crate) fn listen_dir() -> Result<PathBuf> {
    const VARIABLE: &str = "HOOKLEDGER_LISTEN_DIR";
    match path_from_env(VARIABLE) {
        Some(dir) => Ok(dir),
        None => Ok(data_home(VARIABLE)?.join("hookledger-listen")),
    }
}

/// The user's folder for the data of programs, by the XDG rules. Where there is none, the error
/// says to set `variable`.
fn data_home(variable: &str) -> Result<PathBuf> {
    if let Some(dir) = path_from_env("XDG_DATA_HOME")
        && dir.is_absolute()
    {
        return Ok(dir);
    }
    let home = env::home_dir().with_context(|| {
        format!("this user has no home folder. Set {variable} to a folder for the data")
    })?;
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
