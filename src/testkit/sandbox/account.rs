//! The account that Postgres runs as: the caller's own, unless that is root, which Postgres refuses.

use std::ffi::OsStr;
use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, chown};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use nix::unistd::{User, geteuid};

const SEARCHABLE_BY_ALL: u32 = 0o011;

pub(super) enum Account {
    Caller,
    Unprivileged(User),
}

impl Account {
    pub(super) fn choose() -> Result<Self> {
        if !geteuid().is_root() {
            return Ok(Self::Caller);
        }
        ["postgres", "nobody"]
            .into_iter()
            .find_map(|name| User::from_name(name).ok().flatten())
            .map(Self::Unprivileged)
            .context(
                "Postgres cannot run as root, and there is no `postgres` or `nobody` user. Add one",
            )
    }

    pub(super) fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir("/");
        if let Self::Unprivileged(user) = self {
            command.uid(user.uid.as_raw()).gid(user.gid.as_raw());
        }
        command
    }

    pub(super) fn give(&self, path: &Path) -> Result<()> {
        let Self::Unprivileged(user) = self else {
            return Ok(());
        };
        chown(path, Some(user.uid.as_raw()), Some(user.gid.as_raw()))
            .with_context(|| format!("cannot give {} to the user `{}`", path.display(), user.name))
    }

    /// Lets the account pass through `dir`. The folders above it are not ours to open.
    pub(super) fn admit_to(&self, dir: &Path) -> Result<()> {
        let Self::Unprivileged(user) = self else {
            return Ok(());
        };
        if let Some(parent) = dir.parent() {
            let probe = self
                .command("/bin/sh")
                .args(["-c", r#"test -x "$0""#])
                .arg(parent)
                .status();
            ensure!(
                probe
                    .with_context(|| format!("cannot run a program as `{}`", user.name))?
                    .success(),
                "Postgres cannot run as root, and the user `{}` cannot reach {}. Choose a folder that \
                 it can reach (HOOKLEDGER_DEV_DIR for `dev`, TMPDIR for tests), or run as an ordinary user",
                user.name,
                parent.display()
            );
        }
        let mode = fs::metadata(dir)?.permissions().mode();
        Ok(fs::set_permissions(
            dir,
            Permissions::from_mode(mode | SEARCHABLE_BY_ALL),
        )?)
    }
}
