pub mod report_options;

use std::path::PathBuf;
use std::sync::Mutex;
use std::time::Duration;

use anyhow::{Result, anyhow};
use indicatif::ProgressBar;
use serde_json::json;

use super::CheckFailed;
use super::correction::operator;
use super::environment::Environment;
use super::output::{Tabular, maybe, time};
use super::time_zone::TimeZone;
use crate::config::ConfigError;
use crate::domain::account::Account;
use crate::domain::words::count;
use crate::providers::endpoint::Endpoint;
use crate::providers::report::Overview;
use crate::services::Context;
use crate::services::browse::TimeArgument;
use crate::services::reconcile::report::{Reconciled, ReportFile};
use crate::services::reconcile::{self, Error, Progress, Report, Request};
use crate::services::recovery::recorded;
use report_options::ReportOptions;

/// Compare with the provider's API or report, record what differs, and mend it
///
/// An interrupted run resumes when you give the same command again. The status is 1 if a mismatch stays open.
#[derive(clap::Args)]
#[command(after_help = "Example: hookledger reconcile --endpoint shop --since 7d")]
pub struct Reconcile {
    /// The endpoint whose account and API key to use
    #[arg(long)]
    endpoint: String,
    /// From when: a date, an RFC 3339 time, Unix seconds, or a span such as 30d
    #[arg(long, value_name = "TIME", required_unless_present = "file")]
    since: Option<TimeArgument>,
    /// Up to when, in the same forms. Now, unless it is given
    #[arg(long, value_name = "TIME", conflicts_with = "file")]
    until: Option<TimeArgument>,
    #[command(flatten)]
    time_zone: TimeZone,
    /// A report to compare with, for a provider without an API. All of it is read, whatever --since says
    #[arg(long, value_name = "CSV", conflicts_with_all = ["trust_key", "sub_account"])]
    file: Option<PathBuf>,
    #[command(flatten)]
    report_options: ReportOptions,
    /// Book what is found, but send your app no message about it
    #[arg(long)]
    no_emit: bool,
    /// Go on even if the provider knows none of the payments that are here
    #[arg(long)]
    trust_key: bool,
    /// Only this sub-account, such as acct_…; needed for one that has no money here yet
    #[arg(long, value_name = "ID")]
    sub_account: Option<String>,
}

impl Reconcile {
    pub async fn run(self, env: &Environment) -> Result<()> {
        let context = env.connect().await?;
        let endpoint = context.config.endpoint(&self.endpoint)?;
        let reports = match (&self.file, &self.since) {
            (Some(path), _) => {
                let file = self.report_options.for_file(path.clone());
                self.read_report(env, &context, endpoint, &file).await?
            }
            (None, _) if endpoint.provider.report_reader().is_some() => {
                return Err(ConfigError::new(
                    "this provider has no read API. Give its report with --file.",
                )
                .into());
            }
            (None, since) => {
                self.ask_api(
                    env,
                    &context,
                    endpoint,
                    since.clone().expect("clap requires it"),
                )
                .await?
            }
        };
        if reports.iter().any(|report| report.open_mismatches > 0) {
            eprintln!("\nSome differences remain. See `hookledger mismatches list`.");
            return Err(CheckFailed.into());
        }
        Ok(())
    }

    async fn read_report(
        &self,
        env: &Environment,
        context: &Context,
        endpoint: &Endpoint,
        file: &ReportFile,
    ) -> Result<Vec<Report>> {
        let details = json!({
            "action": "reconcile",
            "endpoint": endpoint.name,
            "file": file.path.to_string_lossy(),
            "options": file.options,
            "no_emit": self.no_emit,
        });
        let run = Box::pin(reconcile::report::reconcile(
            context,
            endpoint,
            file,
            self.no_emit,
        ));
        let summary = |done: &Reconciled| {
            done.accounts
                .iter()
                .map(summary)
                .collect::<Vec<_>>()
                .join("; ")
        };
        let done = recorded(context, &operator(None), &details, run, summary)
            .await
            .map_err(with_status)?;

        eprintln!("{}", describe_rows(&done.overview));
        env.out.list(&done.accounts)?;
        Ok(done.accounts)
    }

    async fn ask_api(
        &self,
        env: &Environment,
        context: &Context,
        endpoint: &Endpoint,
        mut since: TimeArgument,
    ) -> Result<Vec<Report>> {
        let mut until = self.until.clone();
        self.time_zone
            .resolve_span(context, Some(&mut since), until.as_mut())
            .await?;
        if since.at > chrono::Utc::now() {
            return Err(ConfigError::new("--since is in the future.").into());
        }
        if until.as_ref().is_some_and(|until| until.at <= since.at) {
            return Err(ConfigError::new("--until is not after --since.").into());
        }
        let label = match &until {
            Some(until) => format!("{} until {}", since.text, until.text),
            None => since.text,
        };
        let accounts = match &self.sub_account {
            Some(sub) => vec![endpoint.account.with_sub_account(Some(sub))],
            None => reconcile::readable_accounts(context, endpoint)
                .await
                .map_err(with_status)?,
        };
        let display = Display::new();
        let on_progress = &|account: &Account, progress: &Progress| display.show(account, progress);
        let request = Request {
            since: since.at,
            until: until.map(|until| until.at),
            label,
            quiet: self.no_emit,
            trust_key: self.trust_key,
            asks_about_all_open: false,
            takes_over: true,
            on_progress,
        };

        let (mut reports, mut failures) = (Vec::new(), Vec::new());
        for account in &accounts {
            let details = json!({ "action": "reconcile", "account": account.to_string(), "since": request.since, "until": request.until, "no_emit": request.quiet });
            let run = Box::pin(reconcile::reconcile(context, endpoint, account, &request));
            match recorded(context, &operator(None), &details, run, summary).await {
                Ok(report) => reports.push(report),
                Err(Error::Config(error)) => return Err(error.into()),
                Err(error) => failures.push((account, error)),
            }
        }
        display.finish();
        // A platform can have no payments of its own. Its sub-accounts have then shown that the key works.
        failures.retain(|(_, error)| reports.is_empty() || !matches!(error, Error::NothingSeen));
        if !reports.is_empty() {
            env.out.list(&reports)?;
        }
        if !failures.is_empty() {
            let lines: Vec<_> = failures
                .iter()
                .map(|(account, error)| format!("{account} is not reconciled: {error}."))
                .collect();
            return Err(anyhow!(lines.join("\n")));
        }
        Ok(reports)
    }
}

fn summary(report: &Report) -> String {
    format!(
        "{} compared, {} mended",
        report.counts.compared, report.counts.mended
    )
}

/// Accounts for every row of the file.
fn describe_rows(overview: &Overview) -> String {
    let mut parts = vec![format!("{} compared", count(overview.rows_kept, "row"))];
    if overview.rows_ignored > 0 {
        parts.push(format!(
            "{} of types that book nothing",
            overview.rows_ignored
        ));
    }
    if let Some(line) = overview.first_remark_line {
        parts.push(format!(
            "{} left out for having no type and no date, from line {line}",
            overview.remarks
        ));
    }
    parts.join("; ") + "."
}

/// Wrong configuration has an exit status of its own.
pub(super) fn with_status(error: Error) -> anyhow::Error {
    match error {
        Error::Config(error) => error.into(),
        other => other.into(),
    }
}

/// A spinner on a terminal. Anywhere else, a line for each stage and each thousand payments.
pub(super) struct Display {
    spinner: ProgressBar,
    last_line: Mutex<(String, u64)>,
}

impl Display {
    pub fn new() -> Self {
        let spinner = ProgressBar::new_spinner();
        spinner.enable_steady_tick(Duration::from_millis(100));
        Self {
            spinner,
            last_line: Mutex::default(),
        }
    }

    pub fn finish(&self) {
        self.spinner.finish_and_clear();
    }

    pub fn show(&self, account: &Account, Progress { stage, counts, .. }: &Progress) {
        let line = super::output::printable(&format!(
            "{account}: {} compared, {} mended, {} events recovered; reading {stage}",
            counts.compared, counts.mended, counts.events_recovered
        ));
        let step = (stage.clone(), counts.compared / 1000);
        if !self.spinner.is_hidden() {
            self.spinner.set_message(line);
        } else if std::mem::replace(
            &mut *self.last_line.lock().expect("not poisoned"),
            step.clone(),
        ) != step
        {
            eprintln!("{line}");
        }
    }
}

impl Tabular for Report {
    const HEADINGS: &[&str] = &[
        "ACCOUNT",
        ">COMPARED",
        ">MISSING",
        ">WRONG",
        ">UNKNOWN",
        ">MENDED",
        ">EVENTS RECOVERED",
        ">STILL OPEN",
        "COMPLETE UNTIL",
    ];
    const NONE: &str = "";

    fn cells(&self) -> Vec<String> {
        let c = self.counts;
        let counts = [
            c.compared,
            c.missing,
            c.wrong,
            c.unknown_to_provider,
            c.mended,
            c.events_recovered,
        ];
        let last = [
            self.open_mismatches.to_string(),
            maybe(&self.complete_until.map(time)),
        ];
        std::iter::once(self.account.clone())
            .chain(counts.map(|count| count.to_string()))
            .chain(last)
            .collect()
    }
}
