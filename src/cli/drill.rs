//! `hookledger drill`: runs the fault drill and prints its checks.

use std::time::Duration;

use anyhow::{Result, bail};
use indicatif::ProgressBar;
use serde_json::json;

use super::CheckFailed;
use super::environment::Environment;
use super::output::table;
use super::service::StopSignals;
use crate::testkit::drill::{self, Check, Options};
use crate::testkit::provider::fresh_seed;
use crate::views::{Column, Row};

const SPINNER_TICK: Duration = Duration::from_millis(100);

/// Prove the promises: run the service through forgeries, repeats, kills and outages
///
/// It starts a scratch Postgres and never touches your data or configuration. The status is 1 on
/// any difference.
#[derive(clap::Args)]
#[command(after_help = "Example: hookledger drill --seed 7 --deliveries 20000 --faults 20")]
pub struct Drill {
    #[command(flatten)]
    options: Options,
}

impl Drill {
    pub async fn run(self, env: &Environment) -> Result<()> {
        let seed = self.options.seed.unwrap_or_else(fresh_seed);
        let checks = self.run_with_spinner(seed).await?;

        let total = checks.len();
        let passed = checks.iter().filter(|check| check.ok).count();
        let all_passed = passed == total;
        let report = json!({ "seed": seed, "ok": all_passed, "scenarios": checks });
        env.out.show(&report, |_| {
            let table = table(&checks);
            format!("{table}\n\n{passed} of {total} as expected, with seed {seed}.")
        })?;

        if !all_passed {
            return Err(CheckFailed.into());
        }
        Ok(())
    }

    async fn run_with_spinner(&self, seed: u64) -> Result<Vec<Check>> {
        let spinner = ProgressBar::new_spinner();
        let mut signals = StopSignals::listen()?;
        spinner.enable_steady_tick(SPINNER_TICK);
        let on_check = |check: &Check| {
            tracing::info!(
                row.scenario = check.scenario,
                row.observed = check.observed,
                row.ok = check.ok
            );
            spinner.set_message(format!("done: {}", check.scenario));
        };

        // Dropping the drill ends its processes, which a signal's default action would not.
        let checks = tokio::select! {
            checks = drill::run(&self.options, seed, &on_check) => checks?,
            () = signals.next() => bail!("the drill was interrupted"),
        };
        spinner.finish_and_clear();
        Ok(checks)
    }
}

impl Row for Check {
    const IF_EMPTY: &str = "";

    fn columns(&self) -> Vec<Column> {
        let result = if self.ok { "ok" } else { "DIFFERS" };
        vec![
            Column::new("Result", result),
            Column::new("Scenario", &self.scenario),
            Column::new("Expected", &self.expected),
            Column::new("Observed", &self.observed),
        ]
    }
}
