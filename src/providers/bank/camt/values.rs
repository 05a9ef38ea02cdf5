//! The amounts and dates of CAMT.

use chrono::{NaiveDate, NaiveDateTime};

use super::elements::Element;
use crate::domain::money::{Currency, Money};
use crate::providers::bank::error::Error;

/// An `Amt` and its `CdtDbtInd`, which are two elements.
#[derive(Default)]
pub struct SignedAmount {
    size: Option<Money>,
    is_debit: Option<bool>,
}

impl SignedAmount {
    pub fn read_size(&mut self, element: &Element) -> Result<(), Error> {
        let (line, number) = (element.line, element.text.trim());
        let currency = currency(line, &element.currency)?;
        if !number.bytes().all(|byte| b"0123456789.+".contains(&byte)) {
            let problem = "is not written like 1234.50, with no sign";
            return Err(Error::in_value(line, "the amount", number, problem));
        }
        let size = Money::from_decimal(number, currency)
            .map_err(|problem| Error::in_value(line, "the amount", number, problem))?;

        match self.size.replace(size) {
            None => Ok(()),
            Some(_) => Err(Error::at(line, "there is a second <Amt>")),
        }
    }

    /// `RvslInd` has no bearing: a reversal states the way that the money went.
    pub fn read_direction(&mut self, element: &Element) -> Result<(), Error> {
        let is_debit = match element.text.trim() {
            "DBIT" => true,
            "CRDT" => false,
            other => {
                let problem = "is neither CRDT nor DBIT";
                return Err(Error::in_value(element.line, "<CdtDbtInd>", other, problem));
            }
        };
        match self.is_debit.replace(is_debit) {
            None => Ok(()),
            Some(_) => Err(Error::at(element.line, "there is a second <CdtDbtInd>")),
        }
    }

    pub fn is_debit(&self) -> bool {
        self.is_debit == Some(true)
    }

    pub fn money(&self, line: u64) -> Result<Money, Error> {
        match (self.size, self.is_debit) {
            (Some(size), Some(true)) => Ok(-size),
            (Some(size), Some(false)) => Ok(size),
            (None, _) => Err(Error::at(line, "<Amt> is missing")),
            (_, None) => Err(Error::at(line, "<CdtDbtInd> is missing")),
        }
    }
}

pub fn currency(line: u64, code: &str) -> Result<Currency, Error> {
    code.parse()
        .map_err(|problem| Error::in_value(line, "the currency", code, problem))
}

/// The day of a date or a time, as it is written. Its offset is the bank's own.
pub fn day(element: &Element) -> Result<NaiveDate, Error> {
    let text = element.text.trim();
    // Without the fixed places, 26-03-04 would be a day of the year 26.
    let date = text.get(..10).filter(|date| date.find('-') == Some(4));
    let day = date.and_then(|date| date.parse().ok());
    day.ok_or_else(|| Error::in_value(element.line, "the date", text, "is not like 2026-12-31"))
}

/// To the second, and without its offset.
pub fn time(element: &Element) -> Option<NaiveDateTime> {
    element.text.trim().get(..19)?.parse().ok()
}

/// A period that ends at midnight holds nothing of the day that begins then.
pub fn last_day(element: &Element) -> Result<NaiveDate, Error> {
    let day = day(element)?;
    let ends_at_midnight = element.text.contains("T00:00:00");
    Ok(day.pred_opt().filter(|_| ends_at_midnight).unwrap_or(day))
}
