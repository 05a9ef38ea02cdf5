//! The truth of a life, under Square's IDs.

use chrono::{DateTime, Utc};

use super::objects::{
    customer_id, invoice_id, payment_id, plan_variation_id, status_word, subscription_id,
};
use crate::testkit::provider::life::{
    Invoice, InvoiceTruth, ItemTruth, Life, LifeTruth, PaymentTruth, SubscriptionStatus as Status,
    SubscriptionTruth, Try,
};
use crate::testkit::provider::stand_ins::common::instant;
use crate::testkit::provider::story::DAY_SECONDS;

pub fn of(life: &Life) -> LifeTruth {
    let invoices = life.invoices();
    let tries = life.tries();
    LifeTruth {
        subscription: subscription(life),
        invoices: invoices
            .iter()
            .map(|billed| invoice(life, billed))
            .collect(),
        payments: tries.iter().map(|tried| payment(life, tried)).collect(),
    }
}

fn subscription(life: &Life) -> SubscriptionTruth {
    let subscription = life.final_state().subscription;
    let item = ItemTruth {
        price_id: plan_variation_id(life, subscription.item.tier),
        product_id: None,
        quantity: None,
    };
    SubscriptionTruth {
        subscription_id: subscription_id(life),
        customer_id: Some(customer_id(life)),
        reference: None,
        status: match subscription.status {
            Status::PastDue => Status::Active,
            other => other,
        },
        provider_status: status_word(subscription.status),
        items: vec![item],
        current_period_end: subscription.period_end().map(start_of_day),
        trial_end: None,
        cancel_at: subscription.cancel_at.map(start_of_day),
        needs_look_up: false,
    }
}

fn start_of_day(at: i64) -> DateTime<Utc> {
    instant(at - at.rem_euclid(DAY_SECONDS))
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
        needs_look_up: false,
    }
}

fn payment(life: &Life, tried: &Try) -> PaymentTruth {
    PaymentTruth {
        payment_id: payment_id(life, tried),
        currency: life.currency,
        captured: tried.invoice.amount_paid(),
        customer_id: customer_id(life),
        invoice_id: Some(invoice_id(life, &tried.invoice)),
        subscription_id: subscription_id(life),
        needs_look_up: false,
    }
}
