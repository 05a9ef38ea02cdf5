//! Reads a destination's `where`: paths into a message, each with the values that it may hold.

use serde::Deserialize;

use super::values::FieldPath;
use crate::domain::message_filter::{Conditions, DATA};

#[derive(Clone, Default, Deserialize)]
#[serde(try_from = "toml::Value")]
pub struct Where(pub Conditions);

impl TryFrom<toml::Value> for Where {
    type Error = String;

    fn try_from(value: toml::Value) -> Result<Self, String> {
        let toml::Value::Table(table) = value else {
            return Err("is not a table. Write it like { \"data.currency\" = \"EUR\" }".to_owned());
        };
        let mut conditions = Conditions::new();
        for (path, value) in table {
            add_condition(&mut conditions, path, value)?;
        }
        Ok(Self(conditions))
    }
}

fn add_condition(
    conditions: &mut Conditions,
    path: String,
    value: toml::Value,
) -> Result<(), String> {
    let values = match value {
        // TOML reads a path without quotes as tables within each other.
        toml::Value::Table(table) if !table.is_empty() => {
            for (key, value) in table {
                add_condition(conditions, format!("{path}.{key}"), value)?;
            }
            return Ok(());
        }
        toml::Value::Array(values) => values,
        value => vec![value],
    };

    let refuse = |problem: &str| format!("{path:?} {problem}");
    let checked_path = check_path(&path).map_err(refuse)?;
    let texts: Option<Vec<String>> = values.into_iter().map(as_text).collect();
    let Some(texts) = texts.filter(|texts| !texts.is_empty()) else {
        return Err(refuse(
            "needs a text, a whole number, true or false, or a list of those",
        ));
    };
    if texts.iter().any(|text| text.contains('\0')) {
        return Err(refuse("has a value that holds a NUL"));
    }

    match conditions.insert(checked_path, texts) {
        Some(_) => Err(refuse("is there twice. Give its values as one list")),
        None => Ok(()),
    }
}

fn check_path(path: &str) -> Result<String, &'static str> {
    let not_a_path = "is not a path. Name one field, like \"data.currency\"";
    let FieldPath(path) = FieldPath::try_from(path.to_owned()).map_err(|_| not_a_path)?;

    if path.contains(char::is_control) {
        return Err(not_a_path);
    }
    if path == "type" {
        return Err("cannot be a condition. Choose the types with `events`");
    }
    if !path.starts_with(DATA) {
        return Err("does not begin with \"data.\". Write it like \"data.currency\"");
    }
    if path.split('.').any(|key| key.parse::<u8>().is_ok()) {
        return Err("has a place in a list. Leave that out, and any element can match");
    }
    Ok(path)
}

fn as_text(value: toml::Value) -> Option<String> {
    match value {
        toml::Value::String(text) => Some(text),
        toml::Value::Integer(number) => Some(number.to_string()),
        toml::Value::Boolean(flag) => Some(flag.to_string()),
        _ => None,
    }
}
