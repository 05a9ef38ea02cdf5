//! The truth of a life, under PayPal's IDs.

use super::sale::sale_id;
use super::subscription::{next_billing_time, payer_id, plan_id, status_word, subscription_id};
use crate::testkit::provider::life::{
    Invoice, ItemTruth, Life, LifeState, LifeTruth, PaymentTruth, SubscriptionStatus as Status,
    SubscriptionTruth,
};
use crate::testkit::provider::stand_ins::common::instant;

/// `last_shown` is the latest state that a webhook told truly.
pub fn of(life: &Life, last_shown: Option<&LifeState>) -> LifeTruth {
    let mut truth = subscription(life, &life.final_state());
    let told = last_shown.map(|state| subscription(life, state));
    truth.needs_look_up = told.as_ref() != Some(&truth);

    // A declined attempt leaves no sale.
    let mut sold = life.invoices();
    sold.retain(|invoice| invoice.amount_paid() > 0);
    LifeTruth {
        subscription: truth,
        invoices: Vec::new(),
        payments: sold.iter().map(|invoice| payment(life, invoice)).collect(),
    }
}

fn subscription(life: &Life, state: &LifeState) -> SubscriptionTruth {
    let subscription = &state.subscription;
    let item = ItemTruth {
        price_id: plan_id(life, subscription.item.tier),
        product_id: None,
        quantity: Some(subscription.item.quantity),
    };
    let is_approved = subscription.status != Status::Incomplete;
    SubscriptionTruth {
        subscription_id: subscription_id(life),
        customer_id: is_approved.then(|| payer_id(life)),
        reference: Some(life.reference.clone()),
        status: match subscription.status {
            Status::Unpaid => Status::Paused,
            other => other,
        },
        provider_status: status_word(subscription.status),
        items: vec![item],
        current_period_end: next_billing_time(state).map(instant),
        trial_end: subscription.running_trial_end().map(instant),
        cancel_at: None,
        needs_look_up: false,
    }
}

fn payment(life: &Life, invoice: &Invoice) -> PaymentTruth {
    PaymentTruth {
        payment_id: sale_id(life, invoice),
        currency: life.currency,
        captured: invoice.total,
        customer_id: payer_id(life),
        invoice_id: None,
        subscription_id: subscription_id(life),
        needs_look_up: false,
    }
}
