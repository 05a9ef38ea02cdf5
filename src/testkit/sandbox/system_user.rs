//! The system user that Postgres runs as: the caller, unless that is root, which Postgres refuses.

use std::ffi::OsStr;
use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, chown};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};
use nix::unistd::{User, geteuid};

/// In order of preference.
const UNPRIVILEGED_USERS: [&str; 2] = ["postgres", "nobody"];
const SEARCHABLE_BY_ALL: u32 = 0o011;

pub(super) enum SystemUser {
    Caller,
    /// Stands in for a caller that is root.
    Unprivileged(User),
}

impl SystemUser {
    pub(super) fn choose() -> Result<Self> {
        if !geteuid().is_root() {
            return Ok(Self::Caller);
        }
        for name in UNPRIVILEGED_USERS {
            if let Ok(Some(user)) = User::from_name(name) {
                return Ok(Self::Unprivileged(user));
            }
        }
        bail!("Postgres cannot run as root, and there is no `postgres` or `nobody` user. Add one")
    }

    /// A command that runs as this user.
    pub(super) fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir("/");
        if let Self::Unprivileged(user) = self {
            command.uid(user.uid.as_raw()).gid(user.gid.as_raw());
        }
        command
    }

    pub(super) fn make_owner_of(&self, path: &Path) -> Result<()> {
        let Self::Unprivileged(user) = self else {
            return Ok(());
        };
        chown(path, Some(user.uid.as_raw()), Some(user.gid.as_raw()))
            .with_context(|| format!("cannot give {} to the user `{}`", path.display(), user.name))
    }

    /// Lets this user pass through `dir`. The folders above it are not ours to open, so they are
    /// only checked.
    pub(super) fn allow_into(&self, dir: &Path) -> Result<()> {
        let Self::Unprivileged(user) = self else {
            return Ok(());
        };
        if let Some(parent) = dir.parent() {
            self.ensure_can_reach(parent, &user.name)?;
        }

        let mode = fs::metadata(dir)?.permissions().mode();
        fs::set_permissions(dir, Permissions::from_mode(mode | SEARCHABLE_BY_ALL))?;
        Ok(())
    }

    fn ensure_can_reach(&self, dir: &Path, user_name: &str) -> Result<()> {
        let status = self
            .command("/bin/sh")
            .args(["-c", r#"test -x "$0""#])
            .arg(dir)
            .status()
            .with_context(|| format!("cannot run a program as `{user_name}`"))?;
        ensure!(
            status.success(),
            "Postgres cannot run as root, and the user `{user_name}` cannot reach {}. Choose a \
             folder that it can reach (HOOKLEDGER_DEV_DIR for `dev`, TMPDIR for tests), or run as \
             an ordinary user",
            dir.display()
        );
        Ok(())
    }
}
