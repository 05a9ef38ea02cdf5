//! Razorpay: its profile, and what it can do. This folder is the model for a new provider.
//!
//! A provider has these files:
//!
//! - `verifier` checks a webhook's signature, and names the event in it.
//! - `catalog` lists the event types and statuses, and says what is done with each.
//! - `translator` says what a stored event or look-up means.
//! - `billing`, if it has subscriptions or invoices, reads those.
//! - `settlement`, if it tells its fees and payouts, reads those.
//! - `api`, if it has one, asks it about its payments, for look-ups and reconciliation.
//!
//! The rest are Razorpay's own: `entities` has the rules for its money, and `source` for its dates.

mod api;
mod billing;
mod catalog;
mod entities;
mod settlement;
mod source;
mod translator;
mod verifier;

use crate::providers::api::ReadApi;
use crate::providers::customers::CustomerFields;
use crate::providers::settlement::Settlement;
use crate::providers::translator::Translator;
use crate::providers::verifier::Verifier;
use crate::providers::{Profile, Provider};

pub struct Razorpay;

impl Provider for Razorpay {
    fn name(&self) -> &str {
        "razorpay"
    }

    fn profile(&self) -> Profile {
        Profile {
            // The merchant makes the secret up.
            secrets_may_hold_blanks: true,
            // Test and live events look alike.
            shows_mode: false,
            ..Profile::UNTIMED
        }
    }

    fn verifier(&self) -> &dyn Verifier {
        self
    }

    fn translator(&self) -> Option<&dyn Translator> {
        Some(self)
    }

    fn api(&self) -> Option<&'static dyn ReadApi> {
        Some(&Razorpay)
    }

    fn settlement(&self) -> Option<&'static dyn Settlement> {
        Some(&Razorpay)
    }

    fn customer_fields(&self) -> CustomerFields {
        CustomerFields {
            customer: &["customer_id", "customer/id", "customer_details/id"],
            links: &["id", "payment_id", "invoice_id", "subscription_id"],
            ..CustomerFields::NONE
        }
    }
}
