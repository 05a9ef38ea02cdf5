//! Dates and times of day. Each cell is read by itself: one row proves nothing about another,
//! since a spreadsheet respells only the dates that it understands.

use std::ops::Range;

use chrono::{Datelike, NaiveDate, NaiveDateTime, NaiveTime};
use strum::VariantArray;

use super::options::{DateOrder, ReadOptions};
use super::zone;
use crate::domain::Timestamp;

/// The years that a date can be in. This also tells a year of four digits from one of two, since
/// `%Y` takes both.
const YEARS: Range<i32> = 2000..2100;

/// Formats with only one meaning, on which no option bears.
const UNAMBIGUOUS: &[&str] = &[
    "%Y-%m-%d",
    "%Y/%m/%d",
    "%Y.%m.%d",
    "%Y. %m. %d.",
    "%d %B %Y",
    "%d-%B-%Y",
    "%d-%B-%y",
    "%B %d, %Y",
    "%B %d %Y",
];
const DAY_FIRST: &[&str] = &[
    "%d/%m/%Y", "%d-%m-%Y", "%d.%m.%Y", "%d/%m/%y", "%d-%m-%y", "%d.%m.%y",
];
/// Where dates have points, the month never comes first.
const MONTH_FIRST: &[&str] = &["%m/%d/%Y", "%m-%d-%Y", "%m/%d/%y", "%m-%d-%y"];
const YEAR_FIRST: &[&str] = &["%y/%m/%d", "%y-%m-%d", "%y.%m.%d"];
const TIMES: &[&str] = &["%H:%M:%S%.f", "%H:%M", "%I:%M:%S %p", "%I:%M %p"];

/// Reads a date, with or without a time. `zone` is an abbreviation or an offset, and counts only if
/// the cell has no offset of its own.
pub fn read(cell: &str, zone: &str, options: &ReadOptions) -> Result<Timestamp, String> {
    if let Ok(time) = cell.parse::<Timestamp>()
        && YEARS.contains(&time.year())
    {
        return Ok(time);
    }

    let local = local_time(cell, options.date_order)?;
    let offset = zone::offset(zone, &options.zone_offsets)?;
    Ok((local - offset).and_utc())
}

/// The day that the cell names if its numbers are in this order. The order has no bearing on a
/// spelling such as `2026-12-31`.
pub fn day_in_order(cell: &str, order: DateOrder) -> Option<NaiveDate> {
    let time = parse(cell, UNAMBIGUOUS).or_else(|| parse(cell, formats(order)))?;
    Some(time.date())
}

/// Whether the cell is written as a program writes it, like `2026-12-31 23:59:00`.
pub fn is_plain(cell: &str) -> bool {
    cell.len() == "2026-12-31 23:59:00".len()
        && NaiveDateTime::parse_from_str(cell, "%F %T").is_ok()
}

fn local_time(cell: &str, given_order: Option<DateOrder>) -> Result<NaiveDateTime, String> {
    if let Some(time) = parse(cell, UNAMBIGUOUS) {
        return Ok(time);
    }
    let Some(order) = given_order else {
        return only_meaning(cell);
    };
    parse(cell, formats(order)).ok_or_else(|| format!("is not a date in the order {order}"))
}

/// What a cell says if its numbers are in a certain order.
struct DateMeaning {
    order: DateOrder,
    time: NaiveDateTime,
}

/// Tries every order, and fails unless all that give a date give the same.
fn only_meaning(cell: &str) -> Result<NaiveDateTime, String> {
    let mut meanings = Vec::new();
    for &order in DateOrder::VARIANTS {
        if let Some(time) = parse(cell, formats(order)) {
            meanings.push(DateMeaning { order, time });
        }
    }

    let Some(first) = meanings.first() else {
        return Err("is not a date. Write it like 2026-12-31 23:59:00".to_owned());
    };
    if meanings.iter().all(|meaning| meaning.time == first.time) {
        return Ok(first.time);
    }

    let choices: Vec<String> = meanings
        .iter()
        .map(|meaning| format!("--date-order {} for {}", meaning.order, meaning.time.date()))
        .collect();
    Err(format!(
        "has more than one meaning. Add {}",
        choices.join(", or ")
    ))
}

fn formats(order: DateOrder) -> &'static [&'static str] {
    match order {
        DateOrder::DayMonthYear => DAY_FIRST,
        DateOrder::MonthDayYear => MONTH_FIRST,
        DateOrder::YearMonthDay => YEAR_FIRST,
    }
}

/// Reads the cell in the first of the formats that fits it.
fn parse(cell: &str, date_formats: &[&str]) -> Option<NaiveDateTime> {
    date_formats
        .iter()
        .find_map(|format| parse_as(cell, format))
}

fn parse_as(cell: &str, date_format: &str) -> Option<NaiveDateTime> {
    let (date, rest) = NaiveDate::parse_and_remainder(cell, date_format).ok()?;
    if !YEARS.contains(&date.year()) {
        return None;
    }
    Some(date.and_time(time_of_day(rest)?))
}

/// Reads what follows a date. A date alone is midnight.
fn time_of_day(rest: &str) -> Option<NaiveTime> {
    if rest.is_empty() {
        return Some(NaiveTime::MIN);
    }
    let time = rest.strip_prefix(['T', ',', ' '])?.trim_start();
    TIMES
        .iter()
        .find_map(|format| NaiveTime::parse_from_str(time, format).ok())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn in_utc(cell: &str, date_order: Option<DateOrder>) -> Result<String, String> {
        let options = ReadOptions {
            date_order,
            ..ReadOptions::default()
        };
        read(cell, "CET", &options).map(|time| time.format("%F %R").to_string())
    }

    #[test]
    fn a_spelling_with_one_meaning_is_read() {
        for cell in [
            "2026-03-14 13:30:00",
            "14.3.2026 13:30",
            "14/03/2026 13:30",
            "3/14/2026 1:30:00 PM",
            "14-Mar-2026 13:30",
            "March 14, 2026, 1:30 PM",
            "2026-03-14T21:30:00+09:00",
        ] {
            assert_eq!(
                in_utc(cell, None).as_deref(),
                Ok("2026-03-14 12:30"),
                "{cell}"
            );
        }
        assert_eq!(
            in_utc("03/03/2026", None).as_deref(),
            Ok("2026-03-02 23:00")
        );
    }

    #[test]
    fn a_spelling_with_several_meanings_needs_the_order() {
        for cell in ["03/04/2026", "03-04-2026 09:00", "14/03/26", "26.03.14"] {
            assert!(
                in_utc(cell, None).unwrap_err().contains("--date-order"),
                "{cell}"
            );
        }
        let days = DateOrder::VARIANTS
            .iter()
            .map(|order| in_utc("03/04/26 13:00", Some(*order)).unwrap());
        assert_eq!(
            Vec::from_iter(days),
            ["2026-04-03 12:00", "2026-03-04 12:00", "2003-04-26 12:00"]
        );
    }

    #[test]
    fn what_is_no_date_or_contradicts_the_order_is_refused() {
        for cell in [
            "",
            "46095.5625",
            "2026-02-30",
            "2026-03-14 25:00",
            "2026-03-1413:30",
        ] {
            assert!(in_utc(cell, None).is_err(), "{cell}");
        }
        assert!(in_utc("14/03/2026", Some(DateOrder::MonthDayYear)).is_err());
    }
}
