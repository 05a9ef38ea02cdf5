//! A provider's event types, statuses or row types, and what is done with each.

use super::facts_builder::unknown_status;
use super::json::Field;
use crate::domain::failure::Failure;

/// What is done with an event, status or row of a certain name.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Handling<T> {
    /// The translation reads it. The value tells the provider's code how.
    Book(T),
    /// It moves no money of a payment, for this reason.
    Ignore(&'static str),
    /// It may move money that cannot be booked. The text tells the operator why.
    Mismatch(&'static str),
}

/// Groups of names, each with its handling. A name that ends in `*` stands for all that begin like
/// it. The first match counts.
pub struct Catalog<T: 'static>(pub &'static [(&'static [&'static str], Handling<T>)]);

impl<T: Copy> Catalog<T> {
    /// `None` for a name that is not listed.
    pub fn get(&self, name: &str) -> Option<Handling<T>> {
        for (patterns, handling) in self.0 {
            if patterns.iter().any(|pattern| matches(pattern, name)) {
                return Some(*handling);
            }
        }
        None
    }

    /// Every name as it is listed, with its `*` if it has one.
    pub fn names(&self) -> impl Iterator<Item = &'static str> {
        self.0.iter().flat_map(|(names, _)| names.iter().copied())
    }

    /// How the name is read, if it is one that is booked.
    pub fn booked(&self, name: &str) -> Option<T> {
        match self.get(name)? {
            Handling::Book(how) => Some(how),
            Handling::Ignore(_) | Handling::Mismatch(_) => None,
        }
    }

    /// Reads a field against a catalog of statuses that are all booked. Any other status fails its
    /// event, which opens a mismatch.
    pub fn status(&self, field: Field) -> Result<T, Failure> {
        let status = field.text()?;
        self.booked(&status).ok_or_else(|| unknown_status(field))
    }
}

fn matches(pattern: &str, name: &str) -> bool {
    match pattern.strip_suffix('*') {
        Some(prefix) => name.starts_with(prefix),
        None => name == pattern,
    }
}
