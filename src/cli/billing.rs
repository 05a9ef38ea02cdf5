//! `subscriptions`, `invoices` and `customers`.

use anyhow::{Result, bail};

use super::correction::ConsentWithReason;
use super::environment::Environment;
use super::output::{Output, not_found, sections, table};
use super::views::{ListCommand, ShowByAnyIdCommand};
use crate::services::Context;
use crate::services::browse::Scope;
use crate::services::browse::invoices::Invoice;
use crate::services::browse::subscriptions::Subscription;
use crate::services::recovery::{Action, BillingLookUp};
use crate::views::customers::CustomerDetail;
use crate::views::invoices::InvoiceDetail;
use crate::views::subscriptions::SubscriptionDetail;

#[derive(clap::Subcommand)]
pub enum Subscriptions {
    /// List subscriptions, newest first
    #[command(after_help = "Example: hookledger subscriptions list --reference user-42")]
    List(ListCommand<Subscription>),
    /// Explain one subscription: its state, invoices, payments, events and messages
    #[command(after_help = "Example: hookledger subscriptions show sub_1MowQVLkdIwHu7ix")]
    Show(ShowByAnyIdCommand<SubscriptionDetail>),
    /// Ask the provider now about a subscription, and book its answer
    #[command(after_help = "Example: hookledger subscriptions look-up sub_1MowQVLkdIwHu7ix")]
    LookUp {
        #[command(flatten)]
        request: BillingLookUp,
        #[command(flatten)]
        consent: ConsentWithReason,
    },
}

#[derive(clap::Subcommand)]
pub enum Invoices {
    /// List invoices, newest first
    #[command(after_help = "Example: hookledger invoices list --customer cus_NffrFeUfNV2Hib")]
    List(ListCommand<Invoice>),
    /// Explain one invoice: its state, payments, events and messages
    #[command(after_help = "Example: hookledger invoices show in_1MtHbELkdIwHu7ix")]
    Show(ShowByAnyIdCommand<InvoiceDetail>),
    /// Ask the provider now about an invoice, and book its answer
    #[command(after_help = "Example: hookledger invoices look-up in_1MtHbELkdIwHu7ix")]
    LookUp {
        #[command(flatten)]
        request: BillingLookUp,
        #[command(flatten)]
        consent: ConsentWithReason,
    },
}

#[derive(clap::Subcommand)]
pub enum Customers {
    Show(ShowCustomer),
}

/// Show a customer's subscriptions, invoices and payments, and their events on one timeline
#[derive(clap::Args)]
#[command(after_help = "Example: hookledger customers show cus_NffrFeUfNV2Hib")]
pub struct ShowCustomer {
    /// The provider's ID of the customer
    id: String,
    #[command(flatten)]
    scope: Scope,
}

impl Subscriptions {
    pub async fn run(self, env: &Environment) -> Result<()> {
        let context = env.connect().await?;
        match self {
            Self::List(list) => list.run(&context, env.out).await,
            Self::Show(show) => show.run(&context, env.out).await,
            Self::LookUp { request, consent } => {
                let action = Action::LookUpSubscription(request);
                consent.perform(&context, env.out, action).await
            }
        }
    }
}

impl Invoices {
    pub async fn run(self, env: &Environment) -> Result<()> {
        let context = env.connect().await?;
        match self {
            Self::List(list) => list.run(&context, env.out).await,
            Self::Show(show) => show.run(&context, env.out).await,
            Self::LookUp { request, consent } => {
                let action = Action::LookUpInvoice(request);
                consent.perform(&context, env.out, action).await
            }
        }
    }
}

impl Customers {
    pub async fn run(self, env: &Environment) -> Result<()> {
        let context = env.connect().await?;
        match self {
            Self::Show(show) => show.run(&context, env.out).await,
        }
    }
}

impl ShowCustomer {
    async fn run(self, context: &Context, out: Output) -> Result<()> {
        let id = &self.id;
        let mut found = context.find_customers(id, &self.scope).await?;
        if found.len() > 1 {
            let choices = table(&found);
            bail!(
                "{id} names several. Choose one with --provider, --account or --mode:\n{choices}"
            );
        }
        let Some(customer) = found.pop() else {
            return Err(not_found("customer", id));
        };

        let detail = CustomerDetail::read(context, customer).await?;
        out.show(&detail, |detail| sections(&detail.sections()))
    }
}
