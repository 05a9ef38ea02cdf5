//! Reads and writes Toss's times, which are Korean unless they have an offset.

use chrono::{FixedOffset, NaiveDateTime};

use crate::domain::Timestamp;
use crate::providers::json::{Field, is_usable_time};

const KOREA: FixedOffset = FixedOffset::east_opt(9 * 3600).expect("within a day");

/// The time in a field, if it has one that can be stored.
pub fn read_time(field: Field) -> Option<Timestamp> {
    let text = field.text().ok()?;
    parse_time(&text).filter(|time| is_usable_time(time.timestamp()))
}

/// A time without an offset is Korean.
pub fn parse_time(text: &str) -> Option<Timestamp> {
    if let Ok(with_offset) = text.parse() {
        return Some(with_offset);
    }
    let local: NaiveDateTime = text.parse().ok()?;
    let in_korea = local.and_local_timezone(KOREA).single()?;
    Some(in_korea.to_utc())
}

/// Korean time without an offset, as the API takes it.
pub fn format_time(time: Timestamp) -> String {
    time.with_timezone(&KOREA).format("%FT%T").to_string()
}
