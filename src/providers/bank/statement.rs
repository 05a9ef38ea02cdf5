//! What a bank's file says, whatever its format.

use chrono::{NaiveDate, NaiveDateTime};
use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, IntoStaticStr, VariantArray};

use crate::domain::money::{Currency, Money};
use crate::domain::words::UnknownWord;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[derive(Display, EnumString, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "lowercase")]
#[strum(parse_err_ty = UnknownWord, parse_err_fn = UnknownWord::of::<Self>)]
pub enum Format {
    /// Also CAMT.052, and a ZIP of either.
    Camt053,
    Mt940,
    Ofx,
    Bai2,
    Csv,
}

/// One booked movement of an account. No format gives it a dependable ID, so it has none.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    /// The account's number as the file writes it. Formats differ in that.
    pub account: Option<String>,
    /// The day as the bank writes it, in no other time zone.
    pub booked_on: NaiveDate,
    /// Positive when money comes in. It can be zero.
    pub amount: Money,
    /// Every text that could hold a payout's reference: one line of at most 2,000 characters, with
    /// no control character. It differs by format. Banks break text in mid-word, so its lines are
    /// joined with no blank: search it for a part, not for a whole word.
    pub reference: String,
    /// The line on which it begins, counted from 1.
    pub line: u64,
}

/// What a whole file held.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Summary {
    pub format: Format,
    /// At most 20,000. An account can have many. It is empty only for a CSV file with no entries.
    pub statements: Vec<StatementSummary>,
    /// How many entries were left out because they are not booked.
    pub pending: u64,
    /// What `accept_unbalanced` let pass, each with its line and figures. The first 20 are kept.
    pub imbalances: Vec<String>,
    /// How many references hold `�`, since the file is in another encoding. Their amounts are
    /// right. Tell the user, who can set `encoding`.
    pub garbled_references: u64,
}

/// One statement of one account. Amounts are minor units of `currency`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct StatementSummary {
    pub account: Option<String>,
    pub currency: Currency,
    /// The days that it covers: those that it states, and those of its entries. Both are `None` if
    /// it has neither.
    pub first_day: Option<NaiveDate>,
    pub last_day: Option<NaiveDate>,
    pub opening: Option<i64>,
    /// In OFX it can be the balance of a later day than `last_day`.
    pub closing: Option<i64>,
    pub sum: i64,
    pub entries: u64,
    pub start: Boundary,
    pub end: Boundary,
    /// The number of its page, in CAMT.
    pub page: Option<u32>,
    /// It is CAMT.052, which shows an account in the middle of a day.
    pub is_report: bool,
    /// In CSV, which of the files that were joined it is of, counted from 0.
    pub joined_file: Option<i32>,
}

/// What a statement says of its start or its end, beside the balance.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Boundary {
    /// That of its period, or else of its balance.
    pub day: Option<NaiveDate>,
    /// That of its period, in CAMT.
    pub time: Option<NaiveDateTime>,
    /// The statement goes on beyond it, on another page.
    pub is_page_break: bool,
}
