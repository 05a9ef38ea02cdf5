//! `hookledger drill`, and the ways in which `send` can misbehave.

use serde_json::json;

use crate::support::{App, Finished};

#[tokio::test]
#[ignore = "takes most of a minute"]
async fn the_short_drill_passes_and_leaves_the_users_database_alone() {
    let app = App::start().await;
    let mut drill = app.command(&["drill", "--seed", "1"]);
    drill.envs(
        std::env::vars().filter(|(name, _)| ["PATH", "HOOKLEDGER_PG_BIN"].contains(&name.as_str())),
    );
    let drilled = Finished::run(drill).await;
    let mut differing = drilled
        .stdout
        .lines()
        .filter(|line| line.starts_with("DIFFERS"));
    assert_eq!(differing.next(), None);
    println!("{}", drilled.success().stdout);
    assert_eq!(app.db.count("inbox").await, 0);
}

#[tokio::test]
async fn send_repeats_shuffles_alters_ages_and_loses_webhooks() {
    let app = App::start().await;
    let url = app.url("shop");
    let send = async |flags: &str| {
        let args: Vec<_> = ["send", "--json", "--url", &url]
            .into_iter()
            .chain(flags.split(' '))
            .collect();
        let report = app.cli(&args).await.json();
        json!([report["answers"], report["dropped"]])
    };
    assert_eq!(send("--alter-byte").await, json!([{"401": 4}, 0]));
    assert_eq!(send("--age 10m").await, json!([{"401": 4}, 0]));
    assert_eq!(send("--story lost-webhook").await, json!([{}, 4]));
    assert_eq!(
        send("--story refunded --seed 1 --repeat 3 --shuffle --delay 1ms").await,
        json!([{"200": 18}, 0])
    );
    app.settle().await;
    assert_eq!(
        app.db.rows("SELECT status FROM hookledger.payments").await,
        json!(["refunded"])
    );
    assert_ne!(
        app.db
            .rows("SELECT event_type FROM hookledger.inbox ORDER BY id")
            .await[0],
        "payment_intent.created"
    );
    assert_eq!(app.db.count("inbox").await, 6);
}
