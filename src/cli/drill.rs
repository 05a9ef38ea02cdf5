use anyhow::{Result, bail};
use indicatif::ProgressBar;
use serde_json::json;

use super::CheckFailed;
use super::environment::Environment;
use super::output::{Tabular, table};
use super::service::StopSignals;
use crate::testkit::drill::{self, Options, Row};

/// Prove the promises: run the service through forgeries, repeats, kills and outages
///
/// It starts a scratch Postgres and never touches your data or configuration. The status is 1 on any difference.
#[derive(clap::Args)]
#[command(after_help = "Example: hookledger drill --seed 7 --deliveries 20000 --faults 20")]
pub struct Drill {
    #[command(flatten)]
    options: Options,
}

impl Drill {
    pub async fn run(self, env: &Environment) -> Result<()> {
        let seed = self
            .options
            .seed
            .unwrap_or_else(crate::testkit::provider::fresh_seed);
        let (spinner, mut signals) = (ProgressBar::new_spinner(), StopSignals::listen()?);
        spinner.enable_steady_tick(std::time::Duration::from_millis(100));
        let on_row = |row: &Row| {
            tracing::info!(row.scenario, row.observed, row.ok);
            spinner.set_message(format!("done: {}", row.scenario));
        };
        // Dropping the drill ends its processes, which a signal's default action would not.
        let rows = tokio::select! {
            rows = drill::run(&self.options, seed, &on_row) => rows?,
            () = signals.next() => bail!("the drill was interrupted"),
        };
        spinner.finish_and_clear();
        let passed = rows.iter().filter(|row| row.ok).count();
        let report = json!({ "seed": seed, "ok": passed == rows.len(), "scenarios": rows });
        env.out.show(&report, |_| {
            format!(
                "{}\n\n{passed} of {} as expected, with seed {seed}.",
                table(&rows),
                rows.len()
            )
        })?;
        if passed == rows.len() {
            Ok(())
        } else {
            Err(CheckFailed.into())
        }
    }
}

impl Tabular for Row {
    const HEADINGS: &[&str] = &["RESULT", "SCENARIO", "EXPECTED", "OBSERVED"];
    const NONE: &str = "";

    fn cells(&self) -> Vec<String> {
        vec![
            if self.ok { "ok" } else { "DIFFERS" }.to_owned(),
            self.scenario.clone(),
            self.expected.clone(),
            self.observed.clone(),
        ]
    }
}
