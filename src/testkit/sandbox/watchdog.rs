//! Cleans up after an owner that ends without running destructors.
//!
//! A small shell leads the process group that Postgres runs in, which also keeps the terminal's
//! Ctrl-C away from it. Two pipes tell the shell all it needs, however a process ends: the first
//! closes with the owner, the second with the last Postgres process.

use std::io::{self, PipeWriter};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};

use anyhow::{Context, Result};
use nix::sys::signal::Signal;

// TERM ends a program that has no handlers yet; the second signal makes a running server hurry.
const SCRIPT: &str = r#"
trap '' HUP INT QUIT TERM
exec 3<&1 >/dev/null
read -r _
kill -s TERM 0; kill -s "$1" 0; kill -s CONT 0
cat <&3
[ -z "$2" ] || rm -rf -- "$2"
"#;

pub(super) struct Watchdog {
    shell: Child,
    /// Becomes the standard output of every guarded program.
    presence: Option<PipeWriter>,
}

impl Watchdog {
    /// When the owner is gone, guarded programs get `shutdown`, and then `scratch` is removed.
    pub(super) fn start(shutdown: Signal, scratch: Option<&Path>) -> Result<Self> {
        let (absence, presence) = io::pipe()?;
        let shell = Command::new("/bin/sh")
            .args([
                "-c",
                SCRIPT,
                "hookledger-watchdog",
                shutdown.as_str().trim_start_matches("SIG"),
            ])
            .args(scratch)
            .current_dir("/")
            .process_group(0)
            .stdin(Stdio::piped())
            .stdout(absence)
            .stderr(Stdio::null())
            .spawn()
            .context("cannot start /bin/sh to watch over Postgres")?;
        Ok(Self {
            shell,
            presence: Some(presence),
        })
    }

    /// Starts a program that will not outlive the owner.
    pub(super) fn guard(&self, mut command: Command) -> Result<Child> {
        let presence = self
            .presence
            .as_ref()
            .context("the watchdog has ended")?
            .try_clone()?;
        command
            .process_group(self.shell.id().try_into()?)
            .stdin(Stdio::null())
            .stdout(presence);
        command
            .spawn()
            .with_context(|| format!("cannot start {}", command.get_program().display()))
    }
}

impl Drop for Watchdog {
    fn drop(&mut self) {
        self.presence = None;
        // `wait` closes the shell's input first, which sets off the clean-up.
        let _ = self.shell.wait();
    }
}
