//! `refusals` and `actions`: the logs of what was refused, and of what operators did.

use anyhow::Result;

use super::environment::Environment;
use super::views::ListCommand;
use crate::services::browse::operations::RefusalCount;
use crate::services::record::RecordedAction;

#[derive(clap::Subcommand)]
pub enum Refusals {
    /// List them, newest first
    #[command(after_help = "Example: hookledger refusals list --limit 10")]
    List(ListCommand<RefusalCount>),
}

impl Refusals {
    pub async fn run(self, env: &Environment) -> Result<()> {
        let Self::List(list) = self;
        list.run(&env.connect().await?, env.out).await
    }
}

#[derive(clap::Subcommand)]
pub enum Actions {
    /// List them, newest first
    #[command(after_help = "Example: hookledger actions list --limit 10")]
    List(ListCommand<RecordedAction>),
}

impl Actions {
    pub async fn run(self, env: &Environment) -> Result<()> {
        let Self::List(list) = self;
        list.run(&env.connect().await?, env.out).await
    }
}
