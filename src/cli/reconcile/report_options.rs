//! The options of each command that reads a CSV file.

use std::path::PathBuf;

use crate::domain::words::UnknownWord;
use crate::providers::csv_file::{DateOrder, DecimalMark, ReadOptions, ZoneOffset};
use crate::services::reconcile::report::ReportFile;

/// Only a file that is refused needs one of these, and the refusal names it.
#[derive(clap::Args)]
pub struct ReportOptions {
    /// With --file: what stands before the decimals, point or comma. It settles an amount like
    /// 12.345
    #[arg(long, value_name = "MARK", requires = "file", value_parser = parse_decimal_mark)]
    decimal_mark: Option<DecimalMark>,
    /// With --file: the order of day, month and year, as dmy, mdy or ymd. It settles a date like
    /// 03/04/2026
    #[arg(long, value_name = "ORDER", requires = "file")]
    date_order: Option<DateOrder>,
    /// With --file: what a zone stands for, like CST=-06:00. An offset alone is for rows without a
    /// zone
    #[arg(
        long,
        value_name = "ZONE=OFFSET",
        requires = "file",
        allow_hyphen_values = true
    )]
    zone_offset: Vec<ZoneOffset>,
}

impl ReportOptions {
    /// The file at `path`, to be read with these options.
    pub fn for_file(&self, path: PathBuf) -> ReportFile {
        let options = ReadOptions {
            decimal_mark: self.decimal_mark,
            date_order: self.date_order,
            zone_offsets: self.zone_offset.clone(),
        };
        ReportFile { path, options }
    }
}

/// Takes the mark itself, or its name.
fn parse_decimal_mark(text: &str) -> Result<DecimalMark, UnknownWord> {
    match text {
        "." => Ok(DecimalMark::Point),
        "," => Ok(DecimalMark::Comma),
        word => word.parse(),
    }
}
