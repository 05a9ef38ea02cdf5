//! Reads one page of Razorpay's payments, refunds or disputes, for reconciliation.

use chrono::TimeDelta;

use super::client::{created_between, get_page};
use crate::domain::Timestamp;
use crate::domain::failure::Failure;
use crate::providers::api::{
    ApiSession, ListPage, ListQuery, ListedPayment, PartialAnswers, QueryParams, RawJson,
    single_answer,
};
use crate::providers::json::Object;
use crate::providers::razorpay::entities::{brings_no_new_money, refund_has_failed};

const PAYMENTS: &str = "payments";
const REFUNDS: &str = "refunds";
const DISPUTES: &str = "disputes";
/// Refunds come first: a failed one leaves no trace on its payment, which is compared only once.
pub const LISTINGS: &[&str] = &[REFUNDS, PAYMENTS, DISPUTES];

/// A refund takes up to seven working days, and can fail until then.
const LONGEST_REFUND: TimeDelta = TimeDelta::days(14);

pub async fn list(session: &ApiSession<'_>, asked: &ListQuery<'_>) -> Result<ListPage, Failure> {
    let filter = match asked.listing {
        PAYMENTS => created_between(asked.since, asked.until),
        // Refunds are listed by their creation, so the list reaches back for any that failed since.
        REFUNDS => created_between(asked.since - LONGEST_REFUND, asked.until),
        // Disputes cannot be filtered by time, so all are read.
        _ => QueryParams::new(),
    };
    let cursor = asked.after.map(str::to_owned);
    let page = get_page(session, &[asked.listing], filter, cursor).await?;

    let mut listed = ListPage {
        next: page.next,
        ..ListPage::default()
    };
    for raw in &page.objects {
        match asked.listing {
            PAYMENTS => add_payment(&mut listed, raw)?,
            REFUNDS => add_refund(&mut listed, raw, asked.since)?,
            _ => add_dispute(&mut listed, raw, asked.since)?,
        }
    }
    Ok(listed)
}

fn add_payment(listed: &mut ListPage, raw: &RawJson) -> Result<(), Failure> {
    let payment = Object::of(raw)?;
    if brings_no_new_money(&payment) {
        return Ok(());
    }

    // A payment does not show its refunds, so one that has any needs a look-up.
    let has_no_refunds = payment.get("amount_refunded").integer() == Ok(0);
    let answers = if has_no_refunds {
        Some(single_answer(PAYMENTS, raw))
    } else {
        None
    };
    listed.payments.push(ListedPayment {
        payment: payment.get("id").id()?,
        answers,
        // Where there is an order, the reference is on that.
        has_reference: !payment.get("order_id").is_present(),
    });
    Ok(())
}

/// A new refund has its payment looked up. An older one matters only if it has failed.
fn add_refund(listed: &mut ListPage, raw: &RawJson, since: Timestamp) -> Result<(), Failure> {
    let refund = Object::of(raw)?;
    let payment = refund.get("payment_id").id()?;

    if is_created_since(&refund, since) {
        listed.payments.push(ListedPayment::name_only(payment));
    } else if refund_has_failed(&refund) {
        let answers = single_answer(REFUNDS, raw);
        listed
            .partial_answers
            .push(PartialAnswers { payment, answers });
    }
    Ok(())
}

/// No look-up shows a dispute, so each is passed on. A new one also has its payment looked up.
fn add_dispute(listed: &mut ListPage, raw: &RawJson, since: Timestamp) -> Result<(), Failure> {
    let dispute = Object::of(raw)?;
    let payment = dispute.get("payment_id").id()?;

    if is_created_since(&dispute, since) {
        listed
            .payments
            .push(ListedPayment::name_only(payment.clone()));
    }
    let answers = single_answer(DISPUTES, raw);
    listed
        .partial_answers
        .push(PartialAnswers { payment, answers });
    Ok(())
}

fn is_created_since(entity: &Object, since: Timestamp) -> bool {
    let created_at = entity.get("created_at").integer();
    created_at.is_ok_and(|seconds| seconds >= since.timestamp())
}
