//! `hookledger dev`, as a newcomer runs it.

use std::fs::{self, File, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;
use serde_json::{Value, json};
use sqlx::{Connection, PgConnection};
use tempfile::TempDir;
use tokio::process::Child;

use crate::support::console::cookie;
use crate::support::{App, Database, Finished, eventually, now};

/// Those of the stories, and those of the month.
const SAMPLE_PAYMENTS: usize = 14 + 101;

pub fn command(folder: &Path, args: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_hookledger"));
    command
        .args(args)
        .env("HOOKLEDGER_DEV_DIR", folder)
        .env_remove("DATABASE_URL")
        .env_remove("HOOKLEDGER_CONFIG");
    command
}

async fn start(folder: &Path, args: &[&str]) -> (Child, String) {
    start_command(folder, command(folder, &[&["dev"], args].concat())).await
}

/// Starts it in a process group of its own, as a shell does, and returns its banner.
pub async fn start_command(folder: &Path, mut dev: Command) -> (Child, String) {
    let banner = folder.join("banner");
    dev.process_group(0).stdout(File::create(&banner).unwrap());
    let child = tokio::process::Command::from(dev)
        .kill_on_drop(true)
        .spawn()
        .unwrap();
    let printed = || async {
        fs::read_to_string(&banner)
            .ok()
            .filter(|text| text.contains("orders list"))
    };
    (child, eventually("the banner", printed).await)
}

/// `[reference, status, captured]` of each order, newest first.
async fn orders(folder: &Path) -> Value {
    let listed = Finished::run(command(folder, &["orders", "list", "--json"])).await;
    let orders = listed.success().json();
    let row = |order: &Value| json!([order["reference"], order["status"], order["captured"]]);
    orders.as_array().unwrap().iter().map(row).collect()
}

fn sample_orders() -> Value {
    json!([
        ["sample-paid-twice", "overpaid", 80_000],
        ["sample-underpaid", "underpaid", 400],
        ["sample-paid", "paid", 40_000],
    ])
}

/// `[kind, payout or line, difference]` of each open mismatch that is not an order's, sorted.
async fn money_mismatches(folder: &Path) -> Value {
    query(
        folder,
        "SELECT coalesce(json_agg(json_build_array(kind, payment_id, theirs -> 'difference')
                                  ORDER BY kind), '[]')
         FROM hookledger.mismatches
         WHERE resolved_at IS NULL AND provider = 'stripe'",
    )
    .await
}

/// The one JSON value that a query of `dev`'s database gives.
pub async fn query(folder: &Path, sql: &'static str) -> Value {
    let url = fs::read_to_string(folder.join("database_url")).unwrap();
    let mut connection = PgConnection::connect(&url).await.unwrap();
    let answer = sqlx::query_scalar(sql).fetch_one(&mut connection).await;
    answer.unwrap()
}

/// A folder for `dev` that the system's user for Postgres can enter.
pub fn dev_folder() -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    fs::set_permissions(&folder, Permissions::from_mode(0o755)).unwrap();
    folder
}

pub async fn stop(mut dev: Child) {
    killpg(Pid::from_raw(dev.id().unwrap() as i32), Signal::SIGINT).unwrap();
    assert!(dev.wait().await.unwrap().success());
}

/// The live processes of a group. Postgres shares one with its watchdog.
fn members(group: &str) -> usize {
    let all = ps(&["-A", "-o", "pgid=", "-o", "stat="]);
    all.lines()
        .filter(|line| line.split_whitespace().next() == Some(group) && !line.contains('Z'))
        .count()
}

pub fn ps(args: &[&str]) -> String {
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
    let scratch = dev_folder();
    let folder = scratch.path();
    let run = |args: &[&str]| Finished::run(command(folder, args));

    for (round, signal) in [Signal::SIGTERM, Signal::SIGKILL, Signal::SIGINT]
        .into_iter()
        .enumerate()
    {
        let (mut dev, banner) = start(folder, &[]).await;
        assert_eq!(
            banner.contains("14 test payments, 3 orders and 3 subscriptions are booked"),
            round == 0,
            "{banner}"
        );
        let payments = || async {
            run(&["payments", "list", "--limit=500", "--json"])
                .await
                .json()
                .as_array()
                .unwrap()
                .len()
        };
        assert_eq!(payments().await, SAMPLE_PAYMENTS + round);
        assert_eq!(orders(folder).await, sample_orders());
        run(&["audit"]).await.success();
        run(&["health", "--ready"]).await.success();
        run(&["send"]).await.success();
        eventually("the payment", || async {
            (payments().await == SAMPLE_PAYMENTS + 1 + round).then_some(())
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
async fn dev_has_a_link_that_logs_in_and_keeps_a_token_for_the_app() {
    let scratch = dev_folder();
    let folder = scratch.path();
    let http = App::stopped(Database::unmigrated().await, "").http;
    let mut tokens = Vec::new();

    for loses_the_file in [false, true, false] {
        let (dev, banner) = start(folder, &[]).await;
        let link = banner
            .split_whitespace()
            .find(|word| word.contains("ticket="));
        let (admin, _) = link.unwrap().split_once("/login").unwrap();
        let logged_in = http.get(link.unwrap()).send().await.unwrap();
        let cookie = cookie(&logged_in, "hookledger_session").unwrap();
        let page = http.get(format!("{admin}/tokens")).header("cookie", cookie);
        assert_eq!(page.send().await.unwrap().status(), 200);

        let token = fs::read_to_string(folder.join("app.token")).unwrap();
        for (list, status) in [("orders", 200), ("events", 403)] {
            let request = http.get(format!("{admin}/api/v1/{list}"));
            let answer = request.bearer_auth(token.trim()).send().await.unwrap();
            assert_eq!(answer.status(), status);
        }

        tokens.push(token);
        if loses_the_file {
            fs::remove_file(folder.join("app.token")).unwrap();
        }
        stop(dev).await;
    }
    assert!(tokens[0] == tokens[1] && tokens[1] != tokens[2]);
}

#[tokio::test]
async fn dev_prints_and_forwards_messages_and_reconciles_what_send_loses() {
    let scratch = dev_folder();
    let folder = scratch.path();
    let receiver = crate::support::receiver::Receiver::accepting().await;
    let (dev, _) = start(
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

    stop(dev).await;
}

#[tokio::test]
async fn dev_leaves_out_the_samples_that_cannot_happen_at_its_provider() {
    let scratch = dev_folder();
    let folder = scratch.path();
    let config = folder.join("razorpay.toml");
    let only_razorpay = "
        server.listen = '127.0.0.1:0'
        admin.listen = '127.0.0.1:0'
        endpoints.shop = { provider = 'razorpay', mode = 'test', secrets = [{ file = 'secret' }] }";
    fs::write(&config, only_razorpay).unwrap();
    fs::write(folder.join("secret"), "a-secret-of-the-tests").unwrap();

    let (dev, banner) = start(folder, &["--config", config.to_str().unwrap()]).await;

    // At Razorpay, a second attempt is another payment.
    assert!(
        banner.contains("13 test payments, 3 orders and 3 subscriptions are booked"),
        "{banner}"
    );
    assert_eq!(orders(folder).await, sample_orders());
    stop(dev).await;
}

#[tokio::test]
async fn the_banners_commands_pay_an_order_and_dev_prints_that() {
    let scratch = dev_folder();
    let folder = scratch.path();
    let (dev, banner) = start(folder, &[]).await;

    for line in banner.lines().filter(|line| line.contains(" order-1 ")) {
        // The program is named `hookledger`, or `cargo run -q --`.
        let is_program = |word: &&str| !matches!(*word, "orders" | "send");
        let args: Vec<&str> = line.split(' ').skip_while(is_program).collect();
        Finished::run(command(folder, &args)).await.success();
    }

    for expected in [
        "order.updated             sample-underpaid  underpaid: expected 400.00 USD, captured 4.00",
        "order.paid                order-1  paid: expected 25.00 USD, captured 25.00 USD",
    ] {
        eventually(expected, || async {
            let printed = fs::read_to_string(folder.join("banner")).unwrap();
            printed.contains(expected).then_some(())
        })
        .await;
    }
    stop(dev).await;
}

#[tokio::test]
async fn dev_starts_with_three_subscriptions_and_prints_the_messages_of_the_banners_one() {
    let scratch = dev_folder();
    let folder = scratch.path();
    let (dev, banner) = start(folder, &[]).await;

    let listed = Finished::run(command(folder, &["subscriptions", "list", "--json"])).await;
    let listed = listed.success().json();
    let samples = listed.as_array().unwrap().iter();
    let mut statuses: Vec<_> = samples
        .map(|sample| sample["status"].as_str().unwrap())
        .collect();
    statuses.sort_unstable();
    assert_eq!(statuses, ["active", "canceled", "past_due"]);

    let line = banner.lines().find(|line| line.ends_with(" user-1"));
    let words = line.unwrap().split(' ');
    let args: Vec<&str> = words.skip_while(|word| *word != "send").collect();
    Finished::run(command(folder, &[&args[..], &["--amount=1234"]].concat()))
        .await
        .success();

    for expected in [
        "active for user-1, period ends 20",
        "paid: total 12.34 USD, paid 12.34 USD",
    ] {
        eventually(expected, || async {
            let printed = fs::read_to_string(folder.join("banner")).unwrap();
            printed.contains(expected).then_some(())
        })
        .await;
    }
    stop(dev).await;
}

#[tokio::test]
async fn dev_books_its_sample_orders_at_a_toss_endpoint_that_has_only_hints() {
    let scratch = dev_folder();
    let folder = scratch.path();
    let only_hints = "
        server.listen = '127.0.0.1:0'
        admin.listen = '127.0.0.1:0'

        [endpoints.toss]
        provider = 'toss'
        mode = 'test'
        api.key.file = 'toss-api.key'
        api.base_url = 'http://127.0.0.1:0/toss'
        api.test_provider = true
        api.rate = 1000";
    fs::write(folder.join("hookledger.toml"), only_hints).unwrap();
    fs::write(folder.join("toss-api.key"), "test_sk_dev").unwrap();

    let (dev, _) = start(folder, &[]).await;
    eventually("the samples", || async {
        (orders(folder).await == sample_orders()).then_some(())
    })
    .await;

    let top_up = ["send", "--reference=sample-underpaid", "--amount=39600"];
    Finished::run(command(folder, &top_up)).await.success();
    let topped_up = json!(["sample-underpaid", "paid", 40_000]);
    eventually("the top-up", || async {
        (orders(folder).await[1] == topped_up).then_some(())
    })
    .await;
    stop(dev).await;
}

#[tokio::test]
async fn dev_starts_with_a_month_that_ties_out_and_one_later_deposit_that_is_short() {
    let scratch = dev_folder();
    let folder = scratch.path();
    let (dev, banner) = start(folder, &[]).await;

    let line = banner.lines().find(|line| line.contains(" payouts show "));
    let short_payout = line.unwrap().rsplit(' ').next().unwrap();
    let only_the_deposit = json!([["deposit_differs", short_payout, -1]]);
    assert_eq!(money_mismatches(folder).await, only_the_deposit);
    let shown = Finished::run(command(folder, &["payouts", "show", short_payout])).await;
    shown.success();

    let in_the_month = chrono::Utc::now() - chrono::Days::new(10) - chrono::Months::new(1);
    let month = in_the_month.format("%Y-%m").to_string();
    let close = ["months", "close", &month, "--with-earlier", "--dry-run"];
    Finished::run(command(folder, &close)).await.success();

    // Payments that never get a line leave it so.
    Finished::run(command(folder, &["send", "--story=refunded"]))
        .await
        .success();
    let sync = ["settlement", "sync", "--endpoint=stripe"];
    Finished::run(command(folder, &sync)).await.success();
    assert_eq!(money_mismatches(folder).await, only_the_deposit);

    let printed = fs::read_to_string(folder.join("banner")).unwrap();
    assert!(printed.lines().count() < 120, "{printed}");
    stop(dev).await;
}

#[tokio::test]
async fn the_commands_that_send_prints_lead_to_the_truth_of_its_days_even_after_a_restart() {
    let scratch = dev_folder();
    let folder = scratch.path();
    let run_here = async |line: &str| {
        let mut command = command(folder, &[]);
        command
            .args(shlex::split(line).unwrap())
            .current_dir(folder);
        Finished::run(command).await
    };
    let send = format!(
        "send --days 20 --count 60 --seed 5 --ends-at {} --fault unknown-line \
         --write-statements 'my bank' --statement-format mt940",
        now() - 60
    );

    let (dev, _) = start(folder, &[]).await;
    let printed = run_here(&send).await.success().stdout;
    let truth = run_here(&format!("{send} --json")).await.success().json();
    stop(dev).await;

    let (dev, _) = start(folder, &[]).await;
    for line in printed
        .lines()
        .filter_map(|line| line.strip_prefix("  hookledger "))
    {
        let consent = if line.starts_with("bank") {
            "--yes"
        } else {
            ""
        };
        let finished = run_here(&format!("{line} {consent}")).await;
        // The sync reports the unknown line by its status.
        assert_eq!(
            finished.code,
            i32::from(line.contains(" sync ")),
            "{}",
            finished.stderr
        );
    }

    let of_the_new_account = "
        SELECT json_agg(json_build_object('ledger_account', ledger_account, 'currency', currency,
                                          'balance', balance)
                        ORDER BY ledger_account COLLATE \"C\", currency)
        FROM hookledger.journal_balances
        WHERE account LIKE '%acct%' AND balance <> 0";
    let booked = query(folder, of_the_new_account).await;
    assert_eq!(booked, truth["period"]["balances"]);

    for (flags, cause) in [
        (
            "--days 5 --payouts monthly --fault lost-payout",
            "more days",
        ),
        ("--days 5 --count 100001", "at most 100000"),
        ("--days 5 --story paid", "cannot be used with"),
        ("--fault short-deposit", "--days"),
    ] {
        let refused = run_here(&format!("send --seed 2000000000000 {flags}")).await;
        assert_eq!(refused.code, 2);
        assert!(refused.stderr.contains(cause), "{}", refused.stderr);
    }
    stop(dev).await;
}
