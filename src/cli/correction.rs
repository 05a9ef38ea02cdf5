//! Performing an operator's action: asking first if it is a bulk one, and showing what it does to
//! the money.

use std::io::{self, IsTerminal};

use anyhow::{Result, bail};

use super::CheckFailed;
use super::effects::describe;
use super::output::Output;
use crate::config::ConfigError;
use crate::services::correction::Correction;
use crate::services::record::Operator;
use crate::services::recovery::{self, Action};
use crate::services::run::Run;
use crate::services::{Context, Error, previews};

/// The first of these that is set names the operator, as a claim. A container has no user name, so
/// `HOOKLEDGER_OPERATOR` can give one.
const OPERATOR_VARIABLES: [&str; 3] = ["HOOKLEDGER_OPERATOR", "SUDO_USER", "USER"];

// The flags of every command that performs an action.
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
pub struct ConsentWithReason {
    /// Why, for the record of actions
    #[arg(long, value_name = "TEXT")]
    reason: Option<String>,
    #[command(flatten)]
    consent: Consent,
}

/// Whoever runs the command.
pub fn operator(reason: Option<String>) -> Operator {
    let from_environment = OPERATOR_VARIABLES
        .into_iter()
        .find_map(|variable| std::env::var(variable).ok());
    let name = from_environment.unwrap_or_else(|| format!("user {}", nix::unistd::getuid()));
    Operator {
        identity: None,
        claimed_name: Some(name),
        via: "cli",
        reason,
    }
}

impl ConsentWithReason {
    pub async fn perform(self, context: &Context, out: Output, action: Action) -> Result<()> {
        let mut consent = self.consent;
        if self.reason.is_some() {
            consent.why = self.reason;
        }
        consent.perform(context, out, action).await
    }
}

impl Consent {
    pub async fn perform(self, context: &Context, out: Output, action: Action) -> Result<()> {
        let operator = operator(self.why);
        if let Err(Error::Invalid(problem)) =
            recovery::check_request(&context.config, &operator, &action)
        {
            bail!(ConfigError::new(problem));
        }

        let correction = if self.dry_run {
            recovery::perform(context, &operator, &action, &Run::dry()).await?
        } else if needs_confirmation(&action) && !self.yes {
            ask_and_perform(context, &operator, &action).await?
        } else {
            recovery::perform(context, &operator, &action, &Run::without_preview()).await?
        };
        out.show(&correction, describe)?;

        let found = correction.found.as_ref();
        let has_found_nothing = found.is_some_and(|found| found.payments.is_empty());
        if has_found_nothing || (correction.unmended > 0 && !self.dry_run) {
            return Err(CheckFailed.into());
        }
        Ok(())
    }
}

fn needs_confirmation(action: &Action) -> bool {
    // A script needs no leave for these. The service prunes by itself, and a month that is in
    // doubt closes only with --accept.
    let is_routine = matches!(action, Action::Prune {} | Action::CloseMonth { .. });
    action.is_bulk() || (is_routine && io::stdin().is_terminal())
}

/// Shows a preview, and confirms it if the operator agrees. If it is out of date by then, it shows
/// a new one.
async fn ask_and_perform(
    context: &Context,
    operator: &Operator,
    action: &Action,
) -> Result<Correction> {
    if !io::stdin().is_terminal() {
        let remedy = "there is no terminal to ask at. Add --yes to go ahead, or --dry-run to see \
                      what would result.";
        return Err(ConfigError::new(remedy).into());
    }

    let mut refusal = "nothing was changed";
    loop {
        let preview = previews::create(context, operator, action.clone()).await?;
        eprint!("{}\n\nGo ahead? [y/N] ", describe(&preview.shown));
        if !agrees()? {
            bail!(refusal);
        }

        match previews::confirm(context, operator, &preview).await {
            Err(error) if error.is_outdated() => eprintln!("\nStopped: {error}.\n"),
            result => return Ok(result?),
        }
        refusal = "nothing more was changed";
    }
}

fn agrees() -> io::Result<bool> {
    let mut answer = String::new();
    io::stdin().read_line(&mut answer)?;
    Ok(matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"))
}
