//! How each kind of value looks in a terminal.

use crate::domain::Timestamp;
use crate::domain::money::Currency;
use crate::views::Cell;

/// The cell's text, not yet made printable.
pub fn cell(value: &Cell) -> String {
    match value {
        Cell::Empty | Cell::Buttons(_) => String::new(),
        Cell::Text(text)
        | Cell::Term(text)
        | Cell::Code(text)
        | Cell::Status(text)
        | Cell::Fault(text)
        | Cell::OrderStatus(text)
        | Cell::BillingStatus(text) => text.clone(),
        Cell::Time(at) => time(*at),
        Cell::Day(day) => day.to_string(),
        Cell::Money { amount, currency } => money(*amount, currency.as_deref()),
        Cell::Account {
            provider,
            name,
            mode,
        } => format!("{provider}:{name}:{mode}"),
        Cell::Link { label, .. } => cell(label),
        Cell::Strong(inner) | Cell::Removed(inner) | Cell::Added(inner) => cell(inner),
        Cell::Joined(values) => {
            let texts: Vec<_> = values.iter().map(cell).collect();
            texts.join(" ")
        }
    }
}

pub fn time(at: Timestamp) -> String {
    at.format("%Y-%m-%d %H:%M:%SZ").to_string()
}

/// The value as text, or nothing.
pub fn or_empty(value: &Option<impl ToString>) -> String {
    value.as_ref().map(ToString::to_string).unwrap_or_default()
}

/// Like `12.50 USD`, or in bare minor units if the currency is not known.
pub fn money(amount: i64, currency_code: Option<&str>) -> String {
    match currency_code.and_then(|code| code.parse::<Currency>().ok()) {
        Some(currency) => format!("{} {currency}", currency.decimal(amount)),
        None => amount.to_string(),
    }
}
