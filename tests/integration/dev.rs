//! `hookledger dev`, as a newcomer runs it.

use std::fs::{self, File, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;
use tokio::process::Child;

use crate::support::{Finished, eventually};

fn command(folder: &Path, args: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_hookledger"));
    command
        .args(args)
        .env("HOOKLEDGER_DEV_DIR", folder)
        .env_remove("DATABASE_URL")
        .env_remove("HOOKLEDGER_CONFIG");
    command
}

/// Starts it in a process group of its own, as a shell does, and returns its banner.
async fn start(folder: &Path, args: &[&str]) -> (Child, String) {
    let (mut dev, banner) = (
        command(folder, &[&["dev"], args].concat()),
        folder.join("banner"),
    );
    dev.process_group(0).stdout(File::create(&banner).unwrap());
    let child = tokio::process::Command::from(dev)
        .kill_on_drop(true)
        .spawn()
        .unwrap();
    let printed = || async {
        fs::read_to_string(&banner)
            .ok()
            .filter(|text| text.contains("payments list"))
    };
    (child, eventually("the banner", printed).await)
}

/// The live processes of a group. Postgres shares one with its watchdog.
fn members(group: &str) -> usize {
    let all = ps(&["-A", "-o", "pgid=", "-o", "stat="]);
    all.lines()
        .filter(|line| line.split_whitespace().next() == Some(group) && !line.contains('Z'))
        .count()
}

fn ps(args: &[&str]) -> String {
    String::from_utf8(Command::new("ps").args(args).output().unwrap().stdout).unwrap()
}

fn postgres_group(folder: &Path) -> String {
    let mut files = fs::read_dir(folder.join("postgres"))
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let pid_file = files
        .find_map(|path| fs::read_to_string(path.join("postmaster.pid")).ok())
        .unwrap();
    ps(&["-o", "pgid=", "-p", pid_file.lines().next().unwrap()])
        .trim()
        .to_owned()
}

#[tokio::test]
async fn dev_books_samples_once_keeps_its_data_and_leaves_no_process_however_it_ends() {
    let scratch = tempfile::tempdir().unwrap();
    let folder = scratch.path();
    fs::set_permissions(folder, Permissions::from_mode(0o755)).unwrap();
    let run = |args: &[&str]| Finished::run(command(folder, args));

    for (round, signal) in [Signal::SIGTERM, Signal::SIGKILL, Signal::SIGINT]
        .into_iter()
        .enumerate()
    {
        let (mut dev, banner) = start(folder, &[]).await;
        assert_eq!(
            banner.contains("5 test payments are booked"),
            round == 0,
            "{banner}"
        );
        let payments = || async {
            run(&["payments", "list", "--json"])
                .await
                .json()
                .as_array()
                .unwrap()
                .len()
        };
        assert_eq!(payments().await, 5 + round);
        run(&["health", "--ready"]).await.success();
        run(&["send"]).await.success();
        eventually("the payment", || async {
            (payments().await == 6 + round).then_some(())
        })
        .await;
        assert!(run(&["dev"]).await.stderr.contains("already running"));

        let group = postgres_group(folder);
        assert!(members(&group) > 0);
        killpg(Pid::from_raw(dev.id().unwrap() as i32), signal).unwrap();
        assert_eq!(
            dev.wait().await.unwrap().success(),
            signal != Signal::SIGKILL
        );
        eventually("Postgres to end", || async {
            (members(&group) == 0).then_some(())
        })
        .await;
        assert_eq!(run(&["payments", "list"]).await.code, 2);
    }
}

#[tokio::test]
async fn dev_prints_and_forwards_messages_and_reconciles_what_send_loses() {
    let scratch = tempfile::tempdir().unwrap();
    let folder = scratch.path();
    fs::set_permissions(folder, Permissions::from_mode(0o755)).unwrap();
    let receiver = crate::support::receiver::Receiver::accepting().await;
    let (mut dev, _) = start(
        folder,
        &["--forward-to", receiver.url.trim_start_matches("http://")],
    )
    .await;

    let sent = Finished::run(command(folder, &["send", "--drop", "1", "--json"]))
        .await
        .success()
        .json();
    let lost = sent["payments"][0]["payment_id"].as_str().unwrap();
    Finished::run(command(
        folder,
        &["reconcile", "--endpoint", "stripe", "--since", "7d"],
    ))
    .await
    .success();
    let printed = || async {
        fs::read_to_string(folder.join("banner"))
            .ok()
            .filter(|text| text.contains(lost))
    };
    assert!(
        eventually("the printed message", printed)
            .await
            .contains("delivered payment.captured")
    );
    let forwarded = || async {
        receiver
            .all()
            .into_iter()
            .find(|request| request.json()["data"]["payment_id"] == lost)
    };
    assert_eq!(
        eventually("the forwarded message", forwarded).await.json()["data"]["cause"],
        "lookup"
    );

    killpg(Pid::from_raw(dev.id().unwrap() as i32), Signal::SIGINT).unwrap();
    assert!(dev.wait().await.unwrap().success());
}

#[tokio::test]
async fn dev_leaves_out_the_samples_that_cannot_happen_at_its_provider() {
    let scratch = tempfile::tempdir().unwrap();
    let folder = scratch.path();
    fs::set_permissions(folder, Permissions::from_mode(0o755)).unwrap();
    let config = folder.join("razorpay.toml");
    let only_razorpay = "
        server.listen = '127.0.0.1:0'
        admin.listen = '127.0.0.1:0'
        endpoints.shop = { provider = 'razorpay', mode = 'test', secrets = [{ file = 'secret' }] }";
    fs::write(&config, only_razorpay).unwrap();
    fs::write(folder.join("secret"), "a-secret-of-the-tests").unwrap();

    let (mut dev, banner) = start(folder, &["--config", config.to_str().unwrap()]).await;

    // Razorpay has no partial capture.
    assert!(banner.contains("4 test payments are booked"), "{banner}");
    killpg(Pid::from_raw(dev.id().unwrap() as i32), Signal::SIGINT).unwrap();
    assert!(dev.wait().await.unwrap().success());
}
