//! Reads the cells of one row. The file's check and the translation both read them here, so that
//! they cannot disagree.

use super::columns::{
    BATCH_NUMBER, COMMISSION, CREATION_DATE, GROSS_CREDIT, GROSS_CURRENCY, GROSS_DEBIT,
    INTERCHANGE, MARKUP, MERCHANT_ACCOUNT, MODIFICATION_REFERENCE, NET_CREDIT, NET_CURRENCY,
    NET_DEBIT, PSP_REFERENCE, SCHEME_FEES, TIME_ZONE, TYPE,
};
use super::journal_types::{self, RowKind};
use crate::domain::Timestamp;
use crate::domain::money::{Currency, Money};
use crate::providers::adyen::report::{read_name, read_psp_reference};
use crate::providers::csv_file::{Cells, DecimalMark, ReadOptions, amount, date};
use crate::providers::lines::{fingerprint, money_of};

/// All that the reading of a cell depends on.
#[derive(Clone, Copy)]
pub struct CellFormat<'a> {
    pub options: &'a ReadOptions,
    pub has_commas: bool,
}

pub struct SettlementRow {
    pub batch: Batch,
    pub journal_type: String,
    pub kind: RowKind,
    pub at: Timestamp,
    pub psp_reference: Option<String>,
    /// Free text, on a row that is about no payment.
    pub modification_reference: String,
    /// In the payment's own currency. Other rows can have a stray currency, so theirs is not read.
    pub gross: Option<Money>,
    /// It is already inside the net.
    pub fee: i64,
    pub net: Money,
    /// The net before the fee was taken.
    pub gross_as_settled: Money,
}

/// The rows of one batch in one currency, which have one payout or none.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Batch {
    pub merchant_account: String,
    pub number: i64,
    pub currency: Currency,
}

impl Batch {
    /// Adyen gives a payout no ID that the batch's other rows have too.
    pub fn payout_id(&self) -> String {
        format!(
            "{}-{}-{}",
            self.merchant_account, self.number, self.currency
        )
    }
}

impl SettlementRow {
    pub fn read(cells: &Cells, format: CellFormat) -> Result<Self, String> {
        let (journal_type, kind) = journal_types::look_up(&cells.read(TYPE, read_name)?);
        let zone = cells.get(TIME_ZONE);
        let at = cells.read(CREATION_DATE, |cell| date::read(cell, zone, format.options))?;

        let amounts = Amounts { cells, format };
        let currency: Currency = cells.read(NET_CURRENCY, str::parse)?;
        let net = amounts.credit_less_debit(NET_CREDIT, NET_DEBIT, currency)?;
        let fee = amounts.fee(currency)?;

        let is_external = matches!(kind, RowKind::External(_));
        let is_of_payment = match kind {
            RowKind::Plain(kind) | RowKind::External(kind) => kind.movement().is_some(),
            RowKind::Payout | RowKind::ReturnedPayout => false,
        };
        let net = match net {
            Some(net) => net,
            None if is_external => Money::zero(currency),
            None => return Err(format!("{NET_DEBIT} and {NET_CREDIT} are both empty")),
        };

        // A cost can name its payment too.
        let mut psp_reference = None;
        if is_of_payment || !cells.get(PSP_REFERENCE).is_empty() {
            psp_reference = Some(cells.read(PSP_REFERENCE, read_psp_reference)?);
        }

        Ok(Self {
            batch: Batch {
                merchant_account: cells.read(MERCHANT_ACCOUNT, read_name)?,
                number: cells.read(BATCH_NUMBER, |cell| read_number(cell, format))?,
                currency,
            },
            journal_type,
            kind,
            at,
            psp_reference,
            modification_reference: cells.get(MODIFICATION_REFERENCE).to_owned(),
            gross: is_of_payment.then(|| amounts.gross()).transpose()?,
            fee,
            net,
            gross_as_settled: money_of(net.amount() + fee, currency)
                .map_err(|problem| format!("its net with its fees {problem}"))?,
        })
    }

    /// Stands for what the row says. It leaves out what a spreadsheet can change unseen: the seconds
    /// of its time, and the last digit of its Modification Reference.
    pub fn fingerprint(&self) -> u64 {
        fingerprint(&[
            &self.batch.payout_id(),
            &self.journal_type,
            self.psp_reference.as_deref().unwrap_or_default(),
            &self.net.amount().to_string(),
        ])
    }
}

/// A spreadsheet can write a whole number with groups or decimals, as it does an amount.
fn read_number(cell: &str, format: CellFormat) -> Result<i64, String> {
    let no_decimals = "XXX".parse().expect("an ISO 4217 code");
    match amount::read(cell, no_decimals, format.options.decimal_mark) {
        Ok(number) if number.amount() >= 0 => Ok(number.amount()),
        Err(problem) if problem.contains("--decimal-mark") => Err(problem),
        _ => Err("is not a whole number".to_owned()),
    }
}

struct Amounts<'a> {
    cells: &'a Cells,
    format: CellFormat<'a>,
}

impl Amounts<'_> {
    fn gross(&self) -> Result<Money, String> {
        let currency = self.cells.read(GROSS_CURRENCY, str::parse)?;
        let gross = self.credit_less_debit(GROSS_CREDIT, GROSS_DEBIT, currency)?;
        gross.ok_or_else(|| format!("{GROSS_DEBIT} and {GROSS_CREDIT} are both empty"))
    }

    /// The commission or, where the acquirer has split that up, its three parts.
    fn fee(&self, currency: Currency) -> Result<i64, String> {
        let commission = self.read(COMMISSION, currency)?.unwrap_or(0);
        let mut sum_of_parts = 0;
        for column in [MARKUP, SCHEME_FEES, INTERCHANGE] {
            sum_of_parts += self.read(column, currency)?.unwrap_or(0);
        }
        Ok(if commission == 0 {
            sum_of_parts
        } else {
            commission
        })
    }

    /// `None` if both cells are empty.
    fn credit_less_debit(
        &self,
        credit_column: &str,
        debit_column: &str,
        currency: Currency,
    ) -> Result<Option<Money>, String> {
        let credit = self.read(credit_column, currency)?;
        let debit = self.read(debit_column, currency)?;
        if credit.is_none() && debit.is_none() {
            return Ok(None);
        }
        let difference = money_of(credit.unwrap_or(0) - debit.unwrap_or(0), currency);
        let problem = |problem| format!("{credit_column} less {debit_column} {problem}");
        difference.map(Some).map_err(problem)
    }

    /// `None` for an empty cell.
    fn read(&self, column: &str, currency: Currency) -> Result<Option<i64>, String> {
        if self.cells.get(column).is_empty() {
            return Ok(None);
        }
        let read = |cell: &str| amount::read(cell, currency, self.decimal_mark(cell, currency));
        Ok(Some(self.cells.read(column, read)?.amount()))
    }

    /// Adyen writes 18.6 dinars as `18.600`. That has one meaning in a row that is still as Adyen
    /// spells it. In euros or yen, an amount with three decimals always needs the option.
    fn decimal_mark(&self, cell: &str, currency: Currency) -> Option<DecimalMark> {
        let is_adyens_spelling = || {
            currency.decimals() == 3
                && self.format.has_commas
                && amount::is_plain(cell, currency)
                && date::is_plain(self.cells.get(CREATION_DATE))
        };
        let given = self.format.options.decimal_mark;
        given.or_else(|| is_adyens_spelling().then_some(DecimalMark::Point))
    }
}
