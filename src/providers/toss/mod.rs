//! Toss Payments: its profile, and what it can do.
//!
//! Beside the files that every provider has, `notice` reads the shapes of its webhooks, `payment`
//! has the rules for its money, and `dates` reads its Korean times.

mod api;
mod catalog;
mod dates;
mod notice;
mod payment;
mod settlement;
mod translator;
mod verifier;

use std::time::Duration;

use crate::providers::api::ReadApi;
use crate::providers::customers::CustomerFields;
use crate::providers::settlement::Settlement;
use crate::providers::translator::Translator;
use crate::providers::verifier::Verifier;
use crate::providers::{Profile, Provider};

/// Retries last 91 hours, and may not be signed anew.
const TOLERANCE: Duration = Duration::from_secs(4 * 86_400);

pub struct Toss;

impl Provider for Toss {
    fn name(&self) -> &str {
        "toss"
    }

    fn profile(&self) -> Profile {
        Profile {
            tolerance: Some(TOLERANCE),
            shows_mode: false,
            settings: &["on_unsigned"],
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
        Some(&Toss)
    }

    fn settlement(&self) -> Option<&'static dyn Settlement> {
        Some(&Toss)
    }

    fn customer_fields(&self) -> CustomerFields {
        CustomerFields {
            customer: &["customerKey"],
            links: &["paymentKey"],
            has_nameless_sales: true,
            ..CustomerFields::NONE
        }
    }
}
