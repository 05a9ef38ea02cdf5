//! Fees, payouts and balances, from the provider to the journal.

mod corrections;
mod faults;
mod other_providers;
mod payouts;
mod quarter;
mod reading;

use hookledger::testkit::provider::Dialect;
use hookledger::testkit::provider::stripe::ApiVersion;

fn stripe() -> Dialect {
    Dialect::Stripe(ApiVersion::default())
}
