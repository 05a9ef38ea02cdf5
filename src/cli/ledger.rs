use anyhow::Result;

use super::environment::Environment;
use super::output::{self, Tabular, fields, money, not_found, time};
use crate::services::browse::Page;
use crate::services::browse::ledger::{Filter, Transfer};

#[derive(clap::Subcommand)]
pub enum Ledger {
    /// List transfers, newest first
    #[command(after_help = "Example: hookledger ledger list --kind refund")]
    List {
        #[command(flatten)]
        filter: Filter,
        #[command(flatten)]
        page: Page,
    },
    /// Show one transfer, and the event that is its evidence
    #[command(after_help = "Example: hookledger ledger show 42")]
    Show {
        /// The transfer's number
        id: i64,
    },
}

impl Ledger {
    pub async fn run(self, env: &Environment) -> Result<()> {
        let context = env.connect().await?;
        match self {
            Self::List { filter, page } => {
                env.out.page(&context.transfers(&filter, page).await?, page.limit, |t| t.id)
            }
            Self::Show { id } => {
                env.out.show(&context.transfer(id).await?.ok_or_else(|| not_found("transfer", id))?, describe)
            }
        }
    }
}

impl Tabular for Transfer {
    const HEADINGS: &[&str] =
        &[">ID", "EFFECTIVE", "KIND", ">AMOUNT", "DEBIT", "CREDIT", "PAYMENT", ">EVENT"];
    const NONE: &str = "No transfers.";

    fn cells(&self) -> Vec<String> {
        vec![
            self.id.to_string(),
            time(self.effective_at),
            self.kind.clone(),
            money(self.amount, Some(&self.currency)),
            self.debit_account.clone(),
            self.credit_account.clone(),
            self.payment_id.clone(),
            self.inbox_id.to_string(),
        ]
    }
}

fn describe(transfer: &Transfer) -> String {
    fields(&[
        ("ID", transfer.id.to_string()),
        ("Kind", transfer.kind.clone()),
        ("Amount", money(transfer.amount, Some(&transfer.currency))),
        ("Debit", transfer.debit_account.clone()),
        ("Credit", transfer.credit_account.clone()),
        ("Payment", transfer.payment_id.clone()),
        ("Account", output::account(&transfer.provider, &transfer.account, &transfer.mode)),
        ("Effective", time(transfer.effective_at)),
        ("Booked", time(transfer.created_at)),
        ("Evidence", format!("event {}", transfer.inbox_id)),
        ("Effect key", transfer.effect_key.clone()),
    ])
}
