//! The money that a problem is about.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::domain::account::Mode;
use crate::domain::money::Currency;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "AmountAtStake")]
pub struct Amount {
    #[schemars(with = "String")]
    pub currency: Currency,
    /// In minor units.
    pub amount: i64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Stake {
    /// Live money, by currency. Empty where no amount is known.
    #[serde(rename = "at_stake")]
    pub live: Vec<Amount>,
    /// The same for test money.
    #[serde(rename = "test_at_stake")]
    pub test: Vec<Amount>,
}

impl Stake {
    /// Adds an amount without its sign, since too much here does not make up for too little there.
    pub fn add(&mut self, mode: Mode, currency: Currency, amount: i64) {
        let amount = amount.saturating_abs();
        if amount == 0 {
            return;
        }

        let sums = match mode {
            Mode::Live => &mut self.live,
            Mode::Test => &mut self.test,
        };
        match sums.binary_search_by_key(&currency, |sum| sum.currency) {
            Ok(index) => sums[index].amount = sums[index].amount.saturating_add(amount),
            Err(index) => sums.insert(index, Amount { currency, amount }),
        }
    }

    /// Like `€12.50 and $3.00 (test)`. `None` if no amount is known.
    pub fn in_words(&self) -> Option<String> {
        let pretty = |sum: &Amount| sum.currency.pretty(sum.amount);
        let live = self.live.iter().map(pretty);
        let test = self.test.iter().map(|sum| pretty(sum) + " (test)");

        let amounts: Vec<String> = live.chain(test).collect();
        (!amounts.is_empty()).then(|| amounts.join(" and "))
    }
}
