//! Stripe Billing. `timeline` says which events a life sends, and what each one shows. `writer`
//! and the files that it names write those objects. An invoice's payment is an ordinary story.

mod checkout;
mod events;
mod invoice;
mod lines;
mod objects;
mod price;
mod subscription;
#[cfg(test)]
mod tests;
mod timeline;
mod truth;
mod writer;

pub use events::{last_renewal, write_event, write_object};
pub use objects::{LifeObjects, Snapshot, payment_status_word, status_word};
pub use timeline::{Notice, notices};

use super::version::ApiVersion;
use crate::testkit::provider::life::{BillingAbilities, Life, Pausing, Waiting};
use crate::testkit::provider::stand_ins::common::{RenderedLife, Webhook};
use crate::testkit::provider::stand_ins::interface::Billing;

pub struct StripeBilling {
    pub version: ApiVersion,
}

impl Billing for StripeBilling {
    fn abilities(&self) -> BillingAbilities {
        BillingAbilities {
            waiting: Waiting::AfterDecline,
            expires: true,
            writes_off: true,
            pausing: Pausing::AtTrialEnd,
            holds_collection: true,
            ..BillingAbilities::USUAL
        }
    }

    fn merchant_fields(&self) -> &'static [&'static str] {
        &["metadata.*", "description"]
    }

    fn render(&self, life: &Life) -> RenderedLife {
        let objects = LifeObjects::new(life, self.version);
        let events = events::sent_since(&objects, i64::MIN);
        let webhooks = events.into_iter().map(|event| Webhook {
            id: event.id,
            body: event.body,
        });
        RenderedLife {
            truth: truth::of(&objects),
            webhooks: webhooks.collect(),
            records: Vec::new(),
        }
    }
}
