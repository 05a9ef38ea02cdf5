//! What the user says of a file whose cells have more than one meaning.

use std::str::FromStr;

use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, VariantArray};

use super::zone;
use crate::domain::words::UnknownWord;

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

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[derive(Display, EnumString, VariantArray)]
#[strum(serialize_all = "snake_case")]
#[strum(parse_err_ty = UnknownWord, parse_err_fn = UnknownWord::of::<Self>)]
pub enum DecimalMark {
    Point,
    Comma,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[derive(Display, EnumString, VariantArray)]
#[strum(serialize_all = "snake_case")]
#[strum(parse_err_ty = UnknownWord, parse_err_fn = UnknownWord::of::<Self>)]
pub enum DateOrder {
    #[serde(rename = "dmy")]
    #[strum(serialize = "dmy")]
    DayMonthYear,
    #[serde(rename = "mdy")]
    #[strum(serialize = "mdy")]
    MonthDayYear,
    #[serde(rename = "ymd")]
    #[strum(serialize = "ymd")]
    YearMonthDay,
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
