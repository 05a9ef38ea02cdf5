//! The event around a Stripe object.

use chrono::SubsecRound;

use super::objects::{Context, Kind, Reader};
use crate::domain::account::Mode;
use crate::domain::failure::{Failure, Reason};
use crate::providers::api::Subject;
use crate::providers::content::{Volatile, content_hash};
use crate::providers::json::{Field, Object};
use crate::providers::{Envelope, Meaning, StoredEvent, Translated, Untranslatable};

const VOLATILE: Volatile = Volatile {
    at_top: &["pending_webhooks"],
    anywhere: &["receipt_url", "hosted_invoice_url", "invoice_pdf"],
};

/// From this version on, a released authorisation is no longer reported as a refund.
const BASIL: &str = "2025-03-31";

/// The event's ID and its Connect account, which make its key.
fn identity(event: &Object) -> Result<(String, Option<String>), Failure> {
    let named =
        ["account", "user_id", "context"].map(|name| event.get(name)).into_iter().find(|f| f.is_present());
    // A thin event's context is a path of accounts, which ends in the one that it is about.
    let account =
        named.map(Field::id).transpose()?.and_then(|path| path.rsplit('/').next().map(str::to_owned));
    Ok((event.get("id").id()?, account))
}

pub fn envelope(body: &[u8]) -> Result<Envelope, Failure> {
    let event = Object::parse(body)?;
    let (event_id, sub_account) = identity(&event)?;
    Ok(Envelope {
        event_id,
        sub_account,
        event_type: event.get("type").id().ok(),
        schema_version: event.get("api_version").id().ok(),
        occurred_at: event.get("created").time(),
        content_hash: content_hash(body, &VOLATILE),
        part: None,
    })
}

pub fn translate(stored: &StoredEvent) -> Translated {
    let (event, data, object) = match Object::parse_along(stored.body, &["data", "object"]) {
        Some([event, data, object]) => (event, Some(data), Ok(object)),
        // A thin or broken event is read a level at a time, which names what is wrong.
        None => {
            let event = Object::parse(stored.body)?;
            let object = event.get("data").object().and_then(|data| data.get("object").object());
            (event, None, object)
        }
    };
    let event_type = identity(&event)
        .and_then(|_| event.get("type").id())
        .map_err(|failure| Failure::Permanent(Reason::Unreadable, failure.to_string()))?;
    if event.get("livemode").optional(Field::flag)?.is_some_and(|live| live != (stored.mode == Mode::Live)) {
        return Ok(Meaning::WrongMode);
    }

    if event.get("object").text().is_ok_and(|object| object == "v2.core.event") {
        return Ok(thin(&event)?);
    }

    let kind = object.as_ref().ok().and_then(|object| object.get("object").text().ok());
    let (kind, object) = match (kind, object) {
        (Some(kind), Ok(object)) => (kind, object),
        (_, object) if is_about_money(&event_type) => {
            return Err(object?.get("object").error("is missing").into());
        }
        _ => return Ok(Meaning::NoPayment),
    };
    let Ok(kind) = kind.parse::<Kind>() else { return Ok(Meaning::NoPayment) };

    let context = Context {
        event_type: &event_type,
        at: event.get("created").time().unwrap_or(stored.received_at.trunc_subsecs(0)),
        received_at: stored.received_at,
        before_basil: event.get("api_version").text().map_or(true, |version| *version < *BASIL),
        capture_changed: event_type == "charge.updated" && data.as_ref().is_some_and(capture_changed),
        reference_from: stored.reference_from,
    };
    let Some(mut reader) = Reader::new(context, kind, &object)? else { return Ok(Meaning::NoPayment) };
    match reader.read(kind, &object) {
        Ok(()) => Ok(Meaning::Proves(reader.finish())),
        Err(failure) => Err(Untranslatable { failure, payment: Some(reader.finish().payment) }),
    }
}

/// A thin event has no amounts. Its URL is never used: only its object's type and ID are.
fn thin(event: &Object) -> Result<Meaning, Failure> {
    let Some(related) = event.get("related_object").optional(Field::object)? else {
        return Ok(Meaning::NoPayment);
    };
    Ok(match related.get("type").text()?.parse() {
        Ok(Kind::Checkout) | Err(_) => Meaning::NoPayment,
        Ok(kind) => Meaning::PointsAt(Subject { id: related.get("id").id()?, kind: Some(kind.to_string()) }),
    })
}

fn capture_changed(data: &Object) -> bool {
    let previous = data.get("previous_attributes").object();
    let fields = ["captured", "amount_captured", "status", "balance_transaction"];
    previous.is_ok_and(|previous| fields.iter().any(|name| previous.has(name)))
}

fn is_about_money(event_type: &str) -> bool {
    ["charge.", "payment_intent.", "refund."].iter().any(|family| event_type.starts_with(family))
}
