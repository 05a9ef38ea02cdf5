//! Toss Payments.

mod api;
mod catalog;
mod lag;
mod notice;
mod payment;

use std::time::Duration;

use chrono::{FixedOffset, NaiveDateTime};

use super::api::{LookupTarget, ReadApi};
use super::catalog::Handling;
use super::content::{VolatileFields, content_hash};
use super::json::{Field, Object};
use super::mac::{any_equals, base64_hmac};
use super::signature::{Refusal, RequestSignature, WebhookRequest};
use super::translator::Translator;
use super::verifier::{OnUnsigned, SettingProblem, Verifier, VerifierSettings};
use super::{
    Envelope, Hint, Meaning, Profile, Provider, StoredEvent, Translated, Unsigned, VerifiedRequest,
};
use crate::domain::Timestamp;
use crate::domain::failure::Failure;
use crate::domain::ledger::Movement;
use crate::domain::payment::question::Unbooked;
use catalog::{CancelStatus, Content, EVENT_TYPES};
use notice::Notice;

const SIGNATURE: &str = "tosspayments-webhook-signature";
const TIME: &str = "tosspayments-webhook-transmission-time";
/// Retries last 91 hours, and may not be signed anew.
const TOLERANCE: Duration = Duration::from_secs(4 * 86_400);
const KOREA: FixedOffset = FixedOffset::east_opt(9 * 3600).expect("within a day");

pub struct Toss;

impl Provider for Toss {
    fn name(&self) -> &str {
        "toss"
    }

    fn profile(&self) -> Profile {
        Profile {
            tolerance: Some(TOLERANCE),
            shows_mode: false,
            settings: &["on_unsigned"],
            ..Profile::USUAL
        }
    }

    fn verifier(&self) -> &dyn Verifier {
        self
    }

    fn translator(&self) -> Option<&dyn Translator> {
        Some(self)
    }

    fn api(&self) -> Option<&'static dyn ReadApi> {
        Some(&Toss)
    }
}

impl Verifier for Toss {
    fn check_settings(&self, endpoint: VerifierSettings) -> Result<(), SettingProblem> {
        match endpoint.on_unsigned == OnUnsigned::Hint && !endpoint.has_api {
            true => Err(SettingProblem::of_setting(
                "on_unsigned",
                "needs `api`, since a hint can only prompt a look-up",
            )),
            false => Ok(()),
        }
    }

    fn check_secret(&self, _: VerifierSettings, secret: &str) -> Result<(), &'static str> {
        let is_api_key = ["test_", "live_"]
            .iter()
            .any(|prefix| secret.starts_with(prefix));
        if is_api_key {
            Err("is an API key. Use the security key, which is 64 hex characters")
        } else {
            Ok(())
        }
    }

    fn read_signature<'a>(
        &self,
        _: VerifierSettings,
        request: &WebhookRequest<'a>,
    ) -> Result<RequestSignature<'a>, Refusal> {
        let signatures = request.header(SIGNATURE)?;
        // With a signature it is no hint, whatever else it lacks.
        let time = request
            .header(TIME)
            .map_err(|_| Refusal::malformed(TIME, "is missing, or not ASCII"))?;
        let body = request.body;
        let at = korean_time(time).ok_or_else(|| Refusal::malformed(TIME, "is not a time"))?;
        // The label may stand once for the whole list.
        let is_v1 = signatures.starts_with("v1:");
        let entries = signatures.split(',').map(str::trim);
        let candidates: Vec<_> = entries
            .filter_map(|entry| entry.strip_prefix("v1:").or(is_v1.then_some(entry)))
            .collect();
        Ok(RequestSignature::new(
            Some(at.timestamp()),
            request.copy_headers(&[SIGNATURE, TIME]),
            move |key| {
                any_equals(
                    &candidates,
                    &base64_hmac(key.bytes(), &[body, b":", time.as_bytes()]),
                )
            },
        ))
    }

    fn read_unsigned(&self, endpoint: VerifierSettings, body: &[u8]) -> Option<Unsigned> {
        if endpoint.on_unsigned != OnUnsigned::Hint {
            return None;
        }
        let notice = Notice::parse(body).ok()?;
        let Some(subject) = notice.subject() else {
            return Some(Unsigned::Ping);
        };
        Some(Unsigned::Hint(Hint {
            subject,
            movement: notice.reported_movement(),
        }))
    }

    fn envelopes(&self, &VerifiedRequest { body, .. }: &VerifiedRequest) -> Vec<Envelope> {
        let Ok(notice) = Notice::parse(body) else {
            return vec![Envelope::unreadable(body)];
        };
        vec![envelope(&notice, body)]
    }
}

impl Translator for Toss {
    fn translate_event(&self, stored: &StoredEvent) -> Translated {
        let notice = Notice::parse(stored.body)?;
        match EVENT_TYPES.get(&notice.event_type) {
            Some(Handling::Book(Content::Payment | Content::LinkOrder)) => {
                let at = notice.made_at().unwrap_or(stored.received_at);
                payment::translate(&notice.object()?, at, None, stored)
            }
            Some(Handling::Book(Content::Deposit)) => Ok(Meaning::NeedsLookup(
                LookupTarget::of_kind(api::ORDER, notice.event.get("orderId").id()?),
            )),
            Some(Handling::Book(Content::Cancel)) => translate_cancel(&notice),
            Some(Handling::Ignore(_)) => Ok(Meaning::NoPayment),
            Some(Handling::Mismatch(_)) | None => Ok(translate_unknown(&notice, stored.body)),
        }
    }

    fn reported_movement(&self, _: &str, body: &[u8]) -> Option<Movement> {
        Notice::parse(body).ok()?.reported_movement()
    }

    fn translate_answers(
        &self,
        answers: &Object,
        began_at: Timestamp,
        stored: &StoredEvent,
    ) -> Translated {
        payment::translate(
            &answers.get("payments").only_object()?,
            began_at,
            Some(began_at),
            stored,
        )
    }
}

fn envelope(notice: &Notice, body: &[u8]) -> Envelope {
    let event_type = notice.event_type.clone();
    let identified = match notice.event.get("eventId").id() {
        Ok(id) => Envelope::new(
            id,
            Some(event_type),
            content_hash(body, &VolatileFields::NONE),
        ),
        Err(_) => Envelope::by_content(event_type, body),
    };
    let schema_version = notice
        .event
        .at("/data/version", |version| version.id())
        .ok();
    Envelope {
        occurred_at: notice.made_at(),
        schema_version,
        ..identified
    }
}

/// A Cancel has no currency, so its payment is looked up. One that has moved no money is worth no search.
fn translate_cancel(notice: &Notice) -> Translated {
    let no_name = || Failure::format("data.transactionKey is missing or unusable");
    let subject = notice.subject().ok_or_else(no_name)?;
    let needs_search = subject.kind.as_deref() == Some(api::CANCEL);
    let status = payment::cancel_status(&notice.object()?);
    if needs_search && matches!(status, Ok(CancelStatus::InProgress | CancelStatus::Aborted)) {
        return Ok(Meaning::NoPayment);
    }
    Ok(Meaning::NeedsLookup(subject))
}

/// An event of a type that is in no list may move money.
fn translate_unknown(notice: &Notice, body: &[u8]) -> Meaning {
    if let Some(subject) = notice.subject() {
        return Meaning::NeedsLookup(subject);
    }
    let cause = format!(
        "the event type {} is unknown, and the event names no payment",
        notice.event_type
    );
    Meaning::Unbooked(Unbooked {
        id: envelope(notice, body).event_id,
        money: None,
        cause,
    })
}

fn time(field: Field) -> Option<Timestamp> {
    korean_time(&field.text().ok()?).filter(|time| super::json::is_usable_time(time.timestamp()))
}

/// A time without an offset is Korean.
fn korean_time(text: &str) -> Option<Timestamp> {
    let local = || {
        Some(
            text.parse::<NaiveDateTime>()
                .ok()?
                .and_local_timezone(KOREA)
                .single()?
                .to_utc(),
        )
    };
    text.parse().ok().or_else(local)
}
