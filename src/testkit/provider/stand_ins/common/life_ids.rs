//! What a life's IDs are made of. Each is twenty hex digits, which a stand-in puts in its own form.

use super::formats::hex_id;
use crate::testkit::provider::life::{Life, Tier};

impl Life {
    /// Names one thing of this life, such as its second invoice.
    pub(in crate::testkit::provider) fn id(&self, thing: &str, position: usize) -> String {
        hex_id(&format!("life {} {thing} {position}", self.seed))
    }

    /// Names one thing of the customer, who may have other subscriptions.
    pub(in crate::testkit::provider) fn customers_id(&self, thing: &str) -> String {
        hex_id(&format!("customer {} {thing}", self.customer_seed))
    }

    pub(in crate::testkit::provider) fn price_id(&self, tier: Tier) -> String {
        hex_id(&self.price_key(tier))
    }

    pub(in crate::testkit::provider) fn email(&self) -> String {
        format!("customer{}@example.com", self.customer_seed % 10_000_000)
    }
}

impl Tier {
    pub(in crate::testkit::provider) fn product_id(self) -> String {
        hex_id(self.name())
    }
}
