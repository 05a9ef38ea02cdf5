//! A file as text, read in pieces of bounded size.

use std::io::{self, BufRead, BufReader, Read, Seek};

use encoding_rs_io::DecodeReaderBytesBuilder;
use serde::{Deserialize, Serialize};

use super::error::Error;
use crate::providers::csv_file::LineFeeds;

/// In bytes: the most that a line, an element, or a field with its further lines can have.
pub const LARGEST_PIECE: usize = 256 * 1024;

/// An encoding by one of its usual names, such as `windows-1252`, `shift_jis` or `utf-16le`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "&str")]
pub struct Encoding(&'static encoding_rs::Encoding);

impl Encoding {
    pub(super) const UTF_8: Self = Self(encoding_rs::UTF_8);

    /// The encoding that a file names in its own first line, which was read as ASCII. So it cannot
    /// be UTF-16, whatever it says.
    pub(super) fn declared(name: &str) -> Option<Self> {
        let encoding = encoding_rs::Encoding::for_label(name.as_bytes())?;
        Some(Self(encoding.output_encoding()))
    }

    /// Every line end reads as `\n`, and a byte that is no character as `�`. A byte-order mark
    /// overrules the encoding.
    pub(super) fn decode<'a>(self, bytes: impl Read + 'a) -> Box<dyn Read + 'a> {
        let text = DecodeReaderBytesBuilder::new()
            .encoding(Some(self.0))
            .bom_override(true)
            .strip_bom(true)
            .build(bytes);
        Box::new(LineFeeds::new(text))
    }
}

impl TryFrom<String> for Encoding {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        match encoding_rs::Encoding::for_label_no_replacement(name.as_bytes()) {
            Some(encoding) => Ok(Self(encoding)),
            None => Err(format!(
                "{name:?} is not an encoding such as \"windows-1252\" or \"shift_jis\""
            )),
        }
    }
}

impl From<Encoding> for &str {
    fn from(encoding: Encoding) -> Self {
        encoding.0.name()
    }
}

pub trait File: Read + Seek {}

impl<T: Read + Seek> File for T {}

/// A file that can be read more than once.
pub struct Source<'a> {
    file: &'a mut dyn File,
    encoding: Encoding,
}

impl<'a> Source<'a> {
    pub fn new(file: &'a mut dyn File, encoding: Encoding) -> Self {
        Self { file, encoding }
    }

    /// Starts at the top.
    pub fn decoded(&mut self) -> io::Result<Box<dyn Read + '_>> {
        self.file.rewind()?;
        Ok(self.encoding.decode(&mut *self.file))
    }

    /// Starts at the top.
    pub fn text(&mut self) -> io::Result<Text<'_>> {
        self.decoded().map(Text::new)
    }
}

/// Text that counts its lines, and fails when one piece of it grows too large.
pub struct Text<'a> {
    reader: BufReader<Box<dyn Read + 'a>>,
    line: u64,
    piece_line: u64,
    piece_bytes: usize,
}

pub struct Line {
    /// Counted from 1.
    pub number: u64,
    /// Without its line end.
    pub text: String,
}

impl<'a> Text<'a> {
    pub fn new(decoded: Box<dyn Read + 'a>) -> Self {
        Self {
            reader: BufReader::new(decoded),
            line: 1,
            piece_line: 1,
            piece_bytes: 0,
        }
    }

    /// The line of the next character.
    pub fn line(&self) -> u64 {
        self.line
    }

    pub fn start_piece(&mut self) {
        self.piece_line = self.line;
        self.piece_bytes = 0;
    }

    /// The refusal, if the size of the piece is why a read has failed.
    pub fn oversized_piece(&self) -> Option<Error> {
        (self.piece_bytes > LARGEST_PIECE).then(|| too_long(self.piece_line))
    }

    /// Reads past the next `end`, and returns what stood before it. `None` at the end of the file.
    pub fn until(&mut self, end: u8) -> Result<Option<String>, Error> {
        let mut bytes = Vec::new();
        match self.read_until(end, &mut bytes) {
            Ok(0) => return Ok(None),
            Ok(_) => {}
            Err(error) => return Err(self.oversized_piece().unwrap_or(Error::Io(error))),
        }
        bytes.pop_if(|last| *last == end);
        Ok(Some(String::from_utf8_lossy(&bytes).into_owned()))
    }

    pub fn next_line(&mut self) -> Result<Option<Line>, Error> {
        self.start_piece();
        let number = self.line;
        let text = self.until(b'\n')?;
        Ok(text.map(|text| Line { number, text }))
    }
}

impl BufRead for Text<'_> {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        if self.piece_bytes > LARGEST_PIECE {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        self.reader.fill_buf()
    }

    fn consume(&mut self, count: usize) {
        let taken = &self.reader.buffer()[..count];
        self.line += taken.iter().filter(|byte| **byte == b'\n').count() as u64;
        self.piece_bytes += count;
        self.reader.consume(count);
    }
}

impl Read for Text<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.fill_buf()?.read(buffer)?;
        self.consume(count);
        Ok(count)
    }
}

pub fn too_long(line: u64) -> Error {
    let kibibytes = LARGEST_PIECE / 1024;
    Error::at(line, format!("a line or field is over {kibibytes} KiB"))
}

/// Blanks, the control bytes with which banks frame a message, and the byte-order mark that joining
/// two files leaves inside.
pub fn is_padding(character: char) -> bool {
    character.is_whitespace() || character.is_control() || character == '\u{feff}'
}

pub fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}
