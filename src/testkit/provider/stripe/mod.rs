//! Tells a story as Stripe would: `objects` is what Stripe holds after each step, `shapes` writes those
//! objects in one API version, and an event is a snapshot of one of them.

pub(super) mod books;
mod corners;
mod customer;
mod ids;
mod objects;
pub(super) mod routes;
mod shapes;
#[cfg(test)]
mod tests;
mod version;

use bytes::Bytes;

use super::dialects::mac;
use super::json::{Json, object, only_if};
use super::story::Story;
pub(super) use corners::CORNERS;
use objects::{Change, Objects};
use shapes::Shapes;
pub use version::ApiVersion;

pub const SIGNATURE_HEADER: &str = "stripe-signature";

pub struct Rendered {
    /// The PaymentIntent.
    pub payment_id: String,
    /// The connected account, `acct_…`.
    pub sub_account: Option<String>,
    /// In the order in which they happened.
    pub events: Vec<Event>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Event {
    /// The same in every API version that has this event.
    pub id: String,
    pub kind: &'static str,
    pub created: i64,
    pub body: Bytes,
}

/// # Panics
/// If the story is impossible, such as a capture with no authorization.
pub fn render(story: &Story, version: ApiVersion) -> Rendered {
    let mut objects = Objects::new(story, version);
    let mut events = Vec::new();
    objects.play(|objects, change| events.push(snapshot(objects, change)));
    Rendered {
        payment_id: objects.intent.id,
        sub_account: objects.account,
        events,
    }
}

/// The value of the `Stripe-Signature` header.
pub fn sign(secret: &str, unix_time: i64, body: &[u8]) -> String {
    let signature = mac(
        secret.as_bytes(),
        &[format!("{unix_time}.").as_bytes(), body],
    );
    format!("t={unix_time},v1={}", hex::encode(signature))
}

fn snapshot(objects: &Objects, (kind, subject): Change) -> Event {
    let id = objects.ids.event(kind);
    let (request, idempotency_key) = objects.ids.request();
    let (account, context) = (objects.account_of(subject), objects.context());
    let envelope = object! {
        "id": &id,
        "object": "event",
        "account": only_if(account.is_some(), account),
        "api_version": objects.version.as_str(),
        "context": only_if(context.is_some(), context),
        "created": objects.now,
        "data": object! { "object": Shapes { objects, version: objects.version }.of(subject) },
        "livemode": false,
        "pending_webhooks": 1,
        "request": object! { "id": request, "idempotency_key": idempotency_key },
        "type": kind,
    };
    let mut body = Vec::with_capacity(4608);
    serde_json::to_writer_pretty(&mut body, &envelope).expect("writing to memory cannot fail");
    drop(envelope);
    Event {
        id,
        kind,
        created: objects.now,
        body: body.into(),
    }
}
