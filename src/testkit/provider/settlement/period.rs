//! What to simulate.

use super::abilities::{CurrencyRoute, Feature};
use super::calendar::{Schedule, day_of, midnight};
use super::faults::Fault;
use crate::testkit::provider::story::{DAY_SECONDS, StoryName};

/// Enough for a day's sales to be paid out and deposited, over a weekend too.
const DAYS_TO_THE_BANK: i64 = 9;

/// A stretch of one account's life. Two weeks have room for every feature at a provider that pays
/// out daily. A shorter period leaves out what does not fit.
#[derive(Clone, Debug)]
pub struct Period {
    /// Decides every ID and amount. Two periods in one test need different seeds.
    pub seed: u64,
    /// The time from which a ledger reads the lines: the `--since` of its first sync.
    pub start: i64,
    /// The latest time at which the books can stand. A service that reads them wants it past.
    pub end: i64,
    /// No payment begins after this time.
    pub sales_until: i64,
    /// A negative payout and a late refund each add one more.
    pub payments: u32,
    /// The story of each payment. `Mixed` begins with one of each kind in each currency.
    pub story: StoryName,
    /// Empty for the provider's own.
    pub currencies: Vec<CurrencyRoute>,
    /// `None` for the provider's own.
    pub schedule: Option<Schedule>,
    /// Those of them happen that the provider can do.
    pub features: Vec<Feature>,
    pub faults: Vec<Fault>,
    /// Which of a platform's connected accounts this is, if it is one.
    pub sub_account: Option<u8>,
}

impl Period {
    /// All that the provider can do, and no fault.
    pub fn new(seed: u64, start: i64, end: i64, payments: u32) -> Self {
        Self {
            seed,
            start,
            end,
            sales_until: end,
            payments,
            story: StoryName::Mixed,
            currencies: Vec::new(),
            schedule: None,
            features: Feature::ALL.to_vec(),
            faults: Vec::new(),
            sub_account: None,
        }
    }

    /// Only payments in one currency, each with one line, and their automatic payouts.
    pub fn plain(seed: u64, start: i64, end: i64, payments: u32, currency: &'static str) -> Self {
        Self {
            story: StoryName::Paid,
            currencies: vec![CurrencyRoute::own(currency)],
            features: Vec::new(),
            ..Self::new(seed, start, end, payments)
        }
    }

    /// A plain period whose payments are all of one day, and so all in one payout.
    pub fn one_payout(seed: u64, end: i64, payments: u32, currency: &'static str) -> Self {
        let start = midnight(day_of(end)) - DAYS_TO_THE_BANK * DAY_SECONDS;
        Self {
            sales_until: start + DAY_SECONDS - 1,
            schedule: Some(Schedule::Daily),
            ..Self::plain(seed, start, end, payments, currency)
        }
    }

    pub fn with_faults(mut self, faults: &[Fault]) -> Self {
        self.faults.extend(faults);
        self
    }

    pub fn without(mut self, features: &[Feature]) -> Self {
        self.features.retain(|feature| !features.contains(feature));
        self
    }

    pub(super) fn has(&self, feature: Feature) -> bool {
        self.features.contains(&feature)
    }

    /// The currency of the main balance. The period must have been given its currencies.
    pub(super) fn home_currency(&self) -> &'static str {
        self.currencies[0].settled_in
    }

    /// The currency of each balance, the main one first.
    pub(super) fn balance_currencies(&self) -> Vec<&'static str> {
        let mut currencies = Vec::new();
        for route in &self.currencies {
            if !currencies.contains(&route.settled_in) {
                currencies.push(route.settled_in);
            }
        }
        currencies
    }

    /// The time by which this many hundredths of the period have passed.
    pub(super) fn after_percent(&self, percent: i64) -> i64 {
        self.start + (self.end - self.start) * percent / 100
    }
}
