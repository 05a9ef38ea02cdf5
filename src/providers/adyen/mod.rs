//! Adyen: its profile, and what it can do.
//!
//! A standard webhook is a batch of items, each of which signs some of its own fields. Platform and
//! management webhooks sign their whole body, and book nothing. Adyen has no API for reading
//! payments, so `report` takes the place of `api`. `settlement` reads a second report.

mod catalog;
mod change;
mod item_facts;
mod platform;
mod report;
mod settlement;
mod signed_fields;
mod translator;
mod unsigned_fields;
mod verifier;

use crate::providers::customers::{BatchItem, CustomerFields};
use crate::providers::report::ReportReader;
use crate::providers::settlement::Settlement;
use crate::providers::translator::Translator;
use crate::providers::verifier::Verifier;
use crate::providers::{Profile, Provider};

/// The body of the answer that Adyen expects.
const ACCEPTED: &str = "[accepted]";

pub struct Adyen;

impl Provider for Adyen {
    fn name(&self) -> &str {
        "adyen"
    }

    fn profile(&self) -> Profile {
        Profile {
            refusal_blocks_others: true,
            // No signature covers a batch's `live`.
            mode_can_be_altered: true,
            settings: &["capture"],
            acknowledgement: ACCEPTED,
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

    fn report_reader(&self) -> Option<ReportReader> {
        Some(report::read)
    }

    fn settlement(&self) -> Option<&'static dyn Settlement> {
        Some(&Adyen)
    }

    fn customer_fields(&self) -> CustomerFields {
        CustomerFields {
            customer: &["shopperReference", "recurring.shopperReference"],
            links: &["pspReference", "originalReference", "pspPaymentReference"],
            ..CustomerFields::NONE
        }
    }

    fn batch_items(&self, body: &[u8]) -> Option<Vec<BatchItem>> {
        verifier::batch_items(body)
    }
}
