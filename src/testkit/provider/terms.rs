//! The order that a user has `send` pay: its reference, amount and currency.

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::story::{Abilities, ChosenPrice, Currency};

const LONGEST_REFERENCE: usize = 255;
/// Twelve digits stay exact in every provider's units, and in a JSON number with decimals.
const LARGEST_AMOUNT: i64 = 999_999_999_999;
/// The currency of a chosen amount, at a provider that has no usual one.
const USUAL_CURRENCY: &str = "USD";
/// A whole unit of a currency that has two decimals.
const WHOLE_UNIT: i64 = 100;

/// Whatever is left out is made up.
#[derive(Clone, Debug, Default, PartialEq, clap::Args, Serialize, Deserialize)]
pub struct Terms {
    /// The order that each payment is for, or your ID for each subscriber [default: a new one for each]
    #[arg(long, value_name = "TEXT", value_parser = parse_reference)]
    pub reference: Option<String>,
    /// What each payment or period costs, in ISO 4217 minor units: 1250 is 12.50 USD
    #[arg(long, value_name = "N", value_parser = parse_amount, allow_negative_numbers = true)]
    pub amount: Option<i64>,
    /// The currency of each payment, such as EUR [default: the provider's usual one]
    #[arg(long, value_name = "CODE", value_parser = parse_currency)]
    pub currency: Option<String>,
}

impl Terms {
    /// `None` if both the amount and the currency are left to the seed.
    pub(super) fn price_at(&self, provider: Abilities) -> Option<ChosenPrice> {
        if self.amount.is_none() && self.currency.is_none() {
            return None;
        }

        let code = match &self.currency {
            Some(chosen) => iso_currency::Currency::from_code(chosen)?.code(),
            None => provider.currencies.first().unwrap_or(&USUAL_CURRENCY),
        };
        let has_no_decimals = provider.currencies_without_decimals.contains(&code);
        let price_step = if has_no_decimals { WHOLE_UNIT } else { 1 };
        Some(ChosenPrice {
            currency: Currency::new(code, price_step),
            amount: self.amount,
        })
    }

    /// What to mix into a seed, so that other terms give other payments and not conflicts. It is 0
    /// if nothing is chosen.
    pub(super) fn fingerprint(&self) -> u64 {
        if *self == Self::default() {
            return 0;
        }
        fingerprint_of(self)
    }
}

/// A number that stands for what a user has chosen.
pub(super) fn fingerprint_of(choices: &impl Serialize) -> u64 {
    let json = serde_json::to_vec(choices).expect("choices are JSON");
    let digest = Sha256::digest(json);
    u64::from_be_bytes(*digest.first_chunk().expect("a digest has 32 bytes"))
}

fn parse_reference(text: &str) -> Result<String, String> {
    if text.trim().is_empty() {
        return Err("a reference cannot be blank".to_owned());
    }
    if text.chars().count() > LONGEST_REFERENCE {
        return Err(format!(
            "a reference has at most {LONGEST_REFERENCE} characters"
        ));
    }
    if text.contains(char::is_control) {
        return Err("a reference cannot hold a control character, such as a line end".to_owned());
    }
    Ok(text.to_owned())
}

fn parse_amount(text: &str) -> Result<i64, String> {
    match text.parse() {
        Ok(amount) if (1..=LARGEST_AMOUNT).contains(&amount) => Ok(amount),
        _ => Err(format!(
            "give a whole number of minor units from 1 to {LARGEST_AMOUNT}, \
             such as 1250 for 12.50 USD"
        )),
    }
}

fn parse_currency(text: &str) -> Result<String, &'static str> {
    let code = text.to_ascii_uppercase();
    // Gold and the like have a code, but no minor unit.
    match iso_currency::Currency::from_code(&code) {
        Some(currency) if currency.exponent().is_some() => Ok(code),
        _ => Err("give the ISO 4217 code of a currency, such as EUR"),
    }
}
