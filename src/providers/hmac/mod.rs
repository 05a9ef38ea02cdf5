//! Senders that are only verified, stored and forwarded, and whose method is data: the presets, and
//! `hmac`, which the configuration describes.

mod handshake;
mod identity;
mod signature;

use std::collections::BTreeMap;
use std::sync::LazyLock;

use super::hmac_scheme;
pub use super::hmac_scheme::Scheme;
use super::key::Key;
use super::signature::{Refusal, RequestSignature, WebhookRequest};
use super::verifier::{SettingProblem, Verifier, VerifierSettings};
use super::{Envelope, Profile, Provider, Reply, Unsigned, VerifiedRequest};

/// Any other sender's events may be about money.
const PRESETS_WITHOUT_MONEY: [&str; 4] = ["github", "linear", "slack", "zoom"];

struct Sender {
    name: String,
    /// Without one, it is the endpoint's.
    preset: Option<Scheme>,
}

pub fn senders() -> impl Iterator<Item = &'static dyn Provider> {
    static SENDERS: LazyLock<Vec<Sender>> = LazyLock::new(|| {
        let presets: BTreeMap<String, Scheme> =
            toml::from_str(include_str!("presets.toml")).expect("valid presets");
        let presets = presets.into_iter().map(|(name, scheme)| Sender {
            name,
            preset: Some(scheme),
        });
        std::iter::once(Sender {
            name: "hmac".to_owned(),
            preset: None,
        })
        .chain(presets)
        .collect()
    });
    SENDERS.iter().map(|sender| sender as &dyn Provider)
}

impl Sender {
    fn scheme<'a>(&'a self, endpoint: VerifierSettings<'a>) -> &'a Scheme {
        self.preset
            .as_ref()
            .or(endpoint.hmac)
            .expect("checked with the configuration")
    }
}

impl Provider for Sender {
    fn name(&self) -> &str {
        &self.name
    }

    fn profile(&self) -> Profile {
        let unknown = Profile {
            settings: &["hmac"],
            ..hmac_scheme::PROFILE
        };
        let profile = self.preset.as_ref().map_or(unknown, Scheme::profile);
        Profile {
            tells_of_money: !PRESETS_WITHOUT_MONEY.contains(&self.name()),
            ..profile
        }
    }

    fn verifier(&self) -> &dyn Verifier {
        self
    }
}

impl Verifier for Sender {
    fn check_settings(&self, endpoint: VerifierSettings) -> Result<(), SettingProblem> {
        let missing = "needs `hmac`, which describes the signature, such as hmac = { header = \"X-Signature\" }";
        self.preset
            .as_ref()
            .or(endpoint.hmac)
            .ok_or(SettingProblem::of_endpoint(missing))?
            .check()
            .map_err(|problem| SettingProblem::of_setting("hmac", problem))
    }

    fn check_secret(&self, endpoint: VerifierSettings, secret: &str) -> Result<(), &'static str> {
        signature::keys(self.scheme(endpoint), secret)
            .next()
            .map(drop)
            .ok_or("is not in the encoding that this sender's keys have")
    }

    fn read_signature<'a>(
        &'a self,
        endpoint: VerifierSettings<'a>,
        request: &WebhookRequest<'a>,
    ) -> Result<RequestSignature<'a>, Refusal> {
        signature::read(self.scheme(endpoint), request)
    }

    fn signing_time_in_body(
        &self,
        endpoint: VerifierSettings,
        body: &[u8],
    ) -> Result<Option<i64>, Refusal> {
        signature::time_in_body(self.scheme(endpoint), body)
    }

    fn read_unsigned(&self, endpoint: VerifierSettings, body: &[u8]) -> Option<Unsigned> {
        self.scheme(endpoint)
            .handshake?
            .is_ping(body)
            .then_some(Unsigned::Ping)
    }

    fn handshake_reply(&self, endpoint: VerifierSettings, key: &Key, body: &[u8]) -> Option<Reply> {
        self.scheme(endpoint)
            .handshake?
            .answer(key, body)
            .map(|answer| Reply::Answer(answer.to_string()))
    }

    fn envelopes(&self, received: &VerifiedRequest) -> Vec<Envelope> {
        identity::envelopes(self.scheme(received.endpoint), received)
    }
}
