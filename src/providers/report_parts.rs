//! What the readers of settlement reports have in common: a report of another kind is refused by
//! name, and the rows are stored in parts.

use std::collections::BTreeMap;
use std::io::{Cursor, Read};

use serde::{Deserialize, Serialize};
use serde_json::value::to_raw_value;

use super::csv_file::{Cells, Columns, CsvFile, Error, ReadOptions};
use super::json::Object;
use super::lines::name_by_content;
use super::settlement::{KeepPart, MOST_LINES_A_PAGE, ReportPart};
use crate::domain::failure::Failure;
use crate::domain::settlement::facts::SettlementFacts;

/// The key under which a part stands in its stored page.
const REPORT: &str = "report";
/// So much of a file is looked at to say which other report it is.
const TOP_BYTES: u64 = 64 * 1024;
/// A file that mixes many sub-accounts gets smaller parts, so that memory stays bounded.
const MOST_WAITING_LINES: usize = 20 * MOST_LINES_A_PAGE;

pub const ADYEN_SETTLEMENT: &str = "Adyen's Settlement details report";
pub const PADDLE_RECONCILIATION: &str = "Paddle's payout reconciliation report";

/// The reports that can be taken for one another, each with columns that give it away.
const KNOWN_REPORTS: &[(&str, &[&str])] = &[
    (
        "Adyen's Payment accounting report, which `reconcile` reads",
        &["Record Type", "Psp Reference"],
    ),
    (ADYEN_SETTLEMENT, &["Net Debit (NC)", "Psp Reference"]),
    (
        PADDLE_RECONCILIATION,
        &["remittance_reference", "balance_movement_type"],
    ),
    ("one of Stripe's reports", &["balance_transaction_id"]),
];

/// Opens a file that must be the report with this name.
pub fn open<'a>(
    file: &'a mut dyn Read,
    name: &str,
    columns: &Columns,
) -> Result<CsvFile<'a>, Error> {
    let mut top = Vec::new();
    (&mut *file).take(TOP_BYTES).read_to_end(&mut top)?;

    let problem = match CsvFile::open(Cursor::new(top.clone()).chain(file), columns) {
        Err(Error::File(problem)) => problem,
        opened => return opened,
    };
    Err(Error::File(match name_of_report(&top) {
        Some(found) if found == name => problem,
        Some(found) => format!("it is {found}. Import {name}"),
        None => format!("it is not {name}: {problem}"),
    }))
}

fn name_of_report(top: &[u8]) -> Option<&'static str> {
    let has_columns = |required| {
        let columns = Columns {
            required,
            optional: &[],
        };
        CsvFile::open(top, &columns).is_ok()
    };
    let found = KNOWN_REPORTS
        .iter()
        .find(|(_, columns)| has_columns(columns));
    found.map(|(name, _)| *name)
}

/// A part as it stands in the inbox: the cells, and all else that their reading depends on.
#[derive(Serialize, Deserialize)]
pub struct StoredPart {
    pub options: ReadOptions,
    /// The file's cells are separated by commas, as the provider separates them.
    pub has_commas: bool,
    pub rows: Vec<StoredRow>,
}

#[derive(Serialize, Deserialize)]
pub struct StoredRow {
    pub cells: Cells,
    /// Counts the file's equal rows, from 1.
    pub occurrence: u32,
}

impl StoredRow {
    /// The file's check has passed each stored row, so only another release can fail on one.
    pub fn add_as_unreadable(&self, facts: &mut SettlementFacts, problem: String) {
        let json = serde_json::to_string(self).expect("plain fields serialise");
        facts.add_unreadable(&name_by_content(&json), &Failure::format(problem));
    }
}

impl StoredPart {
    /// `None` for a page that is no part of a report.
    pub fn read(page: &Object) -> Result<Option<Self>, Failure> {
        page.get(REPORT).optional(|part| {
            serde_json::from_str(part.raw()?.get())
                .map_err(|_| Failure::format("the stored rows of a report are damaged"))
        })
    }
}

/// Gathers a file's rows into parts, each of one sub-account.
pub struct Parts<'a> {
    keep: KeepPart<'a>,
    options: &'a ReadOptions,
    has_commas: bool,
    waiting: BTreeMap<Option<String>, WaitingRows>,
    waiting_lines: usize,
    has_rows: bool,
}

#[derive(Default)]
struct WaitingRows {
    rows: Vec<StoredRow>,
    line_count: usize,
}

impl<'a> Parts<'a> {
    pub fn new(keep: KeepPart<'a>, options: &'a ReadOptions, has_commas: bool) -> Self {
        Self {
            keep,
            options,
            has_commas,
            waiting: BTreeMap::new(),
            waiting_lines: 0,
            has_rows: false,
        }
    }

    /// Adds a row that gives `line_count` lines.
    pub fn add(
        &mut self,
        sub_account: Option<String>,
        row: StoredRow,
        line_count: usize,
    ) -> Result<(), Error> {
        let lines_so_far = self.waiting.get(&sub_account).map(|part| part.line_count);
        if self.waiting_lines >= MOST_WAITING_LINES {
            self.hand_on_all()?;
        } else if lines_so_far.unwrap_or(0) + line_count > MOST_LINES_A_PAGE {
            self.hand_on(sub_account.clone())?;
        }

        let part = self.waiting.entry(sub_account).or_default();
        part.rows.push(row);
        part.line_count += line_count;
        self.waiting_lines += line_count;
        self.has_rows = true;
        Ok(())
    }

    /// Hands on what is left. An empty report must not pass for one that was imported.
    pub fn finish(mut self) -> Result<(), Error> {
        if !self.has_rows {
            return Err(Error::File("it has a header, and no rows".to_owned()));
        }
        self.hand_on_all()
    }

    fn hand_on_all(&mut self) -> Result<(), Error> {
        while let Some(sub_account) = self.waiting.keys().next().cloned() {
            self.hand_on(sub_account)?;
        }
        Ok(())
    }

    fn hand_on(&mut self, sub_account: Option<String>) -> Result<(), Error> {
        let waiting = self.waiting.remove(&sub_account).unwrap_or_default();
        self.waiting_lines -= waiting.line_count;

        let part = StoredPart {
            options: self.options.clone(),
            has_commas: self.has_commas,
            rows: waiting.rows,
        };
        let answers = to_raw_value(&BTreeMap::from([(REPORT, part)]));
        Ok((self.keep)(ReportPart {
            sub_account,
            answers: answers.expect("plain fields serialise"),
        })?)
    }
}
