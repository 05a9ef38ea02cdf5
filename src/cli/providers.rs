//! `providers`: what each provider and preset can do.

use std::time::Duration;

use anyhow::Result;
use serde::Serialize;

use super::environment::Environment;
use crate::providers::{self, Provider};
use crate::views::{Column, Row};

/// List the providers and presets, and what each can do
#[derive(clap::Args)]
#[command(after_help = "Example: hookledger providers")]
pub struct Providers {}

#[derive(Serialize)]
struct Abilities {
    name: &'static str,
    books: bool,
    /// `api` or `report`.
    reconciles_by: Option<&'static str>,
    /// This and `signs_time` are null where the configuration decides.
    signs_id: Option<bool>,
    signs_time: Option<bool>,
    tolerance_seconds: Option<u64>,
    batches: bool,
}

impl Providers {
    pub fn run(self, env: &Environment) -> Result<()> {
        let rows: Vec<Abilities> = providers::all().map(Abilities::of).collect();
        env.out.list(&rows)
    }
}

impl Abilities {
    fn of(provider: &'static dyn Provider) -> Self {
        let profile = provider.profile();
        let mut abilities = Self {
            name: provider.name(),
            books: profile.is_booked,
            reconciles_by: reconciles_by(provider),
            signs_id: Some(profile.signs_id),
            signs_time: Some(profile.signs_time),
            tolerance_seconds: profile.tolerance.map(|tolerance| tolerance.as_secs()),
            batches: profile.refusal_blocks_others,
        };

        let scheme_is_configured = profile.settings.contains(&"hmac");
        if scheme_is_configured {
            abilities.signs_id = None;
            abilities.signs_time = None;
        }
        abilities
    }

    fn describe_signing_time(&self) -> String {
        if self.signs_time == Some(true)
            && let Some(seconds) = self.tolerance_seconds
        {
            let tolerance = humantime::format_duration(Duration::from_secs(seconds));
            return format!("signed, within {tolerance}");
        }
        describe_signed(self.signs_time).to_owned()
    }
}

fn reconciles_by(provider: &'static dyn Provider) -> Option<&'static str> {
    if provider.api().is_some() {
        Some("api")
    } else if provider.report_reader().is_some() {
        Some("report")
    } else {
        None
    }
}

fn describe_signed(is_signed: Option<bool>) -> &'static str {
    match is_signed {
        Some(true) => "signed",
        Some(false) => "not signed",
        None => "as configured",
    }
}

impl Row for Abilities {
    const IF_EMPTY: &str = "";

    fn columns(&self) -> Vec<Column> {
        let does = if self.books {
            "books and forwards"
        } else {
            "forwards"
        };
        let batches = if self.batches { "yes" } else { "" };
        vec![
            Column::new("Provider", self.name),
            Column::new("Does", does),
            Column::new("Reconciles by", self.reconciles_by.unwrap_or_default()),
            Column::new("Event ID", describe_signed(self.signs_id)),
            Column::new("Time", self.describe_signing_time()),
            Column::new("Batches", batches),
        ]
    }
}
