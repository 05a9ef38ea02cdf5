//! `conflicts`.

use anyhow::Result;

use super::correction::ConsentWithReason;
use super::environment::Environment;
use super::views::{ListCommand, ShowCommand};
use crate::services::browse::conflicts::Conflict;
use crate::services::recovery::Action;
use crate::views::conflicts::ConflictDetail;

#[derive(clap::Subcommand)]
pub enum Conflicts {
    /// List open conflicts, newest first
    #[command(after_help = "Example: hookledger conflicts list --all")]
    List(ListCommand<Conflict>),
    /// Show how the two bodies differ, field by field
    #[command(after_help = "Example: hookledger conflicts show 3")]
    Show(ShowCommand<ConflictDetail>),
    /// Keep the first body, or take the other and book the difference
    #[command(after_help = "Example: hookledger conflicts resolve 3 --keep other --dry-run")]
    Resolve {
        id: i64,
        /// The body that is to stand
        #[arg(long)]
        keep: Keep,
        #[command(flatten)]
        consent: ConsentWithReason,
    },
}

#[derive(Clone, clap::ValueEnum)]
pub enum Keep {
    First,
    Other,
}

impl Conflicts {
    pub async fn run(self, env: &Environment) -> Result<()> {
        let context = env.connect().await?;
        match self {
            Self::List(list) => list.run(&context, env.out).await,
            Self::Show(show) => show.run(&context, env.out).await,
            Self::Resolve { id, keep, consent } => {
                let action = match keep {
                    Keep::First => Action::KeepFirst { conflict: id },
                    Keep::Other => Action::TakeOther { conflict: id },
                };
                consent.perform(&context, env.out, action).await
            }
        }
    }
}
