//! The truth of a life, under Razorpay's IDs.

use super::entities::{
    current_period, customer_id, invoice_id, is_authorized, notes, payment_id, plan_id,
    status_word, subscription_id,
};
use crate::testkit::provider::life::{
    Invoice, InvoiceReason, InvoiceTruth, ItemTruth, Life, LifeTruth, PaymentTruth,
    SubscriptionTruth, Try,
};
use crate::testkit::provider::stand_ins::common::instant;

pub fn of(life: &Life) -> LifeTruth {
    let invoices = life.invoices();
    let issued = invoices
        .iter()
        .filter(|invoice| invoice.reason != InvoiceReason::Trial);
    let tries = life.tries();
    let payments = tries
        .iter()
        .map(|tried| payment(life, tried, &invoices[tried.invoice.position]));
    LifeTruth {
        subscription: subscription(life),
        invoices: issued.map(|billed| invoice(life, billed)).collect(),
        payments: payments.collect(),
    }
}

fn subscription(life: &Life) -> SubscriptionTruth {
    let state = life.final_state();
    let subscription = &state.subscription;
    let item = ItemTruth {
        price_id: plan_id(life, subscription.item.tier),
        product_id: None,
        quantity: Some(subscription.item.quantity),
    };
    SubscriptionTruth {
        subscription_id: subscription_id(life),
        customer_id: is_authorized(&state).then(|| customer_id(life)),
        reference: notes(life).map(|_| life.reference.clone()),
        status: subscription.status,
        provider_status: status_word(subscription.status),
        items: vec![item],
        current_period_end: current_period(&state).map(|period| instant(period.end)),
        trial_end: subscription.running_trial_end().map(instant),
        cancel_at: None,
        needs_look_up: !is_authorized(&state),
    }
}

fn invoice(life: &Life, invoice: &Invoice) -> InvoiceTruth {
    InvoiceTruth {
        invoice_id: invoice_id(life, invoice),
        customer_id: customer_id(life),
        subscription_id: subscription_id(life),
        status: invoice.status,
        currency: life.currency,
        total: invoice.total,
        amount_paid: invoice.amount_paid(),
        needs_look_up: !invoice.is_paid(),
    }
}

/// A payment names only its invoice, and only `invoice.paid` shows that invoice's subscription.
fn payment(life: &Life, tried: &Try, invoice_in_the_end: &Invoice) -> PaymentTruth {
    PaymentTruth {
        payment_id: payment_id(life, tried),
        currency: life.currency,
        captured: tried.invoice.amount_paid(),
        customer_id: customer_id(life),
        invoice_id: Some(invoice_id(life, &tried.invoice)),
        subscription_id: subscription_id(life),
        needs_look_up: !invoice_in_the_end.is_paid(),
    }
}
