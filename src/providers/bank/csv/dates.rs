//! The dates of a CSV file. One such as `03/04/2026` is read only if the layout or the file's other
//! dates give its order.

use chrono::{DateTime, Datelike, FixedOffset, NaiveDate};
use strum::VariantArray;

use crate::providers::bank::text::is_digits;
use crate::providers::csv_file::{DateOrder, date};

const ORDER_KEY: &str = "bank_accounts.NAME.csv.date_order";

/// The orders that a file's dates can be in. `14/04/2026` rules out the month first.
pub struct OrderSurvey {
    possible: Vec<DateOrder>,
    has_date_with_no_order: bool,
}

impl OrderSurvey {
    pub fn new() -> Self {
        Self {
            possible: DateOrder::VARIANTS.to_vec(),
            has_date_with_no_order: false,
        }
    }

    pub fn observe(&mut self, cell: &str) {
        let found = meanings(cell, DateOrder::VARIANTS);
        if found.is_empty() {
            return;
        }
        self.has_date_with_no_order |= found.len() == DateOrder::VARIANTS.len() && agree(&found);
        let fits = |order: &DateOrder| found.iter().any(|meaning| meaning.order == *order);
        self.possible.retain(fits);
    }

    /// A file with dates in several spellings settles nothing. A spreadsheet leaves such a file: it
    /// respells the dates that it understands, perhaps wrongly, and keeps the others.
    pub fn possible_orders(self) -> Vec<DateOrder> {
        if self.possible.is_empty() || self.has_date_with_no_order {
            return DateOrder::VARIANTS.to_vec();
        }
        self.possible
    }
}

/// Fails unless all the orders that give a day give the same. An error goes on from the cell.
pub fn read(cell: &str, orders: &[DateOrder]) -> Result<NaiveDate, String> {
    let found = meanings(cell, orders);
    let Some(first) = found.first() else {
        return Err(match orders {
            [order] if is_date(cell) => format!("is not in the order {order} of {ORDER_KEY}"),
            _ => "is not a date. If the row is no entry, \
                  add its label to bank_accounts.NAME.csv.skip_rows"
                .to_owned(),
        });
    };
    if agree(&found) {
        return Ok(first.day);
    }

    let choices: Vec<String> = found
        .iter()
        .map(|meaning| format!("\"{}\" for {}", meaning.order, meaning.day))
        .collect();
    let choices = choices.join(", or to ");
    Err(format!(
        "has more than one meaning. Set {ORDER_KEY} to {choices}"
    ))
}

pub fn is_date(cell: &str) -> bool {
    !meanings(cell, DateOrder::VARIANTS).is_empty()
}

/// Also what is left of a date that is damaged or cut off, but not `12 entries`.
pub fn looks_like_date(cell: &str) -> bool {
    let is_only_numbers = cell.contains(char::is_numeric) && !cell.contains(char::is_alphabetic);
    is_only_numbers || is_date(cell)
}

/// What a cell says if its numbers are in a certain order.
struct Meaning {
    order: DateOrder,
    day: NaiveDate,
}

fn meanings(cell: &str, orders: &[DateOrder]) -> Vec<Meaning> {
    let plain_day = plain_day(cell);
    let in_order = |&order: &DateOrder| {
        let day = plain_day.or_else(|| date::day_in_order(cell, order))?;
        Some(Meaning { order, day })
    };
    orders.iter().filter_map(in_order).collect()
}

fn agree(meanings: &[Meaning]) -> bool {
    meanings.windows(2).all(|pair| pair[0].day == pair[1].day)
}

/// `20261231`, or a time with an offset, whose day is taken as it is written.
fn plain_day(cell: &str) -> Option<NaiveDate> {
    let day = if cell.len() == 8 && is_digits(cell) {
        NaiveDate::parse_from_str(cell, "%Y%m%d").ok()?
    } else {
        cell.parse::<DateTime<FixedOffset>>().ok()?.date_naive()
    };
    (2000..2100).contains(&day.year()).then_some(day)
}
