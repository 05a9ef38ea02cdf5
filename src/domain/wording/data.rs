//! Reads the fields of a message as people write them. A field that is missing gives `None`, so a
//! message of an older release is worded too.

use serde_json::{Value, json};

use crate::domain::Timestamp;
use crate::domain::money::Currency;

/// In characters. No ID or reference is longer.
pub const LONGEST_VALUE: usize = 255;
const LONGEST_PARAGRAPH: usize = 2000;

pub struct Data(Value);

impl Data {
    pub fn parse(json: &[u8]) -> Self {
        Self(serde_json::from_slice(json).unwrap_or_default())
    }

    /// What the key `provider:account:mode:event ID` says. The ID can hold colons.
    pub fn of_event_key(key: &str) -> Self {
        let parts: Vec<&str> = key.splitn(4, ':').collect();
        let [provider, account, mode, event_id] = parts[..] else {
            return Self(Value::Null);
        };
        Self(json!({
            "provider": provider, "account": account, "mode": mode, "event_id": event_id,
        }))
    }

    /// Exactly as it is, for a link.
    pub fn raw(&self, key: &str) -> Option<&str> {
        self.0[key].as_str().filter(|text| !text.trim().is_empty())
    }

    pub fn text(&self, key: &str) -> Option<String> {
        Some(one_line(self.raw(key)?, LONGEST_VALUE))
    }

    pub fn paragraph(&self, key: &str) -> Option<String> {
        Some(one_line(self.raw(key)?, LONGEST_PARAGRAPH))
    }

    /// `past_due` becomes `past due`.
    pub fn words(&self, key: &str) -> Option<String> {
        Some(self.text(key)?.replace('_', " "))
    }

    pub fn number(&self, key: &str) -> Option<i64> {
        self.0[key].as_i64()
    }

    /// In major units of the `currency` beside it: 1250 of EUR is `€12.50`.
    pub fn money(&self, key: &str) -> Option<String> {
        let currency: Currency = self.raw("currency")?.parse().ok()?;
        Some(currency.pretty(self.number(key)?))
    }

    pub fn money_unless_zero(&self, key: &str) -> Option<String> {
        self.money(key).filter(|_| self.number(key) != Some(0))
    }

    pub fn time(&self, key: &str) -> Option<String> {
        self.raw(key)?.parse().ok().map(time_in_words)
    }

    pub fn list(&self, key: &str) -> Vec<Self> {
        let items = self.0[key].as_array().into_iter().flatten();
        items.cloned().map(Self).collect()
    }
}

pub fn time_in_words(time: Timestamp) -> String {
    time.format("%F %R UTC").to_string()
}

/// With a line break, outside text could pose as a fact of its own, or as a mail header.
pub fn one_line(text: &str, max_characters: usize) -> String {
    let breaks_or_reorders = |character: char| {
        character.is_control()
            || matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };

    let mut line = String::new();
    for (index, character) in text.chars().enumerate() {
        if index == max_characters {
            line.push('…');
            break;
        }
        let is_shown = !breaks_or_reorders(character);
        line.push(if is_shown { character } else { ' ' });
    }
    line
}
