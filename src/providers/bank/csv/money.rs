//! A row's amount with its sign, from one column, from two, or from a column and a marker.

use super::row::Row;
use crate::domain::money::{Currency, Money};
use crate::providers::bank::amounts::{self, MarkSurvey};
use crate::providers::bank::error::Error;
use crate::providers::bank::layout::{DebitSign, is_among};
use crate::providers::csv_file::DecimalMark;

const MARK_KEY: &str = "bank_accounts.NAME.csv.decimal_mark";
/// What banks write in the column that a row does not use.
const NO_AMOUNT: [&str; 3] = ["", "-", "–"];

/// How a file writes its amounts, as far as the layout or the file settles that.
pub struct Notation {
    pub mark: Option<DecimalMark>,
    pub debit_sign: Option<DebitSign>,
}

#[derive(Default)]
pub struct NotationSurvey {
    marks: MarkSurvey,
    has_negative_debit: bool,
}

impl NotationSurvey {
    pub fn observe(&mut self, row: &Row, currency: Currency) {
        let columns = row.columns;
        for column in [
            columns.amount,
            columns.debit,
            columns.credit,
            columns.balance,
        ] {
            self.marks.observe(&number_in(row.cell(column), currency));
        }

        let is_marked_debit = is_among(row.cell(columns.marker), &row.layout.debit_words);
        let debit_column = columns.amount.filter(|_| is_marked_debit).or(columns.debit);
        let debit = number_in(row.cell(debit_column), currency);
        if debit.contains(|digit| matches!(digit, '1'..='9')) {
            let is_negative = debit.starts_with(['-', '−', '(']) || debit.ends_with(['-', '−']);
            self.has_negative_debit |= is_negative;
        }
    }

    pub fn settled(&self) -> Notation {
        // A debit with a minus can be an ordinary one or one taken back, even if all have it.
        let debit_sign = (!self.has_negative_debit).then_some(DebitSign::Positive);
        Notation {
            mark: self.marks.settled(),
            debit_sign,
        }
    }
}

impl Notation {
    /// Positive when money comes in. `None` if the row has no amount.
    pub fn amount(&self, row: &Row, currency: Currency) -> Result<Option<Money>, Error> {
        let columns = row.columns;
        if columns.amount.is_none() {
            return self.debit_or_credit(row, currency);
        }
        let Some(amount) = self.cell(row, "the amount", columns.amount, currency)? else {
            return Ok(None);
        };
        if columns.marker.is_none() {
            return Ok(Some(amount));
        }

        let marker = row.cell(columns.marker);
        if is_among(marker, &row.layout.debit_words) {
            return self.debit(row, columns.amount, amount).map(Some);
        }
        if !is_among(marker, &row.layout.credit_words) {
            let problem = "is in neither bank_accounts.NAME.csv.debit_words nor credit_words";
            return Err(row.refusal("the marker", columns.marker, problem));
        }
        if amount.amount() < 0 {
            let problem = "is negative, and marked as a credit";
            return Err(row.refusal("the amount", columns.amount, problem));
        }
        Ok(Some(amount))
    }

    pub fn balance(&self, row: &Row, currency: Currency) -> Result<Option<Money>, Error> {
        self.cell(row, "the balance", row.columns.balance, currency)
    }

    fn debit_or_credit(&self, row: &Row, currency: Currency) -> Result<Option<Money>, Error> {
        let debit = self.cell(row, "the debit", row.columns.debit, currency)?;
        let credit = self.cell(row, "the credit", row.columns.credit, currency)?;
        let Some(paid_out) = debit.filter(|debit| debit.amount() != 0) else {
            return Ok(credit.or(debit));
        };
        if credit.is_some_and(|credit| credit.amount() != 0) {
            return Err(Error::at(row.line(), "the row has a debit and a credit"));
        }
        self.debit(row, row.columns.debit, paid_out).map(Some)
    }

    /// Where debits are written as 12.50, that is -12.50, and -12.50 is a debit taken back.
    fn debit(&self, row: &Row, column: Option<usize>, written: Money) -> Result<Money, Error> {
        match self.debit_sign {
            Some(DebitSign::Positive) => Ok(-written),
            Some(DebitSign::Negative) => Ok(written),
            None => {
                let problem = "has two meanings, since the file has debits with a minus. Set \
                               bank_accounts.NAME.csv.debit_sign to that of an ordinary debit, \
                               \"positive\" or \"negative\"";
                Err(row.refusal("the debit", column, problem))
            }
        }
    }

    fn cell(
        &self,
        row: &Row,
        name: &str,
        column: Option<usize>,
        currency: Currency,
    ) -> Result<Option<Money>, Error> {
        let number = number_in(row.cell(column), currency);
        if NO_AMOUNT.contains(&number.as_str()) {
            return Ok(None);
        }
        amounts::read(&number, currency, self.mark, MARK_KEY)
            .map(Some)
            .map_err(|problem| row.refusal(name, column, problem))
    }
}

/// The cell without the code or symbol of its own currency, and with a sign for `CR` or `DR`.
/// Another currency's stays, so that the cell is refused.
fn number_in(cell: &str, currency: Currency) -> String {
    let is_in_number = |character: char| character.is_ascii_digit() || ".,".contains(character);
    let Some(start) = cell.find(is_in_number) else {
        return cell.to_owned();
    };
    let (before, rest) = cell.split_at(start);
    let digits = rest.trim_end_matches(|character| !is_in_number(character));
    let after = &rest[digits.len()..];

    let before = without_unit(before, currency);
    let after = without_unit(after, currency);
    match after.as_str() {
        "DR" => format!("{before}{digits}-"),
        "CR" if before.is_empty() => digits.to_owned(),
        _ => format!("{before}{digits}{after}"),
    }
}

fn without_unit(text: &str, currency: Currency) -> String {
    let mut text = text.to_uppercase().replace(currency.code(), "");
    if let Some(listed) = iso_currency::Currency::from_code(currency.code()) {
        let symbol = listed.symbol().symbol.to_uppercase();
        text = text.replace(&symbol, "");
        // At home, A$ and C$ are written $.
        if symbol.contains('$') {
            text = text.replace('$', "");
        }
    }
    text.split_whitespace().collect()
}
