//! Adyen. Each change is an item in a webhook and a row in the accounting report.

mod changes;
mod notifications;
mod report;
mod settlement;

pub use settlement::LargeReport;

use super::StandIn;
use super::common::{
    RenderedStory, SampleSecret, SignResult, Signer, TestSetup, Webhook, basic_auth,
};
use super::interface::Settling;
use crate::testkit::provider::story::{Abilities, Holds, Story, StoryName};

const WITH_MANUAL_CAPTURE: Abilities = Abilities {
    currencies_without_decimals: &["CVE", "IDR"],
    retries: false,
    holds: Holds::Parts,
    failing_captures: true,
    edge_cases: &[
        StoryName::Recaptured,
        StoryName::RefundRetried,
        StoryName::ClosedOffer,
        StoryName::InstantMethod,
        StoryName::AdjustedHold,
    ],
    ..Abilities::USUAL
};

const WITH_AUTOMATIC_CAPTURE: Abilities = Abilities {
    holds: Holds::None,
    edge_cases: &[
        StoryName::Recaptured,
        StoryName::RefundRetried,
        StoryName::ClosedOffer,
        StoryName::InstantMethod,
        StoryName::CanceledBeforeCapture,
    ],
    ..WITH_MANUAL_CAPTURE
};

pub struct Adyen {
    /// Whether the merchant account captures each payment without being asked.
    pub automatic_capture: bool,
}

impl StandIn for Adyen {
    fn name(&self) -> &'static str {
        "adyen"
    }

    fn abilities(&self) -> Abilities {
        if self.automatic_capture {
            WITH_AUTOMATIC_CAPTURE
        } else {
            WITH_MANUAL_CAPTURE
        }
    }

    fn render(&self, story: &Story) -> RenderedStory {
        notifications::render(self, story)
    }

    fn sign(&self, signer: &Signer, _at: i64, webhook: &Webhook) -> SignResult {
        notifications::sign(&signer.secret, &webhook.body)
    }

    fn test_setup(&self) -> TestSetup {
        let settings = if self.automatic_capture {
            "capture = 'automatic'"
        } else {
            "capture = 'manual'"
        };
        TestSetup {
            secret: SampleSecret::HEX,
            settings,
            needs_basic_auth: true,
            ..TestSetup::USUAL
        }
    }

    fn settling(&self) -> Option<Box<dyn Settling>> {
        Some(Box::new(settlement::AdyenSettling))
    }

    /// A report user downloads with its name and password.
    fn authorization(&self, key: &str, _path: &str) -> String {
        basic_auth(key)
    }

    fn report(&self, stories: &mut dyn Iterator<Item = Story>) -> Option<String> {
        Some(report::accounting_report(stories))
    }
}
