//! The truth of a life, under Stripe's IDs.

use super::objects::{LifeObjects, status_word};
use crate::testkit::provider::life::{
    Invoice, InvoiceTruth, ItemTruth, LifeTruth, PaymentTruth, SubscriptionTruth,
};
use crate::testkit::provider::stand_ins::common::instant;
use crate::testkit::provider::story::ReferencePlace;

pub fn of(objects: &LifeObjects) -> LifeTruth {
    let all = objects.invoices.iter();
    let tried = all.clone().filter(|invoice| invoice.attempts > 0);
    LifeTruth {
        subscription: subscription(objects),
        invoices: all.map(|billed| invoice(objects, billed)).collect(),
        payments: tried.map(|billed| payment(objects, billed)).collect(),
    }
}

fn subscription(objects: &LifeObjects) -> SubscriptionTruth {
    let life = &objects.life;
    let subscription = life.final_state().subscription;
    let item = ItemTruth {
        price_id: objects.price_id(subscription.item.tier),
        product_id: Some(objects.product_id(subscription.item.tier)),
        quantity: Some(subscription.item.quantity),
    };
    let has_reference =
        life.reference_place != ReferencePlace::OwnField || objects.has_completed_checkout();
    SubscriptionTruth {
        subscription_id: objects.subscription_id.clone(),
        customer_id: Some(objects.customer.id.clone()),
        reference: has_reference.then(|| life.reference.clone()),
        status: subscription.status,
        provider_status: status_word(subscription.status),
        items: vec![item],
        current_period_end: subscription.period_end().map(instant),
        trial_end: subscription.trial.map(|trial| instant(trial.end)),
        cancel_at: subscription.cancel_at.map(instant),
        needs_look_up: false,
    }
}

fn invoice(objects: &LifeObjects, invoice: &Invoice) -> InvoiceTruth {
    InvoiceTruth {
        invoice_id: objects.invoice_id(invoice),
        customer_id: objects.customer.id.clone(),
        subscription_id: objects.subscription_id.clone(),
        status: invoice.status,
        currency: objects.life.currency,
        total: invoice.total,
        amount_paid: invoice.amount_paid(),
        needs_look_up: false,
    }
}

fn payment(objects: &LifeObjects, invoice: &Invoice) -> PaymentTruth {
    PaymentTruth {
        payment_id: objects.payment_id(invoice, "pi"),
        currency: objects.life.currency,
        captured: invoice.amount_paid(),
        customer_id: objects.customer.id.clone(),
        invoice_id: Some(objects.invoice_id(invoice)),
        subscription_id: objects.subscription_id.clone(),
        // From basil on, only `invoice_payment.paid` joins the two.
        needs_look_up: objects.version.has_invoice_payments() && !invoice.is_paid(),
    }
}
