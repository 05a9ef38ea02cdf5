//! PayPal. An authorisation and its capture are two objects, and a chargeback is a reversal.

mod api;
mod billing;
mod events;
mod resources;
mod search;
mod settlement;
mod signature;

use super::StandIn;
use super::common::{
    Answer, ApiRequest, RenderedStory, SampleSecret, SignResult, Signer, TestSetup, Webhook,
    basic_auth,
};
use super::interface::{Billing, Settling};
use crate::testkit::provider::story::{Abilities, Holds, Story, StoryName};

/// Where the links in its answers point. Nothing can be reached there.
const LINK_ORIGIN: &str = "https://api.paypal.invalid";

const ACCEPTED_CURRENCIES: &[&str] = &[
    "AUD", "BRL", "CAD", "CHF", "CNY", "CZK", "DKK", "EUR", "GBP", "HKD", "HUF", "ILS", "JPY",
    "MXN", "MYR", "NOK", "NZD", "PHP", "PLN", "RUB", "SEK", "SGD", "THB", "TWD", "USD",
];
const CURRENCIES_WITHOUT_DECIMALS: &[&str] = &["HUF", "TWD"];

pub struct PayPal;

impl StandIn for PayPal {
    fn name(&self) -> &'static str {
        "paypal"
    }

    fn abilities(&self) -> Abilities {
        Abilities {
            currencies: &["USD", "EUR", "GBP", "JPY"],
            accepted_currencies: ACCEPTED_CURRENCIES,
            currencies_without_decimals: CURRENCIES_WITHOUT_DECIMALS,
            retries: false,
            holds: Holds::Whole,
            edge_cases: &[
                StoryName::SlowPayment,
                StoryName::DisputePaidOut,
                StoryName::SlowRefund,
            ],
            ..Abilities::USUAL
        }
    }

    fn render(&self, story: &Story) -> RenderedStory {
        events::render(story)
    }

    fn sign(&self, signer: &Signer, at: i64, webhook: &Webhook) -> SignResult {
        signature::sign(signer, at, webhook)
    }

    fn test_setup(&self) -> TestSetup {
        TestSetup {
            secret: SampleSecret::Certificate,
            webhook_id: Some("W1"),
            ..TestSetup::USUAL
        }
    }

    fn merchant_fields(&self) -> &'static [&'static str] {
        &["invoice_id", "custom_id", "custom_id.*"]
    }

    fn billing(&self) -> Option<Box<dyn Billing>> {
        Some(Box::new(billing::PayPalBilling))
    }

    fn settling(&self) -> Option<Box<dyn Settling>> {
        Some(Box::new(settlement::PayPalSettling))
    }

    fn has_read_api(&self) -> bool {
        true
    }

    /// The key only buys a token, which every other route wants.
    fn authorization(&self, key: &str, path: &str) -> String {
        if path.ends_with("/oauth2/token") {
            basic_auth(key)
        } else {
            format!("Bearer {}", api::ACCESS_TOKEN)
        }
    }

    fn answer(&self, request: &ApiRequest) -> Answer {
        api::answer(request)
    }
}
