//! `mismatches`.

use anyhow::Result;

use super::correction::ConsentWithReason;
use super::environment::Environment;
use super::views::{ListCommand, ShowCommand};
use crate::services::browse::mismatches::Mismatch;
use crate::services::recovery::Action;

#[derive(clap::Subcommand)]
pub enum Mismatches {
    /// List open mismatches, newest first
    #[command(after_help = "Example: hookledger mismatches list --all")]
    List(ListCommand<Mismatch>),
    /// Show one mismatch
    #[command(after_help = "Example: hookledger mismatches show 7")]
    Show(ShowCommand<Mismatch>),
    /// Close a mismatch that you have checked. It changes no money
    #[command(after_help = "Example: hookledger mismatches close 7")]
    Close {
        id: i64,
        #[command(flatten)]
        consent: ConsentWithReason,
    },
}

impl Mismatches {
    pub async fn run(self, env: &Environment) -> Result<()> {
        let context = env.connect().await?;
        match self {
            Self::List(list) => list.run(&context, env.out).await,
            Self::Show(show) => show.run(&context, env.out).await,
            Self::Close { id, consent } => {
                let action = Action::CloseMismatch { mismatch: id };
                consent.perform(&context, env.out, action).await
            }
        }
    }
}
