//! What a story's payment costs, and the parts of that which its steps move.

use super::StoryName;

#[derive(Clone, Copy)]
pub struct Currency {
    /// Upper case.
    pub code: &'static str,
    /// Every amount is a multiple of this many minor units.
    pub price_step: i64,
}

impl Currency {
    pub const fn new(code: &'static str, price_step: i64) -> Self {
        Self { code, price_step }
    }
}

/// The price that a user asks for, in place of the one that the seed gives.
#[derive(Clone, Copy)]
pub struct ChosenPrice {
    pub currency: Currency,
    /// `None` leaves the amount to the seed.
    pub amount: Option<i64>,
}

/// An amount that is a whole number of price steps.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Price {
    pub amount: i64,
    pub step: i64,
}

impl Price {
    /// Rounded down to a step, but never to nothing: three tenths of 25 are 7, and of 2 are 1.
    pub fn tenths(self, count: i64) -> i64 {
        let steps = self.amount / self.step * count / 10;
        steps.max(1) * self.step
    }

    /// Whether the amount can be split into the parts that this story needs.
    pub fn is_enough_for(self, name: StoryName) -> bool {
        self.amount >= name.parts() * self.step
    }
}

impl StoryName {
    /// Into how many parts the story splits its amount. What is left over is one of them.
    pub fn parts(self) -> i64 {
        match self {
            Self::Multicapture | Self::PartialRefunds => 3,
            Self::PartialCapture | Self::AdjustedHold | Self::OldSaleRefunded => 2,
            _ => 1,
        }
    }
}

/// An amount in major units: 1250 is `12.50` in USD, `1250` in JPY and `1.250` in KWD.
pub fn decimal(currency: &str, amount: i64) -> String {
    let currency = iso_currency::Currency::from_code(currency).expect("an ISO 4217 code");
    let places = usize::from(currency.exponent().unwrap_or(0));
    if places == 0 {
        return amount.to_string();
    }

    let major_unit = 10_i64.pow(places as u32);
    let sign = if amount < 0 { "-" } else { "" };
    let whole = amount.abs() / major_unit;
    let fraction = amount.abs() % major_unit;
    format!("{sign}{whole}.{fraction:0places$}")
}
