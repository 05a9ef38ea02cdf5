//! The event around a Stripe object.

use chrono::SubsecRound;

use super::catalog::{EVENT_TYPES, News, without_version};
use super::objects::{Context, Kind, Reader, comes_from_a_transfer};
use super::{thin, unbooked};
use crate::domain::account::Mode;
use crate::domain::failure::{Failure, Reason};
use crate::domain::payment::question::Unbooked;
use crate::providers::catalog::Handling;
use crate::providers::content::{VolatileFields, content_hash};
use crate::providers::json::{Field, Object};
use crate::providers::{Envelope, Meaning, StoredEvent, Translated, Untranslatable};

const VOLATILE: VolatileFields = VolatileFields {
    at_top: &["pending_webhooks"],
    anywhere: &["receipt_url", "hosted_invoice_url", "invoice_pdf"],
};

/// From this version on, a released authorisation is no longer reported as a refund.
const BASIL: &str = "2025-03-31";

/// The event's ID and the account that it names, which make its key.
fn identity(event: &Object) -> Result<(String, Option<String>), Failure> {
    let named = ["account", "user_id", "context"]
        .map(|name| event.get(name))
        .into_iter()
        .find(|f| f.is_present());
    // A context is a path of accounts, which ends in the one that it is about.
    let account = named
        .map(Field::id)
        .transpose()?
        .and_then(|path| path.rsplit('/').next().map(str::to_owned));
    Ok((event.get("id").id()?, account))
}

/// An organisation's events have a `context` even for a member's own payments, which that member's key reads
/// as its own. A connected account's also have `account`. Of a thin event, only its look-up can tell.
pub fn is_of_organization_member(event: &Object) -> bool {
    let is_connected = event.get("account").is_present() || event.get("user_id").is_present();
    let names_one_account = event
        .get("context")
        .id()
        .is_ok_and(|path| !path.contains('/'));
    names_one_account && !is_connected && !thin::is_thin(event)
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
            let object = event
                .get("data")
                .object()
                .and_then(|data| data.get("object").object());
            (event, None, object)
        }
    };
    let unreadable = |failure: Failure| Failure::Permanent(Reason::Unreadable, failure.to_string());
    let (event_id, _) = identity(&event).map_err(unreadable)?;
    let event_type = event.get("type").id().map_err(unreadable)?;
    if event
        .get("livemode")
        .optional(Field::flag)?
        .is_some_and(|live| live != (stored.mode == Mode::Live))
    {
        return Ok(Meaning::WrongMode);
    }

    let news = match EVENT_TYPES.get(without_version(&event_type)) {
        Some(Handling::Book(news)) => Some(news),
        Some(Handling::Ignore(_)) => return Ok(Meaning::NoPayment),
        Some(Handling::Mismatch(cause)) => {
            return Ok(Meaning::Unbooked(Unbooked {
                id: event_id,
                money: None,
                cause: cause.to_owned(),
            }));
        }
        None => None,
    };
    if thin::is_thin(&event) {
        return Ok(thin::translate(&event)?);
    }

    let (news, object) = match (news, object) {
        (Some(News::CashBalance), object) => return Ok(unbooked::cash_balance(&object?)?),
        (Some(news), object) => (news, object?),
        (None, Ok(object)) if is_of_a_payment(&object) => (News::Snapshot, object),
        (None, Ok(object)) => return Ok(unbooked::of_unknown_type(event_id, &event_type, &object)),
        (None, Err(_)) => return Ok(Meaning::NoPayment),
    };
    let Ok(kind) = object.get("object").text()?.parse::<Kind>() else {
        return Ok(unbooked::of_unknown_type(event_id, &event_type, &object));
    };
    if comes_from_a_transfer(kind, &object) {
        return Ok(Meaning::NoPayment);
    }

    let context = Context {
        news,
        at: event
            .get("created")
            .time()
            .unwrap_or(stored.received_at.trunc_subsecs(0)),
        received_at: stored.received_at,
        before_basil: event
            .get("api_version")
            .text()
            .map_or(true, |version| *version < *BASIL),
        has_just_moved: data.is_some_and(|data| has_just_moved(news, kind, &data)),
        reference_from: stored.reference_from,
    };
    let Some(mut reader) = Reader::new(context, kind, &object)? else {
        return Ok(Meaning::NoPayment);
    };
    match reader.read(kind, &object) {
        Ok(()) => Ok(Meaning::Facts(reader.finish())),
        Err(failure) => Err(Untranslatable {
            failure,
            payment: Some(reader.finish().payment),
        }),
    }
}

fn is_of_a_payment(object: &Object) -> bool {
    object
        .get("object")
        .text()
        .is_ok_and(|kind| kind.parse::<Kind>().is_ok())
}

/// Whether the fields that the event says have changed are those that change when money moves.
fn has_just_moved(news: News, kind: Kind, data: &Object) -> bool {
    let fields: &[&str] = match (kind, news) {
        (Kind::Charge, News::Update) => &[
            "captured",
            "amount_captured",
            "status",
            "balance_transaction",
        ],
        (Kind::Refund, _) => &["balance_transaction"],
        _ => return false,
    };
    let previous = data.get("previous_attributes").object();
    previous.is_ok_and(|previous| fields.iter().any(|name| previous.has(name)))
}
