//! What an item's signed fields prove.

use super::item::Notice;
use crate::domain::Timestamp;
use crate::domain::evidence::Fact;
use crate::domain::failure::Failure;
use crate::domain::item::{Item, Origin};
use crate::domain::ledger::Movement;
use crate::domain::money::Currency;
use crate::providers::gather::{Gather, Gathered, Money, gather};
use crate::providers::json::is_usable_id;
use crate::providers::settings::Capture;
use crate::providers::{Meaning, StoredEvent, Translated};

/// What happened to a payment, in the words of neither the webhooks nor the report.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Step {
    Authorised,
    Refused,
    Adjusted,
    Cancelled,
    CancelledOrRefunded,
    Captured,
    CaptureFailed,
    Refunded,
    RefundFailed,
    ChargedBack,
    ChargebackReversed,
    ChargedBackAgain,
}

fn step(notice: &Notice) -> Option<Step> {
    Some(match (notice.code.as_str(), notice.success == "true") {
        ("AUTHORISATION", true) => Step::Authorised,
        ("AUTHORISATION", false) => Step::Refused,
        // On a modification, it only refuses that request.
        (_, false) => return None,
        ("AUTHORISATION_ADJUSTMENT", _) => Step::Adjusted,
        ("CANCELLATION" | "TECHNICAL_CANCEL" | "EXPIRE" | "OFFER_CLOSED", _) => Step::Cancelled,
        ("CANCEL_OR_REFUND", _) => Step::CancelledOrRefunded,
        // The console's test event.
        ("CAPTURE", _) if notice.original_reference.is_empty() && notice.value == "0" => return None,
        ("CAPTURE", _) => Step::Captured,
        ("CAPTURE_FAILED", _) => Step::CaptureFailed,
        ("REFUND_WITH_DATA", _) if notice.original_reference.is_empty() => return None,
        ("REFUND" | "REFUND_WITH_DATA", _) => Step::Refunded,
        ("REFUND_FAILED" | "REFUNDED_REVERSED", _) => Step::RefundFailed,
        ("CHARGEBACK", _) => Step::ChargedBack,
        ("CHARGEBACK_REVERSED", _) => Step::ChargebackReversed,
        ("SECOND_CHARGEBACK", _) => Step::ChargedBackAgain,
        _ => return None,
    })
}

pub fn translate(notice: &Notice, stored: &StoredEvent) -> Translated {
    let Some(step) = step(notice) else { return Ok(Meaning::NoPayment) };
    let capture = stored.capture.ok_or_else(|| {
        Failure::Transient("its endpoint is not configured, so `capture` is unknown".into())
    })?;
    let own = &notice.psp_reference;
    let payment = match (step, notice.original_reference.as_str()) {
        (Step::Authorised | Step::Refused, _) => own,
        // Here it is the payment's own, or its dispute's, which the chargeback makes an alias.
        (Step::Cancelled | Step::ChargebackReversed | Step::ChargedBackAgain, "") => own,
        _ => &notice.original_reference,
    };
    if !is_usable_id(payment) || !is_usable_id(own) {
        return Err(Failure::format("originalReference or pspReference is missing or unusable").into());
    }
    gather(payment.clone(), stored.occurred_at.unwrap_or(stored.received_at), |facts| {
        // A modification can have a reference of its own.
        if matches!(step, Step::Authorised | Step::Refused) && is_usable_id(&notice.reference) {
            facts.final_reference(1, notice.reference.clone());
        }
        if step == Step::Cancelled {
            facts.add(Fact::Canceled);
            return Ok(());
        }
        let money = money(notice)?;
        match (step, capture) {
            (Step::Authorised, Capture::Automatic) => {
                facts.add(Fact::CapturePresumed { amount: money.0, at: facts.or_now(None) })
            }
            // Which of the two it was is not signed. It counts as the refund if there is a capture.
            (Step::CancelledOrRefunded, Capture::Manual) => facts.add(Fact::Canceled),
            _ => {}
        }
        add(facts, step, own, money, None, 0, Origin::Event)
    })
}

/// `id` is the step's own reference. A capture that was made again under the same one has a higher `stage`.
pub fn add(
    facts: &mut Gather,
    step: Step,
    id: &str,
    money: Money,
    at: Option<Timestamp>,
    stage: i64,
    origin: Origin,
) -> Gathered {
    let (amount, currency) = money;
    let (movement, prefix, mut item) = match step {
        Step::Authorised | Step::Adjusted => {
            facts.price(money, true);
            return facts.authorized(money);
        }
        Step::Refused | Step::Cancelled => {
            facts.price(money, false);
            facts.add(if step == Step::Refused { Fact::AttemptFailed } else { Fact::Canceled });
            return Ok(());
        }
        Step::Captured | Step::CaptureFailed => {
            (Movement::Capture, "", Item::new(amount, stage, step == Step::CaptureFailed))
        }
        Step::Refunded | Step::CancelledOrRefunded | Step::RefundFailed => {
            (Movement::Refund, "", Item::new(amount, 0, step == Step::RefundFailed))
        }
        Step::ChargedBack => {
            facts.alias(id.to_owned());
            (Movement::Dispute, "", Item::new(amount, 0, false))
        }
        Step::ChargebackReversed => (Movement::Dispute, "reversed:", Item::giving_back(amount)),
        Step::ChargedBackAgain => (Movement::Dispute, "second:", Item::new(amount, 0, false)),
    };
    // A capture or refund has one reference everywhere. A dispute may not.
    if movement == Movement::Dispute {
        item.origin = origin;
    }
    facts.item(movement, format!("{prefix}{id}"), at, currency, item)
}

fn money(notice: &Notice) -> Result<Money, Failure> {
    let currency: Currency =
        notice.currency.parse().map_err(|problem| Failure::format(format!("amount.currency {problem}")))?;
    let decimals = match currency.code() {
        "CLP" | "ISK" => 2,
        "CVE" | "IDR" => 0,
        _ => currency.decimals(),
    };
    let value = notice
        .value
        .parse()
        .map_err(|_| Failure::format("amount.value is missing, or not a whole number"))?;
    let amount = currency
        .minor_units(value, decimals)
        .map_err(|problem| Failure::format(format!("amount.value {problem}")))?;
    Ok((amount, currency))
}
