//! The events that Stripe sends for a story.

use bytes::Bytes;

use super::json::{Json, object, only_if};
use super::objects::{Change, PaymentObjects};
use super::version::ApiVersion;
use super::writer::ObjectWriter;
use crate::testkit::provider::story::Story;

/// Most bodies fit in this many bytes.
const USUAL_BODY_BYTES: usize = 4608;

/// One payment's events.
pub struct PaymentEvents {
    /// The PaymentIntent.
    pub payment_id: String,
    /// The connected account, `acct_…`.
    pub sub_account: Option<String>,
    /// In the order in which they happened.
    pub events: Vec<Event>,
}

/// An event that is not signed yet.
#[derive(Clone, Debug, PartialEq)]
pub struct Event {
    /// The same in every API version that has this event.
    pub id: String,
    pub event_type: &'static str,
    pub created: i64,
    pub body: Bytes,
}

/// The events of a story, as a merchant on this API version gets them.
///
/// # Panics
/// If the story is impossible, such as a capture with no authorization.
pub fn render(story: &Story, version: ApiVersion) -> PaymentEvents {
    let mut objects = PaymentObjects::new(story, version);
    let mut events = Vec::new();
    objects.play(|objects, change| events.push(event(objects, change)));
    PaymentEvents {
        payment_id: objects.intent.id,
        sub_account: objects.account,
        events,
    }
}

fn event(objects: &PaymentObjects, change: Change) -> Event {
    let id = objects.ids.event(change.event_type);
    let body = to_body(&envelope(&id, objects, change));
    Event {
        id,
        event_type: change.event_type,
        created: objects.now,
        body,
    }
}

pub(super) fn to_body(event: &Json) -> Bytes {
    let mut body = Vec::with_capacity(USUAL_BODY_BYTES);
    serde_json::to_writer_pretty(&mut body, event).expect("writing to memory cannot fail");
    body.into()
}

fn envelope<'a>(id: &'a str, objects: &'a PaymentObjects, change: Change) -> Json<'a> {
    let writer = ObjectWriter {
        objects,
        version: objects.version,
    };
    let request = objects.ids.request();
    let account = objects.account_of(change.object);
    let context = objects.organization_context();
    object! {
        "id": id,
        "object": "event",
        "account": only_if(account.is_some(), account),
        "api_version": objects.version.as_str(),
        "context": only_if(context.is_some(), context),
        "created": objects.now,
        "data": object! { "object": writer.write(change.object) },
        "livemode": false,
        "pending_webhooks": 1,
        "request": object! { "id": request.id, "idempotency_key": request.idempotency_key },
        "type": change.event_type,
    }
}
