//! Times as people type them in flags.

use std::str::FromStr;

use chrono::{NaiveDate, NaiveTime, TimeDelta, Utc};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::domain::Timestamp;

/// Unix seconds have this many digits from 2001 to 2286.
const UNIX_SECONDS_DIGITS: usize = 10;
const EXPECTED: &str = "write a date (2026-01-31), a time with its zone (2026-01-31T09:00:00Z), \
                        Unix seconds, or a span ago (30d)";

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String", into = "String")]
#[schemars(inline)]
pub struct TimeArgument {
    /// As it was typed.
    pub text: String,
    pub at: Timestamp,
}

impl TimeArgument {
    pub fn of_date(day: NaiveDate) -> Self {
        Self {
            text: day.to_string(),
            at: midnight_utc(day),
        }
    }

    /// The date, if one was typed without a time. It begins at midnight UTC, unless a command gives
    /// it a zone.
    pub fn bare_date(&self) -> Option<NaiveDate> {
        self.text.parse().ok()
    }
}

impl TryFrom<String> for TimeArgument {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse()
    }
}

impl From<TimeArgument> for String {
    fn from(argument: TimeArgument) -> Self {
        argument.at.to_rfc3339()
    }
}

impl FromStr for TimeArgument {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let text = text.trim();
        match parse_any_form(text) {
            Some(at) if at >= Timestamp::UNIX_EPOCH => Ok(Self {
                text: text.to_owned(),
                at,
            }),
            _ => Err(EXPECTED),
        }
    }
}

fn parse_any_form(text: &str) -> Option<Timestamp> {
    if let Ok(time) = text.parse::<Timestamp>() {
        return Some(time);
    }
    if let Ok(day) = text.parse::<NaiveDate>() {
        return Some(midnight_utc(day));
    }
    parse_unix_seconds(text).or_else(|| parse_span_ago(text))
}

fn midnight_utc(day: NaiveDate) -> Timestamp {
    day.and_time(NaiveTime::MIN).and_utc()
}

fn parse_unix_seconds(text: &str) -> Option<Timestamp> {
    let seconds: i64 = text.parse().ok()?;
    // A short number is more likely a year, a date without dashes or a span without its unit.
    if seconds != 0 && text.len() != UNIX_SECONDS_DIGITS {
        return None;
    }
    Timestamp::from_timestamp(seconds, 0)
}

fn parse_span_ago(text: &str) -> Option<Timestamp> {
    // humantime reads `30M` as months, where someone may have meant minutes.
    if text.contains('M') {
        return None;
    }
    let span = humantime::parse_duration(text.trim_end_matches(" ago")).ok()?;
    Utc::now().checked_sub_signed(TimeDelta::from_std(span).ok()?)
}
