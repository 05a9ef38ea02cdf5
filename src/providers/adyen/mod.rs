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

use super::endpoint::{Endpoint, Key};
use super::json::Object;
use super::report::ReadReport;
use super::verification::{Delivery, Refusal, Signed, any_equals, base64_hmac};
use super::{Envelope, Headers, Profile, Provider, Received, Reply, StoredEvent, Translated};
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

    fn check_endpoint(&self, endpoint: &Endpoint) -> Result<(), (&'static str, &'static str)> {
        let missing = "needs capture = \"automatic\" or \"manual\", as in the merchant account's settings. \
                       Adyen's events do not say whether an authorisation was captured";
        endpoint.settings.capture.map(drop).ok_or(("", missing))
    }

    fn check_secret(&self, _: &Endpoint, secret: &str) -> Result<(), &'static str> {
        hex::decode(secret)
            .map(drop)
            .map_err(|_| "is not an HMAC key, which is hex. Copy it from the webhook's settings")
    }

    fn signature<'a>(
        &self,
        endpoint: &Endpoint,
        delivery: &Delivery<'a>,
    ) -> Result<Signed<'a>, Refusal> {
        let fits = |key: &Key, signature: &str, signed: &[u8]| {
            hex::decode(key.bytes())
                .is_ok_and(|key| any_equals(&[signature], &base64_hmac(&key, &[signed])))
        };
        let body = delivery.body;
        if let Ok(signature) = delivery.header(HEADER) {
            return Ok(Signed::new(None, delivery.keep(&[HEADER]), move |key| {
                fits(key, signature, body)
            }));
        }
        let items = signed_items(endpoint, body)
            .map_err(|failure| Refusal::Malformed(failure.to_string()))?;
        Ok(Signed::new(None, Default::default(), move |key| {
            items
                .iter()
                .all(|(signature, text)| fits(key, signature, text.as_bytes()))
        }))
    }

    /// A batch of nothing but unsigned notices of reports is accepted, and not stored.
    fn question(&self, endpoint: &Endpoint, _: &Key, body: &[u8]) -> Option<Reply> {
        if !endpoint.settings.basic_auth {
            return None;
        }
        let is_all_unsigned = stored_parts(body).is_ok_and(|parts| parts.is_empty());
        is_all_unsigned.then(|| Reply::Answer(ACCEPTED.to_owned()))
    }

    fn envelopes(
        &self,
        &Received {
            endpoint,
            headers,
            body,
        }: &Received,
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

    fn translate(&self, stored: &StoredEvent) -> Translated {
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

    fn report_reader(&self) -> Option<ReadReport> {
        Some(report::read)
    }
}

/// The signature and signed text of each item that needs one. That is every item, except an unsigned notice
/// of a report at an endpoint with basic auth, which has been checked by now.
fn signed_items(endpoint: &Endpoint, body: &[u8]) -> Result<Vec<(String, String)>, Failure> {
    let mut signed = Vec::new();
    for part in item::split(body)? {
        let item = Object::parse(part)?;
        if endpoint.settings.basic_auth && unsigned::is_report_without_signature(&item) {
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

fn item_envelope(endpoint: &Endpoint, part: &[u8]) -> Option<Envelope> {
    let item = Object::parse(part).ok()?;
    let notice = Notice::read(&item).ok()?;
    let (event_id, merchant) = notice.identity(unsigned::is_retry(&item))?;
    let content_hash = Sha256::digest(notice.signed_text()).into();
    Some(Envelope {
        sub_account: Some(merchant.to_owned()),
        // Only basic auth vouches for the date.
        occurred_at: item
            .get("eventDate")
            .time()
            .filter(|_| endpoint.settings.basic_auth),
        ..Envelope::new(event_id, Some(notice.code.clone()), content_hash)
    })
}
