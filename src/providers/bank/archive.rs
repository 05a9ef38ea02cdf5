//! A ZIP of CAMT files, as banks deliver them. Nothing is written to disk.

use std::fmt::Display;
use std::io::Read;

use flate2::read::DeflateDecoder;
use rawzip::{CompressionMethod, RECOMMENDED_BUFFER_SIZE, ZipArchive};

use super::camt;
use super::collector::{Collector, MOST_STATEMENTS};
use super::detect::{FORMATS_ADVICE, Top};
use super::error::{Error, quoted};
use super::options::{MAX_FILE_BYTES, Options};
use super::statement::Format;
use super::text::{File, Text};

pub fn read(
    file: &mut dyn File,
    options: &Options,
    collector: &mut Collector,
) -> Result<(), Error> {
    let mut buffer = vec![0; RECOMMENDED_BUFFER_SIZE];
    let archive = ZipArchive::from_seekable(file, &mut buffer).map_err(damaged)?;

    let mut budget = Budget::default();
    let mut listing = archive.entries(&mut buffer);
    while let Some(listed) = listing.next_entry().map_err(damaged)? {
        budget.spend(
            listed.uncompressed_size_hint(),
            listed.compressed_size_hint(),
        )?;
        if is_part_of_workbook(listed.file_path().as_ref()) {
            let problem = format!("it is a spreadsheet's workbook. {FORMATS_ADVICE}");
            return Err(Error::Unreadable(problem));
        }
    }
    if budget.files != archive.entries_hint() {
        return Err(damaged("its list of files is not whole"));
    }

    let mut listing = archive.entries(&mut buffer);
    while let Some(listed) = listing.next_entry().map_err(damaged)? {
        let name = String::from_utf8_lossy(listed.file_path().as_ref()).into_owned();
        if listed.is_dir() || is_clutter(&name) {
            continue;
        }

        let packed = archive.get_entry(listed.wayfinder()).map_err(damaged)?;
        let unpacked: Box<dyn Read> = match listed.compression_method() {
            CompressionMethod::STORE => Box::new(packed.reader()),
            CompressionMethod::DEFLATE => Box::new(DeflateDecoder::new(packed.reader())),
            _ => return Err(damaged("it is packed by a rare method")),
        };
        // This fails on a wrong checksum, and past the size that the budget has counted.
        let verified = packed.verifying_reader(unpacked);
        read_member(verified, options, collector).map_err(|error| in_member(&name, error))?;
    }
    Ok(())
}

/// What the list of files promises. It is checked before anything is unpacked.
#[derive(Default)]
struct Budget {
    files: u64,
    bytes: u64,
}

impl Budget {
    /// The packed size counts too, since many files can name the same packed bytes.
    fn spend(&mut self, unpacked_bytes: u64, packed_bytes: u64) -> Result<(), Error> {
        self.files += 1;
        self.bytes = self.bytes.saturating_add(unpacked_bytes.max(packed_bytes));
        if self.bytes > MAX_FILE_BYTES {
            return Err(Error::too_large("the content of the ZIP", MAX_FILE_BYTES));
        }
        if self.files > MOST_STATEMENTS as u64 {
            let problem = format!("the ZIP has over {MOST_STATEMENTS} files");
            return Err(Error::Unreadable(problem));
        }
        Ok(())
    }
}

fn read_member(
    mut member: impl Read,
    options: &Options,
    collector: &mut Collector,
) -> Result<(), Error> {
    let top = Top::read(&mut member)?;
    if top.is_zip() || !matches!(top.format(options), Ok(Format::Camt053)) {
        let problem = "it is not CAMT. Unpack the ZIP, and import its statements one by one";
        return Err(Error::Unreadable(problem.to_owned()));
    }
    let encoding = top.encoding(Format::Camt053, options);
    let decoded = encoding.decode(top.bytes().chain(member));
    camt::read(Text::new(decoded), collector)
}

fn is_part_of_workbook(name: &[u8]) -> bool {
    name == b"[Content_Types].xml" || name == b"mimetype"
}

/// What macOS adds when it packs a folder.
fn is_clutter(name: &str) -> bool {
    name.starts_with("__MACOSX/") || name.ends_with(".DS_Store")
}

fn in_member(name: &str, error: Error) -> Error {
    let name = quoted(name);
    match error {
        Error::Unreadable(problem) => Error::Unreadable(format!("{name} in the ZIP: {problem}")),
        Error::Unbalanced(problem) => Error::Unbalanced(format!("{name} in the ZIP: {problem}")),
        Error::Io(cause) => damaged(format!("{name}: {cause}")),
        Error::Stopped => Error::Stopped,
    }
}

fn damaged(cause: impl Display) -> Error {
    Error::Unreadable(format!(
        "the ZIP is damaged or has a password ({cause}). Download it again, or unpack it first"
    ))
}
