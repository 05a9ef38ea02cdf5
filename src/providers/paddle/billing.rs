//! Reads Paddle's subscriptions, and its transactions as the invoices that they also are.

use super::catalog::{INVOICE_STATUSES, SUBSCRIPTION_STATUSES};
use super::transaction::Transaction;
use crate::domain::Timestamp;
use crate::domain::billing::facts::BillingFacts;
use crate::domain::billing::state::{
    BillingKind, InvoiceState, InvoiceStatus, SubscriptionItem, SubscriptionState,
};
use crate::domain::failure::Failure;
use crate::providers::json::{Field, Object};
use crate::providers::snapshot_builder::{SnapshotBuilder, SnapshotSource};

/// Nothing turns a paid transaction back. So a paid one is the newer even where it is dated by its
/// `updated_at`, which can lag.
const VERSION_ONCE_PAID: [i64; 2] = [1, 0];

pub fn read_subscription(
    subscription: &Object,
    source: SnapshotSource,
) -> Result<SnapshotBuilder, Failure> {
    let status_field = subscription.get("status");
    let (status, stage) = SUBSCRIPTION_STATUSES.status(status_field)?;

    let mut items = Vec::new();
    let mut trial_end = None;
    for item in subscription.get("items").any_objects()? {
        items.push(read_item(&item)?);
        trial_end = trial_end.max(end_of(item.get("trial_dates"))?);
    }

    let state = SubscriptionState {
        customer_id: subscription.get("customer_id").link(),
        reference: source.reference_in(subscription),
        status,
        provider_status: status_field.text()?,
        items,
        current_period_end: end_of(subscription.get("current_billing_period"))?,
        trial_end,
        cancel_at: scheduled_cancel(subscription)?,
    };
    let mut snapshot = SnapshotBuilder::of_subscription(state, stage);
    snapshot.began_at = subscription.get("created_at").optional_time()?;
    snapshot.changed_at = subscription.get("updated_at").optional_time()?;
    Ok(snapshot)
}

/// The event of a subscription's creation names the transaction that began it. That transaction's
/// own first events may name no subscription.
pub fn first_invoice(subscription: &Object, subscription_id: &str) -> Option<BillingFacts> {
    let transaction_id = subscription.get("transaction_id").link()?;
    Some(BillingFacts {
        customer_id: subscription.get("customer_id").link(),
        subscription_id: Some(subscription_id.to_owned()),
        ..BillingFacts::about(BillingKind::Invoice, transaction_id)
    })
}

pub fn read_invoice(transaction: &Transaction) -> Result<SnapshotBuilder, Failure> {
    let object = transaction.object;
    let (status, stage) = INVOICE_STATUSES.status(object.get("status"))?;
    let currency = object.get("currency_code").currency()?;
    let amount_paid = match status {
        InvoiceStatus::Paid => transaction.grand_total(currency)?.amount(),
        _ => transaction.amount_received(currency),
    };

    let state = InvoiceState {
        customer_id: object.get("customer_id").link(),
        subscription_id: object.get("subscription_id").link(),
        status,
        currency: Some(currency),
        total: transaction.total_before_credit(currency)?,
        amount_paid,
    };
    let mut snapshot = SnapshotBuilder::of_invoice(state, stage);
    if status == InvoiceStatus::Paid {
        snapshot.version = VERSION_ONCE_PAID;
    }
    snapshot.began_at = object.get("created_at").optional_time()?;
    snapshot.changed_at = object.get("updated_at").optional_time()?;
    Ok(snapshot)
}

fn read_item(item: &Object) -> Result<SubscriptionItem, Failure> {
    let price = item.get("price").object()?;
    Ok(SubscriptionItem {
        price_id: price.get("id").link(),
        product_id: price.get("product_id").link(),
        quantity: item.get("quantity").optional(Field::integer)?,
    })
}

fn end_of(period: Field) -> Result<Option<Timestamp>, Failure> {
    match period.optional(Field::object)? {
        Some(period) => period.get("ends_at").optional_time(),
        None => Ok(None),
    }
}

/// A scheduled pause or resumption shows only once it has happened.
fn scheduled_cancel(subscription: &Object) -> Result<Option<Timestamp>, Failure> {
    match subscription
        .get("scheduled_change")
        .optional(Field::object)?
    {
        Some(change) if change.get("action").is("cancel") => {
            change.get("effective_at").exact_time().map(Some)
        }
        _ => Ok(None),
    }
}
