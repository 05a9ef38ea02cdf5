//! The truth of a life, under Paddle's IDs.

use super::entities::{
    current_period, custom_data, customers_id, price_id, product_id, scheduled_cancel,
    subscription_id, transaction_id,
};
use crate::testkit::provider::life::{
    Invoice, InvoiceTruth, ItemTruth, Life, LifeTruth, PaymentTruth, SubscriptionTruth,
};
use crate::testkit::provider::stand_ins::common::instant;

pub fn of(life: &Life) -> LifeTruth {
    let invoices = life.invoices();
    LifeTruth {
        subscription: subscription(life),
        invoices: invoices
            .iter()
            .map(|billed| invoice(life, billed))
            .collect(),
        payments: invoices
            .iter()
            .map(|billed| payment(life, billed))
            .collect(),
    }
}

fn subscription(life: &Life) -> SubscriptionTruth {
    let subscription = life.final_state().subscription;
    let item = ItemTruth {
        price_id: price_id(life, subscription.item.tier),
        product_id: Some(product_id(subscription.item.tier)),
        quantity: Some(subscription.item.quantity),
    };
    SubscriptionTruth {
        subscription_id: subscription_id(life),
        customer_id: Some(customers_id(life, "ctm")),
        reference: custom_data(life).map(|_| life.reference.clone()),
        status: subscription.status,
        provider_status: subscription.status.as_str(),
        items: vec![item],
        current_period_end: current_period(&subscription).map(|period| instant(period.end)),
        trial_end: subscription.running_trial_end().map(instant),
        cancel_at: scheduled_cancel(&subscription).map(instant),
        needs_look_up: false,
    }
}

fn invoice(life: &Life, invoice: &Invoice) -> InvoiceTruth {
    InvoiceTruth {
        invoice_id: transaction_id(life, invoice),
        customer_id: customers_id(life, "ctm"),
        subscription_id: subscription_id(life),
        status: invoice.status,
        currency: life.currency,
        total: invoice.total,
        amount_paid: invoice.amount_paid(),
        needs_look_up: false,
    }
}

/// A trial's transaction is a payment too, of nothing.
fn payment(life: &Life, invoice: &Invoice) -> PaymentTruth {
    PaymentTruth {
        payment_id: transaction_id(life, invoice),
        currency: life.currency,
        captured: invoice.amount_paid(),
        customer_id: customers_id(life, "ctm"),
        invoice_id: Some(transaction_id(life, invoice)),
        subscription_id: subscription_id(life),
        needs_look_up: false,
    }
}
