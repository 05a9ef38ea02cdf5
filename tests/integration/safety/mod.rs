//! The service while it is half configured, half restored or half broken.

mod bounds;
mod commands;
mod discards;
mod health;
mod input;
mod reload;
mod replicas;
mod restore;

use serde_json::{Value, json};

use crate::support::stripe::{charge, event, with};

/// A second Stripe endpoint, whose history ends after all the tests' events.
const EU: &str = "endpoints.eu = { provider = 'stripe', mode = 'test', account = 'eu', secrets = [{ env = 'TEST_SECRET' }], \
                  reference_from = 'metadata.order_id', announce_from = 2099-01-01T00:00:00Z }\n";

fn paid_for(order: &str, payment: &str, amount: i64) -> Value {
    event(
        "charge.succeeded",
        with(
            charge(payment, amount),
            json!({"metadata": {"order_id": order}}),
        ),
    )
}
