//! What the user says of a bank's files.

use super::layout::CsvLayout;
use super::statement::Format;
use super::text::Encoding;
use crate::providers::csv_file::DecimalMark;

/// A larger file is refused before any of it is read. So is a ZIP that unpacks to more.
pub const MAX_FILE_BYTES: u64 = 256 << 20;

/// Refusals name `encoding`, `decimal_mark` and `csv` as keys of `[bank_accounts.NAME]`.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Without it, the content tells the format.
    pub format: Option<Format>,
    /// Reads a file that does not add up or is cut off, and says so in the summary.
    pub accept_unbalanced: bool,
    /// For a file of any format that is not in UTF-8 and does not say so.
    pub encoding: Option<Encoding>,
    /// For OFX and CSV, where an amount such as `1,234` has two meanings.
    pub decimal_mark: Option<DecimalMark>,
    /// Without it, CSV is refused.
    pub csv: Option<CsvLayout>,
}
