use anyhow::Result;

use super::correction::Consent;
use super::environment::Environment;
use super::events::{OneEvent, find, with_body};
use super::output::{self, Tabular, fields, maybe, not_found, the_one, time};
use crate::services::browse::dead_letters::{Cause, DeadLetter, Filter};
use crate::services::browse::{DeadLetterDetail, Page, Scope};
use crate::services::recovery::Action;

#[derive(clap::Subcommand)]
pub enum DeadLetters {
    /// List open dead letters, newest first
    #[command(after_help = "Example: hookledger dead-letters list --reason format")]
    List {
        #[command(flatten)]
        filter: Filter,
        #[command(flatten)]
        page: Page,
    },
    /// Show one dead letter with its cause and body
    #[command(after_help = "Example: hookledger dead-letters show 42")]
    Show {
        /// Its number in the inbox, or the provider's event ID
        id: String,
        #[command(flatten)]
        scope: Scope,
    },
    /// Count open dead letters by reason and event type
    #[command(after_help = "Example: hookledger dead-letters causes")]
    Causes,
    /// Apply one dead letter again, or all that match. An event that has succeeded is left as it is
    #[command(after_help = "Example: hookledger dead-letters replay --reason permission --dry-run")]
    Replay {
        /// Its number in the inbox, or the provider's event ID
        #[arg(conflicts_with_all = ["reason", "event_type", "payment", "endpoint", "all"])]
        id: Option<String>,
        /// All open dead letters, which is also what no filter means
        #[arg(long)]
        all: bool,
        #[command(flatten)]
        filter: Filter,
        #[command(flatten)]
        consent: Consent,
    },
    /// Close a dead letter without applying it
    #[command(
        after_help = "Example: hookledger dead-letters discard 42 --reason 'sent by mistake'"
    )]
    Discard(OneEvent),
}

impl DeadLetters {
    pub async fn run(self, env: &Environment) -> Result<()> {
        let context = env.connect().await?;
        match self {
            Self::List { filter, page } => env.out.page(
                &context.dead_letters(&filter, page).await?,
                page.limit,
                |letter| letter.inbox_id,
            ),
            Self::Causes => env.out.list(&context.dead_letter_causes().await?),
            Self::Replay {
                id,
                filter,
                consent,
                ..
            } => {
                let action = match id {
                    Some(id) => Action::Replay {
                        event: find(&context, &id, &filter.scope).await?.id,
                    },
                    None => Action::ReplayMatching { filter },
                };
                consent.perform(&context, env.out, action).await
            }
            Self::Discard(one) => {
                one.perform(&context, env, |event| Action::Discard { event })
                    .await
            }
            Self::Show { id, scope } => {
                let event = the_one(context.find_events(&id, &scope).await?, "dead letter", &id)?;
                let detail = context.dead_letter(event.id).await?;
                env.out.show(
                    &detail.ok_or_else(|| not_found("open dead letter", &id))?,
                    describe,
                )
            }
        }
    }
}

impl Tabular for DeadLetter {
    const HEADINGS: &[&str] = &[
        ">ID",
        "FAILED",
        "TYPE",
        "REASON",
        ">ATTEMPTS",
        "PAYMENT",
        "ERROR",
    ];
    const NONE: &str = "No dead letters.";

    fn cells(&self) -> Vec<String> {
        vec![
            self.inbox_id.to_string(),
            time(self.failed_at),
            maybe(&self.event_type),
            self.reason.clone(),
            self.attempts.to_string(),
            maybe(&self.payment_id.as_ref().or(self.subject.as_ref())),
            maybe(&self.last_error),
        ]
    }
}

impl Tabular for Cause {
    const HEADINGS: &[&str] = &["REASON", "TYPE", ">EVENTS", "OLDEST", "FOR EXAMPLE"];
    const NONE: &str = "No dead letters.";

    fn cells(&self) -> Vec<String> {
        vec![
            self.reason.clone(),
            maybe(&self.event_type),
            self.count.to_string(),
            time(self.oldest_at),
            maybe(&self.example),
        ]
    }
}

fn describe(
    DeadLetterDetail {
        dead_letter: letter,
        body,
    }: &DeadLetterDetail,
) -> String {
    let summary = fields(&[
        ("ID", letter.inbox_id.to_string()),
        ("Event", letter.event_id.clone()),
        ("Type", maybe(&letter.event_type)),
        (
            "Account",
            output::account(&letter.provider, &letter.account, &letter.mode),
        ),
        ("Failed", time(letter.failed_at)),
        ("Reason", letter.reason.clone()),
        ("Last error", maybe(&letter.last_error)),
        ("Attempts", letter.attempts.to_string()),
        ("Payment", maybe(&letter.payment_id)),
        ("Payment status", maybe(&letter.payment_status)),
        ("Looked up", maybe(&letter.subject)),
    ]);
    with_body(summary, body)
}
