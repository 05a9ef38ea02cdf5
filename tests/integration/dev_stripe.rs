//! `hookledger dev --stripe`, with the stand-in for the Stripe CLI in `tests/stripe-cli`.

use std::fs;
use std::path::Path;
use std::process::Command;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::json;
use tokio::process::Child;

use crate::dev::{command, dev_folder, ps, query, start_command, stop};
use crate::support::orders::paid_for;
use crate::support::stripe::{paid, with};
use crate::support::{Finished, eventually};

const CLI_SECRET: &str = "whsec_of0the0stand0in";

fn dev_with_stand_in(folder: &Path) -> Command {
    let stand_in = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/stripe-cli");
    let path = format!("{stand_in}:{}", std::env::var("PATH").unwrap());
    let mut dev = command(folder, &["dev", "--stripe"]);
    dev.env("PATH", path).env("STAND_IN", folder);
    dev
}

/// Gives `dev` and its CLI, once that has posted its events.
async fn start(folder: &Path) -> (Child, Pid) {
    _ = fs::remove_file(folder.join("pid"));
    let mut dev = dev_with_stand_in(folder);
    dev.stderr(fs::File::create(folder.join("log")).unwrap());
    let (dev, _) = start_command(folder, dev).await;

    let read_pid = || async {
        fs::read_to_string(folder.join("pid"))
            .ok()?
            .trim()
            .parse()
            .ok()
    };
    (dev, Pid::from_raw(eventually("the CLI", read_pid).await))
}

fn terminal(folder: &Path) -> String {
    let read = |name| fs::read_to_string(folder.join(name)).unwrap();
    read("banner") + &read("log")
}

async fn wait_for_line(folder: &Path, text: &str) {
    eventually(text, || async {
        terminal(folder).contains(text).then_some(())
    })
    .await;
}

async fn wait_for_end(process: Pid) {
    eventually("the CLI to end", || async {
        let state = ps(&["-o", "stat=", "-p", &process.to_string()]);
        (state.is_empty() || state.contains('Z')).then_some(())
    })
    .await;
}

#[tokio::test]
#[ignore = "needs bash"]
async fn a_sandboxs_events_are_booked_beside_sends_and_neither_program_outlives_the_other() {
    let scratch = dev_folder();
    let folder = scratch.path();
    let connected = with(paid("pi_cli_connected", 700), json!({"account": "acct_1"}));
    let own = paid_for("order-7", "pi_cli_own", 500);
    fs::write(folder.join("secret"), CLI_SECRET).unwrap();
    fs::write(folder.join("evt_own.json"), own.to_string()).unwrap();
    fs::write(folder.join("evt_connected.json"), connected.to_string()).unwrap();

    let (dev, cli) = start(folder).await;
    wait_for_line(folder, "14 test payments").await;
    wait_for_line(folder, "signing secret is <secret>").await;
    wait_for_line(folder, "[200] POST").await;
    let booked =
        "SELECT coalesce(json_agg(json_build_array(account, captured) ORDER BY captured), '[]')
                  FROM hookledger.payments WHERE payment_id LIKE 'pi_cli_%'";
    let expected = json!([["default", 500], ["default/acct_1", 700]]);
    eventually("both payments", || async {
        (query(folder, booked).await == expected).then_some(())
    })
    .await;

    let run = |args: &[&str]| Finished::run(command(folder, args));
    let sent = run(&["send", "--json"]).await.success().json();
    wait_for_line(folder, sent["payments"][0]["payment_id"].as_str().unwrap()).await;

    // An order needs to name no account, and the test provider is asked about no real payment.
    let order = [
        "orders",
        "expect",
        "order-7",
        "--amount=500",
        "--currency=USD",
        "--json",
    ];
    run(&order).await.success();
    let status = "SELECT to_json(status) FROM hookledger.orders WHERE reference = 'order-7'";
    assert_eq!(query(folder, status).await, "paid");
    let reconciled = run(&["reconcile", "--endpoint=stripe", "--since=1d"]).await;
    assert_eq!(reconciled.code, 2, "{reconciled:?}");
    run(&["audit"]).await.success();

    stop(dev).await;
    wait_for_end(cli).await;
    assert!(!terminal(folder).contains(CLI_SECRET));

    let (mut dev, cli) = start(folder).await;
    kill(cli, Signal::SIGKILL).unwrap();
    assert_eq!(dev.wait().await.unwrap().code(), Some(1));
    assert!(terminal(folder).contains("`stripe listen` has ended (signal: 9"));

    let (mut dev, cli) = start(folder).await;
    dev.kill().await.unwrap();
    wait_for_end(cli).await;
}

#[tokio::test]
#[ignore = "needs bash"]
async fn a_missing_cli_log_in_or_endpoint_is_named_before_anything_starts() {
    let scratch = dev_folder();
    let folder = scratch.path();
    let mut without_cli = dev_with_stand_in(folder);
    without_cli.env("PATH", folder);

    let missing = Finished::run(without_cli).await;
    let logged_out = Finished::run(dev_with_stand_in(folder)).await;

    assert_eq!((missing.code, logged_out.code), (1, 1));
    assert!(
        missing.stderr.contains("no `stripe` on the PATH"),
        "{missing:?}"
    );
    for words in ["run `stripe login`", "You have not configured API keys yet"] {
        assert!(logged_out.stderr.contains(words), "{logged_out:?}");
    }

    fs::write(folder.join("secret"), CLI_SECRET).unwrap();
    let only_live = "endpoints.shop = { provider = 'stripe', secrets = [{ file = 'secret' }] }";
    fs::write(folder.join("hookledger.toml"), only_live).unwrap();
    let refused = Finished::run(dev_with_stand_in(folder)).await;
    assert!(
        refused.stderr.contains("--stripe needs one endpoint"),
        "{refused:?}"
    );
    assert!(!folder.join("postgres").exists());
}
