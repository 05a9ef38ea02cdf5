//! Bank statements, their matches, and the check that each payout reaches the bank.

mod any_order;
mod checks;
mod imports;
mod matching;
mod names;
mod overlaps;
mod pages;
mod texts;
mod unchecked;
mod whole_period;

use serde_json::Value;

use crate::support::App;
use crate::support::bank::{Entry, decimal};

const CSV_LAYOUT: &str = "
    [bank_accounts.main.csv]
    date = 'Date'
    amount = 'Amount'
    reference = 'Text'
    currency = 'USD'
    status = 'Status'
    booked_words = 'booked'
    pending_words = 'pending'
";

/// An app whose settlement has begun before January.
async fn settling_app(changes: &str) -> App {
    let app = App::with(changes).await;
    app.start_settlement("2025-12-01").await;
    app
}

fn csv(entries: &[Entry]) -> String {
    let mut text = "Date,Amount,Text,Status\n".to_owned();
    for (day, cents, reference) in entries {
        let sign = if *cents < 0 { "-" } else { "" };
        let amount = decimal(*cents, '.');
        text += &format!("2026-01-{day:02},{sign}{amount},{reference},booked\n");
    }
    text
}

/// `[payout, amount, basis]` of each match.
async fn matches(app: &App) -> Value {
    let select = "SELECT b.payout_id, amount, basis FROM hookledger.bank_entries b
        JOIN hookledger.bank_matches ON entry_id = id ORDER BY 1, 2";
    app.db.rows(select).await
}

/// `[payout, kind, difference]` of each open mismatch.
async fn gaps(app: &App) -> Value {
    let select =
        "SELECT payment_id, kind, theirs -> 'difference' AS difference FROM hookledger.mismatches
        WHERE resolved_at IS NULL ORDER BY 1, 2";
    app.db.rows(select).await
}

async fn in_bank(app: &App) -> i64 {
    let select = "SELECT coalesce(sum(balance), 0) FROM hookledger.journal_balances WHERE ledger_account = 'bank'";
    app.db.rows(select).await[0].as_i64().unwrap()
}

/// The ID of the first entry with this amount.
async fn entry_of(app: &App, amount: i64) -> String {
    let select = format!("SELECT min(id) FROM hookledger.bank_entries WHERE amount = {amount}");
    app.db.rows(&select).await[0].to_string()
}

/// All rows of the tables that an import writes.
async fn stored(app: &App) -> Vec<Value> {
    let mut tables = Vec::new();
    for table in [
        "bank_imports",
        "bank_uploaded_entries",
        "bank_statements",
        "bank_entry_records",
        "bank_sightings",
        "bank_matches",
        "payouts",
        "settlement_transfers",
        "mismatches",
        "messages",
    ] {
        let select = format!("SELECT t::text FROM hookledger.{table} t ORDER BY 1");
        tables.push(app.db.rows(&select).await);
    }
    tables
}
