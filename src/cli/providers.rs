use anyhow::Result;
use serde::Serialize;

use super::environment::Environment;
use super::output::Tabular;
use crate::providers::{self, Provider};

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
    /// Null where the configuration decides.
    signs_id: Option<bool>,
    signs_time: Option<bool>,
    tolerance_seconds: Option<u64>,
    batches: bool,
}

impl Providers {
    pub fn run(self, env: &Environment) -> Result<()> {
        env.out
            .list(&providers::all().map(abilities).collect::<Vec<_>>())
    }
}

fn abilities(provider: &'static dyn Provider) -> Abilities {
    let profile = provider.profile();
    let is_fixed = !profile.settings.contains(&"hmac");
    Abilities {
        name: provider.name(),
        books: profile.books,
        reconciles_by: provider
            .api()
            .map(|_| "api")
            .or(provider.report_reader().map(|_| "report")),
        signs_id: is_fixed.then_some(profile.signs_id),
        signs_time: is_fixed.then_some(profile.signs_time),
        tolerance_seconds: profile.tolerance.map(|tolerance| tolerance.as_secs()),
        batches: profile.batches,
    }
}

impl Tabular for Abilities {
    const HEADINGS: &[&str] = &[
        "PROVIDER",
        "DOES",
        "RECONCILES BY",
        "EVENT ID",
        "TIME",
        "BATCHES",
    ];
    const NONE: &str = "";

    fn cells(&self) -> Vec<String> {
        let signed = |is_signed| match is_signed {
            Some(true) => "signed",
            Some(false) => "not signed",
            None => "as configured",
        };
        let window = self
            .tolerance_seconds
            .map(|seconds| humantime::format_duration(std::time::Duration::from_secs(seconds)));
        vec![
            self.name.to_owned(),
            if self.books {
                "books and forwards"
            } else {
                "forwards"
            }
            .to_owned(),
            self.reconciles_by.unwrap_or_default().to_owned(),
            signed(self.signs_id).to_owned(),
            match (self.signs_time, window) {
                (Some(true), Some(window)) => format!("signed, within {window}"),
                (signs_time, _) => signed(signs_time).to_owned(),
            },
            if self.batches { "yes" } else { "" }.to_owned(),
        ]
    }
}
