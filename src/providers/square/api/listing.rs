//! Lists Square's payments, refunds and disputes, for reconciliation.

use chrono::TimeDelta;

use super::client::{get_page, get_page_of_locations};
use super::lookup::refund_ids;
use crate::domain::Timestamp;
use crate::domain::failure::Failure;
use crate::providers::api::{
    ApiSession, ListPage, ListQuery, ListedPayment, ObjectPage, PartialAnswers, QueryParams,
    RawJson, query, rfc3339, single_answer,
};
use crate::providers::json::Object;
use crate::providers::square::catalog::ObjectKind;
use crate::providers::square::objects::{moves_no_money, payment_id};

const PAYMENTS: &str = "payments";
const REFUNDS: &str = "refunds";
const DISPUTES: &str = "disputes";
pub const LISTINGS: &[&str] = &[PAYMENTS, REFUNDS, DISPUTES];

const PAGE_SIZE: usize = 100;
/// `begin_time` would otherwise hide what was created over a year ago.
const LONG_AGO: &str = "2010-01-01T00:00:00Z";

pub async fn list(session: &ApiSession<'_>, query: &ListQuery<'_>) -> Result<ListPage, Failure> {
    match query.listing {
        PAYMENTS => list_payments(session, query).await,
        REFUNDS => {
            let refunds = get_page(session, REFUNDS, changed_in_span(query), query.after).await?;
            page_of_parts(ObjectKind::Refund, refunds, query.since)
        }
        _ => {
            // Disputes cannot be filtered by time, so all are read.
            let disputes = get_page(session, DISPUTES, QueryParams::new(), query.after).await?;
            page_of_parts(ObjectKind::Dispute, disputes, query.since)
        }
    }
}

async fn list_payments(
    session: &ApiSession<'_>,
    query: &ListQuery<'_>,
) -> Result<ListPage, Failure> {
    let params = changed_in_span(query);
    let page = get_page_of_locations(session, PAYMENTS, params, query.after).await?;
    Ok(ListPage {
        payments: listed_payments(&page.objects)?,
        next: page.next,
        ..ListPage::default()
    })
}

fn listed_payments(payments: &[RawJson]) -> Result<Vec<ListedPayment>, Failure> {
    let mut listed = Vec::new();
    for raw_payment in payments {
        let payment = Object::of(raw_payment)?;
        if moves_no_money(ObjectKind::Payment, &payment) {
            continue;
        }

        // The list has only the IDs of a payment's refunds, so one with refunds needs a look-up.
        let answers = if refund_ids(&payment)?.is_empty() {
            Some(single_answer(ObjectKind::Payment.into_str(), raw_payment))
        } else {
            None
        };
        listed.push(ListedPayment::with_answers(
            payment.get("id").id()?,
            answers,
        ));
    }
    Ok(listed)
}

/// Each refund or dispute is a part of its payment. One that has changed `since` the span began
/// also has that payment looked up.
fn page_of_parts(
    kind: ObjectKind,
    fetched: ObjectPage,
    since: Timestamp,
) -> Result<ListPage, Failure> {
    let mut page = ListPage {
        next: fetched.next,
        ..ListPage::default()
    };
    for raw_object in &fetched.objects {
        let object = Object::of(raw_object)?;
        if moves_no_money(kind, &object) {
            continue;
        }

        let payment = match payment_id(kind, &object)? {
            Some(payment) => {
                if may_have_changed_since(&object, since) {
                    page.payments
                        .push(ListedPayment::name_only(payment.clone()));
                }
                payment
            }
            // An unlinked refund opens a mismatch under its own ID.
            None => object.get("id").id()?,
        };
        page.partial_answers.push(PartialAnswers {
            payment,
            answers: single_answer(kind.into_str(), raw_object),
        });
    }
    Ok(page)
}

fn may_have_changed_since(object: &Object, since: Timestamp) -> bool {
    let updated_at = object.get("updated_at").time();
    updated_at.is_none_or(|at| at.timestamp() >= since.timestamp())
}

/// Asks for all that existed by the end of the span and has changed since its start. Only the last
/// change has a date, so a limit on that would hide what changed in the span and again afterwards.
fn changed_in_span(span: &ListQuery) -> QueryParams {
    query([
        ("begin_time", &LONG_AGO),
        ("end_time", &rfc3339(span.until + TimeDelta::seconds(1))),
        ("updated_at_begin_time", &rfc3339(span.since)),
        ("limit", &PAGE_SIZE),
    ])
}
