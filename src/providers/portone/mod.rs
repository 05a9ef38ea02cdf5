//! PortOne V2. Its events carry no amounts, so all money comes from look-ups.

mod api;
mod payment;

use std::collections::HashMap;

use super::api::{ReadApi, Subject};
use super::endpoint::{Endpoint, Key};
use super::json::{Object, is_usable_id};
use super::standard_webhooks::StandardWebhooks;
use super::verification::{Delivery, Refusal, Signed};
use super::{Envelope, Meaning, Profile, Provider, Received, Reply, StoredEvent, Translated};
use crate::domain::Timestamp;
use crate::domain::failure::Failure;
use crate::domain::ledger::Movement;

const TRANSACTION: &str = "Transaction.";

pub struct PortOne;

/// What both of PortOne's formats say.
struct Notice {
    event_type: String,
    payment: Option<String>,
}

impl Provider for PortOne {
    fn name(&self) -> &str {
        "portone"
    }

    fn profile(&self) -> Profile {
        // Only the look-up tells a test channel from a live one.
        Profile { needs_confirming: true, ..Profile::USUAL }
    }

    fn check_endpoint(&self, endpoint: &Endpoint) -> Result<(), (&'static str, &'static str)> {
        let missing =
            "needs `api`, since PortOne's events carry no amounts. Add api = { key = { env = \"NAME\" } }";
        if endpoint.has_api { Ok(()) } else { Err(("", missing)) }
    }

    fn check_secret(&self, endpoint: &Endpoint, secret: &str) -> Result<(), &'static str> {
        let wrong = "is not a webhook secret, which is whsec_ and base64";
        StandardWebhooks
            .check_secret(endpoint, secret)
            .ok()
            .filter(|()| !secret.starts_with("whpk_"))
            .ok_or(wrong)
    }

    fn signature<'a>(&self, endpoint: &'a Endpoint, delivery: &Delivery<'a>) -> Result<Signed<'a>, Refusal> {
        StandardWebhooks.signature(endpoint, delivery)
    }

    fn question(&self, _: &Endpoint, _: &Key, body: &[u8]) -> Option<Reply> {
        let advice = "it asks for leave to charge, which only your app can give. Point confirmUrl at the app";
        notice(body)
            .ok()
            .filter(|notice| notice.event_type == "Transaction.Confirm")
            .map(|_| Reply::Decline(advice))
    }

    fn envelopes(&self, received: &Received) -> Vec<Envelope> {
        match (notice(received.body), StandardWebhooks.envelopes(received).pop()) {
            (Ok(notice), Some(envelope)) if envelope.event_type.is_some() => {
                vec![Envelope { event_type: Some(notice.event_type), ..envelope }]
            }
            _ => vec![Envelope::unreadable(received.body)],
        }
    }

    fn translate(&self, stored: &StoredEvent) -> Translated {
        let Notice { event_type, payment } = notice(stored.body)?;
        match payment {
            _ if !event_type.starts_with(TRANSACTION) => Ok(Meaning::NoPayment),
            Some(payment) => Ok(Meaning::PointsAt(Subject::payment(&payment))),
            None => Err(Failure::format("data.paymentId is missing or unusable").into()),
        }
    }

    fn reported_movement(&self, event_type: &str, _: &[u8]) -> Option<Movement> {
        match event_type.strip_prefix(TRANSACTION)? {
            "Paid" => Some(Movement::Capture),
            "Cancelled" | "PartialCancelled" => Some(Movement::Refund),
            _ => None,
        }
    }

    fn translate_answers(&self, answers: &Object, began_at: Timestamp, stored: &StoredEvent) -> Translated {
        payment::translate(&answers.get("payments").only_object()?, began_at, stored)
    }

    fn api(&self) -> Option<&'static dyn ReadApi> {
        Some(&PortOne)
    }
}

/// The format of 2024-01-01 is flat, and may be a form.
fn notice(body: &[u8]) -> Result<Notice, Failure> {
    let json = Object::parse(body);
    if let Some(event) = json.as_ref().ok().filter(|event| event.has("type")) {
        let payment = event.at("/data/paymentId", |id| id.id()).ok();
        return Ok(Notice { event_type: event.get("type").id()?, payment });
    }
    let form: HashMap<String, String> = serde_urlencoded::from_bytes(body).unwrap_or_default();
    let field = |name| match &json {
        Ok(event) => event.get(name).scalar().ok(),
        Err(_) => form.get(name).cloned(),
    };
    let usable = |name| field(name).filter(|text| is_usable_id(text));
    // Its request for leave to charge has an amount in place of a status.
    match usable("status").or(field("total_amount").map(|_| "Confirm".to_owned())) {
        Some(status) => {
            Ok(Notice { event_type: format!("{TRANSACTION}{status}"), payment: usable("payment_id") })
        }
        None => Err(json?.get("type").error("is missing")),
    }
}
