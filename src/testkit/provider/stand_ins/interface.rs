//! What a stand-in implements.

use super::common::{
    Answer, ApiRequest, DatedWebhook, Record, RecordStore, Refusal, RenderedLife, RenderedStory,
    Report, SignResult, Signer, TestSetup, Webhook,
};
use crate::testkit::provider::life::{BillingAbilities, Life};
use crate::testkit::provider::settlement::{Books, SettlementAbilities};
use crate::testkit::provider::story::{Abilities, Story};

/// Behaves as one payment provider does, as far as a receiver of its webhooks can see.
///
/// Write it from the provider's documentation, and never from the service's code for that
/// provider: a mistake that the two share is one that no test finds.
///
/// Only the first four methods are required. The tests of reconciliation leave out a stand-in that
/// has neither a read API nor a report.
pub trait StandIn {
    /// The provider's name in the configuration.
    fn name(&self) -> &'static str;

    /// What can happen to a payment here. [`Self::render`] is given no other stories.
    fn abilities(&self) -> Abilities;

    /// The story's webhooks, and the records that the read API holds afterwards. The same story
    /// must give the same bytes.
    fn render(&self, story: &Story) -> RenderedStory;

    /// Signs a webhook as if it were sent at the Unix time `at`.
    fn sign(&self, signer: &Signer, at: i64, webhook: &Webhook) -> SignResult;

    /// The secret and the settings with which the tests set up an endpoint of this provider.
    fn test_setup(&self) -> TestSetup {
        TestSetup::USUAL
    }

    /// The fields of a payment in which a merchant can keep its order ID. `notes.*` stands for any
    /// key of `notes`. [`Self::render`] heeds a story's reference path only if it is one of these.
    fn merchant_fields(&self) -> &'static [&'static str] {
        &[]
    }

    /// Whether the provider would refuse this story, because another payment has its ID. That can
    /// happen only where the merchant chooses the ID.
    fn is_id_taken(&self, _story: &Story, _records: &RecordStore) -> bool {
        false
    }

    /// `None` at a provider that keeps no subscriptions.
    fn billing(&self) -> Option<Box<dyn Billing>> {
        None
    }

    /// `None` at a provider that tells nothing of its fees and payouts.
    fn settling(&self) -> Option<Box<dyn Settling>> {
        None
    }

    /// Whether the stand-in has a read API. If so, it is served under `/NAME`, by [`Self::answer`].
    fn has_read_api(&self) -> bool {
        false
    }

    /// The `Authorization` header that the read API wants on this path, from the holder of `key`.
    fn authorization(&self, key: &str, _path: &str) -> String {
        format!("Bearer {key}")
    }

    /// Answers a request to the read API, and refuses what the provider would refuse.
    fn answer(&self, _request: &ApiRequest) -> Answer {
        Err(Refusal::not_found())
    }

    /// The file that `reconcile --file` reads, at a provider that has one in place of a read API.
    fn report(&self, _stories: &mut dyn Iterator<Item = Story>) -> Option<String> {
        None
    }
}

/// The part of a stand-in that keeps subscriptions.
pub trait Billing {
    /// What can happen to a subscription here. [`Self::render`] is given no other lives.
    fn abilities(&self) -> BillingAbilities;

    /// The fields of a subscription in which a merchant can keep its own ID, written as in
    /// [`StandIn::merchant_fields`].
    fn merchant_fields(&self) -> &'static [&'static str];

    /// The life's truth and webhooks, and the records that the read API holds afterwards. The same
    /// life must give the same bytes, and a later step must not change an earlier webhook.
    fn render(&self, life: &Life) -> RenderedLife;
}

/// The part of a stand-in that tells of fees and payouts.
///
/// The payments of a period go through [`StandIn::render`] like any others, and there
/// [`Story::settled_at`] has each step's fees. [`StandIn::answer`] finds the books in its request.
pub trait Settling {
    /// How money settles here. The other methods are given no other books.
    fn abilities(&self) -> SettlementAbilities;

    /// The webhooks about payouts and reports, up to the books' time. Later books must not change
    /// an earlier webhook.
    fn webhooks(&self, _books: &Books) -> Vec<DatedWebhook> {
        Vec::new()
    }

    /// What the read API holds beside the payments' own records.
    fn records(&self, _books: &Books) -> Vec<Record> {
        Vec::new()
    }

    /// The files that `settlement import` reads.
    fn reports(&self, _books: &Books) -> Vec<Report> {
        Vec::new()
    }

    /// The CSV that the provider serves on this route, if it serves one there.
    fn download(&self, _request: &ApiRequest) -> Option<String> {
        None
    }
}
