//! The balances and entries of MT940, whose parts follow each other with nothing between them.

use chrono::{Datelike, NaiveDate};

use super::fields::Field;
use crate::domain::money::{Currency, Money};
use crate::providers::bank::error::Error;
use crate::providers::bank::text::{is_digits, is_padding};

/// Whether each mark takes money out. `RC` reverses a credit, and `RD` a debit.
const MARKS: [(&str, bool); 4] = [("RC", true), ("RD", false), ("C", false), ("D", true)];

pub struct Balance {
    pub day: NaiveDate,
    pub amount: Money,
}

/// A field `:61:`.
pub struct Movement {
    pub day: NaiveDate,
    pub amount: Money,
    /// The customer's, the bank's, and the further line.
    pub references: [String; 3],
}

/// Reads the like of `C260131EUR1234,50`.
pub fn balance(field: &Field) -> Result<Balance, Error> {
    let text = field.text.trim_matches(is_padding);
    // The end of the message can follow on the same line.
    let mut rest = Rest(text.trim_end_matches(['-', '}']));
    read_balance(&mut rest)
        .map_err(|problem| Error::in_value(field.line, "the balance", text, problem))
}

/// Reads the like of `2601310131CR1234,50NTRFcustomer//bank`.
pub fn movement(field: &Field, currency: Currency) -> Result<Movement, Error> {
    let text = field.text.trim_start();
    read_movement(&mut Rest(text), currency)
        .map_err(|problem| Error::in_value(field.line, "the entry", text, problem))
}

fn read_balance(rest: &mut Rest) -> Result<Balance, String> {
    let is_debit = rest.mark()?;
    let day = rest.date()?;
    let code = rest.take(3).unwrap_or_default();
    let currency = code.parse().map_err(|_| "has no ISO 4217 currency")?;
    let amount = rest.amount(currency, is_debit)?;
    if !rest.0.trim().is_empty() {
        return Err("has more after its amount, which is written like 1234,50".to_owned());
    }
    Ok(Balance { day, amount })
}

fn read_movement(rest: &mut Rest, currency: Currency) -> Result<Movement, String> {
    let value_day = rest.date()?;
    let day = rest.booking_day(value_day)?;
    let is_debit = rest.mark()?;
    // The funds letter, as the R of CR.
    rest.0 = rest.0.strip_prefix(char::is_uppercase).unwrap_or(rest.0);
    let amount = rest.amount(currency, is_debit)?;

    // The type proves that the amount is whole, and that it had no other mark in it.
    let has_type = rest.0.starts_with(['N', 'F', 'S']) && rest.take(4).is_some();
    if !has_type {
        return Err("has no type such as NTRF after an amount like 1234,50".to_owned());
    }

    let (first_line, further) = rest.0.split_once('\n').unwrap_or((rest.0, ""));
    let (customer, bank) = first_line.split_once("//").unwrap_or((first_line, ""));
    Ok(Movement {
        day,
        amount,
        references: [customer, bank, further].map(str::to_owned),
    })
}

/// What is left to read of a field.
struct Rest<'a>(&'a str);

impl<'a> Rest<'a> {
    fn take(&mut self, bytes: usize) -> Option<&'a str> {
        let (taken, rest) = self.0.split_at_checked(bytes)?;
        self.0 = rest;
        Some(taken)
    }

    fn two_digits(&mut self) -> Result<u32, String> {
        let digits = self.take(2).filter(|digits| is_digits(digits));
        let number = digits.and_then(|digits| digits.parse().ok());
        number.ok_or_else(no_date)
    }

    fn date(&mut self) -> Result<NaiveDate, String> {
        let year = 2000 + self.two_digits()? as i32;
        let month = self.two_digits()?;
        let day = self.two_digits()?;
        calendar_day(year, month, day).ok_or_else(no_date)
    }

    /// The booking date is optional, and has no year: it lies in the one that brings it nearest to
    /// the value date. With the value date 2026-01-01, `1230` is 2025-12-30.
    fn booking_day(&mut self, value_day: NaiveDate) -> Result<NaiveDate, String> {
        if !self.0.starts_with(|first: char| first.is_ascii_digit()) {
            self.0 = self.0.trim_start_matches(' ');
            return Ok(value_day);
        }
        let month = self.two_digits()?;
        let day = self.two_digits()?;

        let years = value_day.year() - 1..=value_day.year() + 1;
        let candidates = years.filter_map(|year| calendar_day(year, month, day));
        let nearest = candidates.min_by_key(|candidate| (*candidate - value_day).abs());
        nearest.ok_or_else(no_date)
    }

    /// Whether money goes out.
    fn mark(&mut self) -> Result<bool, String> {
        for (mark, is_debit) in MARKS {
            if let Some(rest) = self.0.strip_prefix(mark) {
                self.0 = rest;
                return Ok(is_debit);
            }
        }
        Err("has none of the marks C, D, RC and RD".to_owned())
    }

    fn amount(&mut self, currency: Currency, is_debit: bool) -> Result<Money, String> {
        let is_in_amount = |byte: &u8| byte.is_ascii_digit() || *byte == b',';
        let length = self.0.bytes().take_while(is_in_amount).count();
        let written = self.take(length).unwrap_or_default();

        // A whole amount is written `300,`.
        let decimal = written
            .strip_suffix(',')
            .unwrap_or(written)
            .replace(',', ".");
        let size = Money::from_decimal(&decimal, currency)
            .map_err(|problem| format!("has an amount that {problem}"))?;
        Ok(if is_debit { -size } else { size })
    }
}

/// Banks that count interest in months of 30 days write 30 February. It is the month's last day.
fn calendar_day(year: i32, month: u32, day: u32) -> Option<NaiveDate> {
    if month == 2 && matches!(day, 29 | 30) {
        return NaiveDate::from_ymd_opt(year, 3, 1)?.pred_opt();
    }
    NaiveDate::from_ymd_opt(year, month, day)
}

fn no_date() -> String {
    "has no date like 261231".to_owned()
}
