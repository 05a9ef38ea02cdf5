//! Stripe.

mod amounts;
mod api;
mod event;
mod lookup;
mod objects;
mod signature;
#[cfg(test)]
mod tests;

use std::time::Duration;

use super::verification::{Delivery, Refusal, Signed};
use super::{Envelope, Meaning, Provider, StoredEvent, Untranslatable};

pub struct Stripe;

impl Provider for Stripe {
    fn name(&self) -> &'static str {
        "stripe"
    }

    fn default_tolerance(&self) -> Duration {
        // Stripe signs each retry anew.
        Duration::from_secs(300)
    }

    fn check_secret(&self, secret: &str) -> Result<(), &'static str> {
        if ["sk_", "rk_", "pk_"].iter().any(|prefix| secret.starts_with(prefix)) {
            return Err("is an API key. Use the endpoint's signing secret, which starts with whsec_");
        }
        match secret.strip_prefix("whsec_") {
            Some("") | None => {
                Err("is not a Stripe signing secret. Copy the whole secret, with its whsec_ prefix")
            }
            Some(_) => Ok(()),
        }
    }

    fn signature<'a>(&self, delivery: &Delivery<'a>) -> Result<Signed<'a>, Refusal> {
        signature::read(delivery)
    }

    fn envelopes(&self, body: &[u8]) -> Vec<Envelope> {
        vec![event::envelope(body).unwrap_or_else(|_| Envelope::unreadable(body))]
    }

    fn translate(&self, event: &StoredEvent) -> Result<Meaning, Untranslatable> {
        event::translate(event)
    }

    fn api(&self) -> Option<&'static dyn super::api::ReadApi> {
        Some(&Stripe)
    }
}
