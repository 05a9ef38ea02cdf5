use anyhow::Result;

use super::correction::Reasoned;
use super::environment::Environment;
use super::output::{Tabular, fields, maybe, not_found, table, time};
use crate::services::browse::conflicts::{Conflict, Filter};
use crate::services::browse::{ConflictDetail, Page};
use crate::services::explain::Difference;
use crate::services::recovery::Action;

#[derive(clap::Subcommand)]
pub enum Conflicts {
    /// List open conflicts, newest first
    #[command(after_help = "Example: hookledger conflicts list --all")]
    List {
        #[command(flatten)]
        filter: Filter,
        #[command(flatten)]
        page: Page,
    },
    /// Show how the two bodies differ, field by field
    #[command(after_help = "Example: hookledger conflicts show 3")]
    Show { id: i64 },
    /// Keep the first body, or take the other and book the difference
    #[command(after_help = "Example: hookledger conflicts resolve 3 --keep other --dry-run")]
    Resolve {
        id: i64,
        /// The body that is to stand
        #[arg(long, value_parser = ["first", "other"])]
        keep: String,
        #[command(flatten)]
        consent: Reasoned,
    },
}

impl Conflicts {
    pub async fn run(self, env: &Environment) -> Result<()> {
        let context = env.connect().await?;
        match self {
            Self::List { filter, page } => {
                env.out
                    .page(&context.conflicts(&filter, page).await?, page.limit, |c| {
                        c.id
                    })
            }
            Self::Show { id } => env.out.show(
                &context
                    .conflict(id)
                    .await?
                    .ok_or_else(|| not_found("conflict", id))?,
                describe,
            ),
            Self::Resolve {
                id: conflict,
                keep,
                consent,
            } => {
                let action = if keep == "first" {
                    Action::KeepFirst { conflict }
                } else {
                    Action::TakeOther { conflict }
                };
                consent.perform(&context, env.out, action).await
            }
        }
    }
}

impl Tabular for Conflict {
    const HEADINGS: &[&str] = &[">ID", "RECEIVED", "TYPE", ">EVENT", "PAYMENT", "RESOLUTION"];
    const NONE: &str = "No conflicts.";

    fn cells(&self) -> Vec<String> {
        let Self {
            id,
            received_at,
            event_type,
            inbox_id,
            payment_id,
            resolution,
            ..
        } = self;
        vec![
            id.to_string(),
            time(*received_at),
            maybe(event_type),
            inbox_id.to_string(),
            maybe(payment_id),
            maybe(resolution),
        ]
    }
}

impl Tabular for Difference {
    const HEADINGS: &[&str] = &["FIELD", "FIRST", "OTHER"];
    const NONE: &str = "The bodies cannot be compared field by field. --json gives both.";

    fn cells(&self) -> Vec<String> {
        let side = |value: &Option<String>| {
            value
                .as_deref()
                .unwrap_or("(absent)")
                .chars()
                .take(100)
                .collect()
        };
        vec![self.field.clone(), side(&self.first), side(&self.other)]
    }
}

fn describe(
    ConflictDetail {
        conflict,
        differences,
        ..
    }: &ConflictDetail,
) -> String {
    let summary = fields(&[
        ("ID", conflict.id.to_string()),
        (
            "Event",
            format!("{} ({})", conflict.inbox_id, conflict.event_id),
        ),
        ("Type", maybe(&conflict.event_type)),
        ("Payment", maybe(&conflict.payment_id)),
        (
            "Received",
            format!("{} at {}", time(conflict.received_at), conflict.endpoint),
        ),
        ("Key", maybe(&conflict.key_id)),
        ("Resolution", maybe(&conflict.resolution)),
    ]);
    format!("{summary}\n\n{}", table(differences))
}
