//! `prune` and `erase`: the commands that remove stored bodies.

use anyhow::{Result, bail};

use super::correction::ConsentWithReason;
use super::environment::Environment;
use super::events;
use super::output::only_match;
use crate::config::ConfigError;
use crate::domain::billing::state::BillingKind;
use crate::services::Context;
use crate::services::browse::Scope;
use crate::services::recovery::Action;

/// Apply `[retention]` now: remove old messages and old bodies
#[derive(clap::Args)]
#[command(after_help = "Example: hookledger prune --dry-run")]
pub struct Prune {
    #[command(flatten)]
    consent: ConsentWithReason,
}

/// Remove every stored copy of the bodies of one customer, payment, subscription, invoice or event.
/// The money stays
#[derive(clap::Args)]
#[command(
    group = clap::ArgGroup::new("what").required(true),
    after_help = "Example: hookledger erase --customer cus_NffrFeUfNV2Hib --reason 'request 118'"
)]
pub struct Erase {
    /// The provider's ID of the customer. It takes in their payments, subscriptions and invoices
    #[arg(long, value_name = "ID", group = "what")]
    customer: Option<String>,
    /// The provider's ID of the payment
    #[arg(long, value_name = "ID", group = "what")]
    payment: Option<String>,
    /// The provider's ID of the subscription. The bodies of its invoices and payments stay
    #[arg(long, value_name = "ID", group = "what")]
    subscription: Option<String>,
    /// The provider's ID of the invoice. The bodies of its payments stay
    #[arg(long, value_name = "ID", group = "what")]
    invoice: Option<String>,
    /// The event's number in the inbox, or the provider's ID of it
    #[arg(long, value_name = "ID", group = "what")]
    event: Option<String>,
    #[command(flatten)]
    scope: Scope,
    #[command(flatten)]
    consent: ConsentWithReason,
}

impl Prune {
    pub async fn run(self, env: &Environment) -> Result<()> {
        let context = env.connect().await?;
        if context.config.endpoints.is_empty() {
            bail!(ConfigError::new(
                "pass the service's --config, so that its retention applies and not the default."
            ));
        }

        let action = Action::Prune {};
        self.consent.perform(&context, env.out, action).await
    }
}

impl Erase {
    pub async fn run(self, env: &Environment) -> Result<()> {
        let context = env.connect().await?;
        let action = if let Some(id) = self.customer {
            Action::erase_customer(id, self.scope)
        } else if let Some(id) = self.payment {
            erase_payment_action(&context, id, self.scope).await?
        } else if let Some(id) = self.subscription {
            Action::erase_billing(BillingKind::Subscription, id, self.scope)
        } else if let Some(id) = self.invoice {
            Action::erase_billing(BillingKind::Invoice, id, self.scope)
        } else {
            let id = self.event.expect("clap requires one of the five");
            let event = events::find(&context, &id, &self.scope).await?;
            Action::EraseEvent { event: event.id }
        };

        self.consent.perform(&context, env.out, action).await
    }
}

async fn erase_payment_action(context: &Context, id: String, scope: Scope) -> Result<Action> {
    let found = context.find_payments(&id, &scope).await?;

    // A payment that was discarded, or never booked, has no row, but its bodies are still there.
    if found.is_empty() {
        return Ok(Action::ErasePaymentById {
            payment_id: id,
            provider: scope.provider,
            account: scope.account,
            mode: scope.mode,
        });
    }

    let payment = only_match(found, "payment", &id)?;
    Ok(Action::ErasePayment {
        payment: payment.id,
    })
}
