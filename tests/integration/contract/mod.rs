//! All that a program can rely on, read from the running product and compared with `tests/contract.txt`.

mod json_keys;
mod json_output;
pub mod message_types;

use std::collections::BTreeSet;
use std::sync::Mutex;

use serde_json::{Value, json};

use crate::support::billing::{invoice, invoice_payment};
use crate::support::receiver::Receiver;
use crate::support::stripe::{charge, event, with};
use crate::support::{App, Database, PUBLIC_SQL};

const SNAPSHOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/contract.txt");

/// The drill is slow, so the lines that start like this have a test of their own.
const DRILL_LINES: &str = "json hookledger drill ";

/// Each table of the configuration, as the prefix of its keys.
const CONFIG_TABLES: [&str; 17] = [
    "",
    "server.",
    "admin.",
    "admin.oidc.",
    "worker.",
    "retention.",
    "attention.",
    "telemetry.",
    "endpoints.NAME.",
    "endpoints.NAME.api.",
    "endpoints.NAME.api.key.",
    "endpoints.NAME.hmac.",
    "destinations.NAME.",
    "destinations.NAME.tls.",
    "destinations.NAME.smtp.",
    "bank_accounts.NAME.",
    "bank_accounts.NAME.csv.",
];

async fn commands_and_flags(app: &App) -> Vec<String> {
    let (mut lines, mut commands) = (Vec::new(), vec![String::new()]);
    while let Some(command) = commands.pop() {
        let args: Vec<_> = command.split_whitespace().chain(["-h"]).collect();
        let help = app.cli(&args).await.success().stdout;
        let listed = help
            .split_once("Commands:\n")
            .map_or("", |(_, rest)| rest)
            .lines();
        let names = listed
            .take_while(|line| !line.is_empty())
            .filter_map(|line| line[2..].split(' ').next());
        commands.extend(
            names
                .filter(|name| !["", "help"].contains(name))
                .map(|name| format!("{command} {name}")),
        );
        let options = help
            .lines()
            .filter(|line| line.starts_with("      --") || line.starts_with("  -"));
        let usages = options.filter_map(|line| line.trim().split("  ").next());
        let is_global = |usage: &str| {
            ["--config", "--json", "-h,"]
                .iter()
                .any(|flag| usage.starts_with(flag))
        };
        for usage in usages.filter(|usage| command.is_empty() || !is_global(usage)) {
            lines.push(format!("command hookledger{command} {usage}"));
        }
        lines.push(format!("command hookledger{command}"));
    }
    lines
}

async fn config_keys() -> Vec<String> {
    let (app, mut lines) = (App::stopped(Database::unmigrated().await, ""), Vec::new());
    for table in CONFIG_TABLES {
        app.write("hookledger.toml", format!("{table}unknown = 1"));
        let error = app.cli(&["migrate"]).await.stderr;
        let (_, known) = error.split_once("expected").expect(&error);
        lines.extend(
            known
                .split('`')
                .skip(1)
                .step_by(2)
                .map(|key| format!("config {table}{key}")),
        );
    }
    lines
}

/// Each leaf of an OpenAPI value that is not prose. Lists are sets, so that they can grow anywhere.
fn leaves(path: &str, value: &Value, lines: &mut Vec<String>) {
    match value {
        Value::Object(members) => {
            let path = members
                .get("name")
                .and_then(Value::as_str)
                .map_or(path.to_owned(), |name| format!("{path} {name}"));
            let is_prose = |key: &str, value: &Value| match key {
                "description" | "summary" | "title" | "name" | "format" => value.is_string(),
                _ => key == "required" && value.is_array(),
            };
            for (key, value) in members.iter().filter(|(key, value)| !is_prose(key, value)) {
                let is_noise =
                    ["properties", "schema", "content", "application/json"].contains(&key.as_str());
                leaves(
                    &if is_noise {
                        path.clone()
                    } else {
                        format!("{path} {key}")
                    },
                    value,
                    lines,
                );
            }
        }
        Value::Array(values) => values.iter().for_each(|value| leaves(path, value, lines)),
        leaf => lines.push(format!("{path} {leaf}")),
    }
}

async fn routes(app: &App) -> Vec<String> {
    let api: Value = app
        .admin("/api/v1/openapi.json")
        .send()
        .await
        .unwrap()
        .json()
        .await
        .unwrap();
    let mut lines = Vec::new();
    leaves("route", &api["paths"], &mut lines);
    leaves("schema", &api["components"]["schemas"], &mut lines);
    for (port, address) in [
        ("public", &app.server().public),
        ("admin", &app.server().admin),
    ] {
        for path in ["/healthz", "/readyz", "/metrics", "/webhooks/shop"] {
            let status = app
                .http
                .get(format!("http://{address}{path}"))
                .send()
                .await
                .unwrap()
                .status();
            lines.push(format!("route {port} GET {path} {}", status.as_u16()));
        }
    }
    lines
}

async fn metrics(app: &App) -> Vec<String> {
    // It is counted beside the scrape.
    app.wait_for_metric(r#"subscriptions{status="active",mode="test"}"#, |_| true)
        .await;
    let text = app
        .admin("/metrics")
        .send()
        .await
        .unwrap()
        .text()
        .await
        .unwrap();
    let mut lines = Vec::new();
    for line in text.lines() {
        if let Some(name_and_type) = line.strip_prefix("# TYPE ") {
            lines.push(format!("metric {name_and_type}"));
        } else if let Some((name, labels)) = line.split_once('{').filter(|_| !line.starts_with('#'))
        {
            let names = labels.split(',').filter_map(|label| label.split_once('='));
            lines.extend(names.map(|(label, _)| format!("metric {name} label {label}")));
        }
    }
    lines
}

async fn sql_columns(db: &Database) -> Vec<String> {
    let select = format!(
        "SELECT format('sql %s.%s %s', table_name, column_name, data_type) FROM information_schema.columns
         WHERE table_schema = 'hookledger' AND table_name = ANY ({PUBLIC_SQL})"
    );
    serde_json::from_value(db.rows(&select).await).unwrap()
}

async fn messages(app: &App, receiver: &Receiver) -> Vec<String> {
    let ordered = with(
        charge("pi_1", 100),
        json!({"metadata": {"order_id": "1042"}}),
    );
    // With its links known beforehand, no field of the payment's message is null.
    app.deliver([
        event("invoice.paid", invoice("in_1", "sub_1", "paid")),
        invoice_payment("in_1", "pi_1"),
        event("charge.succeeded", ordered),
    ])
    .await;
    let pushed = receiver.wait_for(1).await.remove(0);
    let feed: Value = app
        .admin("/api/v1/messages")
        .send()
        .await
        .unwrap()
        .json()
        .await
        .unwrap();
    let mut lines: Vec<_> = pushed
        .headers
        .keys()
        .map(|name| format!("message header {name}"))
        .collect();
    let message = pushed.json();
    for (place, object) in [
        ("body", &message),
        ("data", &message["data"]),
        ("feed", &feed["messages"][0]),
    ] {
        for (field, value) in object.as_object().unwrap() {
            let kind = match value {
                Value::String(_) => "text",
                Value::Number(_) => "number",
                Value::Object(_) => "object",
                other => panic!("{field} is {other}"),
            };
            lines.push(format!("message {place} {field} {kind}"));
        }
    }
    lines
}

/// Compares `today` with the recorded lines that `is_own` picks. Recording leaves the others as they are.
fn compare_or_record(today: BTreeSet<String>, is_own: impl Fn(&str) -> bool) {
    // Two tests that record at once must not undo each other's lines.
    static FILE: Mutex<()> = Mutex::new(());
    let _lock = FILE.lock().unwrap_or_else(|poisoned| poisoned.into_inner());

    let snapshot = std::fs::read_to_string(SNAPSHOT).unwrap();
    let (recorded, others): (BTreeSet<String>, BTreeSet<String>) = snapshot
        .lines()
        .map(str::to_owned)
        .partition(|line| is_own(line));

    let gone: Vec<_> = recorded.difference(&today).collect();
    assert!(
        gone.is_empty(),
        "programs rely on these, so they must stay: {gone:#?}"
    );

    if std::env::var_os("HOOKLEDGER_RECORD_CONTRACT").is_some() {
        let text: String = today
            .union(&others)
            .map(|line| format!("{line}\n"))
            .collect();
        return std::fs::write(SNAPSHOT, text).unwrap();
    }

    let new: Vec<_> = today.difference(&recorded).collect();
    assert!(
        new.is_empty(),
        "to promise these for good, run this with HOOKLEDGER_RECORD_CONTRACT=1: {new:#?}"
    );
}

#[tokio::test]
async fn nothing_released_is_gone_and_all_that_is_new_is_recorded() {
    let receiver = Receiver::accepting().await;
    let app = App::with(&receiver.destination("app", "")).await;
    let providers = app.json(&["providers"]).await;

    let commands = commands_and_flags(&app).await;
    let json_keys = json_output::of_all_but_the_drill().await;
    json_keys.assert_covers(&commands);

    let today: BTreeSet<String> = [
        commands,
        json_keys.into_lines(),
        config_keys().await,
        providers
            .as_array()
            .unwrap()
            .iter()
            .map(|provider| format!("provider {}", provider["name"]))
            .collect(),
        routes(&app).await,
        messages(&app, &receiver).await,
        message_types::as_received().await,
        metrics(&app).await,
        sql_columns(&app.db).await,
    ]
    .into_iter()
    .flatten()
    .collect();
    compare_or_record(today, |line| !line.starts_with(DRILL_LINES));
}

#[tokio::test]
#[ignore = "runs the drill"]
async fn the_drills_json_keeps_its_keys() {
    let today = json_output::of_the_drill().await.into_lines();
    compare_or_record(today.into_iter().collect(), |line| {
        line.starts_with(DRILL_LINES)
    });
}

#[tokio::test]
async fn each_public_table_and_some_of_its_columns_have_comments() {
    let bare = format!(
        "SELECT name FROM unnest({PUBLIC_SQL}::text[]) name
         WHERE (SELECT count(DISTINCT objsubid > 0) FROM pg_description WHERE objoid = ('hookledger.' || name)::regclass) < 2"
    );
    assert_eq!(Database::new().await.rows(&bare).await, json!([]));
}
