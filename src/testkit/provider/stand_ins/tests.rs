//! Checks what every stand-in promises of a subscription's life.

use std::collections::HashMap;

use bytes::Bytes;

use super::Dialect;
use crate::testkit::provider::life::{Life, LifeName};

fn arbitrary_lives() -> impl Iterator<Item = (Dialect, Life)> {
    Dialect::ALL.into_iter().flat_map(|dialect| {
        let life = move |index| dialect.life(LifeName::RandomSubscription, 1, index);
        (0..40).filter_map(life).map(move |life| (dialect, life))
    })
}

#[test]
fn event_ids_are_unique_and_a_later_step_changes_no_earlier_webhook() {
    let mut bodies: HashMap<String, Bytes> = HashMap::new();
    for (dialect, life) in arbitrary_lives() {
        for webhook in dialect.render_life(&life).webhooks {
            let earlier = bodies.insert(webhook.id, webhook.body);
            assert_eq!(earlier, None, "{dialect:?} {life:?}");
        }

        let first_half = life.first_steps(life.steps.len().div_ceil(2));
        for webhook in dialect.render_life(&first_half).webhooks {
            assert_eq!(bodies[&webhook.id], webhook.body, "{dialect:?} {life:?}");
        }
    }
}

#[test]
fn the_webhooks_name_whatever_needs_no_look_up() {
    for (dialect, life) in arbitrary_lives() {
        let rendered = dialect.render_life(&life);
        let truth = rendered.truth;
        let bodies = rendered.webhooks.iter();
        let sent: String = bodies
            .map(|webhook| String::from_utf8_lossy(&webhook.body))
            .collect();

        let mut ids = Vec::new();
        if !truth.subscription.needs_look_up {
            ids.push(truth.subscription.subscription_id);
            ids.extend(truth.subscription.customer_id);
            ids.extend(truth.subscription.reference);
        }
        for invoice in truth.invoices {
            if !invoice.needs_look_up {
                ids.push(invoice.invoice_id);
            }
        }
        ids.extend(truth.payments.into_iter().map(|payment| payment.payment_id));
        for id in ids {
            assert!(sent.contains(&id), "{dialect:?} {id} {life:?}");
        }
    }
}
