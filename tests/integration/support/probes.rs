//! What an operator sees of a running service, and other ways to run its commands.

use std::fs::File;
use std::io::{Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::fs::OpenOptionsExt;
use std::process::Command;

use nix::fcntl::OFlag;
use nix::pty::{grantpt, posix_openpt, ptsname_r, unlockpt};
use nix::sys::signal::Signal;
use serde_json::Value;

use super::{App, Finished, Server, eventually};

impl App {
    /// The problems that `status` names, one a line.
    pub async fn attention(&self) -> String {
        let status = self.cli(&["status", "--json"]).await;
        let report = status.json();
        let problems: Vec<&str> = report["attention"]
            .as_array()
            .unwrap()
            .iter()
            .map(|item| item["problem"].as_str().unwrap())
            .collect();
        assert_eq!(status.code, i32::from(!problems.is_empty()));
        problems.join("\n")
    }

    pub async fn wait_for_attention(&self, problem: &str) {
        eventually(problem, || async {
            self.attention().await.contains(problem).then_some(())
        })
        .await;
    }

    pub async fn wait_for_no_attention(&self) {
        eventually("a clean status", || async {
            self.attention().await.is_empty().then_some(())
        })
        .await;
    }

    pub async fn metrics(&self) -> String {
        self.admin("/metrics")
            .send()
            .await
            .unwrap()
            .text()
            .await
            .unwrap()
    }

    /// `series` has its labels, and lacks the prefix.
    pub async fn wait_for_metric(&self, series: &str, holds: impl Fn(f64) -> bool) {
        let prefix = format!("hookledger_{series} ");
        let value = async || {
            self.metrics()
                .await
                .lines()
                .find_map(|line| line.strip_prefix(&prefix)?.parse().ok())
        };
        eventually(series, || async {
            value().await.filter(|value| holds(*value))
        })
        .await;
    }

    /// The status of a GET on the public port.
    pub async fn probe(&self, path: &str) -> u16 {
        self.http
            .get(format!("http://{}{path}", self.server().public))
            .send()
            .await
            .unwrap()
            .status()
            .as_u16()
    }

    pub async fn wait_for_probe(&self, path: &str, status: u16) {
        eventually(path, || async {
            (self.probe(path).await == status).then_some(())
        })
        .await;
    }

    /// Sends SIGHUP, and gives the line that the service logs about it.
    pub async fn reload(&self) -> Value {
        let results = || {
            let log = self.server().log();
            let is_result =
                |line: &&str| line.contains("secrets reloaded") || line.contains("reload refused");
            log.lines()
                .filter(is_result)
                .map(|line| serde_json::from_str(line).unwrap())
                .collect::<Vec<Value>>()
        };
        let earlier = results().len();
        self.server().signal(Signal::SIGHUP);
        eventually("the reload", || async {
            results().into_iter().nth(earlier)
        })
        .await
    }

    /// A command whose configuration has these changes, in place of the app's own.
    pub fn command_with(&self, changes: &str, args: &[&str]) -> Command {
        let name = format!("{}.toml", super::unique_number());
        self.write(&name, super::app::configuration(changes));
        let mut command = self.command(args);
        command.env("HOOKLEDGER_CONFIG", name);
        command
    }

    pub async fn replica_with(&self, changes: &str, role: &str) -> Server {
        Server::start(self.command_with(changes, &["serve", "--role", role])).await
    }

    pub async fn cli_without_config(&self, args: &[&str]) -> Finished {
        let mut command = self.command(args);
        command.env_remove("HOOKLEDGER_CONFIG");
        Finished::run(command).await
    }

    /// Runs a command at a terminal, at which `typed` is entered. Gives all that the terminal showed.
    pub async fn at_terminal(&self, args: &[&str], typed: &str) -> String {
        // Both ends close on exec, or another test's server could keep them open.
        let master = posix_openpt(OFlag::O_RDWR | OFlag::O_NOCTTY | OFlag::O_CLOEXEC).unwrap();
        grantpt(&master).and(unlockpt(&master)).unwrap();
        let mut options = File::options();
        options
            .read(true)
            .write(true)
            .custom_flags(OFlag::O_NOCTTY.bits());
        let end = || options.open(ptsname_r(&master).unwrap()).unwrap();
        let mut command = self.command(args);
        let mut child = command
            .stdin(end())
            .stdout(end())
            .stderr(end())
            .spawn()
            .unwrap();
        drop(command);

        let mut screen = File::from(OwnedFd::from(master));
        screen.write_all(typed.as_bytes()).unwrap();
        let mut reader = screen.try_clone().unwrap();
        let shown = std::thread::spawn(move || {
            let mut shown = Vec::new();
            // A terminal ends with an error when its last user has gone.
            _ = reader.read_to_end(&mut shown);
            String::from_utf8(shown).unwrap()
        });
        tokio::task::spawn_blocking(move || child.wait().map(|_| shown.join().unwrap()))
            .await
            .unwrap()
            .unwrap()
    }
}
