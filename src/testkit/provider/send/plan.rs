//! The flags of `send`: what to send, and how to misbehave while doing so.

use std::path::PathBuf;
use std::time::Duration;

use clap::builder::ArgPredicate;
use clap::value_parser;

use super::story::AnyStory;
use crate::testkit::provider::settlement::{Fault, Schedule, StatementFormat};
use crate::testkit::provider::stand_ins::stripe::ApiVersion;
use crate::testkit::provider::terms::Terms;

const DEFAULT_CONCURRENCY: u16 = 16;

#[derive(Clone, Debug, clap::Args)]
pub struct Plan {
    /// What happens to each payment or subscription
    #[arg(long, value_enum, default_value = "paid")]
    pub story: AnyStory,
    #[command(flatten)]
    pub terms: Terms,
    /// How many payments or subscriptions to make; each sends several events. With --days, the
    /// default is 200
    #[arg(long, value_name = "N", default_value_t = 1)]
    #[arg(default_value_if("days", ArgPredicate::IsPresent, "200"))]
    #[arg(value_parser = value_parser!(u32).range(1..))]
    pub count: u32,
    /// The same seed sends the same events again [default: a new one each time]
    #[arg(long, value_name = "N")]
    pub seed: Option<u64>,
    /// How many of them to send at a time
    #[arg(long, value_name = "N", default_value_t = DEFAULT_CONCURRENCY)]
    #[arg(value_parser = value_parser!(u16).range(1..=1024))]
    pub concurrency: u16,
    /// The Stripe API version that shapes the events
    #[arg(
        long = "api-version",
        value_name = "VERSION",
        value_enum,
        default_value_t
    )]
    pub version: ApiVersion,
    /// Lose this share of the webhooks, from 0 to 1; `reconcile` finds them again
    #[arg(long, value_name = "SHARE", default_value_t = 0.0, value_parser = parse_share)]
    pub drop: f64,
    /// Send each webhook this many times
    #[arg(long, value_name = "N", default_value_t = 1)]
    #[arg(value_parser = value_parser!(u16).range(1..=1000))]
    pub repeat: u16,
    /// Send each story's webhooks in a random order
    #[arg(long)]
    pub shuffle: bool,
    /// Wait this long between a story's webhooks, such as 500ms
    #[arg(long, value_name = "SPAN", value_parser = humantime::parse_duration)]
    pub delay: Option<Duration>,
    /// Change one byte of each body after signing it, which must be refused
    #[arg(long)]
    pub alter_byte: bool,
    /// Date each signature this far back, such as 10m
    #[arg(long, value_name = "SPAN", value_parser = humantime::parse_duration)]
    pub age: Option<Duration>,
    /// Also write the provider's report of these payments, for `reconcile --file`
    #[arg(long, value_name = "FILE")]
    pub write_report: Option<PathBuf>,
    /// End the stories at this Unix time, and not at the one that the seed gives
    // For tests, which need recent payments from a fixed seed.
    #[arg(long, value_name = "TIME", hide = true)]
    pub ends_at: Option<i64>,
    #[command(flatten)]
    pub period: PeriodPlan,
}

/// The flags that play a period in place of a story.
#[derive(Clone, Debug, Default, clap::Args)]
#[command(next_help_heading = "Payouts and bank statements")]
pub struct PeriodPlan {
    /// Play the last N days of a shop, with fees and payouts
    #[arg(long, value_name = "N", value_parser = value_parser!(u16).range(3..=366))]
    #[arg(conflicts_with_all = ["story", "reference", "amount", "currency", "write_report"])]
    pub days: Option<u16>,
    /// How often the provider pays out [default: as it usually does]
    #[arg(long, value_name = "SCHEDULE", value_enum, requires = "days")]
    pub payouts: Option<Schedule>,
    /// Make this go wrong; can be repeated
    #[arg(long = "fault", value_name = "FAULT", value_enum, requires = "days")]
    pub faults: Vec<Fault>,
    /// Write the bank's statement of each currency into this folder
    #[arg(long, value_name = "FOLDER", requires = "days")]
    pub write_statements: Option<PathBuf>,
    /// The format of those statements [default: camt053]
    #[arg(long, value_name = "FORMAT", value_enum, requires = "write_statements")]
    pub statement_format: Option<StatementFormat>,
    /// Write the provider's settlement reports into this folder, for `settlement import`
    #[arg(long, value_name = "FOLDER", requires = "days")]
    pub write_settlement_reports: Option<PathBuf>,
    /// Plays it in Stripe's own account, which must have no past yet, and not in a connected one.
    #[arg(skip)]
    pub is_own_account: bool,
}

impl Plan {
    /// What the flags default to.
    pub fn new(story: impl Into<AnyStory>, count: u32) -> Self {
        Self {
            story: story.into(),
            terms: Terms::default(),
            count,
            seed: None,
            concurrency: DEFAULT_CONCURRENCY,
            version: ApiVersion::default(),
            drop: 0.0,
            repeat: 1,
            shuffle: false,
            delay: None,
            alter_byte: false,
            age: None,
            write_report: None,
            ends_at: None,
            period: PeriodPlan::default(),
        }
    }

    /// Whether the signatures are made wrong on purpose.
    pub(super) fn expects_refusal(&self) -> bool {
        self.alter_byte || self.age.is_some()
    }
}

fn parse_share(text: &str) -> Result<f64, &'static str> {
    match text.parse() {
        Ok(share) if (0.0..=1.0).contains(&share) => Ok(share),
        _ => Err("give a number from 0 to 1, such as 0.1"),
    }
}
