//! `restore`: makes a database that was restored from a backup safe to serve.

use std::path::PathBuf;

use anyhow::{Context as _, Result, bail};
use serde::Serialize;
use serde_json::json;

use super::CheckFailed;
use super::correction::operator;
use super::environment::Environment;
use super::output::{table, time};
use super::reconcile::progress::ProgressDisplay;
use super::reconcile::report_options::ReportOptions;
use super::reconcile::{has_open_mismatches, unwrap_config_error};
use super::time_zone::TimeZone;
use crate::config::{Config, ConfigError};
use crate::db::PoolPurpose;
use crate::domain::account::Account;
use crate::domain::words::count;
use crate::services::Context;
use crate::services::browse::TimeArgument;
use crate::services::reconcile::{AccountSummary, Progress};
use crate::services::record::run_recorded;
use crate::services::restore::{self, Plan};
use crate::services::setup::{self, IfOutdated};

/// Make a database that was restored from a backup safe to serve. Run it before the replicas start
///
/// It moves all numbers past the lost ones, and asks the providers about what was lost. Until it
/// has finished, no message goes out. If it is interrupted, run it again. The status is 1 if a
/// mismatch stays open.
#[derive(clap::Args)]
#[command(after_help = "Example: hookledger restore --file adyen=payment_accounting_report.csv")]
pub struct Restore {
    /// When the backup was made. Needed only if the service has run on the restored database since
    #[arg(long, value_name = "TIME")]
    backup_time: Option<TimeArgument>,
    #[command(flatten)]
    time_zone: TimeZone,
    /// For an endpoint without an API: the report that covers the lost time. Give it for each such
    /// file
    #[arg(long, value_name = "ENDPOINT=CSV", value_parser = parse_endpoint_file)]
    file: Vec<EndpointFile>,
    #[command(flatten)]
    report_options: ReportOptions,
    /// Go on without asking about this endpoint. Your app may then hear an older state of its
    /// payments as the newest
    #[arg(long, value_name = "ENDPOINT")]
    unverified: Vec<String>,
}

/// The value of one `--file`.
#[derive(Clone)]
struct EndpointFile {
    endpoint: String,
    path: PathBuf,
}

fn parse_endpoint_file(text: &str) -> Result<EndpointFile, &'static str> {
    let Some((endpoint, path)) = text.split_once('=') else {
        return Err("write the endpoint's name, = and the file's path");
    };
    Ok(EndpointFile {
        endpoint: endpoint.to_owned(),
        path: path.into(),
    })
}

/// No provider knows of them, so only the app can bring them back.
const ADVICE_ON_LOST_ORDERS: &str = "If your app registers orders, have it register again those that it has made or changed since \
     the backup.";

#[derive(Serialize)]
struct FinishedRestore {
    #[serde(flatten)]
    restore: restore::Restore,
    accounts: Vec<AccountSummary>,
}

impl Restore {
    pub async fn run(mut self, env: &Environment) -> Result<()> {
        migrate(env).await?;
        let context = env.connect().await?;

        self.time_zone
            .resolve_span(&context, self.backup_time.as_mut(), None)
            .await?;
        let backup_time = self.backup_time.as_ref().map(|time| time.at);
        let plan = restore::plan(&context, backup_time).await?;

        // Before the restore begins, so that a refusal leaves nothing half done.
        self.check_arguments(&context.config, &plan)?;
        self.check_every_endpoint_is_covered(&context.config, &plan)?;

        let begun = restore::begin(&context.db, &plan).await?;
        setup::register(&context).await?;
        let details = json!({
            "action": "restore",
            "since": begun.since,
            "unverified": self.unverified.join(", "),
        });
        let work = Box::pin(self.carry_out(&context, &begun));
        let finished = run_recorded(&context, &operator(None), &details, work, summarize).await?;

        env.out.show(&finished, describe)?;
        if has_open_mismatches(&finished.accounts) {
            eprintln!(
                "\nSome differences remain. See `hookledger mismatches list` before you start the \
                 replicas: a forged event that was discarded after the backup is back, and has to \
                 be discarded again."
            );
            bail!(CheckFailed);
        }
        Ok(())
    }

    fn check_arguments(&self, config: &Config, plan: &Plan) -> Result<(), ConfigError> {
        if config.endpoints.is_empty() {
            return Err(ConfigError::new(
                "pass the service's --config, so that the providers can be asked.",
            ));
        }
        if plan.looks_intact && self.backup_time.is_none() {
            return Err(ConfigError::new(
                "replicas are running, and nothing shows that this database was restored. \
                 If it was, stop them, and give --backup-time.",
            ));
        }
        config.check_api_keys()?;

        for file in &self.file {
            let endpoint = config.endpoint(&file.endpoint)?;
            if endpoint.provider.report_reader().is_none() {
                return Err(ConfigError::new(format!(
                    "the provider of {} has no report. Give it an `api`.",
                    file.endpoint
                )));
            }
        }

        // `--unverified` names an endpoint of the configuration, or one that only the plan knows.
        for name in &self.unverified {
            if !plan.endpoints_without_api.contains(name) {
                config.endpoint(name)?;
            }
        }
        Ok(())
    }

    /// An endpoint whose provider cannot be asked needs `--file` or `--unverified`.
    fn check_every_endpoint_is_covered(
        &self,
        config: &Config,
        plan: &Plan,
    ) -> Result<(), ConfigError> {
        let mut remedies = String::new();
        for name in &plan.endpoints_without_api {
            let is_covered = self.unverified.contains(name) || self.has_file_for(config, name);
            if !is_covered {
                remedies += &format!("\n  {name}: {}", remedy(config, name));
            }
        }
        if remedies.is_empty() {
            return Ok(());
        }

        let since = time(plan.loss.since);
        Err(ConfigError::new(format!(
            "nothing can show what these endpoints lost since {since}:{remedies}\n\
             With --unverified ENDPOINT it goes on without, \
             and a refunded order may then be shipped."
        )))
    }

    /// A report covers all endpoints of its account.
    fn has_file_for(&self, config: &Config, endpoint: &str) -> bool {
        let account_of = |name: &str| config.endpoints.get(name).map(|found| &found.account);
        self.file
            .iter()
            .any(|file| account_of(&file.endpoint) == account_of(endpoint))
    }

    async fn carry_out(
        &self,
        context: &Context,
        begun: &restore::Restore,
    ) -> Result<FinishedRestore> {
        restore::book_queue(context).await?;

        let mut accounts = self.read_reports(context, begun).await?;
        accounts.extend(self.ask_providers(context, begun).await?);

        let Some(restore) = restore::finish(context, begun, &self.unverified).await? else {
            bail!("another restore has taken over");
        };
        Ok(FinishedRestore { restore, accounts })
    }

    async fn read_reports(
        &self,
        context: &Context,
        begun: &restore::Restore,
    ) -> Result<Vec<AccountSummary>> {
        let mut accounts = Vec::new();
        for given in &self.file {
            let endpoint = context.config.endpoint(&given.endpoint)?;
            let file = self.report_options.for_file(given.path.clone());
            let summaries = restore::read_report(context, begun, endpoint, &file)
                .await
                .map_err(unwrap_config_error)?;
            accounts.extend(summaries);
        }
        Ok(accounts)
    }

    async fn ask_providers(
        &self,
        context: &Context,
        begun: &restore::Restore,
    ) -> Result<Vec<AccountSummary>> {
        let display = ProgressDisplay::start();
        let on_progress = |account: &Account, progress: &Progress| display.show(account, progress);

        let mut accounts = Vec::new();
        for endpoint in begun.endpoints_to_ask(&context.config) {
            let name = &endpoint.name;
            if self.unverified.contains(name) {
                continue;
            }

            let asked = restore::ask_provider(context, begun, endpoint, &on_progress).await;
            let summaries = asked.with_context(|| {
                format!(
                    "messages wait, since {name} is not verified. \
                     Mend the cause and run this again, or go on with --unverified {name}"
                )
            })?;
            accounts.extend(summaries);
        }

        display.finish();
        Ok(accounts)
    }
}

/// A backup can be of an earlier release.
async fn migrate(env: &Environment) -> Result<()> {
    let db = env.any_database()?.pool(1, PoolPurpose::General);
    setup::prepare(&db, IfOutdated::Migrate).await?;
    Ok(())
}

/// What would let a restore learn what this endpoint has lost.
fn remedy(config: &Config, name: &str) -> String {
    match config.endpoints.get(name) {
        None => "it was in use, and this configuration lacks it. Add it".to_owned(),
        Some(endpoint) if endpoint.provider.report_reader().is_some() => {
            format!("give its report, as --file {name}=CSV")
        }
        Some(_) => "give it an `api`".to_owned(),
    }
}

/// Advice for someone whose books have taken in an export of transfers that the restore has lost.
pub fn advice_on_lost_transfers(restore: &restore::Restore) -> String {
    let last_kept = restore.last_transfer_id;
    let first_new = restore.first_new_number;
    format!(
        "If your books hold transfers with an id above {last_kept} and below {first_new}, \
         remove them. Then import all that are above {last_kept}."
    )
}

/// What the record of operators' actions says of the restore.
fn summarize(finished: &FinishedRestore) -> String {
    let accounts = count(finished.accounts.len() as u64, "account");
    format!("{accounts} compared")
}

fn describe(finished: &FinishedRestore) -> String {
    let restore = &finished.restore;
    let mut paragraphs = Vec::new();

    if !finished.accounts.is_empty() {
        paragraphs.push(table(&finished.accounts));
    }
    paragraphs.push(format!(
        "Done: the providers were asked from {} on, and all numbers go on from {}. \
         Start the replicas.",
        time(restore.since),
        restore.first_new_number
    ));
    if !restore.unverified.is_empty() {
        paragraphs.push(format!(
            "Not verified, so an older state can still go out as the newest: {}.",
            restore.unverified.join(", ")
        ));
    }
    paragraphs.push(advice_on_lost_transfers(restore));
    paragraphs.push(ADVICE_ON_LOST_ORDERS.to_owned());

    paragraphs.join("\n\n")
}
