//! Each released storage format is a dump in `tests/formats`, and must open whole for ever.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::support::stripe::{refunded, with};
use crate::support::{App, Database, Finished, PUBLIC_SQL, pg_program};

const FORMATS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/formats");

/// The columns of the contract that a release has, as the queries that read them.
pub async fn view_queries(db: &Database) -> Value {
    db.rows(&format!(
        "SELECT format('SELECT %s FROM hookledger.%s', string_agg(column_name, ', ' ORDER BY ordinal_position), table_name)
         FROM information_schema.columns WHERE table_schema = 'hookledger' AND table_name = ANY ({PUBLIC_SQL})
         GROUP BY table_name ORDER BY table_name"
    ))
    .await
}

pub async fn contents(db: &Database, queries: &Value) -> Vec<Value> {
    let mut contents = Vec::new();
    for query in queries.as_array().unwrap() {
        contents.push(
            db.rows(&format!(
                "SELECT v::text FROM ({}) v ORDER BY 1",
                query.as_str().unwrap()
            ))
            .await,
        );
    }
    contents
}

async fn dump(db: &Database) -> String {
    let mut pg_dump = pg_program(&db.postgres, "pg_dump");
    pg_dump.args([
        "--inserts",
        "--no-owner",
        "--no-comments",
        "--no-toast-compression",
        &db.url(),
    ]);
    let dump = Finished::run(pg_dump).await.success().stdout;
    // Without psql's own commands, and the setting that older servers do not know.
    let is_noise = |line: &str| {
        line.is_empty()
            || ["--", "\\", "SET transaction_timeout"]
                .iter()
                .any(|start| line.starts_with(start))
    };
    dump.lines()
        .filter(|line| !is_noise(line))
        .flat_map(|line| [line, "\n"])
        .collect()
}

async fn opens_whole_and_goes_on(dump: &str) {
    let mut app = App::stopped(Database::unmigrated().await, "retention.bodies = 'off'");
    app.db.execute(&format!("{dump} RESET ALL")).await;
    let (tables, queries) = (app.db.tables().await, view_queries(&app.db).await);
    app.db.assert_lived_in(&tables).await;
    let before = contents(&app.db, &queries).await;
    let last_message = app.db.rows("SELECT max(id) FROM hookledger.outbox").await[0].clone();

    let open_events = "SELECT array_agg(id)::text FROM hookledger.inbox WHERE status IN ('received', 'processing', 'retrying')";
    let open_events = app.db.rows(open_events).await[0]
        .as_str()
        .unwrap()
        .to_owned();

    app.cli(&["migrate"]).await.success();
    assert_eq!(contents(&app.db, &queries).await, before);
    app.cli(&["audit"]).await.success();

    app.serve(&[]).await;
    app.settle().await;
    assert_eq!(
        app.payment("pi_processing").await,
        json!(["captured", 100, 0, 0])
    );
    // The app hears of the events that were still open, and of nothing else.
    let news = format!("outbox WHERE id > {last_message}");
    assert_ne!(app.db.count(&news).await, 0);
    assert_eq!(
        app.db
            .count(&format!(
                "{news} AND (inbox_id = ANY ('{open_events}')) IS NOT TRUE"
            ))
            .await,
        0
    );
    let stored = "SELECT body FROM hookledger.inbox WHERE endpoint = 'shop' AND source = 'webhook' AND body IS NOT NULL";
    let (events, conflicts) = (app.db.count("inbox").await, app.db.count("conflicts").await);
    app.flood(
        sqlx::query_scalar::<_, Vec<u8>>(stored)
            .fetch_all(&app.db.pool)
            .await
            .unwrap(),
    )
    .await;
    assert_eq!(
        (app.db.count("inbox").await, app.db.count("conflicts").await),
        (events, conflicts)
    );

    let refund = |id, amount| {
        with(
            refunded("pi_many_refunds", id, amount),
            json!({"id": format!("evt_later_{id}")}),
        )
    };
    app.deliver([refund("re_0", 1), refund("re_new", 3)]).await;
    assert_eq!(
        app.payment("pi_many_refunds").await,
        json!(["partially_refunded", 1000, 20, 0])
    );
    app.cli(&["audit"]).await.success();
}

fn released() -> Vec<PathBuf> {
    std::fs::read_dir(FORMATS)
        .unwrap()
        .map(|file| file.unwrap().path())
        .collect()
}

#[tokio::test]
async fn every_released_format_opens_whole_and_goes_on() {
    assert!(!released().is_empty());
    for file in released() {
        opens_whole_and_goes_on(&std::fs::read_to_string(file).unwrap()).await;
    }
}

#[tokio::test]
async fn a_dump_of_todays_format_opens_whole_and_goes_on() {
    let dump = dump(&App::lived_in().await.db).await;
    opens_whole_and_goes_on(&dump).await;
    if let Some(name) = std::env::var_os("HOOKLEDGER_RECORD_FORMAT") {
        let mut file =
            std::fs::File::create_new(Path::new(FORMATS).join(name).with_extension("sql")).unwrap();
        std::io::Write::write_all(&mut file, dump.as_bytes()).unwrap();
    }
}
