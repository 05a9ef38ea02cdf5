//! The service while it is half configured, half restored or half broken.

mod bounds;
mod commands;
mod discards;
mod health;
mod input;
mod reload;
mod replicas;
mod restore;

/// A second Stripe endpoint, whose history ends after all the tests' events.
const EU: &str = "endpoints.eu = { provider = 'stripe', mode = 'test', account = 'eu', secrets = [{ env = 'TEST_SECRET' }], \
                  reference_from = 'metadata.order_id', announce_from = 2099-01-01T00:00:00Z }\n";
