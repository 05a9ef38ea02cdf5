//! Asking before a bulk action, and showing what it does to the money.

use std::io::IsTerminal;

use anyhow::{Result, bail};

use super::output::{Output, Tabular, maybe, money, table};
use crate::config::ConfigError;
use crate::services::derive::correction::{Correction, NewMessage, NewTransfer};

#[derive(Clone, Copy, clap::Args)]
pub struct Consent {
    /// Show what would result, and change nothing
    #[arg(long)]
    pub dry_run: bool,
    /// Do not ask first
    #[arg(long, short)]
    pub yes: bool,
}

impl Consent {
    /// For an action on one thing that was named, which needs no question.
    pub fn implied_if(self, named: bool) -> Self {
        Self { yes: self.yes || named, ..self }
    }

    /// Runs `action` as a dry run and asks, unless a flag has settled it. Then runs it as agreed.
    pub async fn correct(self, out: Output, action: impl AsyncFn(bool) -> Result<Correction>) -> Result<()> {
        if !self.dry_run && !self.yes {
            self.require_terminal()?;
            let preview = action(true).await?;
            if preview.is_empty() {
                return out.show(&preview, describe);
            }
            self.ask(&describe(&preview))?;
        }
        out.show(&action(self.dry_run).await?, describe)
    }

    pub fn require_terminal(self) -> Result<(), ConfigError> {
        let remedy =
            "there is no terminal to ask at. Add --yes to go ahead, or --dry-run to see what would result.";
        if std::io::stdin().is_terminal() { Ok(()) } else { Err(ConfigError::new(remedy)) }
    }

    pub fn ask(self, preview: &str) -> Result<()> {
        eprint!("{preview}\n\nGo ahead? [y/N] ");
        let mut answer = String::new();
        std::io::stdin().read_line(&mut answer)?;
        if !matches!(answer.trim().to_lowercase().as_str(), "y" | "yes") {
            bail!("nothing was changed");
        }
        Ok(())
    }
}

pub fn count(number: u64, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

fn describe(correction: &Correction) -> String {
    if correction.is_empty() {
        return "There is nothing to change.".to_owned();
    }
    let counts = [
        (correction.events, "event"),
        (correction.payments, "payment"),
        (correction.balances_mended, "balance"),
        (correction.transfer_count, "new transfer"),
        (correction.message_count, "new message"),
    ];
    let counts: Vec<_> =
        counts.iter().filter(|(number, _)| *number > 0).map(|(number, noun)| count(*number, noun)).collect();
    let mut parts = vec![format!(
        "{} {}.",
        if correction.dry_run { "Dry run. Would affect:" } else { "Done:" },
        counts.join(", ")
    )];
    let more = |listed: usize, all: u64| match all - listed as u64 {
        0 => String::new(),
        rest => format!("\n… and {rest} more"),
    };
    if !correction.transfers.is_empty() {
        let totals = correction.totals.iter().flat_map(|(kind, sums)| {
            sums.iter().map(move |(currency, sum)| format!("{kind} {}", money(*sum, Some(currency))))
        });
        let (listed, rest) =
            (table(&correction.transfers), more(correction.transfers.len(), correction.transfer_count));
        parts.push(format!("{listed}{rest}\nIn all: {}", totals.collect::<Vec<_>>().join(", ")));
    }
    if !correction.messages.is_empty() {
        parts.push(table(&correction.messages) + &more(correction.messages.len(), correction.message_count));
    }
    parts.join("\n\n")
}

impl Tabular for NewTransfer {
    const HEADINGS: &[&str] = &["TRANSFER", ">AMOUNT", "PAYMENT", "ACCOUNT"];
    const NONE: &str = "";

    fn cells(&self) -> Vec<String> {
        vec![
            self.kind.to_owned(),
            money(self.amount, Some(self.currency)),
            self.payment_id.clone(),
            self.account.clone(),
        ]
    }
}

impl Tabular for NewMessage {
    const HEADINGS: &[&str] = &["MESSAGE", "PAYMENT"];
    const NONE: &str = "";

    fn cells(&self) -> Vec<String> {
        vec![self.kind.clone(), maybe(&self.payment_id)]
    }
}
