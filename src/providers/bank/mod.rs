//! Reads a bank's statements as a stream: CAMT.053, MT940, OFX, BAI2 and CSV.
//!
//! Each format's reader hands its entries to a [`Collector`], which adds them up and holds them
//! against the balances. Nothing is guessed: a refusal names its line and what settles it.

// The interface.
mod error;
mod layout;
mod options;
mod statement;

// The formats.
mod archive;
mod bai2;
mod camt;
mod csv;
mod detect;
mod mt940;
mod ofx;

// What they share.
mod amounts;
mod chain;
mod collector;
mod pages;
mod reference;
mod text;

#[cfg(test)]
pub(super) mod tests;

use std::io::{Read, Seek, SeekFrom};
use std::ops::ControlFlow;

pub use chain::Chain;
use collector::Collector;
use detect::Top;
pub use error::Error;
pub use layout::CsvLayout;
pub use options::{MAX_FILE_BYTES, Options};
pub use pages::join_pages;
pub use statement::{Entry, Format, StatementSummary, Summary};
pub use text::Encoding;
use text::Source;

/// Hands each booked entry to `each`, in the order of the file. It blocks, and its memory does not
/// grow with the file.
///
/// A statement is checked at its end, so entries are handed on before an error is known. **After an
/// error, throw away all that `each` was given.** If `each` breaks, the error is [`Error::Stopped`].
pub fn read(
    mut file: impl Read + Seek,
    options: &Options,
    mut each: impl FnMut(Entry) -> ControlFlow<()>,
) -> Result<Summary, Error> {
    let size = file.seek(SeekFrom::End(0))?;
    if size > MAX_FILE_BYTES {
        return Err(Error::too_large("the file", MAX_FILE_BYTES));
    }
    file.rewind()?;
    let top = Top::read(&mut file)?;
    let mut collector = Collector::new(options.accept_unbalanced, &mut each);

    if top.is_zip() {
        archive::read(&mut file, options, &mut collector)?;
        return collector.into_summary(Format::Camt053);
    }

    let format = top.format(options)?;
    let mut source = Source::new(&mut file, top.encoding(format, options));
    match format {
        Format::Camt053 => camt::read(source.text()?, &mut collector)?,
        Format::Mt940 => mt940::read(source.text()?, &mut collector)?,
        Format::Ofx => ofx::read(&mut source, options.decimal_mark, &mut collector)?,
        Format::Bai2 => bai2::read(source.text()?, &mut collector)?,
        Format::Csv => csv::read(&mut source, options, &mut collector)?,
    }
    collector.into_summary(format)
}
