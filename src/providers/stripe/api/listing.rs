//! Reads one page of a list for reconciliation.

use super::{WITH_TRANSACTIONS, expand, page};
use crate::domain::failure::Failure;
use crate::providers::api::{
    ApiSession, ListPage, ListQuery, ListedPayment, ObjectPage, PartialAnswers, RawJson, query,
    single_answer,
};
use crate::providers::json::Object;
use crate::providers::stripe::objects::{Kind, comes_from_a_transfer, linked_id, payment_of};

pub async fn list(session: &ApiSession<'_>, asked: &ListQuery<'_>) -> Result<ListPage, Failure> {
    let kind = match asked.listing {
        "charges" => Some(Kind::Charge),
        "payment_intents" => Some(Kind::Intent),
        "refunds" => Some(Kind::Refund),
        "disputes" => Some(Kind::Dispute),
        _ => None,
    };
    let mut filter = query([
        ("created[gte]", &asked.since.timestamp().max(0)),
        ("created[lte]", &asked.until.timestamp()),
    ]);
    match kind {
        Some(Kind::Charge) => {
            filter.extend(expand(&WITH_TRANSACTIONS));
            filter.extend(expand(&["data.payment_intent"]));
        }
        // Only the charge is sure to show whether a transfer created it.
        Some(Kind::Refund | Kind::Dispute) => filter.extend(expand(&["data.charge"])),
        _ => {}
    }

    let ObjectPage { objects, next } = page(
        session,
        asked.listing,
        &filter,
        asked.after.map(str::to_owned),
    )
    .await?;
    let mut listed = ListPage {
        next,
        ..ListPage::default()
    };
    for raw in objects {
        match kind {
            Some(kind) => add_object(&mut listed, asked.listing, kind, &raw)?,
            None => listed.events.push(raw.get().into()),
        }
    }
    Ok(listed)
}

fn add_object(
    listed: &mut ListPage,
    listing: &str,
    kind: Kind,
    raw: &RawJson,
) -> Result<(), Failure> {
    let object = Object::of(raw)?;
    let as_answers = || single_answer(listing, raw);
    // A refund of a top-up or of a customer's cash balance belongs to no payment.
    let Ok(Some(payment)) = payment_of(kind, &object) else {
        return Ok(());
    };

    if comes_from_a_transfer(kind, &object) {
        // As a part it is never missed. It still shows that the key reads an account with nothing but transfers.
        if kind == Kind::Charge {
            listed.parts.push(PartialAnswers {
                payment,
                answers: as_answers(),
            });
        }
        return Ok(());
    }
    if kind == Kind::Charge && is_an_earlier_attempt(&object)? {
        return Ok(());
    }
    listed.payments.push(ListedPayment::whole(
        payment,
        tells_all(kind, &object).then(as_answers),
    ));
    Ok(())
}

/// The latest attempt speaks for the payment.
fn is_an_earlier_attempt(charge: &Object) -> Result<bool, Failure> {
    let intent = charge.get("payment_intent");
    if !intent.is_object() {
        return Ok(false);
    }
    let latest = linked_id(intent.object()?.get("latest_charge"))?;
    Ok(latest.is_some_and(|latest| !charge.get("id").is(&latest)))
}

/// Whether a listed object tells of all its payment's money.
fn tells_all(kind: Kind, object: &Object) -> bool {
    match kind {
        Kind::Charge => {
            let is_refunded = object.get("amount_refunded").integer() != Ok(0);
            let is_disputed = object.get("disputed").flag() != Ok(false);
            let intent = object.get("payment_intent");
            let lacks_its_intent = intent.is_present() && !intent.is_object();
            !is_refunded && !is_disputed && !lacks_its_intent
        }
        Kind::Intent => {
            !object.get("latest_charge").is_present()
                && object.get("amount_received").integer() == Ok(0)
        }
        _ => false,
    }
}
