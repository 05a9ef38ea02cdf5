//! What one row says. The file's check and the translation both read it here, so that they cannot disagree.

use super::record_types::RECORD_TYPES;
use super::{
    AUTHORISED, CAPTURED, CURRENCY, DATE, MODIFICATION, ORDER, PAYMENT, RECORD_TYPE, ZONE,
};
use crate::domain::Timestamp;
use crate::domain::failure::Failure;
use crate::domain::money::{Currency, Money};
use crate::providers::adyen::money::Step;
use crate::providers::catalog::Handling;
use crate::providers::csv_file::{self, Cells, DecimalMark, ReadOptions, amount, date};
use crate::providers::facts_builder::unknown_status;
use crate::providers::json::{Object, is_usable_id};

pub const LOST_DIGITS: &str =
    "was turned into a number by a spreadsheet, and has lost digits. Use the file as Adyen gave it";

/// Entries sort by their fields, in this order.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Entry {
    pub at: Timestamp,
    pub says: Says,
    /// The modification's reference, or else the payment's.
    pub id: String,
    pub order: Option<String>,
    /// How many attempts under this reference had failed before. Only the payment's other rows can tell.
    pub stage: i64,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub enum Says {
    Step(Step, Money),
    /// A dispute's row usually has only amounts that include fees, so its webhook has to give the amount.
    DisputeWithoutAmount {
        step: Step,
        record_type: String,
    },
    Unbookable {
        record_type: String,
        reason: &'static str,
    },
}

/// All that the reading of a cell depends on.
#[derive(Clone, Copy)]
pub struct Spelling<'a> {
    pub options: &'a ReadOptions,
    pub is_untouched: bool,
}

/// A record type's handling, also where it is spelled like `Sent for settle`.
pub fn handling(record_type: &str) -> Handling<Step> {
    let respelled = || {
        let mut listed = RECORD_TYPES.names();
        RECORD_TYPES.get(listed.find(|name| csv_file::is_same_name(name, record_type))?)
    };
    let unknown = Handling::Mismatch("this release does not know that record type");
    RECORD_TYPES
        .get(record_type)
        .or_else(respelled)
        .unwrap_or(unknown)
}

impl Entry {
    /// `None` for a row of a type that is ignored.
    pub fn read(cells: &Cells, spelling: Spelling) -> Result<Option<Self>, String> {
        let record_type = cells.read(RECORD_TYPE, name)?;
        let says = match handling(&record_type) {
            Handling::Ignore(_) => return Ok(None),
            Handling::Mismatch(reason) => Says::Unbookable {
                record_type,
                reason,
            },
            Handling::Book(step) => read_step(step, record_type, cells, spelling)?,
        };
        let id_column = if cells.get(MODIFICATION).is_empty() {
            PAYMENT
        } else {
            MODIFICATION
        };
        Ok(Some(Self {
            at: cells.read(DATE, |cell| {
                date::read(cell, cells.get(ZONE), spelling.options)
            })?,
            says,
            id: cells.read(id_column, reference)?,
            order: name(cells.get(ORDER)).ok(),
            stage: 0,
        }))
    }

    /// The first release stored its reading of a row, and not the cells.
    pub fn of_first_release(row: &Object) -> Result<Self, Failure> {
        let record_type = row.get("record");
        let step = RECORD_TYPES
            .booked(&record_type.text()?)
            .ok_or_else(|| unknown_status(record_type))?;
        let currency = row.get("currency").currency()?;
        Ok(Self {
            at: row
                .get("at")
                .time()
                .ok_or_else(|| row.get("at").error("is not a time"))?,
            says: Says::Step(step, row.get("amount").money(currency)?),
            id: row.get("id").id()?,
            order: row.reference_at("reference"),
            stage: 0,
        })
    }
}

fn read_step(
    step: Step,
    record_type: String,
    cells: &Cells,
    spelling: Spelling,
) -> Result<Says, String> {
    let is_refund = matches!(step, Step::Refunded | Step::RefundFailed);
    if is_refund && cells.get(MODIFICATION).is_empty() {
        let reason =
            "it has no Modification Psp Reference, so it may repeat a refund that is booked";
        return Ok(Says::Unbookable {
            record_type,
            reason,
        });
    }

    let currency: Currency = cells.read(CURRENCY, str::parse)?;
    let moves_money = !matches!(step, Step::Authorised | Step::Refused | Step::Cancelled);
    let column = if moves_money { CAPTURED } else { AUTHORISED };
    let decimal_mark = spelling.decimal_mark(currency);
    let signed_amount = match cells.get(column) {
        "" => None,
        _ => Some(cells.read(column, |cell| amount::read(cell, currency, decimal_mark))?),
    };
    // The sign says only which of Adyen's registers gives and which takes.
    let amount = signed_amount.map(Money::abs);

    let is_dispute = matches!(
        step,
        Step::ChargedBack | Step::ChargebackReversed | Step::ChargedBackAgain
    );
    if is_dispute && amount.is_none_or(|money| money.amount() == 0) {
        return Ok(Says::DisputeWithoutAmount { step, record_type });
    }
    match amount {
        Some(money) => Ok(Says::Step(step, money)),
        // A refund's failure needs only its reference.
        None if !moves_money || step == Step::RefundFailed => {
            Ok(Says::Step(step, Money::zero(currency)))
        }
        None => Err(format!("{column} is empty")),
    }
}

impl Spelling<'_> {
    /// Adyen writes 18.6 dinars as `18.600`. It never writes euros or yen so, which thus always need the option.
    fn decimal_mark(self, currency: Currency) -> Option<DecimalMark> {
        let is_adyens_own = self.is_untouched && currency.decimals() == 3;
        self.options
            .decimal_mark
            .or(is_adyens_own.then_some(DecimalMark::Point))
    }
}

pub fn name(cell: &str) -> Result<String, &'static str> {
    match cell {
        "" => Err("is empty"),
        _ if !is_usable_id(cell) => Err("is too long, or is not text"),
        _ => Ok(cell.to_owned()),
    }
}

pub fn reference(cell: &str) -> Result<String, &'static str> {
    if cell.contains("E+") || cell.contains("e+") {
        return Err(LOST_DIGITS);
    }
    if !cell.chars().all(|c| c.is_ascii_alphanumeric()) {
        return Err("is not only letters and digits. Use the file as Adyen gave it");
    }
    name(cell)
}
