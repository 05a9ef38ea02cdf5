//! Words as people type and read them.

use std::fmt::Display;

use strum::VariantArray;

/// The error for text that is none of an enum's words. It lists them.
#[derive(Debug, thiserror::Error)]
#[error("expected one of: {}", .known.join(", "))]
pub struct UnknownWord {
    known: Vec<String>,
}

impl UnknownWord {
    pub fn of<T: VariantArray + Display>(_typed: &str) -> Self {
        let known = T::VARIANTS.iter().map(T::to_string).collect();
        Self { known }
    }
}

/// Like `1 event` or `2 mismatches`.
pub fn count(number: u64, noun: &str) -> String {
    if number == 1 {
        return format!("1 {noun}");
    }
    format!("{number} {}", plural(noun))
}

fn plural(noun: &str) -> String {
    // "Bodies", but "keys".
    if let Some(stem) = noun.strip_suffix('y')
        && !stem.ends_with('e')
    {
        return format!("{stem}ies");
    }
    if noun.ends_with("ch") {
        return format!("{noun}es");
    }
    format!("{noun}s")
}
