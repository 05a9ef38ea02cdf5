//! Bank statements, in the formats that banks offer.

mod bai2;
mod camt053;
mod csv_file;
mod mt940;
mod ofx;

use chrono::NaiveDate;

use super::bank::{BankEntry, FIRST_BALANCE};
use super::books::Books;
use super::calendar::day_of;
use crate::testkit::provider::story::decimal;

/// The sort code of a bank that does not exist.
const BANK_CODE: &str = "99999999";

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum StatementFormat {
    Camt053,
    Mt940,
    Ofx,
    Bai2,
    /// With the columns Date, Counterparty, Description, Reference, Amount, Currency and Balance
    Csv,
}

impl StatementFormat {
    pub const ALL: [Self; 5] = [Self::Camt053, Self::Mt940, Self::Ofx, Self::Bai2, Self::Csv];

    pub fn extension(self) -> &'static str {
        match self {
            Self::Camt053 => "xml",
            Self::Mt940 => "sta",
            Self::Ofx => "ofx",
            Self::Bai2 => "bai2",
            Self::Csv => "csv",
        }
    }
}

/// Some days of one bank account.
#[derive(Clone, Debug)]
pub struct Statement {
    pub iban: String,
    pub currency: &'static str,
    pub first_day: NaiveDate,
    pub last_day: NaiveDate,
    /// The balance before the first day.
    pub opening: i64,
    /// Oldest first.
    pub entries: Vec<BankEntry>,
}

impl Books {
    /// The statement of the account in this currency. It has both days, as far as they have passed.
    pub fn statement(
        &self,
        currency: &'static str,
        first_day: NaiveDate,
        last_day: NaiveDate,
    ) -> Statement {
        let mut statement = Statement {
            iban: iban(self.period().seed, currency),
            currency,
            first_day,
            last_day,
            opening: FIRST_BALANCE,
            entries: Vec::new(),
        };
        for entry in self
            .bank_entries()
            .filter(|entry| entry.currency == currency)
        {
            if entry.booked_on() < first_day {
                statement.opening += entry.amount;
            } else if entry.booked_on() <= last_day {
                statement.entries.push(entry.clone());
            }
        }
        statement
    }

    /// A statement of each account, from the start until now.
    pub fn statements(&self) -> Vec<Statement> {
        let first_day = day_of(self.period().start);
        let today = day_of(self.now());
        let currencies = self.currencies().into_iter();
        currencies
            .map(|currency| self.statement(currency, first_day, today))
            .collect()
    }
}

impl Statement {
    pub fn closing(&self) -> i64 {
        self.opening + self.entries.iter().map(|entry| entry.amount).sum::<i64>()
    }

    pub fn write(&self, format: StatementFormat) -> String {
        match format {
            StatementFormat::Camt053 => camt053::write(self),
            StatementFormat::Mt940 => mt940::write(self),
            StatementFormat::Ofx => ofx::write(self),
            StatementFormat::Bai2 => bai2::write(self),
            StatementFormat::Csv => csv_file::write(self),
        }
    }

    /// In major units.
    fn decimal(&self, amount: i64) -> String {
        decimal(self.currency, amount)
    }

    /// The bank's name for this statement.
    fn id(&self) -> String {
        let [first, last] = [self.first_day, self.last_day].map(|day| day.format("%y%m%d"));
        format!("{first}-{last}")
    }
}

impl BankEntry {
    fn bank_id(&self) -> String {
        format!("B{}{:05}", self.booked_on().format("%y%m%d"), self.number)
    }

    /// The purpose, and then the reference if there is one.
    fn text(&self) -> String {
        match &self.reference {
            Some(reference) => format!("{} {reference}", self.purpose),
            None => self.purpose.to_owned(),
        }
    }
}

fn iban(seed: u64, currency: &str) -> String {
    let name = format!("{seed} {currency}");
    let account = format!("{BANK_CODE}{:010}", crc32fast::hash(name.as_bytes()));
    // The check digits make the whole 1 modulo 97, with `DE` as 1314 and moved to the end.
    let digits: u128 = format!("{account}131400").parse().expect("24 digits");
    format!("DE{:02}{account}", 98 - digits % 97)
}

/// Text for XML or SGML.
fn escaped(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;")
}
