//! PayPal. An authorisation and its capture are two objects, and a chargeback is a reversal.

use base64::prelude::{BASE64_STANDARD, Engine};
use ring::signature::{RSA_PKCS1_SHA256, RsaKeyPair};
use serde_json::{Value, json};
use x509_parser::pem::Pem;

use super::abilities::{Abilities, Holds};
use super::moment::{Moment, utc};
use super::shelf::{Shelf, invalid, missing, page};
use super::{Signer, Told, Webhook};
use crate::testkit::provider::api::{Call, Refusal};
use crate::testkit::provider::{Action, Status, Story, StoryName};

pub const ABILITIES: Abilities = Abilities {
    currencies: &["USD", "EUR", "GBP", "JPY"],
    retries: false,
    holds: Holds::Whole,
    corners: &[
        StoryName::SlowPayment,
        StoryName::DisputePaidOut,
        StoryName::SlowRefund,
    ],
    ..Abilities::USUAL
};
pub const ACCESS_TOKEN: &str = "A21-test-provider";
const API: &str = "https://api.paypal.invalid";

fn id(story: &Story, thing: &str, position: usize) -> String {
    story.id(thing, position)[..17].to_uppercase()
}

fn money(story: &Story, amount: i64) -> Value {
    json!({ "currency_code": story.currency, "value": story.decimal(amount) })
}

pub fn tell(story: &Story) -> Told {
    let (hold, capture) = (id(story, "hold", 0), id(story, "capture", 0));
    let is_held = story.steps[0].action == Action::Authorize;
    let mut told = match is_held && story.truth().captured == 0 {
        true => Told::new(hold.clone()),
        false => Told {
            hold_id: is_held.then(|| hold.clone()),
            ..Told::new(capture.clone())
        },
    };
    for moment in story.moments() {
        let object = |id: &str, status: &str, amount, created_at| {
            json!({
                "id": id, "status": status, "amount": money(story, amount), "invoice_id": story.reference,
                "create_time": utc(created_at), "update_time": utc(moment.at),
            })
        };
        let created_at = match story.corner {
            Some(StoryName::SlowPayment) => story.began_at(),
            _ => moment.captured_at.unwrap_or(moment.at),
        };
        let payment = |id, status| object(id, status, story.amount, created_at);
        let given_back = |id: String, status, amount, at| {
            let mut refund = object(&id, status, amount, at);
            refund["links"] = json!([{ "rel": "up", "method": "GET", "href": format!("{API}/v2/payments/captures/{capture}") }]);
            refund
        };
        let (event_type, kind, resource) = match (moment.action, moment.refund(), moment.dispute())
        {
            (Action::Authorize, ..) => (
                "PAYMENT.AUTHORIZATION.CREATED",
                "authorizations",
                payment(&hold, "CREATED"),
            ),
            (Action::Void, ..) => (
                "PAYMENT.AUTHORIZATION.VOIDED",
                "authorizations",
                payment(&hold, "VOIDED"),
            ),
            (Action::StartDebit, ..) => (
                "PAYMENT.CAPTURE.PENDING",
                "captures",
                payment(&capture, "PENDING"),
            ),
            (Action::Decline, ..) => (
                "PAYMENT.CAPTURE.DECLINED",
                "captures",
                payment(&capture, "DECLINED"),
            ),
            (_, Some((position, refund)), _) => {
                let fails = story
                    .steps
                    .iter()
                    .any(|step| step.action == Action::FailRefund(position));
                let (event_type, status) = match (fails, refund.failed) {
                    (false, _) => ("PAYMENT.CAPTURE.REFUNDED", "COMPLETED"),
                    (true, false) => ("PAYMENT.REFUND.PENDING", "PENDING"),
                    (true, true) => ("PAYMENT.REFUND.FAILED", "FAILED"),
                };
                (
                    event_type,
                    "refunds",
                    given_back(
                        id(story, "refund", position),
                        status,
                        refund.amount,
                        refund.at,
                    ),
                )
            }
            (Action::OpenDispute(amount), _, Some((position, _))) => {
                let reversal = given_back(
                    id(story, "reversal", position),
                    "COMPLETED",
                    -amount,
                    moment.at,
                );
                ("PAYMENT.CAPTURE.REVERSED", "refunds", reversal)
            }
            (Action::OpenInquiry(_), ..) => (
                "CUSTOMER.DISPUTE.CREATED",
                "disputes",
                dispute(story, &moment, &capture),
            ),
            (.., Some(_)) => (
                "CUSTOMER.DISPUTE.RESOLVED",
                "disputes",
                dispute(story, &moment, &capture),
            ),
            _ => (
                "PAYMENT.CAPTURE.COMPLETED",
                "captures",
                payment(&capture, "COMPLETED"),
            ),
        };
        let own_id = resource["id"]
            .as_str()
            .or(resource["dispute_id"].as_str())
            .expect("written above");
        told.keep(kind, own_id, moment.at, &resource);
        if moment.is_paid() {
            let status = match moment.truth.status {
                Status::PartiallyRefunded => "PARTIALLY_REFUNDED",
                Status::Refunded => "REFUNDED",
                _ => "COMPLETED",
            };
            told.keep("captures", &capture, moment.at, &payment(&capture, status));
        }
        if let Some((code, amount)) = row(story, &moment, event_type) {
            let row_id = if code == "T1202" {
                &id(story, "return", moment.number)
            } else {
                own_id
            };
            let is_sale = row_id == capture;
            let began_at = if is_sale { created_at } else { moment.at };
            let spelt = |at| utc(at).replace('Z', "+0000");
            let info = json!({
                "transaction_id": row_id, "paypal_reference_id": (!is_sale).then_some(&capture),
                "transaction_event_code": code, "transaction_status": "S", "transaction_amount": money(story, amount),
                "transaction_initiation_date": spelt(began_at), "transaction_updated_date": spelt(moment.at),
                "invoice_id": story.reference,
            });
            told.keep(
                "transactions",
                row_id,
                began_at,
                &json!({ "transaction_info": info }),
            );
        }

        let mut publish = |name: &str, event_type: &str, resource: &Value| {
            let event_id = format!("WH-{}", id(story, name, moment.number));
            let event = json!({
                "id": event_id, "event_version": "1.0", "create_time": utc(moment.at), "resource_version": "2.0",
                "event_type": event_type, "resource": resource,
            });
            told.keep("events", &event_id, moment.at, &event);
            told.send(event_id, &event);
        };
        let mut shown = resource.clone();
        match (story.corner, moment.action) {
            (Some(StoryName::SlowRefund), Action::Refund(_)) => {
                let mut pending = resource.clone();
                pending["status"] = "PENDING".into();
                publish("earlier event", "PAYMENT.REFUND.PENDING", &pending);
            }
            // Only the API has the movements.
            (Some(StoryName::DisputePaidOut), Action::WinDispute) => {
                shown
                    .as_object_mut()
                    .expect("written above")
                    .remove("fund_movements");
            }
            _ => {}
        }
        publish("event", event_type, &shown);
    }
    told
}

/// The code and signed amount of the step's row in the transaction search, if it has one.
fn row(story: &Story, moment: &Moment, event_type: &str) -> Option<(&'static str, i64)> {
    let is_chargeback = story.corner == Some(StoryName::DisputePaidOut);
    match event_type {
        "PAYMENT.CAPTURE.COMPLETED" => Some(("T0006", story.amount)),
        "PAYMENT.CAPTURE.REFUNDED" => Some(("T1107", -moment.refund()?.1.amount)),
        "PAYMENT.CAPTURE.REVERSED" if is_chargeback => Some(("T1201", -moment.dispute()?.1.amount)),
        "PAYMENT.CAPTURE.REVERSED" => Some(("T1106", -moment.dispute()?.1.amount)),
        "CUSTOMER.DISPUTE.RESOLVED" if is_chargeback => Some(("T1202", moment.dispute()?.1.amount)),
        _ => None,
    }
}

fn dispute(story: &Story, moment: &Moment, capture: &str) -> Value {
    let (position, dispute) = moment.dispute().expect("a step of a dispute");
    let directions: &[&str] = match moment.action {
        Action::WinDispute => &["DEBIT", "CREDIT"],
        Action::LoseDispute => &["DEBIT"],
        _ => &[],
    };
    let amount = money(story, dispute.amount);
    let mut body = json!({
        "dispute_id": format!("PP-D-{}", id(story, "dispute", position)), "create_time": utc(dispute.at),
        "update_time": utc(moment.at), "disputed_transactions": [{ "seller_transaction_id": capture }],
        "status": if matches!(moment.action, Action::OpenInquiry(_)) { "OPEN" } else { "RESOLVED" },
        "dispute_amount": amount,
    });

    let is_paid_out = story.corner == Some(StoryName::DisputePaidOut);
    let (list, party) = if is_paid_out {
        ("fund_movements", "party")
    } else {
        ("money_movements", "affected_party")
    };
    let movement = |direction| json!({ party: "SELLER", "type": direction, "reason": "DISPUTE_SETTLEMENT", "amount": amount });
    body[list] = directions.iter().map(movement).collect();

    let outcome = match moment.action {
        Action::WinDispute if is_paid_out => "RESOLVED_WITH_PAYOUT",
        Action::WinDispute => "RESOLVED_SELLER_FAVOUR",
        Action::LoseDispute => "RESOLVED_BUYER_FAVOUR",
        _ => return body,
    };
    body["dispute_outcome"] = json!({ "outcome_code": outcome });
    body
}

pub fn sign(
    signer: &Signer,
    at: i64,
    webhook: &Webhook,
) -> Result<Vec<(&'static str, String)>, &'static str> {
    let pem = Pem::iter_from_buffer(signer.secret.as_bytes())
        .map_while(Result::ok)
        .find(|pem| pem.label == "PRIVATE KEY");
    let key = pem.and_then(|pem| RsaKeyPair::from_pkcs8(&pem.contents).ok());
    let key = key.ok_or("must hold a certificate of your own making, and its RSA private key")?;
    let (transmission, time) = (format!("{}-{at}", webhook.id), utc(at));
    let signed = format!(
        "{transmission}|{time}|{}|{}",
        signer.webhook_id,
        crc32fast::hash(&webhook.body)
    );
    let mut signature = vec![0; key.public().modulus_len()];
    key.sign(
        &RSA_PKCS1_SHA256,
        &ring::rand::SystemRandom::new(),
        signed.as_bytes(),
        &mut signature,
    )
    .map_err(|_| "holds a key that cannot sign")?;
    Ok(vec![
        ("paypal-transmission-id", transmission),
        ("paypal-transmission-time", time),
        ("paypal-transmission-sig", BASE64_STANDARD.encode(signature)),
        ("paypal-auth-algo", "SHA256withRSA".to_owned()),
        (
            "paypal-cert-url",
            format!("{API}/v1/notifications/certs/CERT-test"),
        ),
    ])
}

pub fn answer(shelf: &Shelf, route: &[&str], call: &Call) -> Result<Value, Refusal> {
    match route {
        ["v1", "oauth2", "token"] => {
            Ok(json!({ "access_token": ACCESS_TOKEN, "token_type": "Bearer", "expires_in": 32400 }))
        }
        ["v2", "payments", "authorizations", id] => shelf.get("authorizations", id),
        ["v2", "payments", "captures", id] => shelf.get("captures", id),
        ["v2", "payments", "refunds", id] => shelf.get("refunds", id),
        ["v1", "customer", "disputes", id] => shelf.get("disputes", id),
        ["v1", "notifications", "webhooks-events", id] => shelf.get("events", id),
        ["v1", "notifications", "webhooks-events"] => {
            call.only(&["start_time", "end_time", "page_size", "index"])?;
            let (start, end) = (
                call.time("start_time", 0)?,
                call.time("end_time", i64::MAX)?,
            );
            let mut events = shelf.list("events", |event| (start..=end).contains(&event.at));
            events.reverse();
            let (skip, size) = (
                call.parse("index", 0)?,
                call.size("page_size", 10, 300)?.min(shelf.page_limit),
            );
            let (events, more) = page(&events, skip, size);
            let next = more.then(|| {
                let query = format!("start_time={}&end_time={}&page_size={size}&index={}", utc(start), utc(end), skip + size);
                json!({ "rel": "next", "method": "GET", "href": format!("{API}/v1/notifications/webhooks-events?{query}") })
            });
            Ok(json!({ "count": events.len(), "events": events, "links": Vec::from_iter(next) }))
        }
        ["v1", "reporting", "transactions"] => {
            call.only(&["start_date", "end_date", "page", "page_size"])?;
            let (start, end) = (
                call.time("start_date", 0)?,
                call.time("end_date", i64::MAX)?,
            );
            if end - start > 31 * 86_400 {
                return Err(invalid("end_date"));
            }
            let rows = shelf.list("transactions", |row| (start..=end).contains(&row.at));
            let (number, size) = (
                call.size("page", 1, usize::MAX)?,
                call.size("page_size", 100, 500)?.min(shelf.page_limit),
            );
            let details = page(&rows, (number - 1) * size, size).0;
            Ok(json!({
                "transaction_details": details, "page": number, "total_pages": rows.len().div_ceil(size),
                "last_refreshed_datetime": utc(chrono::Utc::now().timestamp() + 1),
            }))
        }
        _ => Err(missing()),
    }
}
