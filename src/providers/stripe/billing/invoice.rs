//! Reads a Stripe invoice. Its `lines` are most of its bytes, and are never decoded.

use super::layers::Layers;
use crate::domain::Timestamp;
use crate::domain::billing::snapshot::Stage;
use crate::domain::billing::state::{InvoiceState, InvoiceStatus};
use crate::domain::failure::Failure;
use crate::domain::money::Currency;
use crate::providers::json::{Field, Object};
use crate::providers::snapshot_builder::{BillingEvent, SnapshotBuilder, SnapshotSource};
use crate::providers::stripe::amounts::{read_amount, read_rounded_total};
use crate::providers::stripe::catalog::INVOICE_STATUSES;
use crate::providers::stripe::objects::{EmbeddedList, expanded, usable_link};

/// The times in an invoice's `status_transitions`.
const TRANSITIONS: [&str; 4] = [
    "finalized_at",
    "marked_uncollectible_at",
    "paid_at",
    "voided_at",
];

pub fn read(invoice: Layers, source: SnapshotSource) -> Result<SnapshotBuilder, Failure> {
    let (status, stage) = match source.event {
        Some(BillingEvent::InvoiceDeleted) => (InvoiceStatus::Void, Stage::Terminal),
        _ => INVOICE_STATUSES.status(invoice.get("status"))?,
    };
    let currency = invoice.get("currency").currency()?;
    let total = read_rounded_total(invoice.get("total"), currency)?;
    let state = InvoiceState {
        customer_id: usable_link(invoice.get("customer")),
        subscription_id: subscription_of(invoice),
        status,
        currency: Some(currency),
        total: Some(total),
        amount_paid: amount_paid(invoice, currency)?,
    };

    let mut snapshot = SnapshotBuilder::of_invoice(state, stage);
    snapshot.began_at = invoice.get("created").optional_time()?;
    if source.is_answer() {
        snapshot.changed_at = last_transition(invoice)?;
    }

    // The old shape names its payment, and the new one lists its payments if they are expanded.
    let payer = intent_or_charge(invoice.get("payment_intent"), invoice.get("charge"));
    snapshot.paid_through.extend(payer);
    let invoice_payments = EmbeddedList::read(invoice.get("payments"))?;
    add_payers(&mut snapshot, &invoice_payments.objects);
    Ok(snapshot)
}

pub fn add_payers(invoice: &mut SnapshotBuilder, invoice_payments: &[Object]) {
    let payers = invoice_payments.iter().filter_map(payer_in);
    invoice.paid_through.extend(payers);
    invoice.paid_through.sort();
    invoice.paid_through.dedup();
}

/// The ID of the payment in an invoice payment. `None` for one that was made outside Stripe.
pub fn payer_in(invoice_payment: &Object) -> Option<String> {
    let payment = expanded(invoice_payment.get("payment"))?;
    intent_or_charge(payment.get("payment_intent"), payment.get("charge"))
}

fn intent_or_charge(intent: Field, charge: Field) -> Option<String> {
    usable_link(intent).or_else(|| usable_link(charge))
}

fn subscription_of(invoice: Layers) -> Option<String> {
    if let Some(in_old_shape) = usable_link(invoice.get("subscription")) {
        return Some(in_old_shape);
    }
    let holder = invoice.holder_of("parent.subscription_details.subscription");
    let parent = expanded(holder.get("parent"))?;
    let details = expanded(parent.get("subscription_details"))?;
    usable_link(details.get("subscription"))
}

/// The new shape counts money that was paid outside Stripe, and the old one only flags it. With 20
/// due, both read as 20 paid, though the old one says 0.
fn amount_paid(invoice: Layers, currency: Currency) -> Result<i64, Failure> {
    let paid = read_amount(invoice.get("amount_paid"), currency)?;
    if invoice.get("paid_out_of_band").optional(Field::flag)? != Some(true) {
        return Ok(paid);
    }
    let due = read_amount(invoice.get("amount_due"), currency)?;
    Ok(paid.max(due))
}

fn last_transition(invoice: Layers) -> Result<Option<Timestamp>, Failure> {
    match invoice.get("status_transitions").optional(Field::object)? {
        Some(transitions) => transitions.latest_time(&TRANSITIONS),
        None => Ok(None),
    }
}
