//! How an audit words a difference between what is stored and what is derived.

use serde::Serialize;
use serde_json::json;

/// Like `captured is 500, but its events give 1250`, for each field that differs.
pub fn field_differences<T: Serialize>(stored: &T, derived: &T) -> String {
    let stored = json!(stored);
    let derived = json!(derived);

    let mut differences = Vec::new();
    for (field, value) in stored.as_object().expect("it is a struct") {
        let true_value = &derived[field];
        if value != true_value {
            differences.push(format!(
                "{field} is {value}, but its events give {true_value}"
            ));
        }
    }
    differences.join("; ")
}
