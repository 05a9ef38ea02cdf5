//! PortOne V2: its profile, and what it can do. Its events carry no amounts, so all money comes
//! from look-ups.
//!
//! Beside the files that every provider has, `notice` reads its webhooks, `money` and `payment`
//! have the rules for its money, and `stores` tells its stores apart.

mod api;
mod catalog;
mod money;
mod notice;
mod payment;
mod stores;
mod translator;
mod verifier;

use crate::providers::api::ReadApi;
use crate::providers::customers::CustomerFields;
use crate::providers::translator::Translator;
use crate::providers::verifier::Verifier;
use crate::providers::{Profile, Provider};

pub struct PortOne;

impl Provider for PortOne {
    fn name(&self) -> &str {
        "portone"
    }

    fn profile(&self) -> Profile {
        Profile {
            // Only the look-up tells a test channel from a live one.
            needs_confirming: true,
            ..Profile::USUAL
        }
    }

    fn verifier(&self) -> &dyn Verifier {
        self
    }

    fn translator(&self) -> Option<&dyn Translator> {
        Some(self)
    }

    fn api(&self) -> Option<&'static dyn ReadApi> {
        Some(&PortOne)
    }

    fn customer_fields(&self) -> CustomerFields {
        CustomerFields {
            customer: &["customer/id"],
            links: &["paymentId", "payment_id"],
            ..CustomerFields::NONE
        }
    }
}
