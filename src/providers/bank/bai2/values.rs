//! The fields that several records of BAI2 have.

use chrono::NaiveDate;

use super::records::Record;
use crate::domain::money::{Currency, Money};
use crate::providers::bank::error::Error;
use crate::providers::bank::text::is_digits;

/// Minor units with an optional sign. `None` if the field is empty.
pub fn amount(record: &mut Record, currency: Currency) -> Result<Option<Money>, Error> {
    let field = record.field();
    if field.is_empty() {
        return Ok(None);
    }
    let refusal = |problem: &str| Error::in_value(record.line, "the amount", &field, problem);
    let units: i64 = field
        .parse()
        .map_err(|_| refusal("is not a whole number of minor units"))?;
    let size = Money::from_units(units.saturating_abs(), currency.decimals(), currency)
        .map_err(|problem| refusal(&problem.to_string()))?;
    Ok(Some(if units < 0 { -size } else { size }))
}

/// `inherited` stands if the field is empty.
pub fn currency(record: &mut Record, inherited: &str) -> Result<Currency, Error> {
    let field = record.field();
    let code = if field.is_empty() { inherited } else { &field };
    code.parse()
        .map_err(|problem| Error::in_value(record.line, "the currency", code, problem))
}

pub fn day(record: &mut Record) -> Result<NaiveDate, Error> {
    let field = record.field();
    let day = NaiveDate::parse_from_str(&field, "%y%m%d").ok();
    day.filter(|_| field.len() == 6 && is_digits(&field))
        .ok_or_else(|| Error::in_value(record.line, "the date", &field, "is not like 261231"))
}

pub fn type_code(line: u64, field: &str) -> Result<u16, Error> {
    let code = field.parse().ok();
    code.filter(|_| field.len() == 3 && is_digits(field))
        .ok_or_else(|| Error::in_value(line, "the type code", field, "is not three digits"))
}

/// Passes over the funds type and the fields that it adds, which say when money is available.
pub fn skip_funds(record: &mut Record) -> Result<(), Error> {
    let line = record.line;
    let funds_type = record.field().to_ascii_uppercase();
    let added_fields = match funds_type.as_str() {
        "" | "Z" | "0" | "1" | "2" => 0,
        // A date and a time.
        "V" => 2,
        // Three amounts.
        "S" => 3,
        // A count, and for each a number of days and an amount.
        "D" => {
            let count = record.field();
            let pairs: u16 = count
                .parse()
                .map_err(|_| Error::in_value(line, "the count", &count, "is not a number"))?;
            2 * usize::from(pairs)
        }
        other => {
            let problem = "is none of Z, 0, 1, 2, V, S and D";
            return Err(Error::in_value(line, "the funds type", other, problem));
        }
    };
    record.skip_fields(added_fields);
    Ok(())
}
