//! `settlement`: reads fees, payouts and balances from the provider's API or report.

use std::path::PathBuf;

use anyhow::{Result, bail};
use serde_json::json;

use super::CheckFailed;
use super::correction::operator;
use super::environment::Environment;
use super::output::{printable, time};
use super::reconcile::progress::ProgressDisplay;
use super::reconcile::report_options::ReportOptions;
use super::time_zone::TimeZone;
use crate::config::ConfigError;
use crate::domain::Timestamp;
use crate::domain::account::Account;
use crate::domain::words::count;
use crate::services::Context;
use crate::services::bank;
use crate::services::browse::TimeArgument;
use crate::services::record::run_recorded;
use crate::services::settlement::sync::{self, Progress, SyncRequest};
use crate::services::settlement::{self, AccountSummary, Counts, Error, import};

const LINES_PER_STEP: u64 = 10_000;

#[derive(clap::Subcommand)]
pub enum Settlement {
    Sync(SyncCommand),
    Import(ImportCommand),
}

/// Read them from the provider's API, up to now
///
/// An interrupted sync resumes when you give the command again. The status is 1 if something does
/// not add up.
#[derive(clap::Args)]
#[command(after_help = "Example: hookledger settlement sync --endpoint shop --since 2026-01-01")]
pub struct SyncCommand {
    /// The endpoint whose account and API key to use
    #[arg(long)]
    endpoint: String,
    /// From when: a date, an RFC 3339 time, Unix seconds, or a span such as 30d. The earliest that
    /// is ever given is where the journal begins. Without it, the last sync is carried on
    #[arg(long, value_name = "TIME")]
    since: Option<TimeArgument>,
    #[command(flatten)]
    time_zone: TimeZone,
    /// Go on even if the provider knows none of the payments that are here
    #[arg(long)]
    trust_key: bool,
    /// Only this sub-account, such as acct_…; needed for one that has no payments here
    #[arg(long, value_name = "ID")]
    sub_account: Option<String>,
}

/// Read them from a provider's settlement report
///
/// The whole file is checked before any of it is booked, and importing it again changes nothing.
/// The status is 1 if something does not add up.
#[derive(clap::Args)]
#[command(after_help = "Example: hookledger settlement import --endpoint shop --file batch_12.csv")]
pub struct ImportCommand {
    /// The endpoint whose account it is about
    #[arg(long)]
    endpoint: String,
    /// The report, as the provider gave it or as a spreadsheet saved it
    #[arg(long, value_name = "CSV")]
    file: PathBuf,
    #[command(flatten)]
    report_options: ReportOptions,
}

/// How the reading of an endpoint's accounts has ended.
#[derive(Default)]
struct Readings {
    finished: Vec<(Account, Counts)>,
    failures: Vec<String>,
}

impl Settlement {
    pub async fn run(self, env: &Environment) -> Result<()> {
        let context = env.connect().await?;
        let display = ProgressDisplay::start();
        let readings = match self {
            Self::Sync(command) => command.read(&context, &display).await?,
            Self::Import(command) => command.read(&context, &display).await?,
        };

        display.show_step("checking", 0, "checking what has been read");
        settlement::settle(&context, || {}).await?;
        bank::match_queued(&context).await?;
        display.finish();

        let mut summaries = Vec::new();
        for (account, counts) in readings.finished {
            summaries.push(AccountSummary::read(&context, &account, counts).await?);
        }
        if !summaries.is_empty() {
            env.out.show(&summaries, |all| describe_all(all))?;
        }

        if !readings.failures.is_empty() {
            bail!(readings.failures.join("\n"));
        }
        if summaries.iter().any(|summary| summary.open_mismatches > 0) {
            eprintln!("\nSome money does not add up. See `hookledger mismatches list`.");
            bail!(CheckFailed);
        }
        Ok(())
    }
}

impl SyncCommand {
    /// An account that fails does not stop the others. Only a wrong configuration does.
    async fn read(&self, context: &Context, display: &ProgressDisplay) -> Result<Readings> {
        let endpoint = context.config.endpoint(&self.endpoint)?;
        sync::routes_of(context, endpoint)?;
        let accounts = match &self.sub_account {
            Some(id) => vec![endpoint.account.with_sub_account(Some(id))],
            None => sync::accounts_of(context, endpoint)
                .await
                .map_err(with_exit_status)?,
        };

        let show = |account: &Account, progress: &Progress| {
            show_progress(display, account, &progress.stage, &progress.counts);
        };
        let request = SyncRequest {
            since: self.since(context).await?,
            trust_key: self.trust_key,
            on_progress: &show,
        };

        let mut readings = Readings::default();
        for account in accounts {
            let details = json!({
                "action": "sync_settlement",
                "account": account.to_string(),
                "since": request.since,
            });
            let run = Box::pin(sync::sync(context, endpoint, &account, &request));
            match run_recorded(context, &operator(None), &details, run, news_in_words).await {
                Ok(counts) => readings.finished.push((account, counts)),
                Err(Error::Config(error)) => bail!(error),
                Err(error) => readings
                    .failures
                    .push(format!("{account} is not synced: {error}.")),
            }
        }
        Ok(readings)
    }

    async fn since(&self, context: &Context) -> Result<Option<Timestamp>> {
        let mut since = self.since.clone();
        self.time_zone
            .resolve_span(context, since.as_mut(), None)
            .await?;
        let since = since.map(|since| since.at);
        if since > Some(chrono::Utc::now()) {
            bail!(ConfigError::new("--since is in the future."));
        }
        Ok(since)
    }
}

impl ImportCommand {
    async fn read(&self, context: &Context, display: &ProgressDisplay) -> Result<Readings> {
        let endpoint = context.config.endpoint(&self.endpoint)?;
        let file = self.report_options.for_file(self.file.clone());
        let details = json!({
            "action": "import_settlement",
            "endpoint": endpoint.name,
            "file": file.path.to_string_lossy(),
            "options": file.options,
        });

        let show = |account: &Account, counts: &Counts| {
            show_progress(display, account, "the report", counts)
        };
        let summarize = |finished: &Vec<(Account, Counts)>| {
            let parts: Vec<String> = finished
                .iter()
                .map(|(_, counts)| news_in_words(counts))
                .collect();
            parts.join("; ")
        };
        let run = Box::pin(import::import(context, endpoint, &file, &show));
        let finished = run_recorded(context, &operator(None), &details, run, summarize)
            .await
            .map_err(with_exit_status)?;

        Ok(Readings {
            finished,
            failures: Vec::new(),
        })
    }
}

fn show_progress(display: &ProgressDisplay, account: &Account, stage: &str, counts: &Counts) {
    let lines = count(counts.lines_read, "line");
    let line = format!(
        "{account}: {lines} read, {} new; reading {stage}",
        counts.lines_new
    );
    display.show_step(stage, counts.lines_read / LINES_PER_STEP, &line);
}

fn news_in_words(counts: &Counts) -> String {
    let lines = count(counts.lines_new, "new line");
    format!("{lines}, {}", count(counts.payouts_new, "new payout"))
}

fn describe_all(summaries: &[AccountSummary]) -> String {
    let lines: Vec<String> = summaries.iter().map(describe).collect();
    lines.join("\n")
}

fn describe(summary: &AccountSummary) -> String {
    let coverage = match (summary.start_at, summary.complete_until) {
        (Some(start), Some(until)) if start <= until => {
            format!("Complete from {} until {}", time(start), time(until))
        }
        _ => "Not complete until a later sync".to_owned(),
    };
    format!(
        "{}: {}, {}. {coverage}.",
        printable(&summary.account),
        news_in_words(&summary.counts),
        count(summary.open_mismatches as u64, "open mismatch"),
    )
}

/// A wrong configuration has an exit status of its own, which is found by the error's type.
fn with_exit_status(error: Error) -> anyhow::Error {
    match error {
        Error::Config(error) => error.into(),
        other => other.into(),
    }
}
