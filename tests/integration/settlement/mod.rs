//! Fees, payouts and balances, from the provider to the journal.

mod corrections;
mod faults;
mod other_providers;
mod payouts;
mod quarter;
mod reading;
mod rereading;
mod start;

use hookledger::testkit::provider::Dialect;
use hookledger::testkit::provider::stripe::ApiVersion;

const ADYEN: Dialect = Dialect::Adyen {
    automatic_capture: false,
};

fn stripe() -> Dialect {
    Dialect::Stripe(ApiVersion::default())
}
