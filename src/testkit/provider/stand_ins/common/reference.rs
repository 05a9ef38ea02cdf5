//! Puts the merchant's order ID where an endpoint's `reference_from` reads it.

use serde_json::{Value, json};

use crate::testkit::provider::life::Life;
use crate::testkit::provider::story::Story;

impl Story {
    /// Writes the order ID into a payment's object, if the story has a path for it.
    pub(in crate::testkit::provider) fn write_reference(&self, payment: &mut Value) {
        if let Some((field, value)) = self.reference_field() {
            payment[field] = value;
        }
    }

    /// The same at a provider that keeps the merchant's data only as text, which can hold JSON.
    pub(in crate::testkit::provider) fn write_reference_as_text(&self, payment: &mut Value) {
        match self.reference_field() {
            Some((field, Value::String(text))) => payment[field] = text.into(),
            Some((field, object)) => payment[field] = object.to_string().into(),
            None => {}
        }
    }

    /// For the path `notes.order_id`, that is `notes` with `{"order_id": …}`.
    fn reference_field(&self) -> Option<(&str, Value)> {
        let path = self.reference_path()?;
        match path.split_once('.') {
            Some((field, key)) => Some((field, json!({ key: self.reference }))),
            None => Some((path, json!(self.reference))),
        }
    }
}

impl Life {
    /// What a field such as `notes` holds, if the merchant has put the reference in it.
    pub(in crate::testkit::provider) fn reference_object(&self, field: &str) -> Option<Value> {
        let key = self.reference_key(field)?;
        Some(json!({ key: self.reference }))
    }
}
