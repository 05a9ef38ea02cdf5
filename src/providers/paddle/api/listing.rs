//! Reads one page of Paddle's adjustments, transactions or events, for reconciliation.
//!
//! Only transactions can be filtered by time. The other lists are read from the newest entity on,
//! until one is too old.

use super::client::{
    ADJUSTMENTS, ADJUSTMENTS_PER_PAGE, EVENTS, EVENTS_PER_PAGE, LONGEST_REVIEW, TRANSACTIONS,
    TRANSACTIONS_PER_PAGE, get_page,
};
use crate::domain::Timestamp;
use crate::domain::billing::state::BillingKind;
use crate::domain::failure::Failure;
use crate::providers::api::billing::{ANSWERED_AT, date_as_json};
use crate::providers::api::{
    ApiSession, ListPage, ListQuery, ListedBilling, ListedPayment, QueryParams, RawJson, answers,
    query, rfc3339, single_answer,
};
use crate::providers::json::{Field, Object};

pub const LISTINGS: &[&str] = &[ADJUSTMENTS, TRANSACTIONS, EVENTS];

pub async fn list(session: &ApiSession<'_>, asked: &ListQuery<'_>) -> Result<ListPage, Failure> {
    let cursor = asked.after.map(str::to_owned);
    let page = get_page(session, asked.listing, params_for(asked), cursor).await?;

    let mut listed = ListPage {
        next: page.next,
        ..ListPage::default()
    };
    for raw in &page.objects {
        match asked.listing {
            TRANSACTIONS => add_transaction(&mut listed, raw, session)?,
            ADJUSTMENTS => add_adjustment(&mut listed, raw, asked)?,
            _ => add_event(&mut listed, raw, asked)?,
        }
    }
    Ok(listed)
}

fn params_for(asked: &ListQuery) -> QueryParams {
    match asked.listing {
        TRANSACTIONS => query([
            ("updated_at[GTE]", &rfc3339(asked.since)),
            ("created_at[LTE]", &rfc3339(asked.until)),
            ("include", &"adjustments"),
            ("order_by", &"id[ASC]"),
            ("per_page", &TRANSACTIONS_PER_PAGE),
        ]),
        ADJUSTMENTS => newest_first(ADJUSTMENTS_PER_PAGE),
        _ => newest_first(EVENTS_PER_PAGE),
    }
}

fn newest_first(per_page: u32) -> QueryParams {
    query([("order_by", &"id[DESC]"), ("per_page", &per_page)])
}

/// A listed transaction includes its adjustments, so it needs no look-up.
fn add_transaction(
    listed: &mut ListPage,
    raw: &RawJson,
    session: &ApiSession,
) -> Result<(), Failure> {
    let id = Object::of(raw)?.get("id").id()?;
    if !session.reads_billing {
        let payment = ListedPayment::with_answers(id, Some(single_answer(TRANSACTIONS, raw)));
        listed.payments.push(payment);
        return Ok(());
    }

    // With its date, the transaction is a snapshot of the invoice too.
    let date = date_as_json(session.fetch.answered_at());
    let dated = answers([
        (TRANSACTIONS, std::slice::from_ref(raw)),
        (ANSWERED_AT, &[date]),
    ]);
    let payment = ListedPayment::with_answers(id.clone(), Some(dated.clone()));
    listed.payments.push(payment);
    listed.billing.push(ListedBilling {
        kind: BillingKind::Invoice,
        id,
        answers: dated,
    });
    Ok(())
}

/// An adjustment that changed in the period has its transaction looked up.
fn add_adjustment(listed: &mut ListPage, raw: &RawJson, asked: &ListQuery) -> Result<(), Failure> {
    let adjustment = Object::of(raw)?;
    let created_at = adjustment.get("created_at");
    if is_before(created_at, asked.since - LONGEST_REVIEW) {
        listed.next = None;
        return Ok(());
    }
    if is_before(adjustment.get("updated_at"), asked.since) || is_after(created_at, asked.until) {
        return Ok(());
    }

    let transaction_id = adjustment.get("transaction_id").id()?;
    listed
        .payments
        .push(ListedPayment::name_only(transaction_id));
    Ok(())
}

fn add_event(listed: &mut ListPage, raw: &RawJson, asked: &ListQuery) -> Result<(), Failure> {
    let event = Object::of(raw)?;
    let occurred_at = event.get("occurred_at");
    if is_before(occurred_at, asked.since) {
        listed.next = None;
    } else if !is_after(occurred_at, asked.until) {
        listed.events.push(raw.get().into());
    }
    Ok(())
}

/// Compares whole seconds, since the field's time is read without its fraction.
fn is_before(field: Field, limit: Timestamp) -> bool {
    let time = field.time();
    time.is_some_and(|time| time.timestamp() < limit.timestamp())
}

fn is_after(field: Field, limit: Timestamp) -> bool {
    field.time().is_some_and(|time| time > limit)
}
