//! OFX 1 and 2, also sold as QFX and QBO. It has no opening balance, so nothing can be added up.

mod statement;
mod tags;
mod transaction;
mod values;

use statement::Stmtrs;
use tags::{Tag, Tags};

use super::amounts::MarkSurvey;
use super::collector::Collector;
use super::error::Error;
use super::text::Source;
use crate::providers::csv_file::DecimalMark;

pub fn read(
    source: &mut Source,
    given_mark: Option<DecimalMark>,
    collector: &mut Collector,
) -> Result<(), Error> {
    let mark = match given_mark {
        Some(mark) => Some(mark),
        None => mark_shown_by(source)?,
    };
    let mut tags = Tags::new(source.text()?)?;
    let mut statement: Option<Stmtrs> = None;
    let mut is_in_document = false;

    while let Some(tag) = tags.next_tag()? {
        match tag.name.as_str() {
            "OFX" => is_in_document = true,
            "/OFX" => is_in_document = false,
            "STMTRS" | "CCSTMTRS" => {
                if let Some(unclosed) = statement.replace(Stmtrs::new(tag.line, mark)) {
                    unclosed.close_cut_off(tag.line, collector)?;
                }
            }
            "/STMTRS" | "/CCSTMTRS" => {
                if let Some(finished) = statement.take() {
                    finished.close(collector)?;
                }
            }
            _ => match &mut statement {
                Some(statement) => statement.take(tag, collector)?,
                None => check_outside_of_statements(&tag)?,
            },
        }
    }

    match statement {
        Some(unclosed) => unclosed.close_cut_off(tags.line(), collector),
        None if is_in_document => collector.cut_off(tags.line(), "</OFX>"),
        None => Ok(()),
    }
}

fn mark_shown_by(source: &mut Source) -> Result<Option<DecimalMark>, Error> {
    let mut tags = Tags::new(source.text()?)?;
    let mut survey = MarkSurvey::default();
    while let Some(tag) = tags.next_tag()? {
        if matches!(tag.name.as_str(), "TRNAMT" | "BALAMT") {
            survey.observe(&tag.text);
        }
    }
    Ok(survey.settled())
}

fn check_outside_of_statements(tag: &Tag) -> Result<(), Error> {
    let problem = match tag.name.as_str() {
        "INVSTMTRS" => "it is the statement of an investment account, which is not read",
        "STMTTRN" => "the entry is in no statement of a bank account or card",
        "SEVERITY" if tag.text == "ERROR" => "the bank reports an error. Download the file again",
        _ => return Ok(()),
    };
    Err(Error::at(tag.line, problem))
}
