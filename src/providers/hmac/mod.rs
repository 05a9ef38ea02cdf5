//! Senders that are only verified, stored and forwarded, and whose method is data: the presets, and
//! `hmac`, which the configuration describes.

mod handshake;
mod identity;
mod signature;
mod signing_time;

use std::collections::BTreeMap;
use std::sync::LazyLock;

use super::hmac_scheme::BASE_PROFILE;
pub use super::hmac_scheme::Scheme;
use super::key::Key;
use super::signature::{Refusal, RequestSignature, WebhookRequest};
use super::verifier::{SettingProblem, Verifier, VerifierSettings};
use super::{Envelope, HandshakeReply, Profile, Provider, UnsignedRequest, VerifiedRequest};

/// Any other sender's events may be about money.
const PRESETS_WITHOUT_MONEY: [&str; 4] = ["github", "linear", "slack", "zoom"];

static SENDERS: LazyLock<Vec<Sender>> = LazyLock::new(load_senders);

/// The provider `hmac`, and then the presets by name.
pub fn senders() -> impl Iterator<Item = &'static dyn Provider> {
    SENDERS.iter().map(|sender| sender as &dyn Provider)
}

fn load_senders() -> Vec<Sender> {
    let presets: BTreeMap<String, Scheme> =
        toml::from_str(include_str!("presets.toml")).expect("valid presets");

    let mut senders = vec![Sender {
        name: "hmac".to_owned(),
        preset: None,
    }];
    for (name, scheme) in presets {
        senders.push(Sender {
            name,
            preset: Some(scheme),
        });
    }
    senders
}

struct Sender {
    name: String,
    /// Without a preset, each endpoint describes its own scheme.
    preset: Option<Scheme>,
}

impl Sender {
    fn find_scheme<'a>(&'a self, endpoint: VerifierSettings<'a>) -> Option<&'a Scheme> {
        self.preset.as_ref().or(endpoint.hmac)
    }

    /// The scheme of an endpoint that has passed [`Verifier::check_settings`].
    fn scheme<'a>(&'a self, endpoint: VerifierSettings<'a>) -> &'a Scheme {
        self.find_scheme(endpoint)
            .expect("checked with the configuration")
    }
}

impl Provider for Sender {
    fn name(&self) -> &str {
        &self.name
    }

    fn profile(&self) -> Profile {
        let of_scheme = match &self.preset {
            Some(preset) => preset.profile(),
            None => Profile {
                settings: &["hmac"],
                ..BASE_PROFILE
            },
        };
        Profile {
            tells_of_money: !PRESETS_WITHOUT_MONEY.contains(&self.name()),
            ..of_scheme
        }
    }

    fn verifier(&self) -> &dyn Verifier {
        self
    }
}

impl Verifier for Sender {
    fn check_settings(&self, endpoint: VerifierSettings) -> Result<(), SettingProblem> {
        let Some(scheme) = self.find_scheme(endpoint) else {
            return Err(SettingProblem::of_endpoint(
                "needs `hmac`, which describes the signature, such as \
                 hmac = { header = \"X-Signature\" }",
            ));
        };
        scheme
            .check()
            .map_err(|problem| SettingProblem::of_setting("hmac", problem))
    }

    fn check_secret(&self, endpoint: VerifierSettings, secret: &str) -> Result<(), &'static str> {
        let mut keys = signature::hmac_keys(self.scheme(endpoint), secret);
        if keys.next().is_none() {
            return Err("is not in the encoding that this sender's keys have");
        }
        Ok(())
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
        signing_time::in_body(self.scheme(endpoint), body)
    }

    fn read_unsigned(&self, endpoint: VerifierSettings, body: &[u8]) -> Option<UnsignedRequest> {
        let kind = self.scheme(endpoint).handshake?;
        handshake::is_unsigned_ping(kind, body).then_some(UnsignedRequest::Ping)
    }

    fn handshake_reply(
        &self,
        endpoint: VerifierSettings,
        key: &Key,
        body: &[u8],
    ) -> Option<HandshakeReply> {
        let kind = self.scheme(endpoint).handshake?;
        let answer = handshake::answer(kind, key, body)?;
        Some(HandshakeReply::Answer(answer.to_string()))
    }

    fn envelopes(&self, request: &VerifiedRequest) -> Vec<Envelope> {
        identity::envelopes(self.scheme(request.endpoint), request)
    }
}
