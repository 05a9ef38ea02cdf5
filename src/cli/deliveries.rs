//! `deliveries`.

use anyhow::Result;

use super::correction::ConsentWithReason;
use super::environment::Environment;
use super::output::Output;
use super::sample::SendSample;
use super::time_zone::TimeZone;
use super::views::{ListCommand, ShowCommand};
use crate::config::ConfigError;
use crate::services::Context;
use crate::services::browse::Page;
use crate::services::browse::deliveries::{Delivery, Filter};
use crate::services::delivery::Backfill;
use crate::services::recovery::Action;
use crate::views::deliveries::DeliveryDetail;

#[derive(clap::Subcommand)]
pub enum Deliveries {
    /// List deliveries, newest first
    #[command(after_help = "Example: hookledger deliveries list --failed --destination app")]
    List(ListInZone),
    /// Show one delivery with its attempts and its message
    #[command(after_help = "Example: hookledger deliveries show 42")]
    Show(ShowCommand<DeliveryDetail>),
    /// Send one delivery again, or all that match, each with a fresh schedule
    #[command(
        after_help = "Example: hookledger deliveries retry --failed --since 2d --destination app"
    )]
    Retry(Retry),
    /// Send a destination earlier messages: those that it never had, or with --again all of them
    #[command(
        after_help = "Example: hookledger deliveries backfill --destination app \\\n    \
                      --since 2026-01-27 --until 2026-01-28 --type payment.refunded --new-ids"
    )]
    Backfill(BackfillCommand),
    /// Show how each destination is doing
    #[command(after_help = "Example: hookledger deliveries destinations")]
    Destinations,
    /// Send a destination nothing until it is resumed. Its messages wait, and use up no retries
    #[command(
        after_help = "Example: hookledger deliveries pause --destination app --reason 'migration'"
    )]
    Pause(OneDestination),
    /// Cancel what still waits for a destination that has left the configuration, and stop
    /// reporting it
    #[command(after_help = "Example: hookledger deliveries forget old-app --dry-run")]
    Forget(OneDestination),
    /// Send to a paused destination again, beginning with all that waits
    #[command(after_help = "Example: hookledger deliveries resume --destination app")]
    Resume(OneDestination),
    /// Send all of a destination's pending messages without waiting for their next attempts
    #[command(after_help = "Example: hookledger deliveries send-now app")]
    SendNow(OneDestination),
    /// Send a destination one sample now, and show its answer
    #[command(after_help = "Example: hookledger deliveries test app --type order.paid")]
    Test(SendSample),
}

impl Deliveries {
    pub async fn run(self, env: &Environment) -> Result<()> {
        let context = env.connect().await?;
        match self {
            Self::List(list) => list.run(&context, env.out).await,
            Self::Show(show) => show.run(&context, env.out).await,
            Self::Retry(retry) => retry.run(&context, env.out).await,
            Self::Backfill(backfill) => backfill.run(&context, env.out).await,
            Self::Test(sample) => sample.run(&context, env.out).await,
            Self::Destinations => env.out.list(&context.destinations().await?),
            Self::Pause(named) => {
                let pause = |destination| Action::Pause { destination };
                named.perform(&context, env.out, pause).await
            }
            Self::Forget(named) => {
                let forget = |destination| Action::ForgetDestination { destination };
                named.perform(&context, env.out, forget).await
            }
            Self::Resume(named) => {
                let resume = |destination| Action::Resume { destination };
                named.perform(&context, env.out, resume).await
            }
            Self::SendNow(named) => {
                let send_now = |destination| Action::SendNow { destination };
                named.perform(&context, env.out, send_now).await
            }
        }
    }
}

// A `ListCommand` whose times are read in a time zone.
#[derive(clap::Args)]
pub struct ListInZone {
    #[command(flatten)]
    filter: Filter,
    #[command(flatten)]
    time_zone: TimeZone,
    #[command(flatten)]
    page: Page,
}

impl ListInZone {
    async fn run(mut self, context: &Context, out: Output) -> Result<()> {
        let since = self.filter.since.as_mut();
        let until = self.filter.until.as_mut();
        self.time_zone.resolve_span(context, since, until).await?;

        let list = ListCommand::<Delivery> {
            filter: self.filter,
            page: self.page,
        };
        list.run(context, out).await
    }
}

#[derive(clap::Args)]
pub struct Retry {
    #[arg(conflicts_with_all = ["destination", "failed", "status", "since", "until", "types", "payment"])]
    id: Option<i64>,
    #[command(flatten)]
    filter: Filter,
    /// Send each under a new webhook-id, so that your app does not drop it as a repeat
    #[arg(long)]
    new_ids: bool,
    #[command(flatten)]
    time_zone: TimeZone,
    #[command(flatten)]
    consent: ConsentWithReason,
}

impl Retry {
    async fn run(self, context: &Context, out: Output) -> Result<()> {
        let new_ids = self.new_ids;
        if let Some(delivery) = self.id {
            let action = Action::RetryDelivery { delivery, new_ids };
            return self.consent.perform(context, out, action).await;
        }

        let mut filter = self.filter;
        if filter.wanted_status().is_none() {
            let remedy = "say which deliveries: give an ID, --failed or --status.";
            return Err(ConfigError::new(remedy).into());
        }
        let since = filter.since.as_mut();
        let until = filter.until.as_mut();
        self.time_zone.resolve_span(context, since, until).await?;

        let action = Action::RetryDeliveries { filter, new_ids };
        self.consent.perform(context, out, action).await
    }
}

#[derive(clap::Args)]
pub struct BackfillCommand {
    #[command(flatten)]
    request: Backfill,
    #[command(flatten)]
    time_zone: TimeZone,
    #[command(flatten)]
    consent: ConsentWithReason,
}

impl BackfillCommand {
    async fn run(self, context: &Context, out: Output) -> Result<()> {
        let mut request = self.request;
        let since = request.since.as_mut();
        let until = request.until.as_mut();
        self.time_zone.resolve_span(context, since, until).await?;

        let action = Action::Backfill(request);
        self.consent.perform(context, out, action).await
    }
}

// The arguments of an action on one destination.
#[derive(clap::Args)]
pub struct OneDestination {
    #[command(flatten)]
    named: DestinationName,
    #[command(flatten)]
    consent: ConsentWithReason,
}

#[derive(clap::Args)]
#[group(required = true, multiple = false)]
struct DestinationName {
    /// The destination
    name: Option<String>,
    /// The same, as a flag
    #[arg(long)]
    destination: Option<String>,
}

impl OneDestination {
    async fn perform(
        self,
        context: &Context,
        out: Output,
        action_on: fn(String) -> Action,
    ) -> Result<()> {
        let name = self.named.name.or(self.named.destination);
        let action = action_on(name.unwrap_or_default());
        self.consent.perform(context, out, action).await
    }
}
