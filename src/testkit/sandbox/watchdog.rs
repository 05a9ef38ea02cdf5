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

/// `$1` is the shutdown signal, and `$2` the folder to remove, if any. Line by line, the shell:
///
/// 1. ignores the signals that it will send to its own group;
/// 2. keeps the second pipe, which it was given as its standard output, as descriptor 3;
/// 3. waits for the first pipe, its standard input, to close;
/// 4. signals the group: TERM ends a program that has no handlers yet, `$1` makes a running server
///    hurry, and CONT wakes a stopped one;
/// 5. waits for the second pipe to close;
/// 6. removes the folder.
const SCRIPT: &str = r#"
trap '' HUP INT QUIT TERM
exec 3<&1 >/dev/null
read -r _
kill -s TERM 0; kill -s "$1" 0; kill -s CONT 0
cat <&3
[ -z "$2" ] || rm -rf -- "$2"
"#;

pub(crate) struct Watchdog {
    shell: Child,
    /// The writing end of the second pipe. It becomes the standard output of every watched program.
    pipe_writer: Option<PipeWriter>,
}

impl Watchdog {
    /// When the owner is gone, watched programs get `shutdown`, and then `scratch_dir` is removed.
    pub(crate) fn start(shutdown: Signal, scratch_dir: Option<&Path>) -> Result<Self> {
        let (pipe_reader, pipe_writer) = io::pipe()?;
        let signal_name = shutdown.as_str().trim_start_matches("SIG");

        let shell = Command::new("/bin/sh")
            .args(["-c", SCRIPT, "hookledger-watchdog", signal_name])
            .args(scratch_dir)
            .current_dir("/")
            .process_group(0)
            .stdin(Stdio::piped())
            .stdout(pipe_reader)
            .stderr(Stdio::null())
            .spawn()
            .context("cannot start /bin/sh to watch over child processes")?;
        Ok(Self {
            shell,
            pipe_writer: Some(pipe_writer),
        })
    }

    /// Whatever joins this group is signalled when the owner is gone, but is not waited for.
    pub(crate) fn process_group(&self) -> Result<i32> {
        Ok(self.shell.id().try_into()?)
    }

    /// Starts a program that will not outlive the owner.
    pub(super) fn spawn(&self, mut command: Command) -> Result<Child> {
        let pipe_writer = self
            .pipe_writer
            .as_ref()
            .context("the watchdog has ended")?;
        command.stdout(pipe_writer.try_clone()?);
        command.stdin(Stdio::null());
        command.process_group(self.process_group()?);

        command
            .spawn()
            .with_context(|| format!("cannot start {}", command.get_program().display()))
    }
}

impl Drop for Watchdog {
    fn drop(&mut self) {
        self.pipe_writer = None;
        // `wait` closes the shell's input first, which sets off the clean-up.
        let _ = self.shell.wait();
    }
}
