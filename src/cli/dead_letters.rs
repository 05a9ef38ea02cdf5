//! `dead-letters`.

use anyhow::Result;

use super::correction::Consent;
use super::environment::Environment;
use super::events::{self, OneEvent};
use super::output::Output;
use super::views::{ListCommand, ShowByAnyIdCommand};
use crate::services::Context;
use crate::services::browse::dead_letters::{DeadLetter, Filter};
use crate::services::recovery::Action;
use crate::views::dead_letters::DeadLetterDetail;

#[derive(clap::Subcommand)]
pub enum DeadLetters {
    /// List open dead letters, newest first
    #[command(after_help = "Example: hookledger dead-letters list --reason format")]
    List(ListCommand<DeadLetter>),
    /// Show one dead letter with its cause and body
    #[command(after_help = "Example: hookledger dead-letters show 42")]
    Show(ShowByAnyIdCommand<DeadLetterDetail>),
    /// Count open dead letters by reason and event type
    #[command(after_help = "Example: hookledger dead-letters causes")]
    Causes,
    /// Apply one dead letter again, or all that match. An event that has succeeded is left as it is
    #[command(after_help = "Example: hookledger dead-letters replay --reason permission --dry-run")]
    Replay(Replay),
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
            Self::List(list) => list.run(&context, env.out).await,
            Self::Show(show) => show.run(&context, env.out).await,
            Self::Causes => env.out.list(&context.dead_letter_causes().await?),
            Self::Replay(replay) => replay.run(&context, env.out).await,
            Self::Discard(letter) => {
                let discard = |event| Action::Discard { event };
                letter.perform(&context, env.out, discard).await
            }
        }
    }
}

#[derive(clap::Args)]
pub struct Replay {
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
}

impl Replay {
    async fn run(self, context: &Context, out: Output) -> Result<()> {
        let filter = self.filter;
        let action = match self.id {
            Some(id) => {
                let event = events::find(context, &id, &filter.scope).await?;
                Action::Replay { event: event.id }
            }
            None => Action::ReplayMatching { filter },
        };
        self.consent.perform(context, out, action).await
    }
}
