//! SWIFT MT940.

use chrono::NaiveDate;

use super::Statement;
use crate::testkit::provider::settlement::bank::BankEntry;

/// The details of an entry break here, also within a word.
const DETAILS_WIDTH: usize = 65;

pub fn write(statement: &Statement) -> String {
    let opening = balance(statement, statement.opening, statement.first_day);
    let closing = balance(statement, statement.closing(), statement.last_day);
    let mut lines = vec![
        format!(":20:{}", statement.id()),
        format!(":25:{}", statement.iban),
        format!(":28C:{}/1", statement.last_day.format("%j")),
        format!(":60F:{opening}"),
    ];
    for entry in &statement.entries {
        lines.push(format!(":61:{}", movement(statement, entry)));
        lines.push(format!(":86:{}", details(entry)));
    }
    lines.push(format!(":62F:{closing}"));
    lines.push("-".to_owned());
    lines.join("\r\n") + "\r\n"
}

fn balance(statement: &Statement, amount: i64, day: NaiveDate) -> String {
    let mark = if amount < 0 { "D" } else { "C" };
    let day = day.format("%y%m%d");
    format!(
        "{mark}{day}{}{}",
        statement.currency,
        size(statement, amount)
    )
}

fn movement(statement: &Statement, entry: &BankEntry) -> String {
    // `RC` is the reversal of a credit, and so a debit.
    let mark = match entry.amount {
        ..0 if entry.is_return => "RC",
        ..0 => "D",
        0.. => "C",
    };
    let value_and_booking_day = entry.booked_on().format("%y%m%d%m%d");
    let size = size(statement, entry.amount);
    format!(
        "{value_and_booking_day}{mark}{size}NTRFNONREF//{}",
        entry.bank_id()
    )
}

fn details(entry: &BankEntry) -> String {
    // SWIFT has no ampersand.
    let name = entry.counterparty.replace('&', "+");
    let mut text = format!("/TRTP/CREDIT TRANSFER/NAME/{name}/REMI/{}", entry.purpose);
    if let Some(reference) = &entry.reference {
        text += &format!("/EREF/{reference}");
    }
    let characters: Vec<char> = text.chars().collect();
    let lines: Vec<String> = characters
        .chunks(DETAILS_WIDTH)
        .map(String::from_iter)
        .collect();
    lines.join("\r\n")
}

/// It always has its comma: 300 yen are `300,`.
fn size(statement: &Statement, amount: i64) -> String {
    let decimal = statement.decimal(amount.abs());
    let (whole, fraction) = decimal.split_once('.').unwrap_or((&decimal, ""));
    format!("{whole},{fraction}")
}
