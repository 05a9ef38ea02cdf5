//! A calendar month.

use std::borrow::Cow;
use std::fmt;
use std::str::FromStr;

use chrono::{Datelike, Days, Months, NaiveDate};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};

/// It is written like `2026-01`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Month {
    first_day: NaiveDate,
}

#[derive(Debug, thiserror::Error)]
#[error("write the month like 2026-01")]
pub struct NotAMonth;

impl Month {
    pub const PATTERN: &str = "^[0-9]{4}-(0[1-9]|1[0-2])$";

    pub fn of(day: NaiveDate) -> Self {
        let first_day = day - Days::new(day.day0().into());
        Self { first_day }
    }

    pub fn first_day(self) -> NaiveDate {
        self.first_day
    }

    /// The day with this number. Day 0 is the last of the month before.
    pub fn day(self, number: i32) -> NaiveDate {
        self.first_day + chrono::TimeDelta::days(i64::from(number) - 1)
    }

    pub fn next(self) -> Self {
        Self::of(self.first_day + Months::new(1))
    }
}

impl FromStr for Month {
    type Err = NotAMonth;

    fn from_str(text: &str) -> Result<Self, NotAMonth> {
        let first_day: NaiveDate = format!("{text}-01").parse().map_err(|_| NotAMonth)?;
        let month = Self { first_day };

        // chrono would take 26-1 for a month of the year 26.
        let is_as_written = month.to_string() == text;
        if !is_as_written || !(1..9999).contains(&first_day.year()) {
            return Err(NotAMonth);
        }
        Ok(month)
    }
}

impl fmt::Display for Month {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.first_day.format("%Y-%m"))
    }
}

impl TryFrom<String> for Month {
    type Error = NotAMonth;

    fn try_from(text: String) -> Result<Self, NotAMonth> {
        text.parse()
    }
}

impl From<Month> for String {
    fn from(month: Month) -> Self {
        month.to_string()
    }
}

impl JsonSchema for Month {
    fn schema_name() -> Cow<'static, str> {
        "Month".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({ "type": "string", "pattern": Self::PATTERN })
    }
}
