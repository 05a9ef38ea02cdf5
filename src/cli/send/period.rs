//! What `send --days` prints: the truth of the period, and the commands that lead to the same.

use std::path::Path;

use crate::cli::output::{money, table};
use crate::providers::endpoint::Endpoint;
use crate::testkit::provider::{SentFault, SentPeriod, TrueBalance};
use crate::views::{Column, Row};

/// More reports than this get one command, as an example.
const REPORTS_LISTED: usize = 3;

pub fn describe(period: &SentPeriod, endpoint: &Endpoint) -> String {
    let account = match &period.sub_account {
        Some(id) => format!(", in the connected account {id}"),
        None => String::new(),
    };
    let mut parts = vec![format!(
        "What {} payments and {} payouts come to{account}:\n{}",
        period.payments,
        period.payouts,
        table(&period.balances)
    )];
    if !period.faults.is_empty() {
        parts.push(format!("What went wrong:\n{}", table(&period.faults)));
    }
    parts.push(format!(
        "Follow the money:\n{}",
        next_commands(period, endpoint).join("\n")
    ));
    parts.join("\n\n")
}

fn next_commands(period: &SentPeriod, endpoint: &Endpoint) -> Vec<String> {
    let has_api = endpoint
        .provider
        .settlement()
        .is_some_and(|of| of.api().is_some());
    let endpoint = endpoint.name.as_str();
    let import = |file: &Path| {
        let file = quoted(file);
        format!("  hookledger settlement import --endpoint {endpoint} --file {file}")
    };
    let imports = match &period.reports[..] {
        [] if !has_api => {
            vec![
                "  # Its lines are only in reports, which --write-settlement-reports writes"
                    .to_owned(),
            ]
        }
        [first, others @ ..] if others.len() >= REPORTS_LISTED => {
            vec![format!(
                "{}  # and the {} others",
                import(first),
                others.len()
            )]
        }
        few => few.iter().map(|file| import(file)).collect(),
    };
    let mut commands = Vec::from_iter(has_api.then(|| sync_command(period, endpoint)));
    commands.extend(imports);

    // Each period has a bank account of its own.
    let owner = period.sub_account.as_deref().unwrap_or(endpoint);
    for statement in &period.statements {
        let file = quoted(&statement.file);
        let currency = statement.currency.to_lowercase();
        commands.push(format!(
            "  hookledger bank import {file} --bank-account {owner}-{currency}"
        ));
    }
    commands.push("  hookledger payouts list".to_owned());
    commands
}

fn sync_command(period: &SentPeriod, endpoint: &str) -> String {
    let since = period.since;
    let command = format!("  hookledger settlement sync --endpoint {endpoint} --since {since}");
    match &period.sub_account {
        Some(id) => format!("{command} --sub-account {id}"),
        None => command,
    }
}

/// The path as one word of a shell.
fn quoted(file: &Path) -> String {
    let text = file.display().to_string();
    let is_plain =
        |character: char| character.is_ascii_alphanumeric() || "/._-".contains(character);
    if text.chars().all(is_plain) {
        return text;
    }
    format!("'{}'", text.replace('\'', r"'\''"))
}

impl Row for TrueBalance {
    const IF_EMPTY: &str = "";

    fn columns(&self) -> Vec<Column> {
        vec![
            Column::new("Ledger account", self.ledger_account),
            Column::new("Balance", money(self.balance, Some(self.currency))).right(),
        ]
    }
}

impl Row for SentFault {
    const IF_EMPTY: &str = "";

    fn columns(&self) -> Vec<Column> {
        vec![
            Column::new("Fault", self.fault.to_string()),
            Column::new("Amount", money(self.amount, Some(self.currency))).right(),
            Column::new("Payout", self.payout_ids.join(", ")),
        ]
    }
}
