//! The fault drill.
//!
//! It runs real service processes on a scratch Postgres, and sees them only from outside. What it
//! expects comes from the test provider, never from the service's own translation.
//!
//! - `system` is what is drilled: the service, its database, a provider and a receiving app.
//! - `scenarios` break the system, and say what they expect of it.
//! - `write_pause`, `liveness` and `truth` are tools that several scenarios share.

mod checks;
mod liveness;
mod scenarios;
mod system;
mod truth;
mod wait;
mod write_pause;

use anyhow::Result;
use chrono::{Days, NaiveTime, Utc};

pub use checks::Check;
use checks::Checklist;
use scenarios::load::LoadSize;
use scenarios::{faults, final_checks, intake, journal, load, operations};
use system::SystemUnderTest;

#[derive(clap::Args)]
pub struct Options {
    /// Decides the stories, their order and the kinds of fault [default: a new one each time]
    #[arg(long, value_name = "N")]
    pub seed: Option<u64>,
    /// About how many webhooks to send in the final load
    #[arg(long, value_name = "N", default_value_t = 2000)]
    #[arg(value_parser = clap::value_parser!(u32).range(1..=5_000_000))]
    pub deliveries: u32,
    /// How many kills, cuts, stalls and crashes to cause during it
    #[arg(long, value_name = "N", default_value_t = 8)]
    #[arg(value_parser = clap::value_parser!(u32).range(..=5000))]
    pub faults: u32,
}

impl Options {
    fn load_size(&self) -> LoadSize {
        LoadSize {
            deliveries: self.deliveries.into(),
            faults: self.faults.into(),
        }
    }
}

/// Plays every scenario, and calls `on_check` as each one ends.
pub async fn run(options: &Options, seed: u64, on_check: &dyn Fn(&Check)) -> Result<Vec<Check>> {
    // Side by side, since each spends much of its time waiting for time-outs.
    let (mut checks, operations_checks, journal_checks) = tokio::try_join!(
        drill_faults(options, seed, on_check),
        drill_operations(seed, on_check),
        drill_journal(options, seed, on_check)
    )?;
    checks.extend(operations_checks);
    checks.extend(journal_checks);
    Ok(checks)
}

/// The first system meets forgeries, repeats, kills, outages and load.
async fn drill_faults(
    options: &Options,
    seed: u64,
    on_check: &dyn Fn(&Check),
) -> Result<Vec<Check>> {
    let system = SystemUnderTest::start(seed, None).await?;
    let mut checks = Checklist::new(on_check);

    Box::pin(intake::run(&system, &mut checks)).await;
    Box::pin(faults::run(&system, &mut checks)).await;
    Box::pin(load::run(&system, options.load_size(), &mut checks)).await;
    Box::pin(final_checks::after_faults(&system, &mut checks)).await;
    Ok(checks.finish())
}

/// The second system meets what goes wrong in operations, such as a restore from a backup.
async fn drill_operations(seed: u64, on_check: &dyn Fn(&Check)) -> Result<Vec<Check>> {
    // `restore` asks the provider only about the last few days.
    let system = SystemUnderTest::start(seed, Some(start_of_yesterday())).await?;
    let mut checks = Checklist::new(on_check);

    Box::pin(operations::run(&system, &mut checks)).await;
    Box::pin(final_checks::after_operations(&system, &mut checks)).await;
    Ok(checks.finish())
}

/// The third system follows some weeks of payments to the bank.
async fn drill_journal(
    options: &Options,
    seed: u64,
    on_check: &dyn Fn(&Check),
) -> Result<Vec<Check>> {
    let system = SystemUnderTest::start(seed, None).await?;
    let mut checks = Checklist::new(on_check);

    // A sync reads nothing that is dated after the real clock.
    let end = start_of_yesterday();
    Box::pin(journal::run(&system, end, options.load_size(), &mut checks)).await?;
    Ok(checks.finish())
}

fn start_of_yesterday() -> i64 {
    let yesterday = Utc::now().date_naive() - Days::new(1);
    yesterday.and_time(NaiveTime::MIN).and_utc().timestamp()
}
