//! `bank`.

use std::fs::File;
use std::path::PathBuf;

use anyhow::{Result, bail};

use super::correction::ConsentWithReason;
use super::environment::Environment;
use super::output::Output;
use super::views::ListCommand;
use crate::config::{ConfigError, Name};
use crate::services::bank::upload::{self, BankFile};
use crate::services::bank::{Pair, family_of};
use crate::services::browse::bank::{BankEntry, BankImport};
use crate::services::browse::bank_suggestions::Suggestion;
use crate::services::recovery::Action;
use crate::services::{Context, Error};

#[derive(clap::Subcommand)]
pub enum Bank {
    /// Import a statement in CAMT.053, MT940, OFX, BAI2 or CSV, and match its deposits
    #[command(after_help = "Example: hookledger bank import january.xml --bank-account main")]
    Import(Import),
    /// List the entries of the statements, the last imported first
    #[command(after_help = "Example: hookledger bank list --unmatched --from 2026-01-01")]
    List(ListCommand<BankEntry>),
    /// List the imported files, newest first
    #[command(after_help = "Example: hookledger bank imports")]
    Imports(ListCommand<BankImport>),
    /// Remove the entries that only this import has, and reverse their deposits
    #[command(after_help = "Example: hookledger bank take-back 3 --dry-run")]
    TakeBack {
        /// Its ID in `bank imports`
        import: i64,
        #[command(flatten)]
        consent: ConsentWithReason,
    },
    /// List the entries that could be a payout's, and need your word
    #[command(after_help = "Example: hookledger bank suggestions")]
    Suggestions(ListCommand<Suggestion>),
    /// Say that an entry is a payout's deposit, or its return
    #[command(after_help = "Example: hookledger bank match 42 po_1OaFDbEcg9tTZuTg")]
    Match(PairCommand),
    /// Say that an entry is not the payout's that it is matched with
    #[command(after_help = "Example: hookledger bank unmatch 42")]
    Unmatch {
        /// Its ID in `bank list`
        entry: i64,
        #[command(flatten)]
        consent: ConsentWithReason,
    },
    /// Say that an entry is not the payout's that it is suggested for
    #[command(after_help = "Example: hookledger bank reject 42 po_1OaFDbEcg9tTZuTg")]
    Reject(PairCommand),
}

#[derive(clap::Args)]
pub struct Import {
    /// The file, as the bank gives it
    file: PathBuf,
    /// Your name for the account. A file with several accounts gives NAME/number
    #[arg(long, value_name = "NAME", value_parser = bank_account_name)]
    bank_account: String,
    /// Import a file whose entries do not lead from its opening to its closing balance
    #[arg(long)]
    accept_unbalanced: bool,
    #[command(flatten)]
    consent: ConsentWithReason,
}

#[derive(clap::Args)]
pub struct PairCommand {
    /// Its ID in `bank list`
    entry: i64,
    /// The provider's ID of the payout
    payout: String,
    /// The payout's provider, if several have this ID
    #[arg(long)]
    provider: Option<String>,
    /// The payout's account, if several have this ID
    #[arg(long)]
    account: Option<String>,
    #[command(flatten)]
    consent: ConsentWithReason,
}

impl Bank {
    pub async fn run(self, env: &Environment) -> Result<()> {
        let context = env.connect().await?;
        let out = env.out;
        match self {
            Self::Import(import) => import.run(&context, out).await,
            Self::List(list) => list.run(&context, out).await,
            Self::Imports(list) => list.run(&context, out).await,
            Self::Suggestions(list) => list.run(&context, out).await,
            Self::TakeBack { import, consent } => {
                let action = Action::TakeBackImport { import };
                consent.perform(&context, out, action).await
            }
            Self::Match(pair) => pair.run(&context, out, Action::MatchEntry).await,
            Self::Reject(pair) => pair.run(&context, out, Action::RejectSuggestion).await,
            Self::Unmatch { entry, consent } => {
                let action = Action::UnmatchEntry { entry };
                consent.perform(&context, out, action).await
            }
        }
    }
}

impl Import {
    async fn run(self, context: &Context, out: Output) -> Result<()> {
        let path = self.file;
        let content = File::open(&path).map_err(|error| {
            ConfigError::new(format!("cannot read {}: {error}", path.display()))
        })?;
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let file = BankFile {
            content,
            name: name.into_owned(),
            bank_account: self.bank_account,
            accept_unbalanced: self.accept_unbalanced,
        };

        let import = match upload::store(context, file).await {
            Err(Error::Invalid(problem)) => bail!(ConfigError::new(problem)),
            stored => stored?,
        };
        let action = Action::ImportStatement { import };
        let result = self.consent.perform(context, out, action).await;

        // After a dry run or a failure. If this fails too, the upload expires.
        _ = upload::remove(context, import).await;
        result
    }
}

impl PairCommand {
    async fn run(self, context: &Context, out: Output, action: fn(Pair) -> Action) -> Result<()> {
        let pair = Pair {
            entry: self.entry,
            payout_id: self.payout,
            provider: self.provider,
            account: self.account,
        };
        self.consent.perform(context, out, action(pair)).await
    }
}

fn bank_account_name(typed: &str) -> Result<String, String> {
    let family = family_of(typed).to_owned();
    Name::try_from(family).map_err(|problem| format!("it {problem}"))?;
    Ok(typed.to_owned())
}
