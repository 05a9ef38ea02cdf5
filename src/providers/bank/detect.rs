//! Tells a file's format from its first bytes.

use std::io::{self, Read};

use quick_xml::events::Event;

use super::csv;
use super::error::Error;
use super::options::Options;
use super::statement::Format;
use super::text::{Encoding, is_padding};

const BYTES_LOOKED_AT: u64 = 64 * 1024;

/// How files begin that people take for statements, and what they are.
const NOT_TEXT: [(&[u8], &str); 3] = [
    (b"%PDF", "a PDF"),
    (b"\xd0\xcf\x11\xe0", "an Excel workbook"),
    (b"\x1f\x8b", "packed with gzip"),
];
pub const FORMATS_ADVICE: &str = "Download the statement as CAMT.053, MT940, OFX, BAI2 or CSV";

/// The first bytes of a file.
pub struct Top(Vec<u8>);

impl Top {
    pub fn read(file: &mut impl Read) -> io::Result<Self> {
        let mut bytes = Vec::new();
        file.take(BYTES_LOOKED_AT).read_to_end(&mut bytes)?;
        Ok(Self(bytes))
    }

    pub fn bytes(&self) -> &[u8] {
        &self.0
    }

    /// The second is a ZIP with no files.
    pub fn is_zip(&self) -> bool {
        self.0.starts_with(b"PK\x03\x04") || self.0.starts_with(b"PK\x05\x06")
    }

    pub fn format(&self, options: &Options) -> Result<Format, Error> {
        if let Some((_, kind)) = NOT_TEXT.iter().find(|(start, _)| self.0.starts_with(start)) {
            return Err(Error::Unreadable(format!("it is {kind}. {FORMATS_ADVICE}")));
        }
        if let Some(format) = options.format {
            return Ok(format);
        }

        // The header comes first, since a payer's text in a cell can look like any format.
        if let Some(layout) = &options.csv {
            let text = self.text(self.encoding(Format::Csv, options))?;
            if csv::has_header(&text, layout) {
                return Ok(Format::Csv);
            }
        }

        let text = self.text(options.encoding.unwrap_or(Encoding::UTF_8))?;
        if text.chars().all(is_padding) {
            return Err(Error::Unreadable("it is empty".to_owned()));
        }
        match format_by_its_marks(&text) {
            Some(format) => Ok(format),
            None if options.csv.is_some() => Ok(Format::Csv),
            None => Err(unknown_format(&text)),
        }
    }

    /// The user's word, or else that of CAMT's XML declaration. OFX often declares a wrong one.
    pub fn encoding(&self, format: Format, options: &Options) -> Encoding {
        let layout_encoding = options.csv.as_ref().and_then(|layout| layout.encoding);
        let named = match format {
            Format::Csv => layout_encoding.or(options.encoding),
            Format::Camt053 => options.encoding.or_else(|| self.declared_encoding()),
            Format::Mt940 | Format::Ofx | Format::Bai2 => options.encoding,
        };
        named.unwrap_or(Encoding::UTF_8)
    }

    fn declared_encoding(&self) -> Option<Encoding> {
        let text = self.text(Encoding::UTF_8).ok()?;
        let mut reader = quick_xml::Reader::from_str(text.trim_start());
        let Ok(Event::Decl(declaration)) = reader.read_event() else {
            return None;
        };
        Encoding::declared(&declaration.encoding()?.ok()?)
    }

    fn text(&self, encoding: Encoding) -> io::Result<String> {
        io::read_to_string(encoding.decode(self.bytes()))
    }
}

/// The first line that only one format has decides. A bank can put prose above it.
fn format_by_its_marks(text: &str) -> Option<Format> {
    let lines = text.lines().map(|line| line.trim_matches(is_padding));
    let mut follows_bai2_header = false;

    for line in lines.filter(|line| !line.is_empty()) {
        if line.starts_with("OFXHEADER") {
            return Some(Format::Ofx);
        }
        if line.starts_with('<') {
            let is_ofx = text.to_ascii_uppercase().contains("<OFX") && !text.contains("BkToCstmr");
            return Some(if is_ofx { Format::Ofx } else { Format::Camt053 });
        }
        if begins_with_any(line, &[":20:", ":25:", ":60F:", ":60M:"]) {
            return Some(Format::Mt940);
        }
        if follows_bai2_header && begins_with_any(line, &["02,", "88,", "99,"]) {
            return Some(Format::Bai2);
        }
        follows_bai2_header = line.starts_with("01,");
    }
    None
}

fn begins_with_any(line: &str, starts: &[&str]) -> bool {
    starts.iter().any(|start| line.starts_with(start))
}

fn unknown_format(text: &str) -> Error {
    let problem = if text.contains('\0') {
        "it is not text in UTF-8. If it is UTF-16, set bank_accounts.NAME.encoding to \"utf-16le\""
    } else {
        "it is not CAMT.053, MT940, OFX or BAI2. \
         If it is CSV, name its columns under [bank_accounts.NAME.csv]"
    };
    Error::Unreadable(problem.to_owned())
}
