//! `status`, `doctor`, and the logs of refusals and actions.

use std::sync::Arc;

use anyhow::Result;

use super::CheckFailed;
use super::environment::Environment;
use super::output::{self, Tabular, maybe, printable, table, time};
use crate::config::{Config, Keys};
use crate::db::Use;
use crate::services::browse::Page;
use crate::services::browse::operations::{Coverage, KeyUse, RecordedAction, Refusal};
use crate::services::doctor::{self, Check};
use crate::services::{Context, status};

/// Show what needs attention, with each replica, each destination and each key's last use
///
/// The status is 1 if anything needs attention.
#[derive(clap::Args)]
#[command(after_help = "Example: hookledger status")]
pub struct Status {}

/// Check the configuration, the secrets, the database's durability, writes and clock, and the API keys
#[derive(clap::Args)]
#[command(after_help = "Example: hookledger doctor --config hookledger.toml")]
pub struct Doctor {}

#[derive(clap::Subcommand)]
pub enum Refusals {
    /// List them, newest first
    #[command(after_help = "Example: hookledger refusals list --limit 10")]
    List(Page),
}

#[derive(clap::Subcommand)]
pub enum Actions {
    /// List them, newest first
    #[command(after_help = "Example: hookledger actions list --limit 10")]
    List(Page),
}

impl Status {
    pub async fn run(self, env: &Environment) -> Result<()> {
        let context = env.connect().await?;
        // Someone who may read the database need not be able to read the secrets.
        let readable = |(name, endpoint): (&String, &Arc<_>)| {
            Some((name.clone(), context.config.credentials(endpoint).ok()?))
        };
        let keys = Keys {
            endpoints: context
                .config
                .endpoints
                .iter()
                .filter_map(readable)
                .collect(),
            ..Keys::default()
        };
        let status = status::status(&context, &keys).await?;
        env.out.show(&status, describe)?;
        if status.attention.is_empty() {
            Ok(())
        } else {
            Err(CheckFailed.into())
        }
    }
}

fn describe(status: &status::Status) -> String {
    let items = status.attention.iter().map(|item| {
        format!(
            "\n  {}\n      hookledger {}",
            printable(&item.problem),
            item.command
        )
    });
    let attention = if status.attention.is_empty() {
        "Nothing needs attention.".to_owned()
    } else {
        "Needs attention:".to_owned() + &items.collect::<String>()
    };
    let counts = &status.counts;
    let work = format!(
        "{} queued, {} retrying, {} waiting, {} look-ups pending.",
        counts.queued, counts.retrying, counts.waiting, counts.lookups
    );
    let tables = [
        table(&status.replicas),
        table(&status.keys),
        table(&status.destinations),
        table(&status.coverage),
    ];
    [attention, work, tables.join("\n\n")].join("\n\n")
}

impl Doctor {
    pub async fn run(self, env: &Environment) -> Result<()> {
        let config: Config = env.config()?;
        let endpoints = Some(config.endpoints.len())
            .filter(|count| *count > 0)
            .ok_or("no endpoint. Pass --config FILE");
        let mut checks = vec![doctor::check(
            "configuration",
            endpoints.map(|count| crate::domain::words::count(count as u64, "endpoint")),
        )];
        checks.extend(doctor::secrets(&config));
        match env.any_database() {
            Ok(database) => checks.extend(
                doctor::connections(&Context {
                    config: Arc::new(config),
                    db: database.pool(1, Use::General),
                })
                .await,
            ),
            Err(error) => checks.push(doctor::check("database", Err(error))),
        }
        env.out.list(&checks)?;
        if checks.iter().all(|check| check.ok) {
            Ok(())
        } else {
            Err(CheckFailed.into())
        }
    }
}

impl Refusals {
    pub async fn run(self, env: &Environment) -> Result<()> {
        let Self::List(page) = self;
        env.out.page(
            &env.connect().await?.refusals(page).await?,
            page.limit,
            |refusal| refusal.id,
        )
    }
}

impl Actions {
    pub async fn run(self, env: &Environment) -> Result<()> {
        let Self::List(page) = self;
        env.out.page(
            &env.connect().await?.actions(page).await?,
            page.limit,
            |action| action.id,
        )
    }
}

impl Tabular for Check {
    const HEADINGS: &[&str] = &["RESULT", "CHECK", "DETAIL"];
    const NONE: &str = "";

    fn cells(&self) -> Vec<String> {
        vec![
            if self.ok { "ok" } else { "FAILED" }.to_owned(),
            self.check.clone(),
            self.detail.clone(),
        ]
    }
}

impl Tabular for status::Replica {
    const HEADINGS: &[&str] = &["REPLICA", "ROLE", "VERSION", "CONFIGURED", "STALLED"];
    const NONE: &str = "No replica is running.";

    fn cells(&self) -> Vec<String> {
        vec![
            self.name.clone(),
            self.role.to_string(),
            self.version.clone(),
            time(self.configured_at),
            self.stalled_names(),
        ]
    }
}

impl Tabular for KeyUse {
    const HEADINGS: &[&str] = &["ENDPOINT", "KEY", "LAST USED", "ENDS"];
    const NONE: &str = "No key has been used.";

    fn cells(&self) -> Vec<String> {
        let ends = if self.is_unloaded() {
            "(not loaded here)".to_owned()
        } else {
            maybe(&self.until.map(time))
        };
        vec![
            self.endpoint.clone(),
            self.key_id.clone(),
            self.last_used_at.map_or("never".to_owned(), time),
            ends,
        ]
    }
}

impl Tabular for Coverage {
    const HEADINGS: &[&str] = &["ACCOUNT", "COMPLETE UNTIL"];
    const NONE: &str = "No account has been reconciled.";

    fn cells(&self) -> Vec<String> {
        vec![
            output::account(&self.provider, &self.account, &self.mode),
            maybe(&self.complete_until.map(time)),
        ]
    }
}

impl Tabular for Refusal {
    const HEADINGS: &[&str] = &["LAST", "ENDPOINT", "CAUSE", ">IN THAT HOUR", "DETAIL"];
    const NONE: &str = "No request was refused in the last week.";

    fn cells(&self) -> Vec<String> {
        vec![
            time(self.last_at),
            self.endpoint.clone(),
            self.cause.clone(),
            self.count.to_string(),
            self.detail.clone(),
        ]
    }
}

impl Tabular for RecordedAction {
    const HEADINGS: &[&str] = &["WHEN", "WHO", "VIA", "WHAT", "WHY", "RESULT"];
    const NONE: &str = "No actions.";

    fn cells(&self) -> Vec<String> {
        vec![
            time(self.done_at),
            self.actor.clone(),
            self.via.clone(),
            self.what(),
            maybe(&self.reason),
            maybe(&self.result),
        ]
    }
}
