use anyhow::Result;

use super::correction::Reasoned;
use super::environment::Environment;
use super::events;
use super::output::the_one;
use crate::config::ConfigError;
use crate::services::Context;
use crate::services::browse::Scope;
use crate::services::recovery::Action;

/// Apply `[retention]` now: remove old messages, and old bodies that gave no facts
#[derive(clap::Args)]
#[command(after_help = "Example: hookledger prune --dry-run")]
pub struct Prune {
    #[command(flatten)]
    consent: Reasoned,
}

/// Remove every stored copy of one payment's or one event's bodies. The money stays
#[derive(clap::Args)]
#[command(
    after_help = "Example: hookledger erase --payment pi_3MtwBwLkdIwHu7ix --reason 'request 118'"
)]
pub struct Erase {
    /// The provider's ID of the payment
    #[arg(
        long,
        value_name = "ID",
        required_unless_present = "event",
        conflicts_with = "event"
    )]
    payment: Option<String>,
    /// The event's number in the inbox, or the provider's ID of it
    #[arg(long, value_name = "ID")]
    event: Option<String>,
    #[command(flatten)]
    scope: Scope,
    #[command(flatten)]
    consent: Reasoned,
}

impl Prune {
    pub async fn run(self, env: &Environment) -> Result<()> {
        let context = env.connect().await?;
        if context.config.endpoints.is_empty() {
            return Err(ConfigError::new(
                "pass the service's --config, so that its retention applies and not the default.",
            )
            .into());
        }
        self.consent
            .perform(&context, env.out, Action::Prune {})
            .await
    }
}

impl Erase {
    pub async fn run(self, env: &Environment) -> Result<()> {
        let context = env.connect().await?;
        let action = match self.payment {
            Some(id) => erase_payment(&context, id, self.scope).await?,
            None => Action::EraseEvent {
                event: events::find(&context, &self.event.unwrap_or_default(), &self.scope)
                    .await?
                    .id,
            },
        };
        self.consent.perform(&context, env.out, action).await
    }
}

/// A payment that was discarded, or never booked, has no row, but its bodies are still there.
async fn erase_payment(context: &Context, id: String, scope: Scope) -> Result<Action> {
    let found = context.find_payments(&id, &scope).await?;
    if found.is_empty() {
        let Scope {
            provider,
            account,
            mode,
        } = scope;
        return Ok(Action::ErasePaymentById {
            payment_id: id,
            provider,
            account,
            mode,
        });
    }
    Ok(Action::ErasePayment {
        payment: the_one(found, "payment", &id)?.id,
    })
}
