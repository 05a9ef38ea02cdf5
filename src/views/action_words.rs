//! An action in words.

use serde_json::Value;

/// An action in its JSON form, in words like `replay (event 42)`.
pub fn in_words(action: &Value) -> String {
    let name = action["action"].as_str().unwrap_or_default();
    let name = name.replace('_', " ");

    let mut arguments = given_arguments(action);
    arguments.extend(given_arguments(&action["filter"]));
    if arguments.is_empty() {
        return name;
    }
    format!("{name} ({})", arguments.join(", "))
}

/// The object's members that are set, each like `event 42`.
fn given_arguments(object: &Value) -> Vec<String> {
    let Some(members) = object.as_object() else {
        return Vec::new();
    };

    let mut arguments = Vec::new();
    for (name, value) in members {
        if name == "action" {
            continue;
        }
        let value = match value {
            Value::Null | Value::Bool(false) | Value::Object(_) => continue,
            Value::String(text) => text.clone(),
            other => other.to_string(),
        };
        arguments.push(format!("{} {value}", name.replace('_', " ")));
    }
    arguments
}
