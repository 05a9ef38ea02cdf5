//! What a look-up proves. Its objects are read like a webhook's, and merged like them.

use chrono::SubsecRound;

use super::amounts::{amount, currency};
use super::catalog::News;
use super::objects::{Context, Kind, Reader, comes_from_a_transfer};
use crate::domain::Timestamp;
use crate::domain::failure::Failure;
use crate::domain::payment::event_facts::{Fact, Release};
use crate::providers::json::Object;
use crate::providers::{Meaning, Translated, Untranslatable};

/// 2025-03-31. Any partial capture of an older charge was reported with a refund.
const BASIL_RELEASED: i64 = 1_743_379_200;

/// In place of all other answers: the object that a thin event named, which belongs to no sale.
pub const NO_PAYMENT: &str = "no_payment";
/// Beside the other answers, and empty: the account that was asked for has turned out to be the key's own.
pub const IN_OWN_ACCOUNT: &str = "in_own_account";

pub fn translate(
    answers: &Object,
    began_at: Timestamp,
    reference_from: Option<&str>,
) -> Translated {
    if answers.has(NO_PAYMENT) {
        return Ok(Meaning::NoPayment);
    }
    let part = |name| answers.get(name).any_objects();
    let (mut intents, charges) = (part("payment_intents")?, part("charges")?);
    let (refunds, disputes) = (part("refunds")?, part("disputes")?);
    intents.extend(
        charges
            .iter()
            .filter_map(|charge| charge.get("payment_intent").object().ok()),
    );

    // Charges come first, since they know when the money moved.
    let parts = [
        (Kind::Charge, &charges),
        (Kind::Intent, &intents),
        (Kind::Refund, &refunds),
        (Kind::Dispute, &disputes),
    ];
    let objects = || {
        parts
            .into_iter()
            .flat_map(|(kind, objects)| objects.iter().map(move |object| (kind, object)))
    };
    let context = Context {
        news: News::Snapshot,
        at: began_at.trunc_subsecs(0),
        // Any total here is one that this look-up's own list of refunds explains.
        received_at: began_at - chrono::Duration::microseconds(1),
        before_basil: false,
        has_just_moved: false,
        reference_from,
    };
    let (kind, first) = objects()
        .next()
        .ok_or_else(|| Failure::format("the look-up holds no payment"))?;
    let Some(mut reader) = Reader::new(context, kind, first)? else {
        return Ok(Meaning::NoPayment);
    };
    let read_into = |reader: &mut Reader| {
        if comes_from_a_transfer(kind, first) {
            // Said as a fact, so that a refund or dispute of it waits for no capture.
            reader.add(Fact::NoNewMoney);
            return Ok(());
        }
        for (kind, object) in objects() {
            reader.read(kind, object)?;
        }
        if answers.get("refunds").is_present() {
            note_all_refunds(reader, &charges, &refunds, began_at)?;
        }
        Ok(())
    };
    let read = read_into(&mut reader);

    let mut event_facts = reader.finish();
    // A change of status dates from the payment's last step, not from the day on which we asked.
    event_facts.at = intents
        .iter()
        .chain(&charges)
        .filter_map(last_step)
        .max()
        .unwrap_or(context.at);
    match read {
        Ok(()) => Ok(Meaning::Facts(event_facts)),
        Err(failure) => Err(Untranslatable {
            failure,
            payment: Some(event_facts.payment),
        }),
    }
}

/// What follows from having the whole list of refunds.
fn note_all_refunds(
    reader: &mut Reader,
    charges: &[Object],
    refunds: &[Object],
    began_at: Timestamp,
) -> Result<(), Failure> {
    reader.add(Fact::RefundsListed(began_at));
    reader.drop_totals_with_held_refunds();
    for charge in charges {
        if let Some(release) = release(charge, refunds)? {
            reader.add(Fact::Release(release));
        }
    }
    Ok(())
}

/// Of a PaymentIntent or a charge. A bank debit can fail days after it was created.
fn last_step(object: &Object) -> Option<Timestamp> {
    let failed_at = Reader::settled_at(object.get("failure_balance_transaction"));
    object
        .get("created")
        .time()
        .max(object.get("canceled_at").time())
        .max(failed_at)
}

/// Whether one of the refunds is the released rest of a partly captured charge. Stripe's books say so
/// in that refund's reporting category.
fn release(charge: &Object, refunds: &[Object]) -> Result<Option<Release>, Failure> {
    let currency = currency(charge)?;
    let captured = charge
        .get("amount_captured")
        .optional(|field| amount(field, currency))?;
    let rest = amount(charge.get("amount"), currency)? - captured.unwrap_or(i64::MAX);
    if rest <= 0
        || charge.get("captured").flag() != Ok(true)
        || charge.get("paid").flag() != Ok(true)
    {
        return Ok(None);
    }
    let category = |refund: &Object| {
        refund
            .get("balance_transaction")
            .object()
            .ok()?
            .get("reporting_category")
            .text()
            .ok()
    };
    let candidates = refunds
        .iter()
        .filter(|refund| amount(refund.get("amount"), currency) == Ok(rest));
    let categories: Vec<Option<String>> = candidates.map(category).collect();
    let is_old = charge
        .get("created")
        .integer()
        .is_ok_and(|created| created < BASIL_RELEASED);
    Ok(
        if categories
            .iter()
            .flatten()
            .any(|category| category == "partial_capture_reversal")
        {
            Some(Release::Confirmed(rest))
        } else if categories.iter().all(Option::is_some) {
            Some(Release::Confirmed(0))
        } else {
            is_old.then_some(Release::Implied(rest))
        },
    )
}
