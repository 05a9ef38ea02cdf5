//! Square: its profile, and what it can do. Each seller is a sub-account, since one subscription
//! can serve many.
//!
//! Beside the files that every provider has, `objects` has the rules for its money, `tender` says
//! whether any moves, and `dates` says when a payment completed. `billing` reads its subscriptions
//! and invoices.

mod api;
mod billing;
mod catalog;
mod dates;
mod objects;
mod settlement;
mod tender;
mod translator;
mod verifier;

use crate::providers::api::ReadApi;
use crate::providers::customers::CustomerFields;
use crate::providers::settlement::Settlement;
use crate::providers::translator::Translator;
use crate::providers::verifier::Verifier;
use crate::providers::{Profile, Provider};

pub struct Square;

impl Provider for Square {
    fn name(&self) -> &str {
        "square"
    }

    fn profile(&self) -> Profile {
        Profile {
            always_has_sub_account: true,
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
        Some(&Square)
    }

    fn settlement(&self) -> Option<&'static dyn Settlement> {
        Some(&Square)
    }

    fn customer_fields(&self) -> CustomerFields {
        CustomerFields {
            customer: &[
                "customer_id",
                "customer_ids",
                "from_customer_ids",
                "customer/id",
            ],
            guessed: &["payment/customer_id"],
            links: &["id", "payment_id", "subscription_id", "invoice_ids"],
            ..CustomerFields::NONE
        }
    }
}
