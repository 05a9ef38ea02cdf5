//! `payments`.

use anyhow::Result;

use super::correction::ConsentWithReason;
use super::environment::Environment;
use super::views::{ListCommand, ShowByAnyIdCommand};
use crate::services::browse::payments::Payment;
use crate::services::recovery::{Action, LookUp};
use crate::views::payments::PaymentDetail;

#[derive(clap::Subcommand)]
pub enum Payments {
    /// List payments, newest first
    #[command(after_help = "Example: hookledger payments list --reference order-1042")]
    List(ListCommand<Payment>),
    /// Explain one payment: what each event proved and did, its transfers and its deliveries
    #[command(after_help = "Example: hookledger payments show pi_3MtwBwLkdIwHu7ix")]
    Show(ShowByAnyIdCommand<PaymentDetail>),
    /// Ask the provider now about a payment or an order, and book its answer
    #[command(after_help = "Example: hookledger payments look-up order-1042")]
    LookUp {
        #[command(flatten)]
        request: LookUp,
        #[command(flatten)]
        consent: ConsentWithReason,
    },
}

impl Payments {
    pub async fn run(self, env: &Environment) -> Result<()> {
        let context = env.connect().await?;
        match self {
            Self::List(list) => list.run(&context, env.out).await,
            Self::Show(show) => show.run(&context, env.out).await,
            Self::LookUp { request, consent } => {
                consent
                    .perform(&context, env.out, Action::LookUp(request))
                    .await
            }
        }
    }
}
