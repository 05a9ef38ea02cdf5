//! What the user says of a file whose cells have more than one meaning.

use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, VariantArray};

use super::zone::ZoneOffset;
use crate::domain::words::UnknownWord;

/// The options are stored beside the cells that they were given for.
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

/// What stands between the whole part of an amount and its fraction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[derive(Display, EnumString, VariantArray)]
#[strum(serialize_all = "snake_case")]
#[strum(parse_err_ty = UnknownWord, parse_err_fn = UnknownWord::of::<Self>)]
pub enum DecimalMark {
    Point,
    Comma,
}

/// The order of the numbers in a date such as `03/04/26`.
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
