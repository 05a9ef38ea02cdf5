//! PayPal: its profile, and what it can do. The payment is the capture or sale, since refunds and
//! disputes name nothing else.
//!
//! Beside the files that every provider has, `resources`, `dispute` and `search_row` have the rules
//! for its money, and `fields` reads what they have in common. `billing` reads its subscriptions,
//! `certificate` its signing certificate, and `event_copy` confirms the events that book nothing.

mod api;
mod billing;
mod catalog;
mod certificate;
mod dispute;
mod event_copy;
mod fields;
mod resources;
mod search_row;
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

/// Retries last three days, and may carry the first signature.
const TOLERANCE: Duration = Duration::from_secs(4 * 86_400);

pub struct PayPal;

impl Provider for PayPal {
    fn name(&self) -> &str {
        "paypal"
    }

    fn profile(&self) -> Profile {
        Profile {
            tolerance: Some(TOLERANCE),
            secrets_may_hold_blanks: true,
            shares_keys: true,
            needs_confirming: true,
            settings: &["webhook_id"],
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
        Some(&PayPal)
    }

    fn settlement(&self) -> Option<&'static dyn Settlement> {
        Some(&PayPal)
    }

    fn customer_fields(&self) -> CustomerFields {
        CustomerFields {
            customer: &[
                "payer_id",
                "paypal_account_id",
                "paypal/account_id",
                "payer_info/account_id",
            ],
            links: &[
                "id",
                "href",
                "sale_id",
                "capture_id",
                "seller_transaction_id",
                "billing_agreement_id",
            ],
            has_nameless_sales: true,
            ..CustomerFields::NONE
        }
    }
}
