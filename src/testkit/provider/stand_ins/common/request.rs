//! A request to a read API, and the reading of its query.

use std::str::FromStr;

use serde_json::Value;

use super::formats::parse_rfc3339;
use super::records::RecordStore;
use super::refusal::Refusal;
use crate::testkit::provider::settlement::Books;

/// A request as it arrived.
#[derive(Clone, Debug)]
pub struct Call {
    pub path: String,
    pub query: Vec<(String, String)>,
    /// The JSON that was posted, or else null.
    pub body: Value,
    /// The `Stripe-Account` header.
    pub account: Option<String>,
    /// The `Stripe-Version` header.
    pub(crate) version: Option<String>,
}

/// A request as a stand-in sees it, with the records from which to answer.
pub struct ApiRequest<'a> {
    /// The segments of the path after the provider's name.
    pub route: &'a [&'a str],
    pub query: Query<'a>,
    /// The JSON that was posted, or else null.
    pub body: &'a Value,
    pub records: &'a RecordStore,
    /// `None` unless a simulated period was recorded.
    pub books: Option<&'a Books>,
}

/// The names and values of a request's parameters.
#[derive(Clone, Copy)]
pub struct Query<'a>(pub &'a [(String, String)]);

impl<'a> Query<'a> {
    /// Refuses a parameter that the route does not have.
    pub fn allow_only(self, known: &[&str]) -> Result<(), Refusal> {
        for (name, _) in self.0 {
            if !known.contains(&name.as_str()) {
                return Err(Refusal::invalid(name));
            }
        }
        Ok(())
    }

    pub fn text(self, name: &str) -> Option<&'a str> {
        let (_, value) = self.0.iter().find(|(given, _)| given == name)?;
        Some(value)
    }

    /// Whether a filter lets this value through. It does if it is not given, or lists the value
    /// among others with commas between them.
    pub fn admits(self, filter: &str, value: &Value) -> bool {
        let lists_it = |wanted: &str| wanted.split(',').any(|one| value == one);
        self.text(filter).is_none_or(lists_it)
    }

    pub fn parse_or<T: FromStr>(self, name: &str, default: T) -> Result<T, Refusal> {
        match self.text(name) {
            Some(text) => text.parse().map_err(|_| Refusal::invalid(name)),
            None => Ok(default),
        }
    }

    /// A number from 1 to `most`, such as the size of a page.
    pub fn count_or(self, name: &str, default: usize, most: usize) -> Result<usize, Refusal> {
        let count = self.parse_or(name, default)?;
        if !(1..=most).contains(&count) {
            return Err(Refusal::invalid(name));
        }
        Ok(count)
    }

    /// Reads RFC 3339, and returns Unix time.
    pub fn time_or(self, name: &str, default: i64) -> Result<i64, Refusal> {
        match self.text(name) {
            Some(text) => parse_rfc3339(text).ok_or_else(|| Refusal::invalid(name)),
            None => Ok(default),
        }
    }
}
