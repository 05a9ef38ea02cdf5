//! Reads a CSV file row by row, as a provider wrote it or as a spreadsheet saved it: with any usual
//! separator and line end, a byte-order mark, a title above the header, and empty rows.
//!
//! Nothing is guessed. A cell with two meanings is refused, and the refusal names the option that
//! settles it.

pub mod amount;
mod cells;
pub mod date;
mod error;
mod header;
mod line_feeds;
mod options;
mod records;
mod rows;
mod zone;

pub use cells::Cells;
pub use error::Error;
pub use header::{Columns, SEPARATORS, is_same_name};
pub use line_feeds::LineFeeds;
pub use options::{DateOrder, DecimalMark, ReadOptions};
pub use records::{Record, Records};
pub use rows::CsvFile;
pub use zone::ZoneOffset;
