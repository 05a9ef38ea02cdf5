//! Asks Paddle for its paid transactions, its adjustments, and the events of its payouts.

use chrono::{Datelike, NaiveTime, TimeDelta};
use futures_util::FutureExt;

use super::entities::{ADJUSTMENT_FIELDS, TRANSACTION_FIELDS, moved_at, paid_at};
use super::payout::EVENT_FIELDS;
use crate::domain::Timestamp;
use crate::domain::failure::Failure;
use crate::providers::api::{
    ApiFuture, ApiSession, ListQuery, QueryParams, RawJson, answers, query, rfc3339,
};
use crate::providers::json::{Field, Object};
use crate::providers::paddle::adjustment::moves_no_money;
use crate::providers::paddle::api::client::{
    ADJUSTMENTS, ADJUSTMENTS_PER_PAGE, EVENTS, EVENTS_PER_PAGE, LONGEST_REVIEW, TRANSACTIONS,
    TRANSACTIONS_PER_PAGE, get_page,
};
use crate::providers::paddle::catalog::{
    ADJUSTMENT_STATUSES, AdjustmentStatus, PAYOUT_EVENT_TYPES,
};
use crate::providers::settlement::{SettlementApi, SettlementPage, only_fields};

/// Only its first event shows that a payout which is paid within the span was made before it.
const LONGEST_UNPAID: TimeDelta = TimeDelta::days(31);

pub struct PaddleSettlement;

impl SettlementApi for PaddleSettlement {
    fn permissions(&self) -> &'static str {
        "transaction.read, adjustment.read and notification.read"
    }

    fn listings(&self) -> &'static [&'static str] {
        &[TRANSACTIONS, ADJUSTMENTS, EVENTS]
    }

    fn list<'a>(
        &self,
        session: &'a ApiSession,
        query: &'a ListQuery,
    ) -> ApiFuture<'a, SettlementPage> {
        list(session, query).boxed()
    }
}

/// What is done with a listed entity. One that cannot be read is kept, and so opens a mismatch.
enum Choice {
    Keep,
    Skip,
    /// The list is newest first, and the rest is too old.
    Stop,
    /// It has no fee yet, so the lines are complete only up to this time.
    WaitFrom(Timestamp),
}

async fn list(session: &ApiSession<'_>, asked: &ListQuery<'_>) -> Result<SettlementPage, Failure> {
    let cursor = asked.after.map(str::to_owned);
    let fetched = get_page(session, asked.listing, params_for(asked), cursor).await?;
    let (choose, fields): (fn(&Object, &ListQuery) -> Choice, _) = match asked.listing {
        TRANSACTIONS => (choose_transaction, TRANSACTION_FIELDS),
        ADJUSTMENTS => (choose_adjustment, ADJUSTMENT_FIELDS),
        _ => (choose_event, EVENT_FIELDS),
    };

    let mut page = SettlementPage {
        next: fetched.next,
        ..SettlementPage::default()
    };
    let mut kept: Vec<RawJson> = Vec::new();
    for entity in &fetched.objects {
        match choose(&Object::of(entity)?, asked) {
            Choice::Keep => kept.push(only_fields(entity, fields)?),
            Choice::Skip => {}
            Choice::Stop => page.next = None,
            Choice::WaitFrom(time) => {
                let so_far = page.complete_until.unwrap_or(asked.until);
                page.complete_until = Some(so_far.min(time.max(asked.since)));
            }
        }
    }
    page.answers = (!kept.is_empty()).then(|| answers([(asked.listing, &kept)]));
    Ok(page)
}

fn params_for(asked: &ListQuery) -> QueryParams {
    match asked.listing {
        TRANSACTIONS => query([
            ("status", &"paid,completed"),
            ("updated_at[GTE]", &rfc3339(asked.since)),
            ("created_at[LTE]", &rfc3339(asked.until)),
            ("order_by", &"id[ASC]"),
            ("per_page", &TRANSACTIONS_PER_PAGE),
        ]),
        ADJUSTMENTS => query([
            ("order_by", &"id[DESC]"),
            ("per_page", &ADJUSTMENTS_PER_PAGE),
        ]),
        _ => query([
            ("event_type", &PAYOUT_EVENT_TYPES.join(",")),
            ("order_by", &"id[DESC]"),
            ("per_page", &EVENTS_PER_PAGE),
        ]),
    }
}

fn choose_transaction(transaction: &Object, asked: &ListQuery) -> Choice {
    let status = transaction.get("status");
    let is_paid = status.is("paid") || status.is("completed");
    let total = transaction.at("/details/totals/grand_total", |total| total.count());
    if !is_paid || total == Ok(0) {
        return Choice::Skip;
    }

    // A sale can be completed long after its money was captured.
    let start = asked.start();
    match paid_at(transaction) {
        Ok(paid_at) if was_paid_out_before(paid_at, start) => Choice::Skip,
        Ok(paid_at) if status.is("paid") => Choice::WaitFrom(paid_at),
        _ => Choice::Keep,
    }
}

fn choose_adjustment(adjustment: &Object, asked: &ListQuery) -> Choice {
    if is_before(adjustment.get("created_at"), asked.since - LONGEST_REVIEW) {
        return Choice::Stop;
    }
    let status = ADJUSTMENT_STATUSES.status(adjustment.get("status"));
    let is_not_approved = matches!(
        status,
        Ok(AdjustmentStatus::Pending | AdjustmentStatus::Rejected)
    );
    if is_not_approved || moves_no_money(adjustment) {
        return Choice::Skip;
    }

    match moved_at(adjustment) {
        Ok(moved_at) if moved_at < asked.since => Choice::Skip,
        _ => Choice::Keep,
    }
}

fn choose_event(event: &Object, asked: &ListQuery) -> Choice {
    if is_before(event.get("occurred_at"), asked.since - LONGEST_UNPAID) {
        return Choice::Stop;
    }
    let event_type = event.get("event_type");
    if PAYOUT_EVENT_TYPES.iter().any(|name| event_type.is(name)) {
        return Choice::Keep;
    }
    Choice::Skip
}

/// An old transaction is listed again when it is revised. A payout is made on the 1st, of all that
/// came before.
fn was_paid_out_before(paid_at: Timestamp, start: Timestamp) -> bool {
    let first_of_month = start
        .date_naive()
        .with_day(1)
        .expect("each month has a 1st");
    paid_at < first_of_month.and_time(NaiveTime::MIN).and_utc()
}

fn is_before(field: Field, limit: Timestamp) -> bool {
    field.time().is_some_and(|time| time < limit)
}
