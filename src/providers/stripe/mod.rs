//! Stripe: its profile, and what it can do.
//!
//! A payment is a PaymentIntent, or a charge that has none. The `translator` hands the object in a
//! webhook to `facts`, and `answers` does so with all the objects of a look-up. `billing` reads
//! subscriptions and invoices, and `settlement` fees and payouts.

mod amounts;
mod answers;
mod api;
mod billing;
mod catalog;
mod event;
mod facts;
mod objects;
mod settlement;
mod thin;
mod translator;
mod unbooked;
mod verifier;

use crate::providers::api::ReadApi;
use crate::providers::customers::CustomerFields;
use crate::providers::settlement::Settlement;
use crate::providers::translator::Translator;
use crate::providers::verifier::Verifier;
use crate::providers::{Profile, Provider};

pub struct Stripe;

impl Provider for Stripe {
    fn name(&self) -> &str {
        "stripe"
    }

    fn profile(&self) -> Profile {
        Profile::USUAL
    }

    fn verifier(&self) -> &dyn Verifier {
        self
    }

    fn translator(&self) -> Option<&dyn Translator> {
        Some(self)
    }

    fn api(&self) -> Option<&'static dyn ReadApi> {
        Some(&Stripe)
    }

    fn settlement(&self) -> Option<&'static dyn Settlement> {
        Some(&settlement::StripeSettlement)
    }

    fn customer_fields(&self) -> CustomerFields {
        CustomerFields {
            customer: &["customer", "customer_account", "related_customer"],
            links: &["id", "payment_intent", "charge", "invoice", "subscription"],
            ..CustomerFields::NONE
        }
    }
}
