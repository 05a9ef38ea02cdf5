//! The objects behind one provider's read API, and their pages.

use std::collections::BTreeMap;

use serde_json::Value;

use super::refusal::{Answer, Refusal};

/// One object that a read API shows.
pub struct Record {
    /// The list that it is in, such as `refunds`.
    pub kind: &'static str,
    pub id: String,
    pub payment_id: String,
    /// The time by which the provider lists it.
    pub listed_at: i64,
    pub body: Value,
}

pub struct RecordStore {
    /// By kind, and then by ID.
    records: BTreeMap<&'static str, BTreeMap<String, Record>>,
    /// A test lowers this to see short pages. Only a route that says whether more follow heeds it.
    pub page_limit: usize,
}

impl RecordStore {
    pub fn new(page_limit: usize) -> Self {
        Self {
            records: BTreeMap::new(),
            page_limit,
        }
    }

    /// A record replaces an earlier one of the same kind and ID.
    pub fn add(&mut self, records: Vec<Record>) {
        for record in records {
            let of_kind = self.records.entry(record.kind).or_default();
            of_kind.insert(record.id.clone(), record);
        }
    }

    pub fn get(&self, kind: &str, id: &str) -> Answer {
        match self.records.get(kind).and_then(|of_kind| of_kind.get(id)) {
            Some(record) => Ok(record.body.clone()),
            None => Err(Refusal::not_found()),
        }
    }

    /// Oldest first, and by ID within a second.
    pub fn list(&self, kind: &str, is_wanted: impl Fn(&Record) -> bool) -> Vec<&Record> {
        let Some(of_kind) = self.records.get(kind) else {
            return Vec::new();
        };
        let mut found: Vec<_> = of_kind
            .values()
            .filter(|record| is_wanted(record))
            .collect();
        found.sort_by_key(|record| record.listed_at);
        found
    }
}

pub struct Page {
    pub bodies: Vec<Value>,
    pub has_more: bool,
}

impl Page {
    pub fn of(records: &[&Record], skip: usize, size: usize) -> Self {
        let on_page = records.iter().skip(skip).take(size);
        Self {
            bodies: on_page.map(|record| record.body.clone()).collect(),
            has_more: skip + size < records.len(),
        }
    }
}

/// How many records to skip, for a cursor that is the ID of the last one seen.
pub fn count_up_to(records: &[&Record], cursor: Option<&str>) -> Result<usize, Refusal> {
    let Some(last_seen) = cursor else {
        return Ok(0);
    };
    match records.iter().position(|record| record.id == last_seen) {
        Some(position) => Ok(position + 1),
        None => Err(Refusal::invalid("cursor")),
    }
}
