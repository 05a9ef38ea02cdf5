use std::path::PathBuf;

use anyhow::{Context as _, Result};
use serde::Serialize;
use serde_json::json;

use super::CheckFailed;
use super::correction::operator;
use super::environment::Environment;
use super::output::{table, time};
use super::reconcile::report_options::ReportOptions;
use super::reconcile::{Display, with_status};
use super::time_zone::TimeZone;
use crate::config::{Config, ConfigError};
use crate::db::Use;
use crate::domain::account::Account;
use crate::domain::words::count;
use crate::services::browse::TimeArgument;
use crate::services::reconcile::{Progress, Report};
use crate::services::recovery::recorded;
use crate::services::restore::{self, Plan};
use crate::services::{Context, setup};

/// Make a database that was restored from a backup safe to serve. Run it before the replicas start
///
/// It moves all numbers past the lost ones, and asks the providers about what was lost. Until it has finished, no
/// message goes out. If it is interrupted, run it again. The status is 1 if a mismatch stays open.
#[derive(clap::Args)]
#[command(after_help = "Example: hookledger restore --file adyen=payment_accounting_report.csv")]
pub struct Restore {
    /// When the backup was made. Needed only if the service has run on the restored database since
    #[arg(long, value_name = "TIME")]
    backup_time: Option<TimeArgument>,
    #[command(flatten)]
    time_zone: TimeZone,
    /// For an endpoint without an API: the report that covers the lost time. Give it for each such file
    #[arg(long, value_name = "ENDPOINT=CSV", value_parser = endpoint_and_file)]
    file: Vec<(String, PathBuf)>,
    #[command(flatten)]
    report_options: ReportOptions,
    /// Go on without asking about this endpoint. Your app may then hear an older state of its payments as the newest
    #[arg(long, value_name = "ENDPOINT")]
    unverified: Vec<String>,
}

#[derive(Serialize)]
struct Done {
    #[serde(flatten)]
    restore: restore::Restore,
    accounts: Vec<Report>,
}

fn endpoint_and_file(text: &str) -> Result<(String, PathBuf), &'static str> {
    let (endpoint, path) = text
        .split_once('=')
        .ok_or("write the endpoint's name, = and the file's path")?;
    Ok((endpoint.to_owned(), path.into()))
}

impl Restore {
    pub async fn run(mut self, env: &Environment) -> Result<()> {
        // A backup can be of an earlier release.
        setup::prepare(&env.any_database()?.pool(1, Use::General), true).await?;
        let context = env.connect().await?;
        self.time_zone
            .resolve_span(&context, self.backup_time.as_mut(), None)
            .await?;
        let plan = restore::plan(&context, self.backup_time.as_ref().map(|time| time.at)).await?;
        self.check(&context.config, &plan)?;

        let begun = restore::begin(&context.db, &plan).await?;
        setup::register(&context).await?;
        let details = json!({ "action": "restore", "since": begun.since, "unverified": self.unverified.join(", ") });
        let summary =
            |done: &Done| format!("{} compared", count(done.accounts.len() as u64, "account"));
        let work = Box::pin(self.carry_out(&context, &begun));
        let done = recorded(&context, &operator(None), &details, work, summary).await?;

        env.out.show(&done, describe)?;
        if done
            .accounts
            .iter()
            .any(|account| account.open_mismatches > 0)
        {
            eprintln!(
                "\nSome differences remain. See `hookledger mismatches list` before you start the replicas: \
                 a forged event that was discarded after the backup is back, and has to be discarded again."
            );
            return Err(CheckFailed.into());
        }
        Ok(())
    }

    /// Before anything is changed.
    fn check(&self, config: &Config, plan: &Plan) -> Result<(), ConfigError> {
        if config.endpoints.is_empty() {
            return Err(ConfigError::new(
                "pass the service's --config, so that the providers can be asked.",
            ));
        }
        if plan.looks_whole && self.backup_time.is_none() {
            return Err(ConfigError::new(
                "replicas are running, and nothing shows that this database was restored. If it was, stop them, and give --backup-time.",
            ));
        }
        config.check_api_keys()?;
        for (name, _) in &self.file {
            if config.endpoint(name)?.provider.report_reader().is_none() {
                return Err(ConfigError::new(format!(
                    "the provider of {name} has no report. Give it an `api`."
                )));
            }
        }
        for name in self
            .unverified
            .iter()
            .filter(|name| !plan.cannot_ask.contains(*name))
        {
            config.endpoint(name)?;
        }

        let open = plan
            .cannot_ask
            .iter()
            .filter(|name| !self.unverified.contains(name) && !self.has_file_for(config, name));
        let remedies: Vec<String> = open
            .map(|name| format!("\n  {name}: {}", remedy(config, name)))
            .collect();
        if remedies.is_empty() {
            return Ok(());
        }
        Err(ConfigError::new(format!(
            "nothing can show what these endpoints lost since {}:{}\n\
             With --unverified ENDPOINT it goes on without, and a refunded order may then be shipped.",
            time(plan.loss.since),
            remedies.concat()
        )))
    }

    /// A report covers all endpoints of its account.
    fn has_file_for(&self, config: &Config, name: &str) -> bool {
        let account_of = |name: &str| config.endpoints.get(name).map(|endpoint| &endpoint.account);
        self.file
            .iter()
            .any(|(given, _)| account_of(given) == account_of(name))
    }

    async fn carry_out(&self, context: &Context, begun: &restore::Restore) -> Result<Done> {
        restore::book_queue(context).await?;

        let mut accounts = Vec::new();
        for (name, path) in &self.file {
            let file = self.report_options.for_file(path.clone());
            let read =
                restore::read_report(context, begun, context.config.endpoint(name)?, &file).await;
            accounts.extend(read.map_err(with_status)?);
        }

        let display = Display::new();
        let on_progress = |account: &Account, progress: &Progress| display.show(account, progress);
        for endpoint in begun.endpoints_to_ask(&context.config) {
            let name = &endpoint.name;
            if self.unverified.contains(name) {
                continue;
            }
            let asked = restore::ask_provider(context, begun, endpoint, &on_progress).await;
            let remedy = "Mend the cause and run this again, or go on with --unverified";
            accounts.extend(asked.with_context(|| {
                format!("messages wait, since {name} is not verified. {remedy} {name}")
            })?);
        }
        display.finish();

        let finished = restore::finish(context, begun, &self.unverified).await?;
        Ok(Done {
            restore: finished.context("another restore has taken over")?,
            accounts,
        })
    }
}

fn remedy(config: &Config, name: &str) -> String {
    match config.endpoints.get(name) {
        None => "it was in use, and this configuration lacks it. Add it".to_owned(),
        Some(endpoint) if endpoint.provider.report_reader().is_some() => {
            format!("give its report, as --file {name}=CSV")
        }
        Some(_) => "give it an `api`".to_owned(),
    }
}

/// What to do in books that have taken in an export.
pub fn lost_transfers(restore: &restore::Restore) -> String {
    format!(
        "If your books hold transfers with an id above {0} and below {1}, remove them. Then import all that are above {0}.",
        restore.last_transfer_id, restore.first_new_number
    )
}

fn describe(Done { restore, accounts }: &Done) -> String {
    let mut parts = Vec::new();
    if !accounts.is_empty() {
        parts.push(table(accounts));
    }
    parts.push(format!(
        "Done: the providers were asked from {} on, and all numbers go on from {}. Start the replicas.",
        time(restore.since),
        restore.first_new_number
    ));
    if !restore.unverified.is_empty() {
        parts.push(format!(
            "Not verified, so an older state can still go out as the newest: {}.",
            restore.unverified.join(", ")
        ));
    }
    parts.push(lost_transfers(restore));
    parts.join("\n\n")
}
