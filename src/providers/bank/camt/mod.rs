//! ISO 20022 statements (CAMT.053) and account reports (CAMT.052), of any version.

mod balances;
mod elements;
mod entry;
mod pagination;
mod statement;
mod values;

use elements::{Elements, Step};
use pagination::Pagination;
use statement::Stmt;

use super::collector::Collector;
use super::detect::FORMATS_ADVICE;
use super::error::Error;
use super::text::Text;

/// How the path of a statement ends. A bank can wrap the document in elements of its own.
const STATEMENT_PATHS: [&str; 2] = ["/BkToCstmrStmt/Stmt", "/BkToCstmrAcctRpt/Rpt"];
const NOTIFICATION_PATH: &str = "/BkToCstmrDbtCdtNtfctn";

pub fn read(text: Text, collector: &mut Collector) -> Result<(), Error> {
    let mut elements = Elements::new(text);
    let mut has_statement = false;
    let mut pagination = Pagination::default();

    loop {
        let step = elements.step()?;
        let element = elements.current();
        match step {
            Step::Opened if is_statement(&element.path) => {
                has_statement = true;
                if let Step::CutOff = read_statement(&mut elements, pagination, collector)? {
                    return Ok(());
                }
            }
            Step::Opened if element.path.ends_with(NOTIFICATION_PATH) => {
                let problem = "it is a notification (CAMT.054), whose payments a statement \
                               holds too. Download CAMT.053";
                return Err(Error::Unreadable(problem.to_owned()));
            }
            Step::Opened if element.path.ends_with("/Ntry") => {
                return Err(Error::at(element.line, "the entry is in no statement"));
            }
            // Where documents were joined, each has its own pages.
            Step::Opened if element.path.ends_with("/GrpHdr") => pagination = Pagination::default(),
            Step::Opened => {}
            Step::Closed => pagination.take(element),
            Step::End | Step::CutOff if !has_statement => {
                let problem = format!("it is XML or HTML with no CAMT statement. {FORMATS_ADVICE}");
                return Err(Error::Unreadable(problem));
            }
            Step::End => return Ok(()),
            Step::CutOff => return collector.cut_off(element.line, "the end of the XML"),
        }
    }
}

fn is_statement(path: &str) -> bool {
    STATEMENT_PATHS.iter().any(|end| path.ends_with(end))
}

/// Reads the statement that has just opened, and returns the step that ended it.
fn read_statement(
    elements: &mut Elements,
    pagination: Pagination,
    collector: &mut Collector,
) -> Result<Step, Error> {
    let own_path_length = elements.current().path.len();
    let mut statement = Stmt::new(elements.current(), pagination);

    loop {
        let step = elements.step()?;
        let element = elements.current();
        let path = &element.path[own_path_length..];
        match step {
            Step::Opened if path == "/Ntry" => statement.begin_entry(element.line),
            Step::Opened if path.ends_with("/Ntry") => {
                return Err(Error::at(element.line, "the entry is in another element"));
            }
            Step::Opened => {}
            Step::Closed if path.is_empty() => {
                statement.close(collector)?;
                return Ok(Step::Closed);
            }
            Step::Closed => statement.take(path, element, collector)?,
            Step::End | Step::CutOff => {
                collector.cut_off(element.line, "the end of the statement")?;
                statement.close(collector)?;
                return Ok(Step::CutOff);
            }
        }
    }
}
