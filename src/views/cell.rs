//! A value together with its kind, from which each surface knows how to show it.

use chrono::NaiveDate;

use crate::domain::Timestamp;
use crate::services::recovery::Action;

/// Text, numbers and times convert into a cell, and `None` into an empty one.
pub enum Cell {
    Empty,
    Text(String),
    /// A name in `snake_case`, such as a kind or a cause. The console writes it with spaces.
    Term(String),
    /// An ID or the like, which the console sets in a fixed width.
    Code(String),
    /// The console shows it as a colored badge.
    Status(String),
    /// Like `Status`. An order that is open is no fault, unlike a case that is.
    OrderStatus(String),
    /// Like `Status`, for a subscription or an invoice.
    BillingStatus(String),
    /// Like `Status`, for anything that is wrong.
    Fault(String),
    Time(Timestamp),
    Day(NaiveDate),
    Money {
        /// In minor units.
        amount: i64,
        currency: Option<String>,
    },
    Account {
        provider: String,
        name: String,
        mode: String,
    },
    /// A link to a page of the console. The command line shows only the label.
    Link {
        href: String,
        label: Box<Cell>,
    },
    Strong(Box<Cell>),
    /// The old side of a difference.
    Removed(Box<Cell>),
    /// The new side of a difference.
    Added(Box<Cell>),
    /// Several values, with a space between them.
    Joined(Vec<Cell>),
    /// Only the console has buttons.
    Buttons(Vec<Button>),
}

/// Leads to a preview of the action. Nothing changes before that is confirmed.
pub struct Button {
    pub label: &'static str,
    pub action: Action,
}

impl Button {
    pub fn new(label: &'static str, action: Action) -> Self {
        Self { label, action }
    }
}

impl Cell {
    pub fn term(name: &str) -> Self {
        Self::Term(name.to_owned())
    }

    pub fn code(text: &str) -> Self {
        Self::Code(text.to_owned())
    }

    pub fn optional_code(text: &Option<String>) -> Self {
        text.as_deref().map(Self::code).into()
    }

    pub fn status(status: &str) -> Self {
        Self::Status(status.to_owned())
    }

    pub fn money(amount: i64, currency: &str) -> Self {
        let currency = Some(currency.to_owned());
        Self::Money { amount, currency }
    }

    /// Zero is left empty, so that the amounts that matter stand out.
    pub fn money_unless_zero(amount: i64, currency: Option<&String>) -> Self {
        if amount == 0 {
            return Self::Empty;
        }
        let currency = currency.cloned();
        Self::Money { amount, currency }
    }

    pub fn account(provider: &str, name: &str, mode: &str) -> Self {
        Self::Account {
            provider: provider.to_owned(),
            name: name.to_owned(),
            mode: mode.to_owned(),
        }
    }

    pub fn link(href: String, label: impl Into<Cell>) -> Self {
        let label = Box::new(label.into());
        Self::Link { href, label }
    }

    /// A status, followed by words that explain it.
    pub fn explained_status(status: &str, explanation: impl Into<Cell>) -> Self {
        Self::Joined(vec![Self::status(status), explanation.into()])
    }

    /// The text's first characters, for a column that must not grow without bound.
    pub fn shortened(text: &str, most_characters: usize) -> Self {
        Self::Text(text.chars().take(most_characters).collect())
    }
}

impl From<String> for Cell {
    fn from(text: String) -> Self {
        Self::Text(text)
    }
}

impl From<&String> for Cell {
    fn from(text: &String) -> Self {
        Self::Text(text.clone())
    }
}

impl From<&str> for Cell {
    fn from(text: &str) -> Self {
        Self::Text(text.to_owned())
    }
}

impl From<&Option<String>> for Cell {
    fn from(text: &Option<String>) -> Self {
        text.as_ref().into()
    }
}

impl From<i64> for Cell {
    fn from(number: i64) -> Self {
        Self::Text(number.to_string())
    }
}

impl From<i32> for Cell {
    fn from(number: i32) -> Self {
        Self::Text(number.to_string())
    }
}

impl From<Timestamp> for Cell {
    fn from(time: Timestamp) -> Self {
        Self::Time(time)
    }
}

impl From<Button> for Cell {
    fn from(button: Button) -> Self {
        Self::Buttons(vec![button])
    }
}

impl<T: Into<Cell>> From<Option<T>> for Cell {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Empty, Into::into)
    }
}
