//! SWIFT's MT940. A statement runs from an opening balance to a closing one.

mod fields;
mod information;
mod values;

use fields::{Field, Fields, Tag};
use information::Information;
use values::Movement;

use super::collector::{Booking, Collector, Statement};
use super::error::Error;
use super::reference::Reference;
use super::text::{LARGEST_PIECE, Text, too_long};

const CLOSING_BALANCE: &str = "the closing balance :62F:";

pub fn read(text: Text, collector: &mut Collector) -> Result<(), Error> {
    let mut fields = Fields::new(text);
    let mut reader = Reader::default();
    while let Some(field) = fields.next_field()? {
        reader.take(&field, collector)?;
    }

    let last_line = fields.line();
    reader.end_cut_off_statement(last_line, collector)?;
    if reader.expects_statement {
        collector.cut_off(last_line, "the rest of the last statement")?;
    }
    Ok(())
}

/// An entry whose text may still follow.
struct OpenEntry {
    line: u64,
    movement: Movement,
    information: Information,
}

#[derive(Default)]
struct Reader {
    account: String,
    statement: Option<Statement>,
    entry: Option<OpenEntry>,
    /// A message has begun.
    expects_statement: bool,
}

impl Reader {
    fn take(&mut self, field: &Field, collector: &mut Collector) -> Result<(), Error> {
        match field.tag {
            Tag::Start => self.expects_statement = true,
            Tag::Account => {
                self.end_cut_off_statement(field.line, collector)?;
                self.account.clone_from(&field.text);
                self.expects_statement = true;
            }
            Tag::Opening | Tag::PageOpening => {
                self.end_cut_off_statement(field.line, collector)?;
                self.begin_statement(field)?;
            }
            Tag::Entry => {
                self.end_entry(collector)?;
                self.begin_entry(field)?;
            }
            Tag::Information => self.add_information(field)?,
            Tag::Closing | Tag::PageClosing => self.end_statement(field, collector)?,
            Tag::FloorLimit => {
                let problem = "it is an interim report (MT942), whose entries are not final. \
                               Download MT940";
                return Err(Error::at(field.line, problem));
            }
        }
        Ok(())
    }

    fn begin_statement(&mut self, field: &Field) -> Result<(), Error> {
        let opening = values::balance(field)?;
        let mut statement = Statement::new(field.line, &self.account, opening.amount.currency())?;
        statement.summary.opening = Some(opening.amount.amount());
        statement.summary.start.day = Some(opening.day);
        statement.summary.start.is_page_break = field.tag == Tag::PageOpening;

        self.statement = Some(statement);
        self.expects_statement = false;
        Ok(())
    }

    fn begin_entry(&mut self, field: &Field) -> Result<(), Error> {
        let Some(statement) = &self.statement else {
            return Err(no_opening_balance(field));
        };
        self.entry = Some(OpenEntry {
            line: field.line,
            movement: values::movement(field, statement.currency())?,
            information: Information::default(),
        });
        Ok(())
    }

    /// After the closing balance it is about the whole statement, and is passed over.
    fn add_information(&mut self, field: &Field) -> Result<(), Error> {
        let Some(entry) = &mut self.entry else {
            return Ok(());
        };
        entry.information.add(&field.text);
        if entry.information.bytes() > LARGEST_PIECE {
            return Err(too_long(entry.line));
        }
        Ok(())
    }

    fn end_entry(&mut self, collector: &mut Collector) -> Result<(), Error> {
        let (Some(entry), Some(statement)) = (self.entry.take(), &mut self.statement) else {
            return Ok(());
        };
        let mut reference = Reference::default();
        entry.information.add_to(&mut reference);
        for text in &entry.movement.references {
            reference.add(text);
        }

        let booking = Booking {
            line: entry.line,
            day: entry.movement.day,
            amount: entry.movement.amount,
            reference,
        };
        collector.book(statement, booking)
    }

    fn end_statement(&mut self, field: &Field, collector: &mut Collector) -> Result<(), Error> {
        self.end_entry(collector)?;
        let Some(mut statement) = self.statement.take() else {
            return Err(no_opening_balance(field));
        };
        let closing = values::balance(field)?;
        statement.summary.closing = Some(statement.amount_of(field.line, closing.amount)?);
        statement.summary.end.day = Some(closing.day);
        statement.summary.end.is_page_break = field.tag == Tag::PageClosing;

        statement.cover(closing.day);
        statement.cover_after_opening();
        collector.close(statement)
    }

    fn end_cut_off_statement(&mut self, line: u64, collector: &mut Collector) -> Result<(), Error> {
        self.end_entry(collector)?;
        let Some(mut statement) = self.statement.take() else {
            return Ok(());
        };
        collector.cut_off(line, CLOSING_BALANCE)?;
        statement.cover_after_opening();
        collector.close(statement)
    }
}

fn no_opening_balance(field: &Field) -> Error {
    Error::at(field.line, "no opening balance :60F: comes before it")
}
