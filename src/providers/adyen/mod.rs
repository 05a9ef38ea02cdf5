//! Adyen. A standard webhook is a batch, in which each item signs some of its own fields. Platform and
//! management webhooks sign their whole body, and book nothing.

mod catalog;
mod event;
mod item;
mod money;
mod platform;
mod report;
mod unsigned;

use sha2::{Digest, Sha256};

use super::json::Object;
use super::key::Key;
use super::mac::{any_equals, base64_hmac};
use super::report::ReadReport;
use super::signature::{Refusal, RequestSignature, WebhookRequest};
use super::translator::Translator;
use super::verifier::{SettingProblem, Verifier, VerifierSettings};
use super::{
    Envelope, Headers, Profile, Provider, Reply, StoredEvent, Translated, VerifiedRequest,
};
use crate::domain::Timestamp;
use crate::domain::account::Mode;
use crate::domain::failure::Failure;
use item::Notice;

const HEADER: &str = "hmacsignature";
const ACCEPTED: &str = "[accepted]";

pub struct Adyen;

impl Provider for Adyen {
    fn name(&self) -> &str {
        "adyen"
    }

    fn profile(&self) -> Profile {
        Profile {
            batches: true,
            mode_can_be_altered: true,
            settings: &["capture"],
            acknowledgement: ACCEPTED,
            ..Profile::UNTIMED
        }
    }

    fn verifier(&self) -> &dyn Verifier {
        self
    }

    fn translator(&self) -> Option<&dyn Translator> {
        Some(self)
    }

    fn report_reader(&self) -> Option<ReadReport> {
        Some(report::read)
    }
}

impl Verifier for Adyen {
    fn check_settings(&self, endpoint: VerifierSettings) -> Result<(), SettingProblem> {
        let missing = "needs capture = \"automatic\" or \"manual\", as in the merchant account's settings. \
                       Adyen's events do not say whether an authorisation was captured";
        endpoint
            .capture
            .map(drop)
            .ok_or(SettingProblem::of_endpoint(missing))
    }

    fn check_secret(&self, _: VerifierSettings, secret: &str) -> Result<(), &'static str> {
        hex::decode(secret)
            .map(drop)
            .map_err(|_| "is not an HMAC key, which is hex. Copy it from the webhook's settings")
    }

    fn read_signature<'a>(
        &self,
        endpoint: VerifierSettings,
        request: &WebhookRequest<'a>,
    ) -> Result<RequestSignature<'a>, Refusal> {
        let fits = |key: &Key, signature: &str, signed: &[u8]| {
            hex::decode(key.bytes())
                .is_ok_and(|key| any_equals(&[signature], &base64_hmac(&key, &[signed])))
        };
        let body = request.body;
        if let Ok(signature) = request.header(HEADER) {
            return Ok(RequestSignature::new(
                None,
                request.copy_headers(&[HEADER]),
                move |key| fits(key, signature, body),
            ));
        }
        let items = signed_items(endpoint, body)
            .map_err(|failure| Refusal::Malformed(failure.to_string()))?;
        Ok(RequestSignature::new(
            None,
            Default::default(),
            move |key| {
                items
                    .iter()
                    .all(|(signature, text)| fits(key, signature, text.as_bytes()))
            },
        ))
    }

    /// A batch of nothing but unsigned notices of reports is accepted, and not stored.
    fn handshake_reply(&self, endpoint: VerifierSettings, _: &Key, body: &[u8]) -> Option<Reply> {
        if !endpoint.basic_auth {
            return None;
        }
        let is_all_unsigned = stored_parts(body).is_ok_and(|parts| parts.is_empty());
        is_all_unsigned.then(|| Reply::Answer(ACCEPTED.to_owned()))
    }

    fn envelopes(
        &self,
        &VerifiedRequest {
            endpoint,
            headers,
            body,
        }: &VerifiedRequest,
    ) -> Vec<Envelope> {
        if headers.contains_key(HEADER) {
            return vec![platform::envelope(body)];
        }
        let Ok(parts) = stored_parts(body) else {
            return vec![Envelope::unreadable(body)];
        };
        let placed = |part| {
            let envelope =
                item_envelope(endpoint, part).unwrap_or_else(|| Envelope::unreadable(part));
            envelope.within(body, part)
        };
        parts.into_iter().map(placed).collect()
    }

    fn marked_mode(&self, _: &Headers, body: &[u8]) -> Option<Mode> {
        match Object::parse(body)
            .ok()?
            .get("live")
            .scalar()
            .ok()?
            .as_str()
        {
            "true" => Some(Mode::Live),
            "false" => Some(Mode::Test),
            _ => None,
        }
    }
}

impl Translator for Adyen {
    fn translate_event(&self, stored: &StoredEvent) -> Translated {
        let body = Object::parse(stored.body)?;
        if body.has("eventCode") {
            return event::translate(&body, stored);
        }
        Ok(platform::translate(&body, stored.mode))
    }

    fn signed_part(&self, stored: &StoredEvent) -> Option<String> {
        if unsigned::is_vouched_for(stored) {
            return None;
        }
        // Any other body is signed whole.
        let item = Object::parse(stored.body)
            .ok()
            .filter(|event| event.has("eventCode"))?;
        Some(Notice::read(&item).ok()?.to_json())
    }

    fn translate_answers(
        &self,
        answers: &Object,
        began_at: Timestamp,
        _: &StoredEvent,
    ) -> Translated {
        report::translate(answers, began_at)
    }
}

/// The signature and signed text of each item that needs one. That is every item, except an unsigned notice
/// of a report at an endpoint with basic auth, which has been checked by now.
fn signed_items(endpoint: VerifierSettings, body: &[u8]) -> Result<Vec<(String, String)>, Failure> {
    let mut signed = Vec::new();
    for part in item::split(body)? {
        let item = Object::parse(part)?;
        if endpoint.basic_auth && unsigned::is_report_without_signature(&item) {
            continue;
        }
        let signature = item.at(unsigned::SIGNATURE, |field| field.text())?;
        signed.push((signature, Notice::read(&item)?.signed_text()));
    }
    Ok(signed)
}

/// The items of a verified batch that become events. An unsigned one never does.
fn stored_parts(body: &[u8]) -> Result<Vec<&[u8]>, Failure> {
    let mut parts = item::split(body)?;
    parts.retain(|part| {
        !Object::parse(part).is_ok_and(|item| unsigned::is_report_without_signature(&item))
    });
    Ok(parts)
}

fn item_envelope(endpoint: VerifierSettings, part: &[u8]) -> Option<Envelope> {
    let item = Object::parse(part).ok()?;
    let notice = Notice::read(&item).ok()?;
    let (event_id, merchant) = notice.identity(unsigned::is_retry(&item))?;
    let content_hash = Sha256::digest(notice.signed_text()).into();
    Some(Envelope {
        sub_account: Some(merchant.to_owned()),
        // Only basic auth vouches for the date.
        occurred_at: item.get("eventDate").time().filter(|_| endpoint.basic_auth),
        ..Envelope::new(event_id, Some(notice.code.clone()), content_hash)
    })
}
