//! What the translations of several providers' lines and payouts have in common.

use std::collections::{HashMap, HashSet};

use serde_json::value::RawValue;
use sha2::{Digest, Sha256};

use super::api::RawJson;
use super::json::{Field, Object};
use super::settlement::only_fields;
use crate::domain::Timestamp;
use crate::domain::failure::Failure;
use crate::domain::money::{Currency, Money};
use crate::domain::settlement::line::Line;
use crate::domain::settlement::payout::Payout;

/// A whole number of minor units, which may be negative or written as text.
pub fn signed_money(field: Field, currency: Currency) -> Result<Money, Failure> {
    let amount = field.signed_minor_units(currency)?;
    money_of(amount, currency).map_err(|problem| field.error(problem))
}

/// Fails if the amount is larger than any that is stored.
pub fn money_of(minor_units: i64, currency: Currency) -> Result<Money, String> {
    let size = Money::from_units(minor_units.saturating_abs(), currency.decimals(), currency);
    let size = size.map_err(|problem| problem.to_string())?;
    Ok(if minor_units < 0 { -size } else { size })
}

/// Providers write a cost that stands alone as a negative gross. A gross of -500 becomes a gross of
/// 0 and a fee of 500, and the net stays.
pub fn move_gross_to_fee(line: &mut Line) {
    line.fee -= line.gross;
    line.gross = 0;
}

/// The lines of a payout to which its provider gives none. `undone_at` counts only if it is undone.
pub fn own_lines(payout: &Payout, undone_at: Timestamp) -> Vec<Line> {
    let mut lines = vec![payout.leaving_line()];
    if payout.status.is_undone() {
        lines.push(payout.returning_line(undone_at.max(payout.created_at)));
    }
    lines
}

/// Copies of the objects, with only these fields.
pub fn only_fields_of_each(objects: &[RawJson], paths: &[&str]) -> Result<Vec<RawJson>, Failure> {
    let copies = objects.iter().map(|object| only_fields(object, paths));
    copies.collect()
}

/// One element of a stored page's list.
pub struct Listed<'a> {
    /// Its ID or, if that cannot be read, a name that follows from its content.
    pub id: String,
    /// An element without an ID counts as unreadable.
    pub object: Result<Object<'a>, Failure>,
}

/// The elements of a stored page's list, which may be absent. No element can fail the others.
pub fn listed<'a>(list: Field<'_, 'a>, id_field: &str) -> Result<Vec<Listed<'a>>, Failure> {
    let identify = |raw: &'a RawValue| -> Result<Listed<'a>, Failure> {
        let object = Object::of(raw)?;
        Ok(Listed {
            id: object.get(id_field).id()?,
            object: Ok(object),
        })
    };

    let mut elements = Vec::new();
    for raw in list.list()? {
        elements.push(identify(raw).unwrap_or_else(|failure| Listed {
            id: name_by_content(raw.get()),
            object: Err(failure),
        }));
    }
    Ok(elements)
}

/// For something that cannot be read, and has no ID.
pub fn name_by_content(json: &str) -> String {
    format!("unnamed:{:016x}", fingerprint(&[json]))
}

/// Stands for a line's content, where it has no dependable ID. It becomes part of stored IDs, so it
/// must not change.
pub fn fingerprint(parts: &[&str]) -> u64 {
    let mut hasher = Sha256::new();
    for part in parts {
        hasher.update((part.len() as u64).to_be_bytes());
        hasher.update(part);
    }
    let first_bytes = hasher.finalize()[..8].try_into();
    u64::from_be_bytes(first_bytes.expect("a hash has 32 bytes"))
}

/// Tells equal lines apart by counting them. A million distinct ones take about 20 MB.
#[derive(Default)]
pub struct Occurrences {
    seen: HashSet<u64>,
    /// Only for those that have come more than once.
    counts: HashMap<u64, u32>,
}

impl Occurrences {
    /// 1 for the first line with this fingerprint, 2 for the second, and so on.
    pub fn count(&mut self, fingerprint: u64) -> u32 {
        if self.seen.insert(fingerprint) {
            return 1;
        }
        let count = self.counts.entry(fingerprint).or_insert(1);
        *count += 1;
        *count
    }
}
