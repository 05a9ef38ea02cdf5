//! Reads Square's subscriptions and invoices.

use chrono::{NaiveDate, NaiveTime, TimeDelta};

use super::catalog::{INVOICE_STATUSES, SUBSCRIPTION_STATUSES};
use super::objects::read_money;
use crate::domain::Timestamp;
use crate::domain::billing::state::{
    BillingKind, InvoiceState, SubscriptionItem, SubscriptionState,
};
use crate::domain::failure::Failure;
use crate::domain::money::Currency;
use crate::providers::json::{Field, Object, is_usable_time};
use crate::providers::snapshot_builder::{
    BillingEvent, SnapshotBuilder, SnapshotSource, build_billing,
};
use crate::providers::{StoredEvent, Translated};

pub fn translate_event(
    event: &Object,
    event_type: BillingEvent,
    stored: &StoredEvent,
) -> Translated {
    // It has the entity's ID even where it has no entity.
    let data = event.get("data").object()?;

    build_billing(&data, |id| {
        let sent_at = event.get("created_at").exact_time()?;
        let source = SnapshotSource::of_event(event_type, sent_at, stored);
        if event_type == BillingEvent::InvoiceDeleted {
            let deleted = SnapshotBuilder::of_deleted_invoice();
            return Ok(vec![deleted.finish(id, source)]);
        }

        let kind = event_type.kind();
        let wrapper = data.get("object").object()?;
        let entity = wrapper.get(kind.into_str()).object()?;
        Ok(vec![read(kind, &entity, source)?.finish(id, source)])
    })
}

pub fn read(
    kind: BillingKind,
    entity: &Object,
    source: SnapshotSource,
) -> Result<SnapshotBuilder, Failure> {
    let mut snapshot = match kind {
        BillingKind::Subscription => read_subscription(entity, source)?,
        BillingKind::Invoice => read_invoice(entity)?,
    };
    let version = entity.get("version").optional(Field::integer)?;
    snapshot.version = [version.unwrap_or(0), 0];
    snapshot.began_at = entity.get("created_at").optional_time()?;
    Ok(snapshot)
}

fn read_subscription(
    subscription: &Object,
    source: SnapshotSource,
) -> Result<SnapshotBuilder, Failure> {
    let status_field = subscription.get("status");
    let (status, stage) = SUBSCRIPTION_STATUSES.status(status_field)?;
    let canceled_from = subscription.get("canceled_date").optional(start_of_day)?;
    // This is the period's last day, so 31 May means that it ends as 1 June begins.
    let last_day = subscription.get("charged_through_date");
    let period_end = last_day.optional(end_of_day)?;

    // Older API versions have plans without variations.
    let variation_id = subscription.get("plan_variation_id").link();
    let price_id = variation_id.or_else(|| subscription.get("plan_id").link());
    let item = price_id.map(|price_id| SubscriptionItem {
        price_id: Some(price_id),
        product_id: None,
        quantity: None,
    });

    let state = SubscriptionState {
        customer_id: subscription.get("customer_id").link(),
        reference: source.reference_in(subscription),
        status,
        provider_status: status_field.text()?,
        items: Vec::from_iter(item),
        current_period_end: period_end,
        trial_end: None,
        cancel_at: canceled_from,
    };
    let mut snapshot = SnapshotBuilder::of_subscription(state, stage);
    if status.has_ended() {
        snapshot.changed_at = canceled_from;
    }
    Ok(snapshot)
}

fn read_invoice(invoice: &Object) -> Result<SnapshotBuilder, Failure> {
    let (status, stage) = INVOICE_STATUSES.status(invoice.get("status"))?;
    let recipient = invoice.get("primary_recipient").optional(Field::object)?;

    // An invoice asks for its money in parts, such as a deposit and the balance.
    let mut currency = None;
    let requests = invoice.get("payment_requests").any_objects()?;
    let total = sum_of("computed_amount_money", &requests, &mut currency)?;
    let amount_paid = sum_of("total_completed_amount_money", &requests, &mut currency)?;

    let state = InvoiceState {
        customer_id: recipient.and_then(|recipient| recipient.get("customer_id").link()),
        subscription_id: invoice.get("subscription_id").link(),
        status,
        currency,
        total,
        amount_paid: amount_paid.unwrap_or(0),
    };
    let mut snapshot = SnapshotBuilder::of_invoice(state, stage);
    snapshot.paid_through.extend(invoice.get("order_id").link());
    snapshot.changed_at = invoice.get("updated_at").optional_time()?;
    Ok(snapshot)
}

/// Adds up one amount of each request. `None` if none has it. The first amount fixes `currency`.
fn sum_of(
    name: &str,
    requests: &[Object],
    currency: &mut Option<Currency>,
) -> Result<Option<i64>, Failure> {
    let mut sum = None;
    for request in requests {
        let field = request.get(name);
        let Some(money) = field.optional(read_money)? else {
            continue;
        };
        if *currency.get_or_insert(money.currency()) != money.currency() {
            return Err(field.error("is not in the invoice's currency"));
        }
        let Some(with_this_one) = money.amount().checked_add(sum.unwrap_or(0)) else {
            return Err(field.error("is too large"));
        };
        sum = Some(with_this_one);
    }
    Ok(sum)
}

/// Square does not say at which hour a date begins, so it is read in UTC. That also keeps an
/// event's meaning free of time zone rules, which change.
fn start_of_day(field: Field) -> Result<Timestamp, Failure> {
    let day = field.text()?.parse::<NaiveDate>().ok();
    let start = day.map(|day| day.and_time(NaiveTime::MIN).and_utc());
    let usable = start.filter(|start| is_usable_time(start.timestamp()));
    usable.ok_or_else(|| field.error("is not a date"))
}

fn end_of_day(field: Field) -> Result<Timestamp, Failure> {
    let end = start_of_day(field)? + TimeDelta::days(1);
    if !is_usable_time(end.timestamp()) {
        return Err(field.error("is too late a date"));
    }
    Ok(end)
}
