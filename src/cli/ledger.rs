//! `ledger`.

use anyhow::Result;

use super::environment::Environment;
use super::export::Export;
use super::views::{ListCommand, ShowCommand};
use crate::services::browse::Scope;
use crate::services::browse::ledger::Transfer;

#[derive(clap::Subcommand)]
pub enum Ledger {
    /// List transfers, newest first
    #[command(after_help = "Example: hookledger ledger list --kind refund")]
    List(ListCommand<Transfer>),
    /// Show one transfer, and the event that is its evidence
    #[command(after_help = "Example: hookledger ledger show 42")]
    Show(ShowCommand<Transfer>),
    /// Show each ledger account's balance: debits less credits
    #[command(after_help = "Example: hookledger ledger balances --mode live")]
    Balances(Scope),
    Export(Export),
}

impl Ledger {
    pub async fn run(self, env: &Environment) -> Result<()> {
        let context = env.connect().await?;
        match self {
            Self::List(list) => list.run(&context, env.out).await,
            Self::Show(show) => show.run(&context, env.out).await,
            Self::Balances(scope) => env.out.list(&context.balances(&scope).await?),
            Self::Export(export) => export.run(&context, env.out).await,
        }
    }
}
