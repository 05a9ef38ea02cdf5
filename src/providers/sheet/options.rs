//! What the user says of a file whose cells have more than one meaning.

use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::zone;
use crate::domain::words::words;

/// Stored beside the cells that they were given for.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ReadOptions {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub decimal_mark: Option<DecimalMark>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub date_order: Option<DateOrder>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub zone_offsets: Vec<ZoneOffset>,
}

words! {
    DecimalMark {
        Point = "point",
        Comma = "comma",
    }
}

words! {
    DateOrder {
        DayMonthYear = "dmy",
        MonthDayYear = "mdy",
        YearMonthDay = "ymd",
    }
}

/// What a zone's name stands for.
#[derive(Clone, Serialize, Deserialize)]
pub struct ZoneOffset {
    /// Empty for the rows that name no zone.
    pub name: String,
    pub seconds_east: i32,
}

/// Reads `CST=-06:00`, or `+01:00` alone.
impl FromStr for ZoneOffset {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (name, offset) = text.rsplit_once('=').unwrap_or(("", text));
        let offset = zone::written_offset(offset).ok_or("write it like CST=-06:00")?;
        Ok(Self {
            name: name.to_owned(),
            seconds_east: offset.local_minus_utc(),
        })
    }
}
