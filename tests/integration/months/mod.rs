//! Closing a month, and its exports.

mod beancount;
mod closing;
mod exchange;
mod layouts;
mod pages;
mod settled;
mod zones;

use std::collections::BTreeMap;

use chrono::DateTime;
use serde_json::{Value, json};

use crate::support::stripe::{charge, event, refund, with};
use crate::support::{App, Database, Finished};

const FORMATS: [&str; 4] = ["csv", "xero", "quickbooks", "beancount"];
const GROUPINGS: [&str; 3] = ["day", "payout", "transfer"];

/// A row of an export, by its headings.
type CsvRow = BTreeMap<String, String>;

fn unix_time(time: &str) -> i64 {
    DateTime::parse_from_rfc3339(time).unwrap().timestamp()
}

fn event_at(time: &str, kind: &str, object: Value) -> Value {
    let created = json!({"created": unix_time(time)});
    with(event(kind, with(object, created.clone())), created)
}

fn sale_at(time: &str, payment: &str, amount: i64) -> Value {
    event_at(time, "charge.succeeded", charge(payment, amount))
}

fn refund_at(time: &str, payment: &str, amount: i64) -> Value {
    let id = format!("re_{}", unix_time(time));
    event_at(time, "refund.created", refund(payment, &id, amount))
}

/// For a test that writes its transfers itself, and needs no service.
async fn without_service(changes: &str) -> App {
    let app = App::stopped(Database::new().await, changes);
    app.cli(&["migrate"]).await.success();
    app
}

/// Runs a command whose arguments have no blanks.
async fn run(app: &App, command: &str) -> Finished {
    app.cli(&Vec::from_iter(command.split(' '))).await
}

/// The error of a command that fails with status 1.
async fn refusal(app: &App, command: &str) -> String {
    let refused = run(app, command).await;
    assert_eq!((refused.code, &*refused.stdout), (1, ""), "{refused:?}");
    refused.stderr
}

async fn export(app: &App, month: &str, options: &str) -> String {
    let command = format!("journal export --month {month} {options}");
    run(app, &command).await.success().stdout
}

fn rows(text: &str) -> Vec<CsvRow> {
    let mut reader = csv::Reader::from_reader(text.as_bytes());
    reader.deserialize().map(Result::unwrap).collect()
}

/// Of an amount with two decimal places, or an empty cell.
fn cents(amount: &str) -> i64 {
    format!("{:0>1}", amount.replace('.', "")).parse().unwrap()
}

/// The sum of each account in an export for Xero, whose descriptions are our accounts' names.
fn xero_sums(text: &str) -> Value {
    let mut sums = BTreeMap::<String, i64>::new();
    for row in rows(text) {
        *sums.entry(row["Description"].clone()).or_default() += cents(&row["*Amount"]);
    }
    sums.retain(|_, sum| *sum != 0);
    json!(sums)
}

/// The statement that books a sale of the account `default` in the ledger.
fn insert_sale(payment: &str, time: &str, amount: i64, currency: &str, mode: &str) -> String {
    format!(
        "INSERT INTO hookledger.ledger_transfers
             (effect_key, inbox_id, provider, account, mode, payment_id, kind, debit_account,
              credit_account, amount, currency, effective_at)
         VALUES ('{payment}', 1, 'stripe', 'default', '{mode}', '{payment}', 'capture',
                 'provider_balance', 'sales', {amount}, '{currency}', '{time}')"
    )
}
