//! A provider's event types, statuses or row types, and what is done with each.

use super::facts_builder::unknown_status;
use super::json::Field;
use crate::domain::failure::Failure;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Handling<T> {
    /// The translation reads it, in this way.
    Book(T),
    /// It moves no money of a payment, for this reason.
    Ignore(&'static str),
    /// It may move money that cannot be booked. The text tells the operator why.
    Mismatch(&'static str),
}

/// Names, and their handling. One that ends in `*` stands for all that begin like it. The first match counts.
pub struct Catalog<T: 'static>(pub &'static [(&'static [&'static str], Handling<T>)]);

impl<T: Copy> Catalog<T> {
    pub fn get(&self, name: &str) -> Option<Handling<T>> {
        let fits = |listed: &&str| match listed.strip_suffix('*') {
            Some(prefix) => name.starts_with(prefix),
            None => name == *listed,
        };
        self.0
            .iter()
            .find(|(names, _)| names.iter().any(fits))
            .map(|(_, handling)| *handling)
    }

    /// Every name as it is listed, with its `*` if it has one.
    pub fn names(&self) -> impl Iterator<Item = &'static str> {
        self.0.iter().flat_map(|(names, _)| names.iter().copied())
    }

    /// How the name is read, if it is one that is booked.
    pub fn booked(&self, name: &str) -> Option<T> {
        match self.get(name)? {
            Handling::Book(reading) => Some(reading),
            Handling::Ignore(_) | Handling::Mismatch(_) => None,
        }
    }

    /// For a table of statuses that are all booked. Any other status fails its event, which opens a mismatch.
    pub fn status(&self, field: Field) -> Result<T, Failure> {
        self.booked(&field.text()?)
            .ok_or_else(|| unknown_status(field))
    }
}
