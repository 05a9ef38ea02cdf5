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
    /// Explain one payment: what each event proved and did, its transfers and its deliveries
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
                env.out
                    .page(&context.payments(&filter, page).await?, page.limit, |p| {
                        p.id
                    })
            }
            Self::Show { id, scope } => {
                let payment = the_one(context.find_payments(&id, &scope).await?, "payment", &id)?;
                env.out.show(
                    &context
                        .payment_detail(payment.id)
                        .await?
                        .ok_or_else(|| output::not_found("payment", &id))?,
                    describe,
                )
            }
        }
    }
}

impl Payment {
    /// Nothing for zero, so that the amounts that matter stand out.
    fn money(&self, amount: i64) -> String {
        if amount == 0 {
            String::new()
        } else {
            money(amount, self.currency.as_deref())
        }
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

#[derive(serde::Serialize)]
struct Explained<'a>(&'a crate::services::browse::events::Event);

impl Tabular for Explained<'_> {
    const HEADINGS: &'static [&'static str] =
        &[">ID", "RECEIVED", "TYPE", "KEY", "PROVES", "RESULT"];
    const NONE: &'static str = "No events.";

    fn cells(&self) -> Vec<String> {
        let event = self.0;
        vec![
            event.id.to_string(),
            time(event.received_at),
            maybe(&event.event_type),
            maybe(&event.key_id),
            event.proves(),
            event.result(),
        ]
    }
}

fn describe(
    PaymentDetail {
        payment,
        events,
        transfers,
        deliveries,
        mismatches,
    }: &PaymentDetail,
) -> String {
    let summary = fields(&[
        ("Payment", payment.payment_id.clone()),
        (
            "Account",
            output::account(&payment.provider, &payment.account, &payment.mode),
        ),
        ("Reference", maybe(&payment.reference)),
        ("Status", payment.status.clone()),
        ("Amount", payment.money(payment.amount.unwrap_or(0))),
        ("Captured", payment.money(payment.captured)),
        ("Refunded", payment.money(payment.refunded)),
        ("Disputed", payment.money(payment.disputed)),
        ("Revision", payment.revision.to_string()),
        ("Updated", time(payment.updated_at)),
    ]);
    let mut sections = vec![summary];
    sections.extend((!mismatches.is_empty()).then(|| format!("Mismatches\n{}", table(mismatches))));
    sections.push(format!(
        "Events\n{}",
        table(&events.iter().map(Explained).collect::<Vec<_>>())
    ));
    sections.extend([
        format!("Transfers\n{}", table(transfers)),
        format!("Deliveries\n{}", table(deliveries)),
    ]);
    sections.join("\n\n")
}
