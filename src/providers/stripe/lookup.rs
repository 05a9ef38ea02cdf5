//! What a look-up proves. Its objects are read like a webhook's, and merged like them.

use chrono::SubsecRound;

use super::amounts::{amount, currency};
use super::objects::{Context, Kind, Reader};
use crate::domain::Timestamp;
use crate::domain::evidence::{Fact, Release};
use crate::domain::failure::Failure;
use crate::providers::json::{Field, Object};
use crate::providers::{Meaning, StoredEvent, Translated, Untranslatable};

/// 2025-03-31. Any partial capture of an older charge was reported with a refund.
const BASIL_RELEASED: i64 = 1_743_379_200;

pub fn translate(answers: &Object, began_at: Timestamp, stored: &StoredEvent) -> Translated {
    let part = |name| answers.get(name).any_objects();
    let (mut intents, charges) = (part("payment_intents")?, part("charges")?);
    let (refunds, disputes) = (part("refunds")?, part("disputes")?);
    intents.extend(charges.iter().filter_map(|charge| charge.get("payment_intent").object().ok()));

    // Charges come first, since they know when the money moved.
    let parts = [
        (Kind::Charge, &charges),
        (Kind::Intent, &intents),
        (Kind::Refund, &refunds),
        (Kind::Dispute, &disputes),
    ];
    let objects =
        || parts.into_iter().flat_map(|(kind, objects)| objects.iter().map(move |object| (kind, object)));
    let context = Context {
        event_type: "lookup",
        at: began_at.trunc_subsecs(0),
        // Any total here is one that this look-up's own list of refunds explains.
        received_at: began_at - chrono::Duration::microseconds(1),
        before_basil: false,
        capture_changed: false,
        reference_from: stored.reference_from,
    };
    let (kind, first) = objects().next().ok_or_else(|| Failure::format("the look-up holds no payment"))?;
    let Some(mut reader) = Reader::new(context, kind, first)? else { return Ok(Meaning::NoPayment) };
    let read = objects().try_for_each(|(kind, object)| reader.read(kind, object)).and_then(|()| {
        if answers.get("refunds").is_present() {
            reader.add(Fact::RefundsListed(began_at));
            charges.iter().try_for_each(|charge| {
                release(charge, &refunds)
                    .map(|found| found.into_iter().for_each(|r| reader.add(Fact::Release(r))))
            })?;
        }
        Ok(())
    });

    let mut evidence = reader.finish();
    // A change of status dates from the payment's last step, not from the day on which we asked.
    let steps =
        intents.iter().chain(&charges).flat_map(|object| [object.get("created"), object.get("canceled_at")]);
    evidence.at = steps.filter_map(Field::time).max().unwrap_or(context.at);
    match read {
        Ok(()) => Ok(Meaning::Proves(evidence)),
        Err(failure) => Err(Untranslatable { failure, payment: Some(evidence.payment) }),
    }
}

/// Whether one of the refunds is the released rest of a partly captured charge. Stripe's books say so
/// in that refund's reporting category.
fn release(charge: &Object, refunds: &[Object]) -> Result<Option<Release>, Failure> {
    let currency = currency(charge)?;
    let captured = charge.get("amount_captured").optional(|field| amount(field, currency))?;
    let rest = amount(charge.get("amount"), currency)? - captured.unwrap_or(i64::MAX);
    if rest <= 0 || charge.get("captured").flag() != Ok(true) || charge.get("paid").flag() != Ok(true) {
        return Ok(None);
    }
    let category = |refund: &Object| {
        refund.get("balance_transaction").object().ok()?.get("reporting_category").text().ok()
    };
    let candidates = refunds.iter().filter(|refund| amount(refund.get("amount"), currency) == Ok(rest));
    let categories: Vec<Option<String>> = candidates.map(category).collect();
    let is_old = charge.get("created").integer().is_ok_and(|created| created < BASIL_RELEASED);
    Ok(if categories.iter().flatten().any(|category| category == "partial_capture_reversal") {
        Some(Release::Confirmed(rest))
    } else if categories.iter().all(Option::is_some) {
        Some(Release::Confirmed(0))
    } else {
        is_old.then_some(Release::Implied(rest))
    })
}
