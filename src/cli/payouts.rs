//! `payouts` and `settlement-lines`.

use anyhow::Result;

use super::environment::Environment;
use super::views::{ListCommand, ShowByAnyIdCommand};
use crate::services::browse::lines::SettlementLine;
use crate::services::browse::payouts::Payout;
use crate::views::finance::lines::LineDetail;
use crate::views::finance::payouts::PayoutDetail;

#[derive(clap::Subcommand)]
pub enum Payouts {
    /// List payouts, the latest to arrive first
    #[command(after_help = "Example: hookledger payouts list --amount 9412.07")]
    List(ListCommand<Payout>),
    /// Explain one payout: its payments, refunds and fees, and its deposit
    #[command(after_help = "Example: hookledger payouts show po_1OaFDbEcg9tTZuTg")]
    Show(ShowByAnyIdCommand<PayoutDetail>),
}

#[derive(clap::Subcommand)]
pub enum SettlementLines {
    /// List lines, the latest first
    #[command(
        after_help = "Example: hookledger settlement-lines list --payout po_1OaFDbEcg9tTZuTg"
    )]
    List(ListCommand<SettlementLine>),
    /// Show one line, and what it has posted to the journal
    #[command(after_help = "Example: hookledger settlement-lines show txn_1MiN3gLkdIwHu7ix")]
    Show(ShowByAnyIdCommand<LineDetail>),
}

impl Payouts {
    pub async fn run(self, env: &Environment) -> Result<()> {
        let context = env.connect().await?;
        match self {
            Self::List(list) => list.run(&context, env.out).await,
            Self::Show(show) => show.run(&context, env.out).await,
        }
    }
}

impl SettlementLines {
    pub async fn run(self, env: &Environment) -> Result<()> {
        let context = env.connect().await?;
        match self {
            Self::List(list) => list.run(&context, env.out).await,
            Self::Show(show) => show.run(&context, env.out).await,
        }
    }
}
