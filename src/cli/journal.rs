//! `journal`.

use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, bail};
use tempfile::NamedTempFile;

use super::correction::operator;
use super::environment::Environment;
use super::output::printable;
use crate::config::ConfigError;
use crate::domain::accounting::month::Month;
use crate::services::browse::Scope;
use crate::services::months::reading;
use crate::views::exports::{self, DaysOptions, ExportOptions, Files};

#[derive(clap::Subcommand)]
pub enum Journal {
    /// Write a month's entries for a spreadsheet, Xero, QuickBooks or beancount
    ///
    /// Without --mode it writes the live money, or the test money if the journal has no other.
    #[command(
        after_help = "Example: hookledger journal export --month 2026-01 --format xero \
                      --by payout --output january.csv"
    )]
    Export {
        /// The month
        #[arg(long, value_name = "YYYY-MM")]
        month: Month,
        #[command(flatten)]
        options: ExportOptions,
        /// Write to this file, not to standard output. Several get numbers, as in january-1.csv
        #[arg(long, short, value_name = "FILE")]
        output: Option<PathBuf>,
    },
    /// Show sales, refunds and fees by day, in the time zone of [accounting]
    #[command(after_help = "Example: hookledger journal days --month 2026-01")]
    Days {
        /// The month
        #[arg(long, value_name = "YYYY-MM")]
        month: Month,
        /// Write CSV. So do --output and --decimal-comma
        #[arg(long)]
        csv: bool,
        #[command(flatten)]
        options: DaysOptions,
        /// Write to this file, not to standard output
        #[arg(long, short, value_name = "FILE")]
        output: Option<PathBuf>,
    },
    /// The balance of each account of the journal, as debits less credits
    #[command(after_help = "Example: hookledger journal balances --mode live")]
    Balances(Scope),
    /// Each month's fees, and their share of what was captured
    #[command(after_help = "Example: hookledger journal fees --provider stripe")]
    Fees(Scope),
}

impl Journal {
    pub async fn run(self, env: &Environment) -> Result<()> {
        let context = env.connect().await?;
        match self {
            Self::Export { .. } if env.out.json => {
                bail!(ConfigError::new(
                    "an export is no JSON. Choose its --format, or query the view `journal`."
                ))
            }
            Self::Export {
                month,
                options,
                output,
            } => {
                let operator = operator(None);
                let export = exports::export_journal(&context, &operator, month, &options);
                hand_out(Box::pin(export).await?, output.as_deref())
            }
            Self::Days {
                month,
                csv,
                options,
                output,
            } => {
                if csv || options.decimal_comma || output.is_some() {
                    let files = exports::export_days(&context, month, &options).await?;
                    return hand_out(files, output.as_deref());
                }
                let period = reading::period(&context, month).await?;
                let days = reading::days(&context, &period, &options.scope).await?;
                env.out.list(&days)
            }
            Self::Balances(scope) => env.out.list(&context.journal_balances(&scope).await?),
            Self::Fees(scope) => env.out.list(&context.fees_by_month(&scope).await?),
        }
    }
}

fn hand_out(mut files: Files, output: Option<&Path>) -> Result<()> {
    match (output, files.count()) {
        (None, 1) => files.copy(0, &mut io::stdout().lock())?,
        (None, count) => bail!(ConfigError::new(format!(
            "the export takes {count} files, to stay within the importer's limit of rows. Name \
             them with --output."
        ))),
        (Some(path), 1) => save(&mut files, 0, path)?,
        (Some(path), count) => {
            for index in 0..count {
                save(&mut files, index, &numbered(path, index + 1))?;
            }
            let (first, last) = (numbered(path, 1), numbered(path, count));
            let (first, last) = (first.display(), last.display());
            eprintln!("Wrote {count} files, from {first} to {last}. Import each.");
        }
    }

    for note in &files.notes {
        eprintln!("{}", printable(note));
    }
    Ok(())
}

/// Like `january-2.csv` for `january.csv`.
fn numbered(path: &Path, number: usize) -> PathBuf {
    let mut name = path.file_stem().unwrap_or_default().to_owned();
    name.push(format!("-{number}"));
    if let Some(extension) = path.extension() {
        name.push(".");
        name.push(extension);
    }
    path.with_file_name(name)
}

/// The file gets its name only when it is whole.
fn save(files: &mut Files, index: usize, path: &Path) -> Result<()> {
    let cannot_write = || format!("cannot write {}", path.display());
    let absolute_path = std::path::absolute(path)?;
    let folder = absolute_path.parent().with_context(cannot_write)?;

    let mut draft = NamedTempFile::new_in(folder).with_context(cannot_write)?;
    files.copy(index, &mut draft).with_context(cannot_write)?;
    draft.persist(path).with_context(cannot_write)?;
    Ok(())
}
