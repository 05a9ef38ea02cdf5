//! One URL that a provider posts to.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::envelope::{Envelope, Headers};
use super::hmac_scheme::Scheme;
pub use super::key::Key;
use super::profile::Profile;
use super::provider::Provider;
use super::settings::EventSettings;
pub use super::verifier::OnUnsigned;
use super::verifier::{VerifiedRequest, VerifierSettings};
use crate::domain::account::{Account, Mode};
use crate::domain::address_ranges::AddressRanges;

/// The account of a provider whose payments are booked. Any other endpoint is its own account.
const DEFAULT_ACCOUNT: &str = "default";

/// How a request is answered that has a known event ID and other content.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum OnConflict {
    Refuse,
    Accept,
}

impl OnConflict {
    /// A conflict is accepted where refusing it would hold back other events too.
    pub fn default_for(profile: Profile) -> Self {
        if profile.refusal_blocks_others {
            Self::Accept
        } else {
            Self::Refuse
        }
    }
}

/// What becomes of a payment's later events while it has a dead letter.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum OnFailure {
    #[default]
    Continue,
    Hold,
}

/// An endpoint as it is configured, without its secrets.
pub struct Endpoint {
    pub name: String,
    pub provider: &'static dyn Provider,
    pub account: Account,
    /// How far a signing time may be from our clock.
    pub tolerance: Option<Duration>,
    pub settings: EventSettings,
    pub on_conflict: OnConflict,
    /// The addresses that may post to it. `None` allows all.
    pub allow_from: Option<AddressRanges>,

    /// The URL as it is registered with a provider that signs it.
    pub public_url: Option<String>,
    /// The provider's ID of this endpoint, where that is signed.
    pub webhook_id: Option<String>,
    pub on_unsigned: OnUnsigned,
    /// How the sender signs, for the provider `hmac`.
    pub hmac: Option<Scheme>,
}

impl Endpoint {
    /// An endpoint with the provider's defaults.
    pub fn new(name: &str, provider: &'static dyn Provider, mode: Mode) -> Self {
        let profile = provider.profile();
        let account_name = if profile.is_booked {
            DEFAULT_ACCOUNT
        } else {
            name
        };
        Self {
            name: name.to_owned(),
            provider,
            account: Account {
                provider: provider.name().to_owned(),
                name: account_name.to_owned(),
                mode,
            },
            tolerance: profile.tolerance,
            settings: EventSettings::default(),
            on_conflict: OnConflict::default_for(profile),
            allow_from: None,

            public_url: None,
            webhook_id: None,
            on_unsigned: OnUnsigned::default(),
            hmac: None,
        }
    }

    /// What the provider's verifier may know of this endpoint.
    pub fn verifier_settings(&self) -> VerifierSettings<'_> {
        VerifierSettings {
            mode: self.account.mode,
            public_url: self.public_url.as_deref(),
            webhook_id: self.webhook_id.as_deref(),
            on_unsigned: self.on_unsigned,
            hmac: self.hmac.as_ref(),
            capture: self.settings.capture,
            basic_auth: self.settings.basic_auth,
            has_api: self.settings.has_api,
        }
    }

    /// The events in a request that has been verified, or that the provider's API gave.
    pub fn envelopes(&self, headers: &Headers, body: &[u8]) -> Vec<Envelope> {
        self.provider.verifier().envelopes(&VerifiedRequest {
            endpoint: self.verifier_settings(),
            headers,
            body,
        })
    }

    /// Whether `account` is the endpoint's own, or a sub-account of that.
    pub fn serves(&self, account: &Account) -> bool {
        self.account.with_sub_account(account.sub_account()) == *account
    }
}
