//! Reads a Stripe subscription.

use super::layers::Layers;
use crate::domain::Timestamp;
use crate::domain::billing::state::{SubscriptionItem, SubscriptionState};
use crate::domain::failure::Failure;
use crate::providers::json::{Field, Object};
use crate::providers::snapshot_builder::{SnapshotBuilder, SnapshotSource};
use crate::providers::stripe::catalog::SUBSCRIPTION_STATUSES;
use crate::providers::stripe::objects::{EmbeddedList, expanded, usable_link};

pub fn read(subscription: Layers, source: SnapshotSource) -> Result<SnapshotBuilder, Failure> {
    let status_field = subscription.get("status");
    let (status, stage) = SUBSCRIPTION_STATUSES.status(status_field)?;
    let items = EmbeddedList::read(subscription.holder_of("items.data").get("items"))?.objects;
    let current_period_end = period_end(subscription, &items)?;

    let reference_holder = source
        .reference_from
        .map(|path| subscription.holder_of(path));
    let state = SubscriptionState {
        customer_id: usable_link(subscription.get("customer")),
        reference: reference_holder.and_then(|holder| source.reference_in(holder)),
        status,
        provider_status: status_field.text()?,
        items: items.iter().map(read_item).collect::<Result<_, _>>()?,
        current_period_end,
        trial_end: subscription.get("trial_end").optional_time()?,
        cancel_at: cancel_at(subscription, current_period_end)?,
    };

    let mut snapshot = SnapshotBuilder::of_subscription(state, stage);
    snapshot.began_at = subscription.get("created").optional_time()?;
    let canceled_at = subscription.get("canceled_at").optional_time()?;
    let ended_at = subscription.get("ended_at").optional_time()?;
    snapshot.changed_at = canceled_at.max(ended_at);
    Ok(snapshot)
}

/// The new shape has a period on each item. The first of those to end is the subscription's.
fn period_end(subscription: Layers, items: &[Object]) -> Result<Option<Timestamp>, Failure> {
    if let Some(end) = subscription.get("current_period_end").optional_time()? {
        return Ok(Some(end));
    }
    let mut ends = Vec::new();
    for item in items {
        ends.extend(item.get("current_period_end").optional_time()?);
    }
    Ok(ends.into_iter().min())
}

/// A scheduled cancellation sets `cancel_at`, `cancel_at_period_end`, or both.
fn cancel_at(
    subscription: Layers,
    period_end: Option<Timestamp>,
) -> Result<Option<Timestamp>, Failure> {
    let cancel_at = subscription.get("cancel_at").optional_time()?;
    let flag = subscription.get("cancel_at_period_end");
    if flag.optional(Field::flag)? == Some(true) {
        return Ok(cancel_at.or(period_end));
    }
    Ok(cancel_at)
}

fn read_item(item: &Object) -> Result<SubscriptionItem, Failure> {
    // A plan is the older form of a price, with the same ID.
    let price_field = match item.get("price") {
        price if price.is_present() => price,
        _ => item.get("plan"),
    };
    let (price_id, product_id) = match expanded(price_field) {
        Some(price) => (price.get("id").link(), usable_link(price.get("product"))),
        None => (price_field.link(), None),
    };

    Ok(SubscriptionItem {
        price_id,
        product_id,
        quantity: item.get("quantity").optional(Field::integer)?,
    })
}
