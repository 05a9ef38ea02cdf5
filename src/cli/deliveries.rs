use anyhow::Result;

use super::correction::Reasoned;
use super::environment::Environment;
use super::output::{Tabular, fields, maybe, not_found, printable_lines, table, time};
use super::time_zone::TimeZone;
use crate::config::ConfigError;
use crate::services::browse::deliveries::{Delivery, DeliveryAttempt, Destination, Filter};
use crate::services::browse::{DeliveryDetail, Page, TimeArgument};
use crate::services::recovery::Action;

#[derive(clap::Subcommand)]
pub enum Deliveries {
    /// List deliveries, newest first
    #[command(after_help = "Example: hookledger deliveries list --failed --destination app")]
    List {
        #[command(flatten)]
        filter: Filter,
        #[command(flatten)]
        time_zone: TimeZone,
        #[command(flatten)]
        page: Page,
    },
    /// Show one delivery with its attempts and its message
    #[command(after_help = "Example: hookledger deliveries show 42")]
    Show { id: i64 },
    /// Send one delivery again, or all that match, each with a fresh schedule
    #[command(
        after_help = "Example: hookledger deliveries retry --failed --since 2d --destination app"
    )]
    Retry {
        #[arg(conflicts_with_all = ["destination", "failed", "status", "since", "payment"])]
        id: Option<i64>,
        #[command(flatten)]
        filter: Filter,
        #[command(flatten)]
        time_zone: TimeZone,
        #[command(flatten)]
        consent: Reasoned,
    },
    /// Send a destination the messages from before it was added, or that its patterns left out then
    #[command(after_help = "Example: hookledger deliveries backfill --destination app --since 7d")]
    Backfill {
        #[arg(long)]
        destination: String,
        /// The messages written since: a date, an RFC 3339 time, or a span such as 7d
        #[arg(long, value_name = "TIME")]
        since: TimeArgument,
        #[command(flatten)]
        time_zone: TimeZone,
        #[command(flatten)]
        consent: Reasoned,
    },
    /// Show how each destination is doing
    #[command(after_help = "Example: hookledger deliveries destinations")]
    Destinations,
    /// Send a destination nothing until it is resumed. Its messages wait, and use up no retries
    #[command(
        after_help = "Example: hookledger deliveries pause --destination app --reason 'migration'"
    )]
    Pause {
        #[command(flatten)]
        destination: Named,
        #[command(flatten)]
        consent: Reasoned,
    },
    /// Cancel what still waits for a destination that has left the configuration, and stop reporting it
    #[command(after_help = "Example: hookledger deliveries forget old-app --dry-run")]
    Forget {
        #[command(flatten)]
        destination: Named,
        #[command(flatten)]
        consent: Reasoned,
    },
    /// Send to a paused destination again
    #[command(after_help = "Example: hookledger deliveries resume --destination app")]
    Resume {
        #[command(flatten)]
        destination: Named,
        #[command(flatten)]
        consent: Reasoned,
    },
}

#[derive(clap::Args)]
#[group(required = true, multiple = false)]
pub struct Named {
    /// The destination
    name: Option<String>,
    /// The same, as a flag
    #[arg(long)]
    destination: Option<String>,
}

impl Deliveries {
    pub async fn run(self, env: &Environment) -> Result<()> {
        let context = env.connect().await?;
        let name = |named: Named| named.name.or(named.destination).unwrap_or_default();
        let (consent, action) = match self {
            Self::List {
                mut filter,
                time_zone,
                page,
            } => {
                time_zone
                    .resolve_span(&context, filter.since.as_mut(), None)
                    .await?;
                return env
                    .out
                    .page(&context.deliveries(&filter, page).await?, page.limit, |d| {
                        d.id
                    });
            }
            Self::Show { id } => {
                return env.out.show(
                    &context
                        .delivery(id)
                        .await?
                        .ok_or_else(|| not_found("delivery", id))?,
                    describe,
                );
            }
            Self::Destinations => return env.out.list(&context.destinations().await?),
            Self::Retry {
                id: Some(delivery),
                consent,
                ..
            } => (consent, Action::RetryDelivery { delivery }),
            Self::Retry {
                filter:
                    Filter {
                        failed: false,
                        status: None,
                        ..
                    },
                ..
            } => {
                return Err(ConfigError::new(
                    "say which deliveries: give an ID, --failed or --status.",
                )
                .into());
            }
            Self::Retry {
                mut filter,
                time_zone,
                consent,
                ..
            } => {
                time_zone
                    .resolve_span(&context, filter.since.as_mut(), None)
                    .await?;
                (consent, Action::RetryDeliveries { filter })
            }
            Self::Backfill {
                destination,
                mut since,
                time_zone,
                consent,
            } => {
                time_zone
                    .resolve_span(&context, Some(&mut since), None)
                    .await?;
                (consent, Action::Backfill { destination, since })
            }
            Self::Pause {
                destination,
                consent,
            } => (
                consent,
                Action::Pause {
                    destination: name(destination),
                },
            ),
            Self::Forget {
                destination,
                consent,
            } => (
                consent,
                Action::ForgetDestination {
                    destination: name(destination),
                },
            ),
            Self::Resume {
                destination,
                consent,
            } => (
                consent,
                Action::Resume {
                    destination: name(destination),
                },
            ),
        };
        consent.perform(&context, env.out, action).await
    }
}

impl Tabular for Delivery {
    const HEADINGS: &[&str] = &[
        ">ID",
        "CREATED",
        "DESTINATION",
        "TYPE",
        "STATUS",
        ">ATTEMPTS",
        "PAYMENT",
        "ERROR",
    ];
    const NONE: &str = "No deliveries.";

    fn cells(&self) -> Vec<String> {
        let Self {
            id,
            created_at,
            destination,
            kind,
            status,
            attempts,
            payment_id,
            last_error,
            ..
        } = self;
        vec![
            id.to_string(),
            time(*created_at),
            destination.clone(),
            kind.clone(),
            status.clone(),
            attempts.to_string(),
            maybe(payment_id),
            maybe(last_error),
        ]
    }
}

impl Tabular for DeliveryAttempt {
    const HEADINGS: &[&str] = &[">ATTEMPT", "SENT", ">TOOK", "RESULT", "ANSWER"];
    const NONE: &str = "No attempts yet.";

    fn cells(&self) -> Vec<String> {
        let result = self
            .error
            .clone()
            .unwrap_or_else(|| maybe(&self.http_status));
        let answer = maybe(&self.answer).chars().take(120).collect();
        vec![
            self.attempt.to_string(),
            time(self.sent_at),
            format!("{} ms", self.duration_ms),
            result,
            answer,
        ]
    }
}

impl Tabular for Destination {
    const HEADINGS: &[&str] = &[
        "DESTINATION",
        "STATE",
        ">PENDING",
        ">FAILED",
        "OLDEST PENDING",
    ];
    const NONE: &str = "No destinations.";

    fn cells(&self) -> Vec<String> {
        vec![
            self.name.clone(),
            self.state(),
            self.pending.to_string(),
            self.failed.to_string(),
            maybe(&self.oldest_pending_at.map(time)),
        ]
    }
}

fn describe(
    DeliveryDetail {
        delivery,
        history,
        message,
    }: &DeliveryDetail,
) -> String {
    let next = match delivery.due_at {
        None if delivery.status == "pending" => {
            "after an earlier message of its payment".to_owned()
        }
        due_at => maybe(&due_at.map(time)),
    };
    let summary = fields(&[
        ("ID", delivery.id.to_string()),
        ("Message", delivery.message_id.clone()),
        ("Type", delivery.kind.clone()),
        ("Payment", maybe(&delivery.payment_id)),
        ("Event", delivery.inbox_id.to_string()),
        ("Destination", delivery.destination.clone()),
        ("Status", delivery.status.clone()),
        ("Next attempt", next),
    ]);
    let message = message.as_deref().map_or(
        "Its event was discarded or erased.".to_owned(),
        printable_lines,
    );
    format!("{summary}\n\n{}\n\n{message}", table(history))
}
