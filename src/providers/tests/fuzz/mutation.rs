//! Ways to spoil a body or a header.

use rand::RngExt;
use rand::rngs::StdRng;
use rand::seq::{IndexedMutRandom, IndexedRandom};
use serde_json::Value;

/// How often a body only gets another amount.
const SHARE_WITH_ODD_NUMBER: f64 = 0.4;
/// How often a body is also damaged as bytes, which mostly leaves no JSON.
const SHARE_DAMAGED: f64 = 0.2;
/// Bytes that mean something to JSON or to a signature header.
const PUNCTUATION: &[u8] = b"\"\\,={[-9";

/// Numbers that are valid as an amount, and that no story has.
const ODD_NUMBERS: [&str; 4] = ["0", "1", "99999999", "999999999999"];

/// JSON that is put in place of a field's value.
const ODD_VALUES: [&str; 22] = [
    "null",
    "true",
    "false",
    "0",
    "-0",
    "-1",
    "1",
    "1.5",
    "1e400",
    "999999999999999",
    "9223372036854775807",
    "-9223372036854775808",
    "\"\"",
    "\"\\u0000\"",
    "\"\\ud83d\"",
    "\"isk\"",
    "\"failed\"",
    "\"/\"",
    "\"+262142-12-31T23:59:60Z\"",
    "[]",
    "{}",
    "[[{\"id\":1}]]",
];

/// Parts of the names of the fields that translations read. Changing any other would show nothing.
const READ_FIELDS: [&str; 20] = [
    "Authorised",
    "Captured",
    "Amount",
    "Reference",
    "value",
    "total",
    "state",
    "Id",
    "amount",
    "captured",
    "refund",
    "status",
    "currency",
    "\"id",
    "created",
    "object",
    "charge",
    "intent",
    "balance",
    "account",
];

/// Changes fields, and sometimes bytes too. Changing fields keeps the JSON whole, so that most
/// bodies reach the translation.
pub fn mutate(rng: &mut StdRng, body: &[u8]) -> Vec<u8> {
    let mut lines = one_field_a_line(body);
    let mut fields: Vec<&mut String> = lines
        .iter_mut()
        .filter(|line| holds_a_read_field(line))
        .collect();

    if rng.random_bool(SHARE_WITH_ODD_NUMBER) {
        fields.retain(|line| holds_a_number(line));
        change_one_number(rng, &mut fields);
    } else {
        change_some_values(rng, &mut fields);
    }

    let mutated = lines.concat().into_bytes();
    if rng.random_bool(SHARE_DAMAGED) {
        return damage(rng, mutated);
    }
    mutated
}

/// The body mostly stays valid, so that odd amounts get as far as the merge.
fn change_one_number(rng: &mut StdRng, fields: &mut [&mut String]) {
    let Some(line) = fields.choose_mut(rng) else {
        return;
    };
    let number = ODD_NUMBERS.choose(rng).unwrap();
    let quote = if value_in(line).starts_with('"') {
        "\""
    } else {
        ""
    };
    set_value(line, &format!("{quote}{number}{quote}"));
}

/// Gives one to three fields a value of any type, which the translation mostly has to refuse.
fn change_some_values(rng: &mut StdRng, fields: &mut [&mut String]) {
    for _ in 0..rng.random_range(1..=3) {
        if let Some(line) = fields.choose_mut(rng) {
            set_value(line, ODD_VALUES.choose(rng).unwrap());
        }
    }
}

fn value_in(line: &str) -> &str {
    let (_, value) = line.split_once("\": ").unwrap();
    value.trim_end_matches(',')
}

fn set_value(line: &mut String, json: &str) {
    let (key, _) = line.split_once("\": ").unwrap();
    *line = format!("{key}\": {json},");
}

/// Also a number that is written as text.
fn holds_a_number(line: &str) -> bool {
    value_in(line).trim_matches('"').parse::<f64>().is_ok()
}

fn one_field_a_line(body: &[u8]) -> Vec<String> {
    let json: Value = serde_json::from_slice(body).unwrap();
    format!("{json:#}").lines().map(str::to_owned).collect()
}

fn holds_a_read_field(line: &str) -> bool {
    let is_whole_field = line.ends_with(',') && line.contains("\": ");
    is_whole_field && READ_FIELDS.iter().any(|field| line.contains(field))
}

/// Cuts the bytes off, changes one, or puts one in.
pub fn damage(rng: &mut StdRng, mut bytes: Vec<u8>) -> Vec<u8> {
    let at = rng.random_range(0..bytes.len());
    match rng.random_range(0..3) {
        0 => bytes.truncate(at),
        1 => bytes[at] = rng.random(),
        _ => bytes.insert(at, *PUNCTUATION.choose(rng).unwrap()),
    }
    bytes
}
