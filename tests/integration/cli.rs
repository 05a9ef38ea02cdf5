//! The commands' output and exit statuses.

use serde_json::json;

use crate::support::stripe::{event, paid};
use crate::support::{App, Database, Finished};

#[tokio::test]
async fn everything_can_be_listed_and_shown_as_text_and_as_json() {
    let app = App::start().await;
    app.deliver([paid("pi_1", 1250)]).await;
    assert_eq!(app.post("shop", "not JSON").await, 200);
    app.settle().await;
    for (noun, id, text, key, value) in [
        (
            "events",
            "1",
            "charge.succeeded",
            "payment_id",
            json!("pi_1"),
        ),
        ("payments", "pi_1", "12.50 USD", "captured", json!(1250)),
        ("ledger", "1", "provider_balance", "amount", json!(1250)),
        (
            "dead-letters",
            "2",
            "unreadable",
            "reason",
            json!("unreadable"),
        ),
    ] {
        for args in [&[noun, "list"][..], &[noun, "show", id]] {
            assert!(
                app.cli(args).await.success().stdout.contains(text),
                "{args:?}"
            );
        }
        let rows = app.cli(&[noun, "list", "--json"]).await.json();
        assert_eq!(rows.as_array().unwrap().last().unwrap()[key], value);
        assert_eq!(
            app.cli(&[noun, "show", id, "--json"]).await.json()[key],
            value
        );
        assert_eq!(app.cli(&[noun, "show", "99"]).await.code, 1);
        assert_eq!(app.cli(&[noun, "list", "--limit=0"]).await.code, 2);
    }
    assert_eq!(
        app.cli(&["events", "show", "2", "--raw"]).await.stdout,
        "not JSON"
    );
}

#[tokio::test]
async fn send_health_and_verify_tell_success_from_failure_and_from_misuse() {
    let mut app = App::start().await;
    app.configure(&format!(
        "server.listen = '{}'\nadmin.listen = '{}'",
        app.server().public,
        app.server().admin
    ));
    let report = app
        .cli(&["send", "--count=3", "--json"])
        .await
        .success()
        .json();
    app.settle().await;
    assert_eq!(report["acknowledged"], app.db.count("inbox").await);
    assert_eq!(app.db.count("ledger_transfers").await, 3);
    assert_eq!(app.cli(&["send", "--url", &app.url("other")]).await.code, 1);
    assert_eq!(app.cli(&["send", "--endpoint=other"]).await.code, 2);
    assert_eq!(
        app.cli(&["health", "--ready", "--json"])
            .await
            .success()
            .json(),
        json!({"status": "ok"})
    );

    app.write("body", "{}");
    let unsigned = app
        .cli(&["verify", "--endpoint=shop", "--body-file=body", "--json"])
        .await;
    assert_eq!(
        (unsigned.code, &unsigned.json()["verified"]),
        (1, &json!(false))
    );
    assert_eq!(
        app.cli(&["verify", "--endpoint=shop", "--body-file=absent"])
            .await
            .code,
        2
    );
    app.configure("endpoints.shop.mode = 'live'");
    app.serve(&[]).await;
    assert_eq!(app.cli(&["send", "--endpoint=shop"]).await.code, 2);
}

#[tokio::test]
async fn terminal_escape_codes_in_an_event_are_shown_as_text() {
    let app = App::start().await;
    app.deliver([event("odd\u{202e}type", json!({"note": "\u{9b}2J"}))])
        .await;
    assert_eq!(app.post("shop", "\u{1b}[2Jwiped").await, 200);
    app.settle().await;
    for (args, shown) in [
        (&["events", "list"][..], r"odd\u{202e}type"),
        (&["events", "show", "1"], r"\u{9b}2J"),
        (&["dead-letters", "show", "2"], r"\u{1b}[2Jwiped"),
    ] {
        let text = app.cli(args).await.success().stdout;
        assert!(
            text.contains(shown) && !text.contains(['\u{1b}', '\u{9b}', '\u{202e}']),
            "{text:?}"
        );
    }
}

#[tokio::test]
async fn no_migrate_refuses_an_empty_database_until_two_migrates_at_once_have_filled_it() {
    let mut app = App::stopped(Database::unmigrated().await, "");
    let refused = app.cli(&["serve", "--no-migrate"]).await;
    assert!(
        refused.code == 1 && refused.stderr.contains("Run `hookledger migrate`"),
        "{refused:?}"
    );
    let (first, second) = tokio::join!(app.cli(&["migrate"]), app.cli(&["migrate"]));
    assert_eq!((first.code, second.code), (0, 0), "{first:?} {second:?}");
    assert_eq!(
        app.cli(&["migrate", "--json"]).await.json(),
        json!({"applied": 0})
    );
    app.serve(&["--no-migrate"]).await;
    app.deliver([paid("pi_1", 100)]).await;
}

#[tokio::test]
async fn intake_only_stores_and_a_worker_only_books() {
    let mut app = App::stopped(Database::new().await, "");
    app.serve(&["--role=intake"]).await;
    assert_eq!(app.post("shop", paid("pi_1", 100).to_string()).await, 200);
    app.server().signal(nix::sys::signal::Signal::SIGTERM);
    assert_eq!(app.server().exit_code().await, Some(0));
    assert_eq!(app.db.count("queue").await, 1);
    app.serve(&["--role=worker"]).await;
    app.db.wait_for_count("ledger_transfers", 1).await;
    assert_eq!(app.post("shop", paid("pi_2", 100).to_string()).await, 404);
}

#[tokio::test]
async fn bash_completes_a_command() {
    let app = App::stopped(Database::unmigrated().await, "");
    app.write(
        "completions",
        app.cli(&["completions", "bash"]).await.success().stdout,
    );
    let script = "source completions; COMP_WORDS=(hookledger dead-letters re); COMP_CWORD=2
        _hookledger hookledger re dead-letters; echo ${COMPREPLY[@]}";
    let mut bash = std::process::Command::new("bash");
    bash.args(["-c", script]).current_dir(&app.folder);
    assert_eq!(Finished::run(bash).await.stdout, "replay\n");
}
