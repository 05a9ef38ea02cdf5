//! Reads one row of the report. The file's check and the translation both read it here, so that
//! they cannot disagree.

use super::columns::{
    AUTHORISED, BOOKING_DATE, CAPTURED, CURRENCY, MERCHANT_REFERENCE, MODIFICATION_REFERENCE,
    PSP_REFERENCE, RECORD_TYPE, TIME_ZONE,
};
use super::record_types::RECORD_TYPES;
use crate::domain::Timestamp;
use crate::domain::failure::Failure;
use crate::domain::money::{Currency, Money};
use crate::providers::adyen::change::{FIRST_ATTEMPT, PaymentChange};
use crate::providers::catalog::Handling;
use crate::providers::csv_file::{self, Cells, DecimalMark, ReadOptions, amount, date};
use crate::providers::facts_builder::unknown_status;
use crate::providers::json::{Object, is_usable_id};

/// What is wrong with a reference that a spreadsheet has rounded.
pub const LOST_DIGITS: &str =
    "was turned into a number by a spreadsheet, and has lost digits. Use the file as Adyen gave it";

/// A row that is booked or opens a mismatch. Rows sort by their fields, in this order.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct ReportRow {
    pub at: Timestamp,
    pub content: RowContent,
    /// The modification's reference, or else the payment's.
    pub reference: String,
    pub merchant_reference: Option<String>,
    /// How many attempts under this reference had failed before. Only the payment's other rows can
    /// tell, so it is filled in later.
    pub stage: i64,
}

/// What a row says has happened.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub enum RowContent {
    Change(PaymentChange, Money),
    /// A dispute's row usually has only amounts that include fees, so its webhook has to give the
    /// amount.
    DisputeWithoutAmount {
        change: PaymentChange,
        record_type: String,
    },
    Unbookable {
        record_type: String,
        reason: &'static str,
    },
}

/// All that the reading of a cell depends on.
#[derive(Clone, Copy)]
pub struct CellFormat<'a> {
    pub options: &'a ReadOptions,
    /// The file is as Adyen wrote it, and has been through no spreadsheet.
    pub is_untouched: bool,
}

impl CellFormat<'_> {
    /// Adyen writes 18.6 dinars as `18.600`. It never writes euros or yen with three decimals, so
    /// such an amount in those always needs the option.
    fn decimal_mark(self, currency: Currency) -> Option<DecimalMark> {
        if self.options.decimal_mark.is_some() {
            return self.options.decimal_mark;
        }
        if self.is_untouched && currency.decimals() == 3 {
            return Some(DecimalMark::Point);
        }
        None
    }
}

impl ReportRow {
    /// `None` for a row of a type that is ignored.
    pub fn read(cells: &Cells, format: CellFormat) -> Result<Option<Self>, String> {
        let record_type = cells.read(RECORD_TYPE, read_name)?;
        let content = match handling_of(&record_type) {
            Handling::Book(change) => read_change(change, record_type, cells, format)?,
            Handling::Ignore(_) => return Ok(None),
            Handling::Mismatch(reason) => RowContent::Unbookable {
                record_type,
                reason,
            },
        };

        let zone = cells.get(TIME_ZONE);
        let at = cells.read(BOOKING_DATE, |cell| date::read(cell, zone, format.options))?;
        let reference_column = if cells.get(MODIFICATION_REFERENCE).is_empty() {
            PSP_REFERENCE
        } else {
            MODIFICATION_REFERENCE
        };

        Ok(Some(Self {
            at,
            content,
            reference: cells.read(reference_column, read_psp_reference)?,
            merchant_reference: read_name(cells.get(MERCHANT_REFERENCE)).ok(),
            stage: FIRST_ATTEMPT,
        }))
    }

    /// The first release stored its reading of a row, and not the cells.
    pub fn of_first_release(row: &Object) -> Result<Self, Failure> {
        let record_type = row.get("record");
        let Some(change) = RECORD_TYPES.booked(&record_type.text()?) else {
            return Err(unknown_status(record_type));
        };
        let currency = row.get("currency").currency()?;
        let Some(at) = row.get("at").time() else {
            return Err(row.get("at").error("is not a time"));
        };
        let money = row.get("amount").money(currency)?;

        Ok(Self {
            at,
            content: RowContent::Change(change, money),
            reference: row.get("id").id()?,
            merchant_reference: row.reference_at("reference"),
            stage: FIRST_ATTEMPT,
        })
    }
}

/// A record type's handling, also where it is spelled like `Sent for settle`.
fn handling_of(record_type: &str) -> Handling<PaymentChange> {
    if let Some(handling) = RECORD_TYPES.get(record_type) {
        return handling;
    }

    let listed_name = RECORD_TYPES
        .names()
        .find(|name| csv_file::is_same_name(name, record_type));
    match listed_name.and_then(|name| RECORD_TYPES.get(name)) {
        Some(handling) => handling,
        None => Handling::Mismatch("this release does not know that record type"),
    }
}

fn read_change(
    change: PaymentChange,
    record_type: String,
    cells: &Cells,
    format: CellFormat,
) -> Result<RowContent, String> {
    let is_refund = matches!(
        change,
        PaymentChange::Refunded | PaymentChange::RefundFailed
    );
    if is_refund && cells.get(MODIFICATION_REFERENCE).is_empty() {
        let reason =
            "it has no Modification Psp Reference, so it may repeat a refund that is booked";
        return Ok(RowContent::Unbookable {
            record_type,
            reason,
        });
    }

    let currency: Currency = cells.read(CURRENCY, str::parse)?;
    let moves_money = change.movement().is_some();
    let column = if moves_money { CAPTURED } else { AUTHORISED };
    let amount = read_amount(cells, column, currency, format)?;

    if change.is_dispute() && amount.is_none_or(|money| money.amount() == 0) {
        return Ok(RowContent::DisputeWithoutAmount {
            change,
            record_type,
        });
    }

    // A refund's failure needs only its reference.
    let needs_amount = moves_money && change != PaymentChange::RefundFailed;
    if needs_amount && amount.is_none() {
        return Err(format!("{column} is empty"));
    }
    let money = amount.unwrap_or(Money::zero(currency));
    Ok(RowContent::Change(change, money))
}

/// `None` for an empty cell.
fn read_amount(
    cells: &Cells,
    column: &'static str,
    currency: Currency,
    format: CellFormat,
) -> Result<Option<Money>, String> {
    if cells.get(column).is_empty() {
        return Ok(None);
    }
    let decimal_mark = format.decimal_mark(currency);
    let money = cells.read(column, |cell| amount::read(cell, currency, decimal_mark))?;
    // The sign says only which of Adyen's registers gives and which takes.
    Ok(Some(money.abs()))
}

/// Text that can be stored as an ID.
pub fn read_name(cell: &str) -> Result<String, &'static str> {
    if cell.is_empty() {
        return Err("is empty");
    }
    if !is_usable_id(cell) {
        return Err("is too long, or is not text");
    }
    Ok(cell.to_owned())
}

/// One of Adyen's own references, unless a spreadsheet has rewritten it, as to `8.8E+15`.
pub fn read_psp_reference(cell: &str) -> Result<String, &'static str> {
    if cell.contains("E+") || cell.contains("e+") {
        return Err(LOST_DIGITS);
    }
    if !cell.chars().all(|c| c.is_ascii_alphanumeric()) {
        return Err("is not only letters and digits. Use the file as Adyen gave it");
    }
    read_name(cell)
}
