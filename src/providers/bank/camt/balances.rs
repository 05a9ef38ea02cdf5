//! Picks the opening and the closing balance from a statement's `Bal` elements.

use std::mem;

use chrono::NaiveDate;

use super::elements::Element;
use super::values::{self, SignedAmount};
use crate::domain::money::Money;
use crate::providers::bank::error::Error;

#[derive(Clone, Copy)]
pub struct Balance {
    pub line: u64,
    pub amount: Money,
    pub day: Option<NaiveDate>,
    /// It is an `ITBD`.
    pub is_interim: bool,
}

/// The `Bal` that is being read.
#[derive(Default)]
struct Bal {
    code: String,
    amount: SignedAmount,
    day: Option<NaiveDate>,
}

#[derive(Default)]
pub struct Balances {
    reading: Bal,
    /// `OPBD`, the earliest if there is one for each day.
    opening: Option<Balance>,
    /// `PRCD`, the closing balance of the statement before.
    previous: Option<Balance>,
    /// `CLBD`, the latest.
    closing: Option<Balance>,
    /// `ITBD` stands where a statement is split into pages: first on a later page, and after the
    /// opening balance on a page that is not the last.
    page_opening: Option<Balance>,
    page_closing: Option<Balance>,
}

impl Balances {
    /// `path` goes on from `Bal`.
    pub fn take(&mut self, path: &str, element: &Element) -> Result<(), Error> {
        match path {
            "/Tp/CdOrPrtry/Cd" | "/Tp/Cd" => self.reading.code = element.text.trim().to_owned(),
            "/Amt" => self.reading.amount.read_size(element)?,
            "/CdtDbtInd" => self.reading.amount.read_direction(element)?,
            "/Dt/Dt" | "/Dt/DtTm" => self.reading.day = Some(values::day(element)?),
            "" => self.keep(element.line)?,
            _ => {}
        }
        Ok(())
    }

    fn keep(&mut self, line: u64) -> Result<(), Error> {
        let bal = mem::take(&mut self.reading);
        let balance = Balance {
            line,
            amount: bal.amount.money(line)?,
            day: bal.day,
            is_interim: bal.code == "ITBD",
        };
        let is_earlier_than = |kept: Option<Balance>| kept.is_none_or(|kept| bal.day < kept.day);
        let is_first = self.opening().is_none() && self.closing.is_none();

        match bal.code.as_str() {
            "OPBD" if is_earlier_than(self.opening) => self.opening = Some(balance),
            "PRCD" if is_earlier_than(self.previous) => self.previous = Some(balance),
            "CLBD" if self.closing.is_none_or(|kept| bal.day >= kept.day) => {
                self.closing = Some(balance);
            }
            "ITBD" if is_first => self.page_opening = Some(balance),
            "ITBD" => self.page_closing = Some(balance),
            _ => {}
        }
        Ok(())
    }

    pub fn opening(&self) -> Option<Balance> {
        self.opening.or(self.previous).or(self.page_opening)
    }

    pub fn closing(&self) -> Option<Balance> {
        self.closing.or(self.page_closing)
    }
}
