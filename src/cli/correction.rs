//! Performing an operator's action: asking first if it is a bulk one, and showing what it does to the money.

use std::io::IsTerminal;

use anyhow::{Result, bail};

use super::CheckFailed;
use super::output::{Output, Tabular, maybe, money, printable, table};
use crate::config::ConfigError;
use crate::services::Context;
use crate::services::derive::correction::{Correction, NewMessage, NewTransfer};
use crate::services::recovery::{self, Action, Operator};

#[derive(Clone, clap::Args)]
pub struct Consent {
    /// Show what would result, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Do not ask first
    #[arg(long, short)]
    yes: bool,
    /// Why, for the record of actions
    #[arg(long = "why", visible_alias = "note", value_name = "TEXT")]
    why: Option<String>,
}

/// [`Consent`], for the commands in which `--reason` is not a filter.
#[derive(Clone, clap::Args)]
pub struct Reasoned {
    /// Why, for the record of actions
    #[arg(long, value_name = "TEXT")]
    reason: Option<String>,
    #[command(flatten)]
    consent: Consent,
}

/// Whoever runs the command. A container has no user name, so `HOOKLEDGER_OPERATOR` can give one.
pub fn operator(reason: Option<String>) -> Operator {
    let named = ["HOOKLEDGER_OPERATOR", "SUDO_USER", "USER"]
        .into_iter()
        .find_map(|name| std::env::var(name).ok());
    Operator {
        name: named.unwrap_or_else(|| format!("user {}", nix::unistd::getuid())),
        via: "cli",
        reason,
    }
}

impl Reasoned {
    pub async fn perform(self, context: &Context, out: Output, action: Action) -> Result<()> {
        Consent {
            why: self.reason.or(self.consent.why),
            ..self.consent
        }
        .perform(context, out, action)
        .await
    }
}

impl Consent {
    pub async fn perform(self, context: &Context, out: Output, action: Action) -> Result<()> {
        let operator = operator(self.why);
        let has_terminal = std::io::stdin().is_terminal();
        // The service prunes by itself, so a script needs no leave for that.
        let asks_first = action.is_bulk() || (has_terminal && matches!(action, Action::Prune {}));
        if asks_first && !self.dry_run && !self.yes {
            if !has_terminal {
                let remedy = "there is no terminal to ask at. Add --yes to go ahead, or --dry-run to see what would result.";
                return Err(ConfigError::new(remedy).into());
            }
            eprint!(
                "{}\n\nGo ahead? [y/N] ",
                describe(&recovery::perform(context, &operator, &action, true).await?)
            );
            let mut answer = String::new();
            std::io::stdin().read_line(&mut answer)?;
            if !matches!(answer.trim().to_lowercase().as_str(), "y" | "yes") {
                bail!("nothing was changed");
            }
        }
        let correction = recovery::perform(context, &operator, &action, self.dry_run).await?;
        out.show(&correction, describe)?;
        if correction.unmended == 0 || self.dry_run {
            Ok(())
        } else {
            Err(CheckFailed.into())
        }
    }
}

fn describe(correction: &Correction) -> String {
    let mut parts = vec![format!(
        "{}: {}.",
        if correction.dry_run {
            "Dry run"
        } else {
            "Done"
        },
        correction.summary()
    )];
    let more = |listed: usize, all: u64| match all - listed as u64 {
        0 => String::new(),
        rest => format!("\n… and {rest} more"),
    };
    if !correction.transfers.is_empty() {
        let totals = correction.totals.iter().flat_map(|(kind, sums)| {
            sums.iter()
                .map(move |(currency, sum)| format!("{kind} {}", money(*sum, Some(currency))))
        });
        let (listed, rest) = (
            table(&correction.transfers),
            more(correction.transfers.len(), correction.transfer_count),
        );
        parts.push(format!(
            "{listed}{rest}\nIn all: {}",
            totals.collect::<Vec<_>>().join(", ")
        ));
    }
    if !correction.messages.is_empty() {
        parts.push(
            table(&correction.messages)
                + &more(correction.messages.len(), correction.message_count),
        );
    }
    if correction.dry_run && correction.unannounced_sales > 0 {
        parts.push(
            "With --announce-sales, your app hears of the old sales too, and may ship them."
                .to_owned(),
        );
    }
    if !correction.problems.is_empty() {
        let problems: Vec<_> = correction
            .problems
            .iter()
            .map(|problem| printable(problem))
            .collect();
        parts.push(problems.join("\n") + &more(problems.len(), correction.unmended));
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
