//! Exchange rates, which change every day.

use rand::RngExt;

use super::abilities::CurrencyRoute;
use crate::testkit::provider::random::seeded_rng;
use crate::testkit::provider::story::{DAY_SECONDS, Rate};

/// Keeps these draws apart from those of the stories, whose streams are below 2^40.
const RATE_STREAMS: u64 = 1 << 50;
/// How far a day's rate can be from the usual one, in hundredths of a percent.
const LARGEST_SWING: i64 = 200;

/// What a minor unit of the currency is usually worth, in millionths of a US cent.
pub fn usual_worth(currency: &str) -> Option<i64> {
    let worth = match currency {
        "USD" => 1_000_000,
        "EUR" => 1_080_000,
        "GBP" => 1_270_000,
        "CHF" => 1_120_000,
        "CAD" => 740_000,
        "AUD" => 660_000,
        "JPY" => 670_000,
        "KRW" => 75_000,
        "INR" => 12_000,
        _ => return None,
    };
    Some(worth)
}

/// The rate on the day of `at`. `None` if the route converts nothing.
pub fn rate_at(seed: u64, route: CurrencyRoute, at: i64) -> Option<Rate> {
    if !route.is_converted() {
        return None;
    }
    let worth = |currency| usual_worth(currency).expect("the period's currencies were checked");
    let usual = worth(route.paid_in) * 1_000_000 / worth(route.settled_in);

    let day = (at / DAY_SECONDS).unsigned_abs();
    let rng = &mut seeded_rng(seed ^ usual.unsigned_abs(), RATE_STREAMS | day);
    let swing = rng.random_range(-LARGEST_SWING..=LARGEST_SWING);
    Some(Rate {
        millionths: usual + usual * swing / 10_000,
    })
}
