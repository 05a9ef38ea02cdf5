//! The objects behind one provider's read API.

use std::collections::BTreeMap;
use std::str::FromStr;

use http::StatusCode;
use serde_json::{Value, json};

use crate::testkit::provider::api::{Call, Refusal};

pub struct Record {
    pub kind: &'static str,
    pub id: String,
    pub payment: String,
    /// The time by which the provider lists it.
    pub at: i64,
    pub body: Value,
}

pub struct Shelf {
    records: BTreeMap<(&'static str, String), Record>,
    pub page_limit: usize,
}

impl Shelf {
    pub fn new(page_limit: usize) -> Self {
        Self {
            records: BTreeMap::new(),
            page_limit,
        }
    }

    pub fn add(&mut self, records: Vec<Record>) {
        self.records.extend(
            records
                .into_iter()
                .map(|record| ((record.kind, record.id.clone()), record)),
        );
    }

    pub(super) fn get(&self, kind: &'static str, id: &str) -> Result<Value, Refusal> {
        self.records
            .get(&(kind, id.to_owned()))
            .map(|record| record.body.clone())
            .ok_or_else(missing)
    }

    /// Oldest first.
    pub(super) fn list(&self, kind: &'static str, keep: impl Fn(&Record) -> bool) -> Vec<&Record> {
        let of_kind = self
            .records
            .range((kind, String::new())..)
            .map(|(_, record)| record);
        let mut found: Vec<_> = of_kind
            .take_while(|record| record.kind == kind)
            .filter(|record| keep(record))
            .collect();
        found.sort_by_key(|record| record.at);
        found
    }
}

/// The bodies of one page, and whether more follow.
pub(super) fn page(records: &[&Record], skip: usize, size: usize) -> (Vec<Value>, bool) {
    (
        records
            .iter()
            .skip(skip)
            .take(size)
            .map(|record| record.body.clone())
            .collect(),
        skip + size < records.len(),
    )
}

/// How many records a cursor that is an ID skips.
pub(super) fn after(records: &[&Record], cursor: Option<&str>) -> Result<usize, Refusal> {
    let place = |id| {
        records
            .iter()
            .position(|record| record.id == id)
            .ok_or_else(|| invalid("cursor"))
    };
    cursor.map_or(Ok(0), |id| Ok(place(id)? + 1))
}

/// One body that holds the code wherever a provider keeps it.
fn refusal(status: StatusCode, code: &str) -> Refusal {
    (
        status,
        json!({ "code": code, "type": code, "name": code, "error": { "code": code }, "errors": [{ "code": code }] }),
    )
}

pub(super) fn missing() -> Refusal {
    refusal(StatusCode::NOT_FOUND, "NOT_FOUND")
}

pub(super) fn invalid(parameter: &str) -> Refusal {
    refusal(StatusCode::BAD_REQUEST, &format!("INVALID_{parameter}"))
}

impl Call {
    /// Refuses a parameter that the route does not have.
    pub(super) fn only(&self, known: &[&str]) -> Result<(), Refusal> {
        self.query
            .iter()
            .find(|(name, _)| !known.contains(&name.as_str()))
            .map_or(Ok(()), |(name, _)| Err(invalid(name)))
    }

    pub(super) fn text(&self, name: &str) -> Option<&str> {
        self.query
            .iter()
            .find(|(key, _)| key == name)
            .map(|(_, value)| value.as_str())
    }

    pub(super) fn parse<T: FromStr>(&self, name: &str, default: T) -> Result<T, Refusal> {
        self.text(name)
            .map_or(Ok(default), |text| text.parse().map_err(|_| invalid(name)))
    }

    pub(super) fn size(&self, name: &str, default: usize, most: usize) -> Result<usize, Refusal> {
        Some(self.parse(name, default)?)
            .filter(|size| (1..=most).contains(size))
            .ok_or_else(|| invalid(name))
    }

    /// RFC 3339.
    pub(super) fn time(&self, name: &str, default: i64) -> Result<i64, Refusal> {
        self.text(name).map_or(Ok(default), |text| {
            unix_time(text).ok_or_else(|| invalid(name))
        })
    }
}

pub(super) fn unix_time(text: &str) -> Option<i64> {
    chrono::DateTime::parse_from_rfc3339(text)
        .ok()
        .map(|time| time.timestamp())
}
