//! `ledger export`.

use serde_json::{Value, json};

use crate::support::App;
use crate::support::stripe::{charge, event, with};

fn sale(payment: &str, at: &str, currency: &str, reference: &str) -> Value {
    let charge = with(
        charge(payment, 18_600),
        json!({"currency": currency, "metadata": {"order_id": reference}}),
    );
    with(
        event("charge.succeeded", charge),
        json!({"created": chrono::DateTime::parse_from_rfc3339(at).unwrap().timestamp()}),
    )
}

async fn columns(app: &App, args: &[&str], names: &[&str]) -> Vec<String> {
    let text = app
        .cli(&[&["ledger", "export"], args].concat())
        .await
        .success()
        .stdout;
    assert!(text.starts_with('\u{feff}') && text.ends_with("\r\n"));
    let delimiter = if args.contains(&"--decimal-comma") {
        b';'
    } else {
        b','
    };
    let mut reader = csv::ReaderBuilder::new()
        .delimiter(delimiter)
        .from_reader(text.as_bytes());
    let rows = reader
        .deserialize::<std::collections::HashMap<String, String>>()
        .map(Result::unwrap);
    rows.map(|row| {
        names
            .iter()
            .map(|name| row[*name].as_str())
            .collect::<Vec<_>>()
            .join(" | ")
    })
    .collect()
}

#[tokio::test]
async fn a_month_begins_and_ends_by_the_zones_clocks() {
    let app = App::start().await;
    app.deliver([
        sale("pi_1", "2026-02-28T22:59:59Z", "usd", "before"),
        sale("pi_2", "2026-02-28T23:00:00Z", "kwd", "first"),
        sale(
            "pi_3",
            "2026-03-31T21:59:59Z",
            "jpy",
            "last, in summer time",
        ),
        sale("pi_4", "2026-03-31T22:00:00Z", "usd", "after"),
    ])
    .await;
    let names = ["date", "time", "amount", "reference"];
    let march = columns(
        &app,
        &["--month", "2026-03", "--time-zone", "europe/berlin"],
        &names,
    )
    .await;
    assert_eq!(
        march,
        [
            "2026-03-01 | 00:00:00 | 18.600 | first",
            "2026-03-31 | 23:59:59 | 18600 | last, in summer time"
        ]
    );
    let day = columns(
        &app,
        &[
            "--from",
            "2026-02-28",
            "--to",
            "2026-02-28",
            "--decimal-comma",
        ],
        &["amount"],
    )
    .await;
    assert_eq!(day, ["186,00", "18,600"]);
    assert_eq!(
        app.cli(&["ledger", "export", "--month", "2026-03", "--json"])
            .await
            .success()
            .json()
            .as_array()
            .unwrap()
            .len(),
        2
    );
    assert_eq!(
        app.cli(&[
            "ledger",
            "export",
            "--month",
            "2026-03",
            "--time-zone",
            "+09:00"
        ])
        .await
        .code,
        2
    );
}

#[tokio::test]
async fn a_reference_stays_text_in_a_spreadsheet() {
    let app = App::start().await;
    let cases = [
        ("=1+1", "'=1+1"),
        ("@SUM(A1)", "'@SUM(A1)"),
        ("a;=1+1", "a =1+1"),
        ("00123", "'00123"),
        ("1E5", "'1E5"),
        ("1234567890123456", "'1234567890123456"),
        ("MAR-1", "'MAR-1"),
        ("1042", "1042"),
        ("#1001", "#1001"),
        ("3f2b8c1e-77aa-4d10", "3f2b8c1e-77aa-4d10"),
        ("주문 \"7\"", "주문 \"7\""),
    ];
    app.deliver(
        cases
            .iter()
            .enumerate()
            .map(|(n, case)| sale(&format!("pi_{n}"), "2026-01-01T00:00:00Z", "usd", case.0)),
    )
    .await;
    assert_eq!(
        columns(&app, &["--month", "2026-01"], &["reference"]).await,
        cases.map(|case| case.1)
    );
}
