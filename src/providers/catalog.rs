//! A provider's event types, statuses or row types, and what is done with each.

use super::gather::unknown_status;
use super::json::Field;
use crate::domain::failure::Failure;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Handling<T> {
    /// The translation reads it, in this way.
    PaymentBatch(T),
    /// It moves no money of a payment, for this reason.
    Ignore(&'static str),
    /// It may move money that cannot be booked. The text tells the operator why.
    Mismatch(&'static str),
}

/// Names, and their handling. One that ends in `*` stands for all that begin like it. The first match counts.
pub struct Table<T: 'static>(pub &'static [(&'static [&'static str], Handling<T>)]);

impl<T: Copy> Table<T> {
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

    /// How the name is read, if it is one that is booked.
    pub fn booked(&self, name: &str) -> Option<T> {
        match self.get(name)? {
            Handling::PaymentBatch(reading) => Some(reading),
            Handling::Ignore(_) | Handling::Mismatch(_) => None,
        }
    }

    /// For a table of statuses that are all booked. Any other status fails its event, which opens a mismatch.
    pub fn status(&self, field: Field) -> Result<T, Failure> {
        self.booked(&field.text()?)
            .ok_or_else(|| unknown_status(field))
    }
}
