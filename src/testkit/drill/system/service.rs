//! Starts, kills and probes the service's processes, and runs its commands.

use std::fs;
use std::process::{Output, Stdio};
use std::sync::{Mutex, MutexGuard};

use anyhow::{Context, Result, anyhow, ensure};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use tempfile::TempDir;
use tokio::process::{Child, Command};
use url::Url;

use super::config::{self, API_KEY, ConfigChanges, OLD_SECRET, Ports, SECRET};
use super::http::{self, Answer};
use crate::testkit::drill::wait::wait_until;

const CONFIG_FILE: &str = "hookledger.toml";
const WORKER_CONFIG_FILE: &str = "worker.toml";
/// How much of a failed command's output goes into the error.
const WORDS_IN_ERRORS: usize = 40;

/// The main replica, and the folder that holds its configuration.
pub struct Service {
    process: Mutex<Option<Child>>,
    ports: Ports,
    database_url: Url,
    folder: TempDir,
}

impl Service {
    /// Nothing runs until the first restart.
    pub fn new(ports: Ports, database_url: Url) -> Result<Self> {
        Ok(Self {
            process: Mutex::default(),
            ports,
            database_url,
            folder: TempDir::new()?,
        })
    }

    /// Writes the configuration for the replicas and commands that start from now on.
    pub fn configure(&self, changes: ConfigChanges) -> Result<()> {
        let path = self.folder.path().join(CONFIG_FILE);
        Ok(fs::write(path, config::render(self.ports, changes))?)
    }

    /// Tells the running replica to read its configuration again, and does not wait for that.
    pub fn reload(&self) -> Result<()> {
        let pid = self.process().as_ref().and_then(Child::id);
        let pid = pid.context("the service is not running")?;
        Ok(kill(Pid::from_raw(pid as i32), Signal::SIGHUP)?)
    }

    /// `kill -9`.
    pub async fn kill(&self) -> Result<()> {
        let running = self.process().take();
        if let Some(mut process) = running {
            process.kill().await?;
        }
        Ok(())
    }

    /// Kills the replica if it runs, starts one with every role, and waits until it is ready.
    pub async fn restart(&self) -> Result<()> {
        self.restart_as("all", Stdio::null()).await
    }

    /// Restarts as a replica that stores webhooks and books none.
    pub async fn restart_without_workers(&self) -> Result<()> {
        self.restart_as("intake", Stdio::null()).await
    }

    /// Restarts with the log going into a pipe that stays open and is never read.
    pub async fn restart_with_unread_log(&self) -> Result<()> {
        self.restart_as("all", Stdio::piped()).await
    }

    async fn restart_as(&self, role: &str, log: Stdio) -> Result<()> {
        self.kill().await?;

        let process = self
            .command(&["serve", "--role", role])?
            .stderr(log)
            .spawn()?;
        *self.process() = Some(process);

        self.wait_until_ready("the service to start").await
    }

    /// Starts a second replica, with the usual configuration. It ends when it is dropped.
    pub fn start_extra_worker(&self) -> Result<Child> {
        let ports = Ports {
            service: 0,
            admin: 0,
            ..self.ports
        };
        let path = self.folder.path().join(WORKER_CONFIG_FILE);
        fs::write(path, config::render(ports, ConfigChanges::default()))?;

        let mut worker = self.command(&["serve", "--role", "worker"])?;
        worker
            .env("HOOKLEDGER_CONFIG", WORKER_CONFIG_FILE)
            .stderr(Stdio::null());
        Ok(worker.spawn()?)
    }

    pub async fn health(&self) -> Answer {
        self.probe("/healthz").await
    }

    pub async fn readiness(&self) -> Answer {
        self.probe("/readyz").await
    }

    /// `what` names the wait in the error, if the time runs out.
    pub async fn wait_until_ready(&self, what: &str) -> Result<()> {
        wait_until(what, async || Ok(self.readiness().await == Answer::OK)).await
    }

    async fn probe(&self, path: &str) -> Answer {
        match http::get(self.ports.service, path).await {
            Ok(response) => Answer::Status(response.status().as_u16()),
            Err(_) => Answer::Missing,
        }
    }

    /// The value of a metric without labels.
    pub async fn metric(&self, name: &str) -> Result<f64> {
        let response = http::get(self.ports.admin, "/metrics").await?;
        let metrics = response.text().await?;

        let prefix = format!("{name} ");
        let value = metrics
            .lines()
            .find_map(|line| line.strip_prefix(&prefix))
            .with_context(|| format!("there is no {name}"))?;
        Ok(value.parse()?)
    }

    /// Runs a command that must succeed, and gives its JSON.
    pub async fn run_command(&self, args: &[&str]) -> Result<serde_json::Value> {
        let output = self.command(args)?.arg("--json").output().await?;
        ensure!(
            output.status.success(),
            "`{}` failed: {}",
            args.join(" "),
            first_words(&output)
        );
        Ok(serde_json::from_slice(&output.stdout)?)
    }

    /// Starts a command, and does not wait for it. It ends when it is dropped.
    pub fn start_command(&self, args: &[&str]) -> Result<Child> {
        let mut command = self.command(args)?;
        Ok(command
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()?)
    }

    /// Runs a command that must get to its report, whatever that finds, and gives its JSON.
    pub async fn run_check(&self, args: &[&str]) -> Result<serde_json::Value> {
        let output = self.command(args)?.arg("--json").output().await?;
        serde_json::from_slice(&output.stdout)
            .map_err(|_| anyhow!("`{}` failed: {}", args.join(" "), first_words(&output)))
    }

    /// Writes a file that a command finds by this name.
    pub fn write_file(&self, name: &str, text: &str) -> Result<()> {
        Ok(fs::write(self.folder.path().join(name), text)?)
    }

    /// Runs a command that may exit with any status, and gives what it printed.
    pub async fn output_of(&self, subcommand: &str) -> Result<String> {
        let output = self.command(&[subcommand])?.output().await?;
        ensure!(output.status.code().is_some(), "it was killed");
        Ok(String::from_utf8(output.stdout)?)
    }

    /// This program, with none of the user's environment, so that it cannot reach the user's data.
    fn command(&self, args: &[&str]) -> Result<Command> {
        let mut command = Command::new(std::env::current_exe()?);
        command
            .args(args)
            .current_dir(&self.folder)
            .kill_on_drop(true)
            .stdin(Stdio::null())
            .env_clear()
            .envs([
                ("HOOKLEDGER_CONFIG", CONFIG_FILE),
                ("HOOKLEDGER_DEV_DIR", "none"),
                ("DATABASE_URL", self.database_url.as_str()),
                ("SECRET", SECRET),
                ("OLD_SECRET", OLD_SECRET),
                ("API_KEY", API_KEY),
            ]);
        Ok(command)
    }

    fn process(&self) -> MutexGuard<'_, Option<Child>> {
        self.process.lock().expect("not poisoned")
    }
}

/// The start of what a command printed, errors first, on one line.
fn first_words(output: &Output) -> String {
    let printed = [output.stderr.as_slice(), output.stdout.as_slice()].concat();
    let text = String::from_utf8_lossy(&printed);
    let words: Vec<_> = text.split_whitespace().take(WORDS_IN_ERRORS).collect();
    words.join(" ")
}
