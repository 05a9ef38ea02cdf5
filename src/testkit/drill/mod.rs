//! The fault drill. It uses real processes on a scratch Postgres, only from outside, and takes what it
//! expects from the test provider, never from the service's own translation.

mod app;
mod config;
mod door;
mod faults;
mod gate;
mod load;
mod mishaps;
mod progress;
mod rig;
mod verdict;

use anyhow::Result;
use serde::Serialize;

use rig::Rig;

#[derive(clap::Args)]
pub struct Options {
    /// Decides the stories, their order and the kinds of fault [default: a new one each time]
    #[arg(long, value_name = "N")]
    pub seed: Option<u64>,
    /// About how many webhooks to send in the final load
    #[arg(long, value_name = "N", default_value_t = 2000, value_parser = clap::value_parser!(u32).range(1..=5_000_000))]
    pub deliveries: u32,
    /// How many kills, cuts, stalls and crashes to cause during it
    #[arg(long, value_name = "N", default_value_t = 8, value_parser = clap::value_parser!(u32).range(..=5000))]
    pub faults: u32,
}

#[derive(Serialize)]
pub struct Row {
    pub scenario: String,
    pub expected: String,
    pub observed: String,
    pub ok: bool,
}

pub struct Results<'a> {
    pub rows: Vec<Row>,
    on_row: &'a dyn Fn(&Row),
}

impl Results<'_> {
    /// A scenario that could not be carried through has observed its error.
    fn add(&mut self, scenario: &str, expected: &str, observed: Result<String>) {
        let observed = observed.unwrap_or_else(|error| format!("{error:#}"));
        let row = Row {
            scenario: scenario.to_owned(),
            expected: expected.to_owned(),
            ok: observed == expected,
            observed,
        };
        (self.on_row)(&row);
        self.rows.push(row);
    }
}

pub async fn run(options: &Options, seed: u64, on_row: &dyn Fn(&Row)) -> Result<Vec<Row>> {
    // Side by side, since both spend much of their time waiting for time-outs.
    let (faults, mishaps) = tokio::try_join!(
        play_faults(options, seed, on_row),
        play_mishaps(seed, on_row)
    )?;
    Ok(faults.into_iter().chain(mishaps).collect())
}

async fn play_faults(options: &Options, seed: u64, on_row: &dyn Fn(&Row)) -> Result<Vec<Row>> {
    let rig = Rig::start(seed).await?;
    let mut results = Results {
        rows: Vec::new(),
        on_row,
    };
    Box::pin(door::run(&rig, &mut results)).await;
    Box::pin(faults::run(&rig, &mut results)).await;
    Box::pin(load::run(&rig, options, &mut results)).await;
    Box::pin(verdict::run(&rig, &mut results)).await;
    Ok(results.rows)
}

async fn play_mishaps(seed: u64, on_row: &dyn Fn(&Row)) -> Result<Vec<Row>> {
    let rig = Rig::start(dated_yesterday(seed)).await?;
    let mut results = Results {
        rows: Vec::new(),
        on_row,
    };
    Box::pin(mishaps::run(&rig, &mut results)).await;
    Box::pin(verdict::after_mishaps(&rig, &mut results)).await;
    Ok(results.rows)
}

/// A seed is also its stories' time, in microseconds, and a restore asks only about the last days.
fn dated_yesterday(seed: u64) -> u64 {
    const DAY: u64 = 86_400_000_000;
    let today = crate::testkit::provider::fresh_seed() / DAY;
    (today - 1) * DAY + seed % 1_000_000
}
