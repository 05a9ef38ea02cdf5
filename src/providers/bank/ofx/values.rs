//! The amounts and dates of OFX.

use chrono::NaiveDate;

use super::tags::Tag;
use crate::domain::money::{Currency, Money};
use crate::providers::bank::amounts;
use crate::providers::bank::error::Error;
use crate::providers::bank::text::is_digits;
use crate::providers::csv_file::DecimalMark;

const MARK_KEY: &str = "bank_accounts.NAME.decimal_mark";

pub fn amount(tag: &Tag, currency: Currency, mark: Option<DecimalMark>) -> Result<Money, Error> {
    // OFX has no groups of thousands, though some banks write them. Where the currency has three
    // decimals, nothing speaks against the standard: 18.600 dinars are not 18600.
    let usual_mark =
        (currency.decimals() == 3 && tag.text.contains('.')).then_some(DecimalMark::Point);
    amounts::read(&tag.text, currency, mark.or(usual_mark), MARK_KEY)
        .map_err(|problem| Error::in_value(tag.line, "the amount", &tag.text, problem))
}

/// The day of the like of `20260401122017.000[-5:EST]`, as it is written.
pub fn day(tag: &Tag) -> Option<NaiveDate> {
    let digits = tag.text.get(..8).filter(|digits| is_digits(digits))?;
    // Tells a day and a month that were put first, as in 01022012, from the year 102.
    let has_century = digits.starts_with("19") || digits.starts_with("20");
    let day = NaiveDate::parse_from_str(digits, "%Y%m%d").ok();
    day.filter(|_| has_century)
}
