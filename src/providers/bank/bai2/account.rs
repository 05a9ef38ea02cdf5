//! One account on one day: a record `03`, and the entries `16` that follow it.

use chrono::NaiveDate;

use super::checksum::Checksum;
use super::records::Record;
use super::values;
use crate::domain::money::Currency;
use crate::providers::bank::collector::{Booking, Collector, Statement};
use crate::providers::bank::error::Error;
use crate::providers::bank::reference::Reference;

const OPENING_LEDGER: u16 = 10;
const CLOSING_LEDGER: u16 = 15;
/// A remark, which carries no money.
const NON_MONETARY: u16 = 890;

/// What a record `02` says of all its accounts.
pub struct GroupHeader {
    day: NaiveDate,
    currency: Currency,
    /// It is an interim report of the same day, so its entries can still change.
    is_interim: bool,
}

impl GroupHeader {
    pub fn read(record: &mut Record) -> Result<Self, Error> {
        // The receiver and the sender.
        record.skip_fields(2);
        let status = record.field();
        if !matches!(status.as_str(), "" | "1") {
            let problem = "is not 1. A deletion (2), a correction (3) or a test (4) is not read";
            return Err(Error::in_value(
                record.line,
                "the group status",
                &status,
                problem,
            ));
        }
        let day = values::day(record)?;
        // The time.
        record.skip_fields(1);
        let currency = values::currency(record, "USD")?;

        Ok(Self {
            day,
            currency,
            is_interim: record.field() == "3",
        })
    }
}

pub struct Account {
    pub statement: Statement,
    pub checksum: Checksum,
    day: NaiveDate,
    is_interim: bool,
}

impl Account {
    pub fn read(record: &mut Record, group: &GroupHeader) -> Result<Self, Error> {
        let number = record.field();
        let currency = values::currency(record, group.currency.code())?;
        let mut account = Self {
            statement: Statement::new(record.line, &number, currency)?,
            checksum: Checksum::beginning_with(record),
            day: group.day,
            is_interim: group.is_interim,
        };
        if !group.is_interim {
            account.statement.cover(group.day);
        }

        while let Some(field) = record.next_field() {
            // Banks differ in how many empty fields they write after a balance.
            if !field.is_empty() {
                account.read_balance(values::type_code(record.line, &field)?, record)?;
            }
        }
        Ok(account)
    }

    fn read_balance(&mut self, code: u16, record: &mut Record) -> Result<(), Error> {
        let amount = values::amount(record, self.statement.currency())?;
        let amount = amount.map(|money| money.amount());
        // The number of items.
        record.skip_fields(1);
        values::skip_funds(record)?;

        self.checksum.total += i128::from(amount.unwrap_or(0));
        match code {
            _ if self.is_interim => {}
            OPENING_LEDGER => self.statement.summary.opening = amount,
            CLOSING_LEDGER => self.statement.summary.closing = amount,
            _ => {}
        }
        Ok(())
    }

    pub fn read_entry(
        &mut self,
        mut record: Record,
        collector: &mut Collector,
    ) -> Result<(), Error> {
        let line = record.line;
        let code = values::type_code(line, &record.field())?;
        let size = values::amount(&mut record, self.statement.currency())?;
        self.checksum.lines += record.lines;
        self.checksum.total += i128::from(size.map_or(0, |money| money.amount()));
        if code == NON_MONETARY {
            return Ok(());
        }

        let size = size.filter(|size| size.amount() >= 0 && !record.may_be_cut_off());
        let Some(size) = size else {
            return Err(Error::at(
                line,
                "the amount is missing, negative or cut off",
            ));
        };
        // The codes from 920 are for each bank to define, but have a fixed direction.
        let amount = match code {
            100..=399 | 920..=959 => size,
            400..=699 | 960..=999 => -size,
            _ => {
                let problem = format!("the type code {code:03} is neither a credit nor a debit");
                return Err(Error::at(line, problem));
            }
        };
        if self.is_interim {
            collector.leave_out_pending();
            return Ok(());
        }

        values::skip_funds(&mut record)?;
        let bank_reference = record.field();
        let customer_reference = record.field();
        let mut reference = Reference::default();
        for text in [record.into_text(), customer_reference, bank_reference] {
            reference.add(&text);
        }

        let booking = Booking {
            line,
            day: self.day,
            amount,
            reference,
        };
        collector.book(&mut self.statement, booking)
    }
}
