//! What an API said about one payment, in the form in which the inbox stores it.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::value::{RawValue, to_raw_value};

use crate::domain::Timestamp;
use crate::domain::failure::Failure;
use crate::providers::json::Object;

/// JSON as the provider sent it.
pub type RawJson = Box<RawValue>;

/// The provider's objects as it sent them, in one JSON object of named lists:
/// `{"payments": [...], "refunds": [...]}`.
pub type Answers = RawJson;

/// Copies the elements of the list `name` out of an API's response. A response without that list
/// must fail, and not pass for an empty one: a reconciliation would count its span as covered.
pub fn elements(response: &Object, name: &str) -> Result<Vec<RawJson>, Failure> {
    // This fails if the field is absent.
    response.get(name).raw()?;
    elements_if_any(response, name)
}

/// Like [`elements`], for an API that leaves an empty list out.
pub fn elements_if_any(response: &Object, name: &str) -> Result<Vec<RawJson>, Failure> {
    let list = response.get(name).list()?;
    Ok(list.into_iter().map(RawValue::to_owned).collect())
}

/// Puts lists of objects under their names.
pub fn answers<const N: usize>(lists: [(&str, &[RawJson]); N]) -> Answers {
    answers_from(&lists)
}

/// Like [`answers`], where the number of lists varies.
pub fn answers_from(lists: &[(&str, &[RawJson])]) -> Answers {
    let by_name = BTreeMap::from_iter(lists.iter().copied());
    to_raw_value(&by_name).expect("JSON in a map with text keys serialises")
}

/// Answers that hold one list, with one object in it.
pub fn single_answer(name: &str, object: &RawJson) -> Answers {
    answers([(name, std::slice::from_ref(object))])
}

/// The body under which a look-up stands in the inbox.
pub fn lookup_body(began_at: Timestamp, answers: &Answers) -> Vec<u8> {
    #[derive(Serialize)]
    struct Body<'a> {
        began_at: Timestamp,
        answers: &'a Answers,
    }

    serde_json::to_vec(&Body { began_at, answers }).expect("plain fields serialise")
}
