//! Adyen. Each change is an item in a webhook and a row in the accounting report.

use bytes::Bytes;
use serde_json::{Value, json};

use super::abilities::{Abilities, Holds};
use super::moment::{Moment, zoned};
use super::{Told, base64_mac};
use crate::testkit::provider::{Action, Story, StoryName};

pub fn abilities(automatic_capture: bool) -> Abilities {
    use StoryName::*;
    let holds = if automatic_capture {
        Holds::None
    } else {
        Holds::Parts
    };
    let corners: &[StoryName] = if automatic_capture {
        &[
            Recaptured,
            RefundRetried,
            ClosedOffer,
            InstantMethod,
            CanceledBeforeCapture,
        ]
    } else {
        &[
            Recaptured,
            RefundRetried,
            ClosedOffer,
            InstantMethod,
            AdjustedHold,
        ]
    };
    Abilities {
        retries: false,
        holds,
        failing_captures: true,
        corners,
        ..Abilities::USUAL
    }
}

struct Change {
    code: &'static str,
    /// Empty if the report has no row for it.
    record: &'static str,
    /// A modification's own reference.
    reference: Option<String>,
    amount: i64,
    /// Adyen has made it again by itself, under the reference that failed.
    is_retry: bool,
}

impl Change {
    /// A retry never shares its second with the failure.
    fn at(&self, moment: &Moment) -> i64 {
        moment.at + i64::from(self.is_retry)
    }
}

fn reference(story: &Story, thing: &str, position: usize) -> String {
    format!("T{}", story.id(thing, position)[..15].to_uppercase())
}

fn merchant(story: &Story) -> String {
    format!(
        "TestShop{}",
        story
            .sub_account
            .map_or("ECOM".to_owned(), |number| format!("Store{number}"))
    )
}

fn changes(story: &Story, moment: &Moment) -> Vec<Change> {
    let of_payment = |code, record| Change {
        code,
        record,
        reference: None,
        amount: story.amount,
        is_retry: false,
    };
    let of = |thing, position, code, record, amount| Change {
        code,
        record,
        reference: Some(reference(story, thing, position)),
        amount,
        is_retry: false,
    };
    let capture = |position, amount| of("capture", position, "CAPTURE", "SentForSettle", amount);
    let dispute = |code, record| {
        Vec::from_iter(
            moment
                .dispute()
                .map(|(position, dispute)| of("dispute", position, code, record, dispute.amount)),
        )
    };
    let refund = |code, record| {
        Vec::from_iter(
            moment
                .refund()
                .map(|(position, refund)| of("refund", position, code, record, refund.amount)),
        )
    };
    match (story.corner, moment.action) {
        (Some(StoryName::Recaptured), Action::Pay) if moment.number > 0 => {
            return vec![Change {
                is_retry: true,
                ..capture(0, story.amount)
            }];
        }
        (Some(StoryName::RefundRetried), Action::Refund(amount)) if moment.refunds.len() > 1 => {
            return vec![Change {
                is_retry: true,
                ..of("refund", 0, "REFUND", "SentForRefund", amount)
            }];
        }
        (Some(StoryName::ClosedOffer), Action::Pay) => {
            let authorised = of_payment("AUTHORISATION", "Authorised");
            return vec![
                of_payment("OFFER_CLOSED", ""),
                authorised,
                capture(0, story.amount),
            ];
        }
        (Some(StoryName::AdjustedHold), Action::Capture(amount)) => {
            return vec![
                of("adjustment", 0, "AUTHORISATION_ADJUSTMENT", "", amount),
                capture(0, amount),
            ];
        }
        (Some(StoryName::CanceledBeforeCapture), Action::Void) => {
            return vec![of(
                "cancel",
                0,
                "CANCEL_OR_REFUND",
                "Cancelled",
                story.amount,
            )];
        }
        _ => {}
    }
    match moment.action {
        // An open offer is not told of.
        Action::StartDebit | Action::CloseInquiry | Action::LoseDispute => vec![],
        Action::Decline => vec![of_payment("AUTHORISATION", "Refused")],
        Action::Authorize => vec![of_payment("AUTHORISATION", "Authorised")],
        Action::Pay => vec![
            of_payment("AUTHORISATION", "Authorised"),
            capture(0, story.amount),
        ],
        Action::CapturePart(amount) | Action::Capture(amount) => {
            vec![capture(moment.number, amount)]
        }
        Action::FailCapture => vec![of(
            "capture",
            0,
            "CAPTURE_FAILED",
            "CaptureFailed",
            story.amount,
        )],
        Action::Void => vec![of("cancel", 0, "CANCELLATION", "Cancelled", story.amount)],
        Action::Refund(_) => refund("REFUND", "SentForRefund"),
        Action::FailRefund(_) => refund("REFUND_FAILED", "RefundFailed"),
        Action::OpenInquiry(_) => dispute("REQUEST_FOR_INFORMATION", ""),
        Action::OpenDispute(_) => dispute("CHARGEBACK", "Chargeback"),
        Action::WinDispute => dispute("CHARGEBACK_REVERSED", "ChargebackReversed"),
    }
}

pub fn tell(story: &Story, automatic_capture: bool) -> Told {
    let mut told = Told {
        sub_account: Some(merchant(story)),
        ..Told::new(reference(story, "payment", 0))
    };
    let is_instant = story.corner == Some(StoryName::InstantMethod);
    let method = if is_instant { "ideal" } else { "visa" };
    // A capture that nobody asked for sends no webhook, unless it is made again.
    let is_sent = |change: &&Change| {
        change.code != "CAPTURE" || change.is_retry || !(automatic_capture || is_instant)
    };
    for moment in story.moments() {
        let item = |change: &Change| {
            let value = match story.currency {
                "ISK" => change.amount * 100,
                "IDR" => change.amount / 100,
                _ => change.amount,
            };
            let mut item = json!({
                "additionalData": {}, "amount": { "currency": story.currency, "value": value }, "eventCode": change.code,
                "eventDate": zoned(change.at(&moment), 1).to_rfc3339(), "merchantAccountCode": merchant(story),
                "merchantReference": story.reference, "paymentMethod": method,
                "pspReference": change.reference.as_ref().unwrap_or(&told.payment_id),
                "success": (change.record != "Refused").to_string(),
            });
            if change.reference.is_some() {
                item["originalReference"] = told.payment_id.as_str().into();
            }
            if change.is_retry {
                item["reason"] = "Transaction Recaptured".into();
            }
            if change.code == "CANCEL_OR_REFUND" {
                item["additionalData"]["modification.action"] = "cancel".into();
            }
            json!({ "NotificationRequestItem": item })
        };
        let changes = changes(story, &moment);
        let items: Vec<Value> = changes.iter().filter(is_sent).map(item).collect();
        if !items.is_empty() {
            told.send(
                story.id("batch", moment.number),
                &json!({ "live": "false", "notificationItems": items }),
            );
        }
    }
    told
}

pub fn sign(secret: &str, body: &[u8]) -> Result<Bytes, &'static str> {
    const SIGNED: [&str; 8] = [
        "/pspReference",
        "/originalReference",
        "/merchantAccountCode",
        "/merchantReference",
        "/amount/value",
        "/amount/currency",
        "/eventCode",
        "/success",
    ];
    let key = hex::decode(secret).map_err(|_| "is not hex")?;
    let mut batch: Value = serde_json::from_slice(body).expect("a batch is JSON");
    for entry in batch["notificationItems"]
        .as_array_mut()
        .into_iter()
        .flatten()
    {
        let item = &mut entry["NotificationRequestItem"];
        let text = |field: &Value| {
            field
                .as_str()
                .map_or_else(|| field.to_string(), str::to_owned)
        };
        let signed = SIGNED
            .map(|pointer| item.pointer(pointer).map(text).unwrap_or_default())
            .join(":");
        item["additionalData"]["hmacSignature"] = base64_mac(&key, &[signed.as_bytes()]).into();
    }
    Ok(format!("{batch:#}").into())
}

/// The Payment accounting report. No cell of it needs quotes.
pub fn report(stories: impl Iterator<Item = Story>) -> String {
    let mut report =
        "Company Account,Merchant Account,Psp Reference,Merchant Reference,Booking Date,TimeZone,\
        Record Type,Payment Currency,Authorised (PC),Captured (PC),Modification Psp Reference\n"
            .to_owned();
    for story in stories {
        let (merchant, payment) = (merchant(&story), reference(&story, "payment", 0));
        for moment in story.moments() {
            for change in changes(&story, &moment) {
                let date = zoned(change.at(&moment), 1).format("%F %T");
                let Change {
                    record,
                    reference,
                    amount,
                    ..
                } = change;
                let [authorised, captured] = match record {
                    "" => continue,
                    "Authorised" => [amount, 0],
                    "Refused" => [0, 0],
                    "Cancelled" => [-amount, 0],
                    "SentForSettle" => [-amount, amount],
                    "RefundFailed" | "ChargebackReversed" => [0, amount],
                    _ => [0, -amount],
                }
                .map(|amount| {
                    if amount == 0 {
                        String::new()
                    } else {
                        story.decimal(amount)
                    }
                });
                let modification = reference.unwrap_or_default();
                let (order, currency) = (&story.reference, story.currency);
                report += &format!(
                    "TestCompany,{merchant},{payment},{order},{date},CET,{record},{currency},{authorised},{captured},{modification}\n"
                );
            }
        }
    }
    report
}
