//! One `STMTRS`, or one `CCSTMTRS` of a card.

use chrono::NaiveDate;

use super::tags::Tag;
use super::transaction::Transaction;
use super::values;
use crate::providers::bank::collector::{Collector, Statement};
use crate::providers::bank::error::Error;
use crate::providers::csv_file::DecimalMark;

#[derive(Default)]
pub struct Stmtrs {
    line: u64,
    mark: Option<DecimalMark>,
    account: String,
    currency_code: String,
    first_day: Option<NaiveDate>,
    last_day: Option<NaiveDate>,
    is_in_ledger_balance: bool,
    ledger_balance: Option<Tag>,
    transaction: Option<Transaction>,
    /// From the first entry on.
    booked: Option<Statement>,
}

impl Stmtrs {
    pub fn new(line: u64, mark: Option<DecimalMark>) -> Self {
        Self {
            line,
            mark,
            ..Self::default()
        }
    }

    pub fn take(&mut self, tag: Tag, collector: &mut Collector) -> Result<(), Error> {
        match tag.name.as_str() {
            "STMTTRN" | "STMTTRNP" => {
                self.end_transaction(collector)?;
                self.transaction = Some(Transaction::new(&tag));
                return Ok(());
            }
            "/STMTTRN" | "/STMTTRNP" | "/BANKTRANLIST" | "/BANKTRANLISTP" => {
                return self.end_transaction(collector);
            }
            _ => {}
        }
        match &mut self.transaction {
            Some(transaction) => transaction.take(tag),
            None => self.take_own(tag),
        }
    }

    fn take_own(&mut self, tag: Tag) -> Result<(), Error> {
        match tag.name.as_str() {
            "ACCTID" | "CURDEF" if self.booked.is_some() => {
                let problem = format!("<{}> comes after the entries", tag.name);
                return Err(Error::at(tag.line, problem));
            }
            "ACCTID" => self.account = tag.text,
            "CURDEF" => self.currency_code = tag.text,
            // Some banks fill these with zeros. The entries give the period then.
            "DTSTART" => self.first_day = values::day(&tag),
            "DTEND" => self.last_day = values::day(&tag),
            "LEDGERBAL" => self.is_in_ledger_balance = true,
            "/LEDGERBAL" | "AVAILBAL" => self.is_in_ledger_balance = false,
            "BALAMT" if self.is_in_ledger_balance && !tag.text.is_empty() => {
                self.ledger_balance = Some(tag);
            }
            "TRNAMT" => return Err(Error::at(tag.line, "the amount is in no <STMTTRN>")),
            _ => {}
        }
        Ok(())
    }

    fn end_transaction(&mut self, collector: &mut Collector) -> Result<(), Error> {
        let Some(transaction) = self.transaction.take() else {
            return Ok(());
        };
        let mut statement = self.take_statement()?;
        match transaction.into_booking(statement.currency(), self.mark)? {
            Some(booking) => collector.book(&mut statement, booking)?,
            None => collector.leave_out_pending(),
        }
        self.booked = Some(statement);
        Ok(())
    }

    fn take_statement(&mut self) -> Result<Statement, Error> {
        if let Some(statement) = self.booked.take() {
            return Ok(statement);
        }
        let code = &self.currency_code;
        let currency = code
            .parse()
            .map_err(|problem| Error::in_value(self.line, "<CURDEF>", code, problem))?;
        Statement::new(self.line, &self.account, currency)
    }

    pub fn close(mut self, collector: &mut Collector) -> Result<(), Error> {
        self.end_transaction(collector)?;
        let mut statement = self.take_statement()?;
        if let Some(tag) = &self.ledger_balance {
            let balance = values::amount(tag, statement.currency(), self.mark)?;
            statement.summary.closing = Some(balance.amount());
        }
        for day in [self.first_day, self.last_day].into_iter().flatten() {
            statement.cover(day);
        }
        collector.close(statement)
    }

    /// Drops what has no end, since an amount in it may lack digits.
    pub fn close_cut_off(mut self, line: u64, collector: &mut Collector) -> Result<(), Error> {
        collector.cut_off(line, "the end of the statement")?;
        self.transaction = None;
        self.ledger_balance = None;
        self.close(collector)
    }
}
