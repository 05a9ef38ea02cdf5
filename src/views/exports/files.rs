//! The files of one export. They lie one after the other in a single temporary file.

use std::fs::File;
use std::io::{self, BufWriter, Read, Seek, SeekFrom, Write};

use crate::services::Error;
use crate::views::spreadsheet::DecimalMark;

const USUAL_ROW_BYTES: usize = 512;

pub struct Files {
    spool: BufWriter<File>,
    length: u64,
    /// Where each file begins.
    starts: Vec<u64>,
    stem: String,
    extension: &'static str,
    /// What the reader should know, such as what was left out.
    pub notes: Vec<String>,
}

/// An export as one file, ready to be read from its start.
pub struct Download {
    pub name: String,
    pub file: File,
    pub length: u64,
}

impl Files {
    /// It has one file, which is empty.
    pub(super) fn new(stem: String, extension: &'static str) -> Result<Self, Error> {
        Ok(Self {
            spool: BufWriter::new(tempfile::tempfile().map_err(cannot_spool)?),
            length: 0,
            starts: vec![0],
            stem,
            extension,
            notes: Vec::new(),
        })
    }

    pub(super) fn begin_next(&mut self) {
        self.starts.push(self.length);
    }

    pub(super) fn write(&mut self, text: impl AsRef<[u8]>) -> Result<(), Error> {
        let bytes = text.as_ref();
        self.length += bytes.len() as u64;
        self.spool.write_all(bytes).map_err(cannot_spool)
    }

    /// Writes one row of CSV.
    pub(super) fn write_row(&mut self, mark: DecimalMark, cells: &[&str]) -> Result<(), Error> {
        // A writer for each row, since one that kept rows back could not tell where a file ends.
        let mut row = csv::WriterBuilder::new()
            .delimiter(mark.delimiter())
            .terminator(csv::Terminator::CRLF)
            .buffer_capacity(USUAL_ROW_BYTES)
            .from_writer(Vec::new());
        row.write_record(cells).expect("memory takes any row");
        self.write(row.into_inner().expect("memory takes any row"))
    }

    pub fn count(&self) -> usize {
        self.starts.len()
    }

    /// Copies the file with this index, from 0.
    pub fn copy(&mut self, index: usize, sink: &mut impl Write) -> io::Result<()> {
        let start = self.starts[index];
        let end = self.starts.get(index + 1).copied().unwrap_or(self.length);

        self.spool.seek(SeekFrom::Start(start))?;
        io::copy(&mut self.spool.get_ref().take(end - start), sink)?;
        Ok(())
    }

    /// The one file, or a ZIP of several.
    pub fn into_download(mut self) -> Result<Download, Error> {
        let (extension, file) = match self.count() {
            1 => (self.extension, self.spool.into_inner().map_err(Into::into)),
            _ => ("zip", self.zip()),
        };
        let mut file = file.map_err(cannot_spool)?;

        let length = file.seek(SeekFrom::End(0)).map_err(cannot_spool)?;
        file.rewind().map_err(cannot_spool)?;
        let name = format!("{}.{extension}", self.stem);
        Ok(Download { name, file, length })
    }

    fn zip(&mut self) -> io::Result<File> {
        let mut archive = rawzip::ZipArchiveWriter::new(BufWriter::new(tempfile::tempfile()?));
        for index in 0..self.count() {
            let name = format!("{}-{}.{}", self.stem, index + 1, self.extension);
            let started = archive.new_file(&name).start();
            let (mut entry, checksum) = started.map_err(io::Error::other)?;

            let mut contents = checksum.wrap(&mut entry);
            self.copy(index, &mut contents)?;
            let (_, descriptor) = contents.finish().map_err(io::Error::other)?;
            entry.finish(descriptor).map_err(io::Error::other)?;
        }
        Ok(archive.finish().map_err(io::Error::other)?.into_inner()?)
    }
}

fn cannot_spool(error: io::Error) -> Error {
    let folder = std::env::temp_dir();
    Error::Refused(format!(
        "cannot write the export to {}: {error}. TMPDIR names another folder",
        folder.display()
    ))
}
