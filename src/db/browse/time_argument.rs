//! Times as people type them in flags.

use std::str::FromStr;

use chrono::{NaiveDate, NaiveTime, Utc};

use crate::domain::Timestamp;

#[derive(Clone, Debug, serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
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
            at: day.and_time(NaiveTime::MIN).and_utc(),
        }
    }

    /// If it was typed as one. It begins at midnight UTC, unless a command gives it a zone.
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
    fn from(moment: TimeArgument) -> Self {
        moment.at.to_rfc3339()
    }
}

impl FromStr for TimeArgument {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let text = text.trim();
        let date = || Some(Self::of_date(text.parse().ok()?).at);
        // A short number is more likely a year, a date without dashes or a span without its unit.
        let unix = || {
            Timestamp::from_timestamp(
                text.parse().ok().filter(|n| *n == 0 || text.len() == 10)?,
                0,
            )
        };
        let ago = || {
            let span =
                humantime::parse_duration(&text.trim_end_matches(" ago").replace('M', "?")).ok()?;
            Utc::now().checked_sub_signed(chrono::Duration::from_std(span).ok()?)
        };
        let at = text
            .parse()
            .ok()
            .or_else(date)
            .or_else(unix)
            .or_else(ago)
            .filter(|at: &Timestamp| at.timestamp() >= 0);
        let at = at.ok_or("write a date (2026-01-31), a time with its zone (2026-01-31T09:00:00Z), Unix seconds, or a span ago (30d)")?;
        Ok(Self {
            text: text.to_owned(),
            at,
        })
    }
}
