use anyhow::Result;

use super::environment::Environment;
use super::output::{self, Tabular, fields, money, not_found, time};
use crate::services::browse::ledger::{Balance, Filter, Transfer};
use crate::services::browse::{Page, Scope};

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
    /// Show each ledger account's balance: debits less credits
    #[command(after_help = "Example: hookledger ledger balances --mode live")]
    Balances(Scope),
    Export(super::export::Export),
}

impl Ledger {
    pub async fn run(self, env: &Environment) -> Result<()> {
        let context = env.connect().await?;
        match self {
            Self::List { filter, page } => {
                env.out
                    .page(&context.transfers(&filter, page).await?, page.limit, |t| {
                        t.id
                    })
            }
            Self::Balances(scope) => env.out.list(&context.balances(&scope).await?),
            Self::Export(export) => export.run(&context, env.out).await,
            Self::Show { id } => env.out.show(
                &context
                    .transfer(id)
                    .await?
                    .ok_or_else(|| not_found("transfer", id))?,
                describe,
            ),
        }
    }
}

impl Tabular for Transfer {
    const HEADINGS: &[&str] = &[
        ">ID",
        "EFFECTIVE",
        "KIND",
        ">AMOUNT",
        "DEBIT",
        "CREDIT",
        "PAYMENT",
        ">EVENT",
    ];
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

impl Tabular for Balance {
    const HEADINGS: &[&str] = &["ACCOUNT", "LEDGER ACCOUNT", ">BALANCE"];
    const NONE: &str = "Nothing is booked.";

    fn cells(&self) -> Vec<String> {
        let account = output::account(&self.provider, &self.account, &self.mode);
        vec![
            account,
            self.ledger_account.clone(),
            money(self.balance, Some(&self.currency)),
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
        (
            "Account",
            output::account(&transfer.provider, &transfer.account, &transfer.mode),
        ),
        ("Effective", time(transfer.effective_at)),
        ("Booked", time(transfer.created_at)),
        ("Evidence", format!("event {}", transfer.inbox_id)),
        ("Effect key", transfer.effect_key.clone()),
    ])
}
