//! Reads what a person has typed or pasted into a filter.

use std::convert::Infallible;

use serde::{Deserialize, Deserializer};

use crate::db::feed::like_pattern;

/// Marks a row's number, where a provider's ID could be the same digits.
const ROW_PREFIX: &str = "row:";

/// For a flag: the ID without the blanks that pasting brings along.
pub(super) fn id_flag(typed: &str) -> Result<String, Infallible> {
    Ok(typed.trim().to_owned())
}

/// The same for a key of a query.
pub(super) fn id_key<'de, D: Deserializer<'de>>(input: D) -> Result<Option<String>, D::Error> {
    let typed = Option::<String>::deserialize(input)?;
    Ok(typed.map(|typed| typed.trim().to_owned()))
}

/// The row that `123` or `row:123` can mean. No list shows a number as `000123` or `+123`, so those
/// are somebody else's IDs.
pub(super) fn row_number(typed: &str) -> Option<i64> {
    let digits = typed.strip_prefix(ROW_PREFIX).unwrap_or(typed);
    let number: i64 = digits.parse().ok()?;
    (number.to_string() == digits).then_some(number)
}

/// The `LIKE` patterns of an event type, in which `*` stands for any text. Providers write their
/// types in lower or in upper case.
pub(super) fn type_patterns(typed: &str) -> Vec<String> {
    let pattern = like_pattern(typed.trim());
    distinct(vec![
        pattern.to_lowercase(),
        pattern.to_uppercase(),
        pattern,
    ])
}

/// The ways in which a body can hold this text: as it is, or as one of the common JSON encoders
/// writes it. Plain ASCII has only one.
pub fn forms_in_a_body(typed: &str) -> Vec<Vec<u8>> {
    let text = typed.trim();
    let in_json = json_escaped(text);
    let is_not_ascii = |letter: char| !letter.is_ascii();
    let is_markup = |letter: char| matches!(letter, '<' | '>' | '&');

    let in_ascii = unicode_escaped(&in_json, is_not_ascii, lower_hex);
    let forms = vec![
        text.to_owned(),
        in_ascii.replace('/', r"\/"),
        in_json.replace('/', r"\/"),
        unicode_escaped(&in_json, is_not_ascii, upper_hex),
        unicode_escaped(&in_json, is_markup, lower_hex),
        unicode_escaped(&in_ascii, is_markup, lower_hex),
        in_ascii,
        in_json,
    ];
    distinct(forms).into_iter().map(Vec::from).collect()
}

/// The text as it stands between the quotes of a JSON string.
fn json_escaped(text: &str) -> String {
    let quoted = serde_json::Value::from(text).to_string();
    quoted[1..quoted.len() - 1].to_owned()
}

fn unicode_escaped(text: &str, is_escaped: fn(char) -> bool, escape: fn(u16) -> String) -> String {
    let mut escaped = String::new();
    for letter in text.chars() {
        if !is_escaped(letter) {
            escaped.push(letter);
            continue;
        }
        for unit in letter.encode_utf16(&mut [0; 2]) {
            escaped += &escape(*unit);
        }
    }
    escaped
}

fn lower_hex(unit: u16) -> String {
    format!("\\u{unit:04x}")
}

fn upper_hex(unit: u16) -> String {
    format!("\\u{unit:04X}")
}

fn distinct(mut texts: Vec<String>) -> Vec<String> {
    texts.sort();
    texts.dedup();
    texts
}
