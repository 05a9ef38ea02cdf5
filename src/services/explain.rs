//! Stored data in words, for the command line and the console.

mod evidence;

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::browse::events::Event;
use super::browse::operations::RecordedAction;
use crate::domain::money::Currency;
use crate::domain::payment::event_facts::EventFacts;

const MOST_DIFFERENCES: usize = 200;

impl Event {
    /// What it proves, such as `captured $12.50`.
    pub fn proves(&self) -> String {
        let stored = self
            .evidence
            .as_ref()
            .and_then(|json| EventFacts::deserialize(json).ok());
        stored.as_ref().map(evidence::in_words).unwrap_or_default()
    }

    /// What it did, or why it did nothing.
    pub fn result(&self) -> String {
        let words = match self.outcome.as_deref() {
            Some("booked") => "booked",
            Some("updated") => "updated the payment",
            Some("no_change") => "changed no amount or status",
            Some("no_payment") => "not about a payment",
            Some("unbooked") => "not booked: it opened a mismatch",
            Some("wrong_mode") => "ignored: not of this endpoint's mode",
            Some("awaits_capture") => "waits for the capture",
            Some("awaits_lookup") => "waits for a look-up",
            Some("looked_up") => "prompted a look-up",
            Some("applied_late") => "came early, and was applied later",
            _ => self.last_error.as_deref().unwrap_or(&self.status),
        };
        words.to_owned()
    }
}

/// One field in which two bodies differ. A side is null where it lacks the field, and is otherwise JSON.
#[derive(Serialize, JsonSchema)]
pub struct Difference {
    pub field: String,
    pub first: Option<String>,
    pub other: Option<String>,
}

/// Empty if either body is erased or is not JSON.
pub fn differences(first: Option<&[u8]>, other: Option<&[u8]>) -> Vec<Difference> {
    let parse = |body: Option<&[u8]>| serde_json::from_slice::<Value>(body?).ok();
    let mut found = Vec::new();
    if let Some((first, other)) = parse(first).zip(parse(other)) {
        compare(String::new(), Some(&first), Some(&other), &mut found);
    }
    found
}

fn compare(
    path: String,
    first: Option<&Value>,
    other: Option<&Value>,
    found: &mut Vec<Difference>,
) {
    match (first, other) {
        _ if first == other || found.len() == MOST_DIFFERENCES => {}
        (Some(Value::Object(a)), Some(Value::Object(b))) => {
            for key in a.keys().chain(b.keys()).collect::<BTreeSet<_>>() {
                compare(format!("{path}.{key}"), a.get(key), b.get(key), found);
            }
        }
        (Some(Value::Array(a)), Some(Value::Array(b))) => {
            (0..a.len().max(b.len()))
                .for_each(|n| compare(format!("{path}[{n}]"), a.get(n), b.get(n), found));
        }
        _ => found.push(Difference {
            field: path.trim_start_matches('.').to_owned(),
            first: first.map(Value::to_string),
            other: other.map(Value::to_string),
        }),
    }
}

/// One side of a mismatch, like `captured $12.50, refunded $2.00`, and then its cause if it has one.
pub fn figures(side: &Option<Value>) -> String {
    let Some(Value::Object(figures)) = side else {
        return "nothing".to_owned();
    };
    let currency = figures
        .get("currency")
        .and_then(|code| code.as_str()?.parse::<Currency>().ok());
    let part = |(name, value): (&String, &Value)| match value {
        Value::Number(amount) => Some(format!(
            "{name} {}",
            currency.map_or(amount.to_string(), |c| c
                .pretty(amount.as_i64().unwrap_or(0)))
        )),
        Value::String(text) if name != "currency" && name != "cause" => {
            Some(format!("{name} {text}"))
        }
        _ => None,
    };
    let amounts = figures
        .iter()
        .filter_map(part)
        .collect::<Vec<_>>()
        .join(", ");
    match figures.get("cause").and_then(Value::as_str) {
        None => amounts,
        Some(cause) if amounts.is_empty() => cause.to_owned(),
        Some(cause) => format!("{amounts} ({cause})"),
    }
}

/// An action in its JSON form, like `replay (event 42)`.
pub fn action_in_words(action: &Value) -> String {
    let members = action
        .as_object()
        .into_iter()
        .flatten()
        .chain(action["filter"].as_object().into_iter().flatten());
    let given = members.filter(|(name, value)| {
        *name != "action" && !matches!(value, Value::Null | Value::Bool(false) | Value::Object(_))
    });
    let parts: Vec<_> = given
        .map(|(name, value)| {
            format!(
                "{} {}",
                name.replace('_', " "),
                value.as_str().map_or(value.to_string(), str::to_owned)
            )
        })
        .collect();
    let name = action["action"]
        .as_str()
        .unwrap_or_default()
        .replace('_', " ");
    if parts.is_empty() {
        name
    } else {
        format!("{name} ({})", parts.join(", "))
    }
}

impl RecordedAction {
    pub fn what(&self) -> String {
        let mut action = self.details.clone();
        action["action"] = self.action.as_str().into();
        action_in_words(&action)
    }
}
