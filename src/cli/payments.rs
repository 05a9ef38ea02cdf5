use anyhow::Result;

use super::environment::Environment;
use super::output::{self, Tabular, fields, maybe, money, table, the_one, time};
use crate::services::browse::payments::{Filter, Payment};
use crate::services::browse::{Page, PaymentDetail, Scope};

#[derive(clap::Subcommand)]
pub enum Payments {
    /// List payments, newest first
    #[command(after_help = "Example: hookledger payments list --reference order-1042")]
    List {
        #[command(flatten)]
        filter: Filter,
        #[command(flatten)]
        page: Page,
    },
    /// Show one payment with its events and transfers
    #[command(after_help = "Example: hookledger payments show pi_3MtwBwLkdIwHu7ix")]
    Show {
        /// The provider's ID of the payment or of its charge, or its number in the list
        id: String,
        #[command(flatten)]
        scope: Scope,
    },
}

impl Payments {
    pub async fn run(self, env: &Environment) -> Result<()> {
        let context = env.connect().await?;
        match self {
            Self::List { filter, page } => {
                env.out.page(&context.payments(&filter, page).await?, page.limit, |p| p.id)
            }
            Self::Show { id, scope } => {
                let payment = the_one(context.find_payments(&id, &scope).await?, "payment", &id)?;
                env.out.show(&context.payment_detail(payment).await?, describe)
            }
        }
    }
}

impl Payment {
    /// Nothing for zero, so that the amounts that matter stand out.
    fn money(&self, amount: i64) -> String {
        if amount == 0 { String::new() } else { money(amount, self.currency.as_deref()) }
    }
}

impl Tabular for Payment {
    const HEADINGS: &[&str] = &[
        ">ID",
        "PAYMENT",
        "STATUS",
        ">AMOUNT",
        ">CAPTURED",
        ">REFUNDED",
        ">DISPUTED",
        "REFERENCE",
        "ACCOUNT",
    ];
    const NONE: &str = "No payments.";

    fn cells(&self) -> Vec<String> {
        vec![
            self.id.to_string(),
            self.payment_id.clone(),
            self.status.clone(),
            self.money(self.amount.unwrap_or(0)),
            self.money(self.captured),
            self.money(self.refunded),
            self.money(self.disputed),
            maybe(&self.reference),
            output::account(&self.provider, &self.account, &self.mode),
        ]
    }
}

fn describe(PaymentDetail { payment, events, transfers }: &PaymentDetail) -> String {
    let summary = fields(&[
        ("Payment", payment.payment_id.clone()),
        ("Account", output::account(&payment.provider, &payment.account, &payment.mode)),
        ("Reference", maybe(&payment.reference)),
        ("Status", payment.status.clone()),
        ("Amount", payment.money(payment.amount.unwrap_or(0))),
        ("Captured", payment.money(payment.captured)),
        ("Refunded", payment.money(payment.refunded)),
        ("Disputed", payment.money(payment.disputed)),
        ("Revision", payment.revision.to_string()),
        ("Updated", time(payment.updated_at)),
    ]);
    format!("{summary}\n\nEvents\n{}\n\nTransfers\n{}", table(events), table(transfers))
}
