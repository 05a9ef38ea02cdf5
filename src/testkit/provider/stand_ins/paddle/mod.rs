//! Paddle Billing. A refund awaits approval, and a won chargeback is told twice.

mod api;
mod billing;
mod events;
mod settlement;
mod totals;

use super::StandIn;
use super::common::{
    Answer, ApiRequest, RenderedStory, SignResult, Signer, TestSetup, Webhook, hex_hmac,
};
use super::interface::{Billing, Settling};
use crate::testkit::provider::story::{Abilities, Holds, Story, StoryName};

const ACCEPTED_CURRENCIES: &[&str] = &[
    "ARS", "AUD", "BRL", "CAD", "CHF", "CLP", "CNY", "COP", "CZK", "DKK", "EUR", "GBP", "HKD",
    "HUF", "ILS", "INR", "JPY", "KRW", "MXN", "NOK", "NZD", "PEN", "PLN", "RUB", "SEK", "SGD",
    "THB", "TRY", "TWD", "UAH", "USD", "VND", "ZAR",
];

pub struct Paddle;

impl StandIn for Paddle {
    fn name(&self) -> &'static str {
        "paddle"
    }

    fn abilities(&self) -> Abilities {
        Abilities {
            currencies: &["USD", "EUR", "GBP", "JPY"],
            accepted_currencies: ACCEPTED_CURRENCIES,
            holds: Holds::None,
            edge_cases: &[
                StoryName::CreditedInvoice,
                StoryName::SlowPayment,
                StoryName::Simulated,
            ],
            ..Abilities::USUAL
        }
    }

    fn render(&self, story: &Story) -> RenderedStory {
        events::render(story)
    }

    fn sign(&self, signer: &Signer, at: i64, webhook: &Webhook) -> SignResult {
        let prefix = format!("{at}:");
        let key = signer.secret.as_bytes();
        let signature = hex_hmac(key, &[prefix.as_bytes(), &webhook.body]);
        Ok(webhook.with_headers([("paddle-signature", format!("ts={at};h1={signature}"))]))
    }

    fn test_setup(&self) -> TestSetup {
        TestSetup {
            reference_from: "custom_data.order_id",
            ..TestSetup::USUAL
        }
    }

    fn merchant_fields(&self) -> &'static [&'static str] {
        &["custom_data.*"]
    }

    fn billing(&self) -> Option<Box<dyn Billing>> {
        Some(Box::new(billing::PaddleBilling))
    }

    fn settling(&self) -> Option<Box<dyn Settling>> {
        Some(Box::new(settlement::PaddleSettling))
    }

    fn has_read_api(&self) -> bool {
        true
    }

    fn answer(&self, request: &ApiRequest) -> Answer {
        api::answer(request)
    }
}
