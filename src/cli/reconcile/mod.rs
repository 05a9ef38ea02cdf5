//! `reconcile`: compares what is booked with the provider's API or report.

pub mod progress;
pub mod report_options;
mod summary;

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use serde_json::json;

use super::CheckFailed;
use super::correction::operator;
use super::environment::Environment;
use super::time_zone::TimeZone;
use crate::config::ConfigError;
use crate::domain::account::Account;
use crate::providers::endpoint::Endpoint;
use crate::services::Context;
use crate::services::browse::TimeArgument;
use crate::services::reconcile::report::FileRequest;
use crate::services::reconcile::{
    self, AccountSummary, Error, IfLeased, Progress, ReconcileRequest, Sweep,
};
use crate::services::record::run_recorded;
use progress::ProgressDisplay;
use report_options::ReportOptions;
use summary::{describe_rows, summarize, summarize_file};

/// Compare with the provider's API or report, record what differs, and mend it
///
/// An interrupted run resumes when you give the same command again. The status is 1 if a mismatch
/// stays open.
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
    /// A report to compare with, for a provider without an API. All of it is read, whatever --since
    /// says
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

/// The time that a run covers.
struct Period {
    since: TimeArgument,
    until: Option<TimeArgument>,
}

impl Period {
    /// The period as it was typed. The same words find an interrupted run again.
    fn label(&self) -> String {
        match &self.until {
            Some(until) => format!("{} until {}", self.since.text, until.text),
            None => self.since.text.clone(),
        }
    }
}

/// How the runs of an endpoint's accounts ended.
#[derive(Default)]
struct Runs {
    summaries: Vec<AccountSummary>,
    failures: Vec<Failure>,
}

struct Failure {
    account: Account,
    error: Error,
}

impl Reconcile {
    pub async fn run(self, env: &Environment) -> Result<()> {
        let context = env.connect().await?;
        let endpoint = context.config.endpoint(&self.endpoint)?;

        let summaries = match &self.file {
            Some(path) => {
                self.compare_with_file(env, &context, endpoint, path)
                    .await?
            }
            None => self.compare_with_api(env, &context, endpoint).await?,
        };

        if has_open_mismatches(&summaries) {
            eprintln!("\nSome differences remain. See `hookledger mismatches list`.");
            bail!(CheckFailed);
        }
        Ok(())
    }

    async fn compare_with_file(
        &self,
        env: &Environment,
        context: &Context,
        endpoint: &Endpoint,
        path: &Path,
    ) -> Result<Vec<AccountSummary>> {
        let file = self.report_options.for_file(path.to_owned());
        let details = json!({
            "action": "reconcile",
            "endpoint": endpoint.name,
            "file": file.path.to_string_lossy(),
            "options": file.options,
            "no_emit": self.no_emit,
        });

        let request = FileRequest {
            endpoint,
            file: &file,
            quiet: self.no_emit,
        };
        let run = Box::pin(reconcile::report::reconcile(context, request));
        let reconciled = run_recorded(context, &operator(None), &details, run, summarize_file)
            .await
            .map_err(unwrap_config_error)?;

        eprintln!("{}", describe_rows(&reconciled.summary));
        env.out.list(&reconciled.accounts)?;
        Ok(reconciled.accounts)
    }

    async fn compare_with_api(
        &self,
        env: &Environment,
        context: &Context,
        endpoint: &Endpoint,
    ) -> Result<Vec<AccountSummary>> {
        if endpoint.provider.report_reader().is_some() {
            bail!(ConfigError::new(
                "this provider has no read API. Give its report with --file."
            ));
        }
        if endpoint.provider.api().is_none() {
            bail!(ConfigError::new(
                "this provider has no read API and no report, so it cannot be reconciled."
            ));
        }
        let period = self.period(context).await?;
        let accounts = self.accounts(context, endpoint).await?;

        let display = ProgressDisplay::start();
        let request = ReconcileRequest {
            since: period.since.at,
            until: period.until.as_ref().map(|until| until.at),
            label: period.label(),
            quiet: self.no_emit,
            trust_key: self.trust_key,
            asks_about_all_open: false,
            sweep: Sweep::Full,
            if_leased: IfLeased::TakeOver,
            on_progress: &|account: &Account, progress: &Progress| display.show(account, progress),
        };
        let runs = reconcile_each(context, endpoint, accounts, &request).await?;
        display.finish();

        if !runs.summaries.is_empty() {
            env.out.list(&runs.summaries)?;
        }
        if endpoint.settings.has_billing_api {
            runs.summaries.iter().for_each(summary::print_billing);
        }
        if !runs.failures.is_empty() {
            let lines: Vec<String> = runs.failures.iter().map(Failure::describe).collect();
            bail!(lines.join("\n"));
        }
        Ok(runs.summaries)
    }

    async fn period(&self, context: &Context) -> Result<Period> {
        let mut since = self.since.clone().expect("clap requires it without --file");
        let mut until = self.until.clone();
        self.time_zone
            .resolve_span(context, Some(&mut since), until.as_mut())
            .await?;

        if since.at > chrono::Utc::now() {
            bail!(ConfigError::new("--since is in the future."));
        }
        if until.as_ref().is_some_and(|until| until.at <= since.at) {
            bail!(ConfigError::new("--until is not after --since."));
        }
        Ok(Period { since, until })
    }

    async fn accounts(&self, context: &Context, endpoint: &Endpoint) -> Result<Vec<Account>> {
        if let Some(sub_account) = &self.sub_account {
            return Ok(vec![endpoint.account.with_sub_account(Some(sub_account))]);
        }
        reconcile::readable_accounts(context, endpoint)
            .await
            .map_err(unwrap_config_error)
    }
}

/// An account that fails does not stop the others. Only a wrong configuration does.
async fn reconcile_each(
    context: &Context,
    endpoint: &Endpoint,
    accounts: Vec<Account>,
    request: &ReconcileRequest<'_>,
) -> Result<Runs> {
    let mut runs = Runs::default();
    for account in accounts {
        let details = json!({
            "action": "reconcile",
            "account": account.to_string(),
            "since": request.since,
            "until": request.until,
            "no_emit": request.quiet,
        });
        let run = Box::pin(reconcile::reconcile(context, endpoint, &account, request));
        let result = run_recorded(context, &operator(None), &details, run, summarize).await;
        match result {
            Ok(summary) => runs.summaries.push(summary),
            Err(Error::Config(error)) => bail!(error),
            Err(error) => runs.failures.push(Failure { account, error }),
        }
    }

    // A platform can have no payments of its own. Its sub-accounts have then shown that the key
    // works.
    if !runs.summaries.is_empty() {
        runs.failures
            .retain(|failure| !matches!(failure.error, Error::NothingSeen));
    }
    Ok(runs)
}

impl Failure {
    fn describe(&self) -> String {
        format!("{} is not reconciled: {}.", self.account, self.error)
    }
}

pub(super) fn has_open_mismatches(summaries: &[AccountSummary]) -> bool {
    summaries.iter().any(|summary| summary.open_mismatches > 0)
}

/// A wrong configuration has an exit status of its own, which is found by the error's type.
pub(super) fn unwrap_config_error(error: Error) -> anyhow::Error {
    match error {
        Error::Config(error) => error.into(),
        other => other.into(),
    }
}
