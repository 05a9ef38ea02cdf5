//! Reads one page of Stripe's charges, intents, refunds, disputes or events, for reconciliation.

use super::client::{
    BALANCE_TRANSACTIONS, CHARGES, DISPUTES, EVENTS, PAYMENT_INTENTS, REFUNDS, created_between,
    expand_each, get_page,
};
use crate::domain::failure::Failure;
use crate::providers::api::{
    ApiSession, ListPage, ListQuery, ListedPayment, PartialAnswers, QueryParams, RawJson,
    single_answer,
};
use crate::providers::json::Object;
use crate::providers::stripe::objects::{ObjectKind, comes_from_a_transfer, linked_id, payment_of};

/// Stripe filters only by creation time, so the last three are what finds news of older payments.
pub const LISTINGS: &[&str] = &[CHARGES, PAYMENT_INTENTS, REFUNDS, DISPUTES, EVENTS];

pub async fn list(session: &ApiSession<'_>, asked: &ListQuery<'_>) -> Result<ListPage, Failure> {
    let cursor = asked.after.map(str::to_owned);
    let page = get_page(session, asked.listing, params_for(asked), cursor).await?;

    let mut listed = ListPage {
        next: page.next,
        ..ListPage::default()
    };
    for raw in page.objects {
        match kind_in(asked.listing) {
            Some(kind) => add_object(&mut listed, asked.listing, kind, &raw)?,
            None => listed.events.push(raw.get().into()),
        }
    }
    Ok(listed)
}

/// The kind of the objects in a listing. `None` for the list of events.
fn kind_in(listing: &str) -> Option<ObjectKind> {
    match listing {
        CHARGES => Some(ObjectKind::Charge),
        PAYMENT_INTENTS => Some(ObjectKind::PaymentIntent),
        REFUNDS => Some(ObjectKind::Refund),
        DISPUTES => Some(ObjectKind::Dispute),
        _ => None,
    }
}

fn params_for(asked: &ListQuery) -> QueryParams {
    let since = asked.since.timestamp().max(0);
    let mut params = created_between(since, asked.until.timestamp());
    match asked.listing {
        CHARGES => {
            params.extend(expand_each(BALANCE_TRANSACTIONS));
            params.extend(expand_each(&["payment_intent"]));
        }
        // Only the charge is sure to show whether a transfer created it.
        REFUNDS | DISPUTES => params.extend(expand_each(&["charge"])),
        _ => {}
    }
    params
}

fn add_object(
    listed: &mut ListPage,
    listing: &str,
    kind: ObjectKind,
    raw: &RawJson,
) -> Result<(), Failure> {
    let object = Object::of(raw)?;
    // A refund of a top-up or of a customer's cash balance belongs to no payment.
    let Ok(Some(payment)) = payment_of(kind, &object) else {
        return Ok(());
    };

    if comes_from_a_transfer(kind, &object) {
        // Partial answers never count as a missing payment. The charge still shows that the key
        // reads the account, where that has nothing but transfers.
        if kind == ObjectKind::Charge {
            let answers = single_answer(listing, raw);
            listed
                .partial_answers
                .push(PartialAnswers { payment, answers });
        }
        return Ok(());
    }

    // The latest attempt speaks for the payment.
    if kind == ObjectKind::Charge && is_an_earlier_attempt(&object)? {
        return Ok(());
    }

    let answers = if shows_all_money(kind, &object) {
        Some(single_answer(listing, raw))
    } else {
        None
    };
    listed
        .payments
        .push(ListedPayment::with_answers(payment, answers));
    Ok(())
}

fn is_an_earlier_attempt(charge: &Object) -> Result<bool, Failure> {
    let intent = charge.get("payment_intent");
    if !intent.is_object() {
        return Ok(false);
    }
    let Some(latest_id) = linked_id(intent.object()?.get("latest_charge"))? else {
        return Ok(false);
    };
    Ok(!charge.get("id").is(&latest_id))
}

/// Whether a listed object shows all its payment's money, which saves a look-up.
fn shows_all_money(kind: ObjectKind, object: &Object) -> bool {
    match kind {
        ObjectKind::Charge => {
            let has_no_refund = object.get("amount_refunded").integer() == Ok(0);
            let has_no_dispute = object.get("disputed").flag() == Ok(false);
            let intent = object.get("payment_intent");
            let lacks_its_intent = intent.is_present() && !intent.is_object();
            has_no_refund && has_no_dispute && !lacks_its_intent
        }
        ObjectKind::PaymentIntent => {
            let has_no_charge = !object.get("latest_charge").is_present();
            has_no_charge && object.get("amount_received").integer() == Ok(0)
        }
        _ => false,
    }
}
