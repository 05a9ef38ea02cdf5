//! Stripe. `objects` is what it holds of a payment, `lifecycle` is how each step changes that, and
//! `writer` writes an object in one API version. An event is a snapshot of one object.
//! `billing` adds subscriptions and invoices, and `settlement` the balance and its payouts.
//!
//! It is also the provider of the drill and the benchmarks, so it is built for volume. Unlike the
//! other stand-ins it renders no records: its read API has a store of its own, in `api`.

pub(in crate::testkit::provider) mod api;
mod billing;
mod customer;
mod edge_cases;
mod events;
mod ids;
mod json;
mod lifecycle;
mod objects;
mod settlement;
#[cfg(test)]
mod tests;
mod version;
mod writer;

pub use billing::last_renewal;
pub use events::{Event, PaymentEvents, render};
pub use settlement::{account_of, line_id};
pub use version::ApiVersion;

use super::StandIn;
use super::common::{RenderedStory, SignResult, Signer, TestSetup, Webhook, hex_hmac};
use super::interface::{Billing, Settling};
use crate::testkit::provider::story::{Abilities, Story};

pub const SIGNATURE_HEADER: &str = "stripe-signature";
/// An API key in the form that Stripe issues.
pub const SAMPLE_API_KEY: &str = "sk_test_integration";

pub(super) struct Stripe {
    pub version: ApiVersion,
}

impl StandIn for Stripe {
    fn name(&self) -> &'static str {
        "stripe"
    }

    fn abilities(&self) -> Abilities {
        Abilities {
            currencies_without_decimals: &["MGA"],
            edge_cases: edge_cases::EDGE_CASES,
            ..Abilities::USUAL
        }
    }

    fn render(&self, story: &Story) -> RenderedStory {
        let rendered = render(story, self.version);
        let webhooks = rendered.events.into_iter().map(|event| Webhook {
            id: event.id,
            body: event.body,
        });
        RenderedStory {
            sub_account: rendered.sub_account,
            checkout_id: Some(ids::session_id_of(&rendered.payment_id)),
            webhooks: webhooks.collect(),
            ..RenderedStory::new(rendered.payment_id)
        }
    }

    fn sign(&self, signer: &Signer, at: i64, webhook: &Webhook) -> SignResult {
        let signature = sign(&signer.secret, at, &webhook.body);
        Ok(webhook.with_headers([(SIGNATURE_HEADER, signature)]))
    }

    fn test_setup(&self) -> TestSetup {
        TestSetup {
            api_key: SAMPLE_API_KEY,
            ..TestSetup::USUAL
        }
    }

    fn merchant_fields(&self) -> &'static [&'static str] {
        &["metadata.*", "description", "client_reference_id"]
    }

    fn billing(&self) -> Option<Box<dyn Billing>> {
        let version = self.version;
        Some(Box::new(billing::StripeBilling { version }))
    }

    fn settling(&self) -> Option<Box<dyn Settling>> {
        let version = self.version;
        Some(Box::new(settlement::StripeSettling { version }))
    }

    fn has_read_api(&self) -> bool {
        true
    }
}

/// The value of the `Stripe-Signature` header.
pub fn sign(secret: &str, unix_time: i64, body: &[u8]) -> String {
    let prefix = format!("{unix_time}.");
    let signature = hex_hmac(secret.as_bytes(), &[prefix.as_bytes(), body]);
    format!("t={unix_time},v1={signature}")
}
