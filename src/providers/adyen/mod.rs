//! Adyen. A standard webhook is a batch, in which each item signs some of its own fields. Platform and
//! management webhooks sign their whole body, and book nothing.

mod item;
mod money;
mod report;

use sha2::{Digest, Sha256};

use super::endpoint::{Endpoint, Key};
use super::json::Object;
use super::verification::{Delivery, Refusal, Signed, any_equals, base64_hmac};
use super::{Envelope, Headers, Meaning, Profile, Provider, ReadReport, Received, StoredEvent, Translated};
use crate::domain::Timestamp;
use crate::domain::account::Mode;
use item::Notice;

const HEADER: &str = "hmacsignature";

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
            acknowledgement: "[accepted]",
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

    fn signature<'a>(&self, _: &Endpoint, delivery: &Delivery<'a>) -> Result<Signed<'a>, Refusal> {
        let fits = |key: &Key, signature: &str, signed: &[u8]| {
            hex::decode(key.bytes()).is_ok_and(|key| any_equals(&[signature], &base64_hmac(&key, &[signed])))
        };
        let body = delivery.body;
        if let Ok(signature) = delivery.header(HEADER) {
            return Ok(Signed::new(None, delivery.keep(&[HEADER]), move |key| fits(key, signature, body)));
        }
        let signed = |part| {
            let item = Object::parse(part)?;
            Ok((
                item.at("/additionalData/hmacSignature", |field| field.text())?,
                Notice::read(&item)?.signed_text(),
            ))
        };
        let items: Result<Vec<_>, _> =
            item::split(body).and_then(|parts| parts.into_iter().map(signed).collect());
        let items = items.map_err(|failure| Refusal::Malformed(failure.to_string()))?;
        Ok(Signed::new(None, Default::default(), move |key| {
            items.iter().all(|(signature, text)| fits(key, signature, text.as_bytes()))
        }))
    }

    fn envelopes(&self, &Received { endpoint, headers, body }: &Received) -> Vec<Envelope> {
        if headers.contains_key(HEADER) {
            let event_type = Object::parse(body).and_then(|event| event.get("type").id());
            return vec![
                event_type
                    .map_or_else(|_| Envelope::unreadable(body), |kind| Envelope::by_content(kind, body)),
            ];
        }
        let envelope = |part| {
            let item = Object::parse(part).ok()?;
            let notice = Notice::read(&item).ok()?;
            let (event_id, merchant) = notice.identity()?;
            Some(Envelope {
                sub_account: Some(merchant.to_owned()),
                // Only basic auth vouches for the date.
                occurred_at: item.get("eventDate").time().filter(|_| endpoint.settings.basic_auth),
                ..Envelope::new(
                    event_id,
                    Some(notice.code.clone()),
                    Sha256::digest(notice.signed_text()).into(),
                )
            })
        };
        let placed = |part| envelope(part).unwrap_or_else(|| Envelope::unreadable(part)).within(body, part);
        item::split(body).map_or_else(
            |_| vec![Envelope::unreadable(body)],
            |parts| parts.into_iter().map(placed).collect(),
        )
    }

    fn marked_mode(&self, _: &Headers, body: &[u8]) -> Option<Mode> {
        match Object::parse(body).ok()?.get("live").scalar().ok()?.as_str() {
            "true" => Some(Mode::Live),
            "false" => Some(Mode::Test),
            _ => None,
        }
    }

    fn translate(&self, stored: &StoredEvent) -> Translated {
        let event = Object::parse(stored.body)?;
        if event.has("eventCode") {
            return money::translate(&Notice::read(&event)?, stored);
        }
        Ok(if event.get("environment").is(stored.mode.other().as_str()) {
            Meaning::WrongMode
        } else {
            Meaning::NoPayment
        })
    }

    fn signed_part(&self, stored: &StoredEvent) -> Option<String> {
        // An item has a date only if basic auth vouched for it, also one that has kept no settings.
        if stored.basic_auth || stored.occurred_at.is_some() {
            return None;
        }
        // Any other body is signed whole.
        let item = Object::parse(stored.body).ok().filter(|event| event.has("eventCode"))?;
        Some(Notice::read(&item).ok()?.to_json())
    }

    fn translate_answers(&self, answers: &Object, began_at: Timestamp, _: &StoredEvent) -> Translated {
        report::translate(answers, began_at)
    }

    fn report_reader(&self) -> Option<ReadReport> {
        Some(report::read)
    }
}
