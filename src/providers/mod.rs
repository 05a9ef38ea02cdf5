//! All that differs by provider, and the registry of providers. Nothing here does I/O.
//!
//! A provider is a folder that implements [`Provider`]. To add one, give it a `mod` line and an
//! entry in [`REGISTRY`].

// The providers.
mod adyen;
pub mod hmac;
mod paddle;
mod paypal;
mod portone;
mod razorpay;
mod square;
mod standard_webhooks;
mod stripe;
mod toss;

// What a provider can do.
pub mod api;
pub mod customers;
mod profile;
mod provider;
pub mod report;
pub mod settlement;
mod translator;
mod verifier;

// The way of a webhook into the inbox.
pub mod arrival;
mod content_hash;
mod empty_fields;
pub mod endpoint;
mod envelope;
mod hmac_scheme;
mod key;
pub mod settings;
mod signature;
pub mod verification;

// Tools that the providers share.
pub mod bank;
mod catalog;
pub mod csv_file;
mod facts_builder;
pub mod json;
mod lines;
mod mac;
mod report_parts;
mod snapshot_builder;

#[cfg(test)]
mod tests;

use api::ReadApi;
pub use envelope::{Envelope, Headers, ObjectHash};
pub use profile::Profile;
pub use provider::{Provider, translate_event, translate_lookup};
pub use translator::{Meaning, StoredEvent, Translated, Translator, Untranslatable};
use verifier::VerifiedRequest;
pub use verifier::{HandshakeReply, Hint, UnsignedRequest};

use crate::domain::account::Account;

/// The providers that have code of their own. The rest are data, in [`hmac`].
const REGISTRY: &[&dyn Provider] = &[
    &stripe::Stripe,
    &toss::Toss,
    &portone::PortOne,
    &adyen::Adyen,
    &paypal::PayPal,
    &square::Square,
    &razorpay::Razorpay,
    &paddle::Paddle,
    &standard_webhooks::StandardWebhooks,
];

/// Every provider, in the order in which they are shown.
pub fn all() -> impl Iterator<Item = &'static dyn Provider> {
    REGISTRY.iter().copied().chain(hmac::senders())
}

pub fn named(name: &str) -> Option<&'static dyn Provider> {
    all().find(|provider| provider.name() == name)
}

/// The API of the provider with this name, if it has one.
pub fn api_of(name: &str) -> Option<&'static dyn ReadApi> {
    named(name)?.api()
}

/// Whether this provider books every payment in a sub-account.
pub fn always_has_sub_account(name: &str) -> bool {
    named(name).is_some_and(|provider| provider.profile().always_has_sub_account)
}

/// Whether this is the account of a seller on the user's platform, and not one of the user's own.
pub fn is_connected_account(account: &Account) -> bool {
    account.sub_account().is_some() && !always_has_sub_account(&account.provider)
}
