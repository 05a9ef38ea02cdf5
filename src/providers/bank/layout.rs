//! The columns of a bank's CSV files, as `[bank_accounts.NAME.csv]` names them.

use serde::{Deserialize, Deserializer, Serialize};

use super::text::Encoding;
use crate::domain::money::Currency;
use crate::providers::csv_file::{DateOrder, DecimalMark};

/// Columns go by their headings. Call [`check`](Self::check) when the configuration is loaded.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct CsvLayout {
    /// The column of the booking date.
    pub date: String,

    /// The column of the amount, which has its sign unless there is a `marker`.
    pub amount: Option<String>,
    /// In place of `amount`: the columns of money out, and of money in.
    pub debit: Option<String>,
    pub credit: Option<String>,
    /// The column that says which way `amount` went, and its words for out and for in.
    pub marker: Option<String>,
    #[serde(deserialize_with = "one_or_many")]
    pub debit_words: Vec<String>,
    #[serde(deserialize_with = "one_or_many")]
    pub credit_words: Vec<String>,
    /// How an ordinary debit is written, in a file that has debits with a minus.
    pub debit_sign: Option<DebitSign>,

    /// The currency of every row, or else the column that has it.
    pub currency: Option<Currency>,
    pub currency_column: Option<String>,

    /// The columns whose texts make the reference.
    #[serde(deserialize_with = "one_or_many")]
    pub reference: Vec<String>,
    /// The column of the balance after each row, which is then checked.
    pub balance: Option<String>,
    /// The column of the account's number, in a file with several accounts.
    pub account: Option<String>,

    /// The column that says whether a row is booked, and its words for yes and for no.
    pub status: Option<String>,
    #[serde(deserialize_with = "one_or_many")]
    pub booked_words: Vec<String>,
    #[serde(deserialize_with = "one_or_many")]
    pub pending_words: Vec<String>,
    /// A row is no entry if one of its cells is one of these, such as `Balance brought forward`.
    #[serde(deserialize_with = "one_or_many")]
    pub skip_rows: Vec<String>,

    /// Headings for a file that has none.
    pub header: Vec<String>,
    /// What a repeated header begins, where the rows do not show that.
    pub repeated_header: Option<RepeatedHeader>,
    pub date_order: Option<DateOrder>,
    pub decimal_mark: Option<DecimalMark>,
    pub delimiter: Option<char>,
    pub encoding: Option<Encoding>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum DebitSign {
    Positive,
    Negative,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RepeatedHeader {
    /// A printed page, whose rows add to those above.
    Page,
    /// A file that was joined on, and can overlap those above.
    File,
}

impl CsvLayout {
    /// An error is a sentence about the keys of this table.
    pub fn check(&self) -> Result<(), String> {
        if self.date.is_empty() {
            return Err("set `date` to the heading of the booking date".to_owned());
        }
        if self.reference.is_empty() {
            return Err("set `reference` to the headings of the texts of an entry".to_owned());
        }
        if self.currency.is_some() == self.currency_column.is_some() {
            return Err("set either `currency` or `currency_column`".to_owned());
        }
        if self.delimiter.is_some_and(|mark| !can_delimit(mark)) {
            return Err("`delimiter` must be a tab or a punctuation mark, and no quote".to_owned());
        }
        self.check_amount()?;
        self.check_words()?;
        self.check_headings()
    }

    fn check_amount(&self) -> Result<(), String> {
        match (&self.amount, &self.debit, &self.credit) {
            (Some(_), None, None) => {}
            (None, Some(_), Some(_)) if self.marker.is_some() => {
                return Err("`marker` goes with `amount`, not with `debit`".to_owned());
            }
            (None, Some(debit), Some(credit)) if is_same_word(debit, credit) => {
                return Err("`debit` and `credit` are one column. Set `amount`".to_owned());
            }
            (None, Some(_), Some(_)) => {}
            _ => return Err("set either `amount`, or both `debit` and `credit`".to_owned()),
        }
        if self.debit_sign.is_some() && self.debit.is_none() && self.marker.is_none() {
            return Err("`debit_sign` goes with `debit` or `marker`".to_owned());
        }
        Ok(())
    }

    fn check_words(&self) -> Result<(), String> {
        let has_marker = self.marker.is_some();
        if self.debit_words.is_empty() == has_marker || self.credit_words.is_empty() == has_marker {
            return Err("set `marker`, `debit_words` and `credit_words` together".to_owned());
        }
        let has_status = self.status.is_some();
        if self.booked_words.is_empty() == has_status {
            return Err("set `status` and `booked_words` together".to_owned());
        }
        if !has_status && !self.pending_words.is_empty() {
            return Err("`pending_words` goes with `status`".to_owned());
        }
        if is_among("", &self.skip_rows) {
            return Err("`skip_rows` has an empty text".to_owned());
        }

        let opposites = [
            (&self.debit_words, &self.credit_words),
            (&self.booked_words, &self.pending_words),
        ];
        for (words, opposite) in opposites {
            if let Some(word) = words.iter().find(|word| is_among(word, opposite)) {
                return Err(format!("the word {word:?} is given two meanings"));
            }
        }
        Ok(())
    }

    fn check_headings(&self) -> Result<(), String> {
        for heading in self.headings() {
            if heading.trim().is_empty() {
                return Err("the heading of a column is empty".to_owned());
            }
            if !self.header.is_empty() && !is_among(heading, &self.header) {
                return Err(format!("`header` has no column {heading:?}"));
            }
        }
        Ok(())
    }

    /// The heading of every column that is read.
    pub(super) fn headings(&self) -> impl Iterator<Item = &String> {
        let optional = [
            &self.amount,
            &self.debit,
            &self.credit,
            &self.marker,
            &self.currency_column,
            &self.balance,
            &self.account,
            &self.status,
        ];
        let named = optional.into_iter().flatten();
        [&self.date].into_iter().chain(named).chain(&self.reference)
    }
}

fn can_delimit(mark: char) -> bool {
    mark == '\t' || (mark.is_ascii_punctuation() && mark != '"')
}

pub fn is_among(word: &str, words: &[String]) -> bool {
    words.iter().any(|other| is_same_word(word, other))
}

/// Case and outer blanks do not count. Punctuation does, since a marker can be `+` or `-`.
pub fn is_same_word(one: &str, other: &str) -> bool {
    let one = one.trim().chars().flat_map(char::to_lowercase);
    let other = other.trim().chars().flat_map(char::to_lowercase);
    one.eq(other)
}

fn one_or_many<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged, expecting = "expected a text or a list of texts")]
    enum Texts {
        One(String),
        Many(Vec<String>),
    }

    Ok(match Texts::deserialize(deserializer)? {
        Texts::One(text) => vec![text],
        Texts::Many(texts) => texts,
    })
}
