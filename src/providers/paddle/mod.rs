//! Paddle Billing: its profile, and what it can do.
//!
//! A payment is a `transaction`, and its refunds and chargebacks are each an `adjustment`. A
//! transaction is its own invoice, which `billing` reads, as it does subscriptions.

mod adjustment;
mod api;
mod billing;
mod catalog;
mod settlement;
mod transaction;
mod translator;
mod verifier;

use crate::providers::api::ReadApi;
use crate::providers::customers::CustomerFields;
use crate::providers::settlement::Settlement;
use crate::providers::translator::Translator;
use crate::providers::verifier::Verifier;
use crate::providers::{Profile, Provider};

pub struct Paddle;

impl Provider for Paddle {
    fn name(&self) -> &str {
        "paddle"
    }

    fn profile(&self) -> Profile {
        // The usual tolerance stays. Paddle's SDKs allow only 5 s, which a small clock error uses
        // up, and a replay is only a duplicate here.
        Profile {
            shows_mode: false,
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
        Some(&Paddle)
    }

    fn settlement(&self) -> Option<&'static dyn Settlement> {
        Some(&Paddle)
    }

    fn customer_fields(&self) -> CustomerFields {
        CustomerFields {
            customer: &["customer_id", "id"],
            // A customer's own events have nothing but the ID to say what it is.
            customer_prefix: "ctm_",
            links: &["id", "transaction_id", "subscription_id"],
            ..CustomerFields::NONE
        }
    }
}
