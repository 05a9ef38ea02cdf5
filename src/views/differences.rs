//! Where two JSON bodies differ, field by field.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

use super::{Cell, Column, Row};

const MOST_DIFFERENCES: usize = 200;
/// How many characters of a value the command line shows.
const LONGEST_VALUE: usize = 100;

/// One field in which two bodies differ. A side is null where it lacks the field, and is otherwise
/// JSON.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Difference")]
pub struct FieldDifference {
    pub field: String,
    pub first: Option<String>,
    pub other: Option<String>,
}

impl Row for FieldDifference {
    const IF_EMPTY: &str = "The bodies cannot be compared field by field. --json gives both.";
    const IF_EMPTY_IN_CONSOLE: &str = "The bodies cannot be compared field by field.";

    fn columns(&self) -> Vec<Column> {
        let first = Box::new(Cell::optional_code(&self.first));
        let other = Box::new(Cell::optional_code(&self.other));
        vec![
            Column::new("Field", Cell::code(&self.field)),
            Column::cli("First", shortened(&self.first)),
            Column::cli("Other", shortened(&self.other)),
            Column::console("First", Cell::Removed(first)),
            Column::console("Other", Cell::Added(other)),
        ]
    }
}

fn shortened(value: &Option<String>) -> Cell {
    Cell::shortened(value.as_deref().unwrap_or("(absent)"), LONGEST_VALUE)
}

/// Empty if either body is erased or is not JSON.
pub fn between(first: Option<&[u8]>, other: Option<&[u8]>) -> Vec<FieldDifference> {
    let mut found = Vec::new();
    if let Some(first) = parse(first)
        && let Some(other) = parse(other)
    {
        compare("", Some(&first), Some(&other), &mut found);
    }
    found
}

fn parse(body: Option<&[u8]>) -> Option<Value> {
    serde_json::from_slice(body?).ok()
}

/// Adds the differences at and below this path, which looks like `.data.refunds[0].amount`.
fn compare(
    path: &str,
    first: Option<&Value>,
    other: Option<&Value>,
    found: &mut Vec<FieldDifference>,
) {
    if first == other || found.len() == MOST_DIFFERENCES {
        return;
    }

    match (first, other) {
        (Some(Value::Object(first)), Some(Value::Object(other))) => {
            let keys: BTreeSet<_> = first.keys().chain(other.keys()).collect();
            for key in keys {
                let member = format!("{path}.{key}");
                compare(&member, first.get(key), other.get(key), found);
            }
        }
        (Some(Value::Array(first)), Some(Value::Array(other))) => {
            for index in 0..first.len().max(other.len()) {
                let element = format!("{path}[{index}]");
                compare(&element, first.get(index), other.get(index), found);
            }
        }
        _ => found.push(FieldDifference {
            field: path.trim_start_matches('.').to_owned(),
            first: first.map(Value::to_string),
            other: other.map(Value::to_string),
        }),
    }
}
