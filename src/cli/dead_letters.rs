use anyhow::Result;

use super::environment::Environment;
use super::events::with_body;
use super::output::{self, Tabular, fields, maybe, not_found, the_one, time};
use crate::services::browse::dead_letters::{DeadLetter, Filter};
use crate::services::browse::{DeadLetterDetail, Page, Scope};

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
}

impl DeadLetters {
    pub async fn run(self, env: &Environment) -> Result<()> {
        let context = env.connect().await?;
        match self {
            Self::List { filter, page } => {
                env.out
                    .page(&context.dead_letters(&filter, page).await?, page.limit, |letter| letter.inbox_id)
            }
            Self::Show { id, scope } => {
                let event = the_one(context.find_events(&id, &scope).await?, "dead letter", &id)?;
                let detail = context.dead_letter(event.id).await?;
                env.out.show(&detail.ok_or_else(|| not_found("open dead letter", &id))?, describe)
            }
        }
    }
}

impl Tabular for DeadLetter {
    const HEADINGS: &[&str] = &[">ID", "FAILED", "TYPE", "REASON", ">ATTEMPTS", "PAYMENT", "ERROR"];
    const NONE: &str = "No dead letters.";

    fn cells(&self) -> Vec<String> {
        vec![
            self.inbox_id.to_string(),
            time(self.failed_at),
            maybe(&self.event_type),
            self.reason.clone(),
            self.attempts.to_string(),
            maybe(&self.payment_id),
            maybe(&self.last_error),
        ]
    }
}

fn describe(DeadLetterDetail { dead_letter: letter, body }: &DeadLetterDetail) -> String {
    let summary = fields(&[
        ("ID", letter.inbox_id.to_string()),
        ("Event", letter.event_id.clone()),
        ("Type", maybe(&letter.event_type)),
        ("Account", output::account(&letter.provider, &letter.account, &letter.mode)),
        ("Failed", time(letter.failed_at)),
        ("Reason", letter.reason.clone()),
        ("Last error", maybe(&letter.last_error)),
        ("Attempts", letter.attempts.to_string()),
        ("Payment", maybe(&letter.payment_id)),
        ("Payment status", maybe(&letter.payment_status)),
    ]);
    with_body(summary, body)
}
