//! What holds for a file of any format.

use std::io::{self, Cursor, Read, Seek, SeekFrom};
use std::ops::ControlFlow;

use super::samples::{self, ALL, AMOUNTS, MT940};
use super::{assert_refused, assert_refused_with, changed, read, try_read};
use crate::providers::bank::{self, Error, Format, MAX_FILE_BYTES, Options};

const REFERENCES: [&str; 2] = ["STRIPE po_1Abc", "Rent Müller"];

fn in_latin_1(text: &str) -> Vec<u8> {
    encoding_rs::WINDOWS_1252.encode(text).0.into_owned()
}

#[test]
fn one_statement_gives_the_same_entries_in_every_format() {
    for (format, file) in ALL {
        let outcome = try_read(file, &samples::options()).unwrap();
        assert_eq!(outcome.summary.format, format);
        assert_eq!(outcome.amounts(), AMOUNTS, "{format}");
        assert_eq!(outcome.days(), ["2026-03-02", "2026-03-17"], "{format}");
        assert_eq!(outcome.references(), REFERENCES, "{format}");
        for entry in &outcome.entries {
            assert_eq!(entry.account.as_deref(), Some("DE001234"), "{format}");
            assert_eq!(entry.amount.currency().code(), "EUR", "{format}");
        }
        let last = outcome.summary.statements.last().unwrap();
        assert_eq!(last.closing, Some(921_207), "{format}");
    }
}

#[test]
fn a_file_gives_the_same_entries_on_the_same_lines_however_it_was_saved() {
    let first_lines = [8, 5, 7, 4, 2];
    for ((format, file), first_line) in ALL.into_iter().zip(first_lines) {
        let marked = format!("\u{feff}{file}");
        let savings: [Vec<u8>; 6] = [
            file.replace('\n', "\r\n").into(),
            file.replace('\n', "\r").into(),
            file.trim_end().into(),
            marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
            marked.into(),
        ];

        let clean = try_read(file, &samples::options()).unwrap();
        assert_eq!(clean.entries[0].line, first_line, "{format}");
        for saved in savings {
            let outcome = try_read(saved, &samples::options()).unwrap();
            assert_eq!(outcome.entries, clean.entries, "{format}");
        }
    }
}

#[test]
fn an_undeclared_encoding_keeps_the_amounts_and_is_reported() {
    for (format, file) in ALL {
        let mut options = samples::options();
        let outcome = try_read(in_latin_1(file), &options).unwrap();
        assert_eq!(outcome.amounts(), AMOUNTS, "{format}");
        assert_eq!(outcome.summary.garbled_references, 1, "{format}");

        options.encoding = Some("latin1".to_owned().try_into().unwrap());
        let outcome = try_read(in_latin_1(file), &options).unwrap();
        assert_eq!(outcome.references(), REFERENCES, "{format}");
        assert_eq!(outcome.summary.garbled_references, 0, "{format}");
    }

    let declared = changed(samples::CAMT, "UTF-8", "ISO-8859-1");
    assert_eq!(read(in_latin_1(&declared)).references(), REFERENCES);
}

#[test]
fn two_files_that_were_joined_give_every_entry_twice() {
    for (format, file) in ALL {
        let options = samples::with_layout("amount = 'Amount'");
        let outcome = try_read(format!("{file}\u{feff}{file}"), &options).unwrap();
        assert_eq!(outcome.amounts(), AMOUNTS.repeat(2), "{format}");
    }
}

#[test]
fn a_file_that_is_cut_off_anywhere_is_refused_or_whole() {
    // CSV has no end to miss.
    for (format, file) in ALL.into_iter().filter(|(format, _)| *format != Format::Csv) {
        for length in 0..file.len() {
            let cut = &file.as_bytes()[..length];
            if let Ok(outcome) = try_read(cut, &Options::default()) {
                assert_eq!(outcome.amounts(), AMOUNTS, "{format} at {length}");
            }

            let accepting = Options {
                accept_unbalanced: true,
                ..Options::default()
            };
            if let Ok(outcome) = try_read(cut, &accepting) {
                let amounts = outcome.amounts();
                let is_reported = amounts == AMOUNTS || !outcome.summary.imbalances.is_empty();
                assert!(AMOUNTS.starts_with(&amounts), "{format} at {length}");
                assert!(is_reported, "{format} at {length}");
            }
        }
    }
}

#[test]
fn what_is_no_statement_is_refused_by_name() {
    assert_refused("", "it is empty");
    assert_refused("%PDF-1.7", "it is a PDF");
    assert_refused("<html><p>Log in", "HTML with no CAMT statement");
    assert_refused(samples::CSV, "[bank_accounts.NAME.csv]");
    let unmarked: Vec<u8> = MT940.encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_refused(unmarked, "utf-16le");

    let as_ofx = Options {
        format: Some(Format::Ofx),
        ..Options::default()
    };
    assert_refused_with(MT940, &as_ofx, "no statement in the format ofx");
}

#[test]
fn a_reference_is_one_line_of_bounded_length() {
    let hostile = format!("a\u{0}b\u{1b}c\u{202e}d{}", "é".repeat(5000));
    for (format, file) in ALL {
        let outcome = try_read(changed(file, "Rent", &hostile), &samples::options()).unwrap();
        let reference = outcome.references()[1];
        assert!(reference.starts_with("a b c dé"), "{format}");
        assert!(reference.ends_with('…'), "{format}");
        assert_eq!(reference.chars().count(), 2000, "{format}");
    }
}

/// A file that claims a size, and counts what is read of it.
struct Metered {
    content: Cursor<Vec<u8>>,
    size: u64,
    bytes_read: usize,
}

impl Metered {
    fn refusal(content: String, size: u64) -> (String, usize) {
        let mut file = Self {
            content: Cursor::new(content.into()),
            size,
            bytes_read: 0,
        };
        let result = bank::read(
            &mut file,
            &samples::options(),
            |_| ControlFlow::Continue(()),
        );
        (result.unwrap_err().to_string(), file.bytes_read)
    }
}

impl Read for Metered {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.content.read(buffer)?;
        self.bytes_read += count;
        Ok(count)
    }
}

impl Seek for Metered {
    fn seek(&mut self, position: SeekFrom) -> io::Result<u64> {
        match position {
            SeekFrom::End(_) => Ok(self.size),
            other => self.content.seek(other),
        }
    }
}

#[test]
fn a_file_past_the_limit_is_refused_unread() {
    let (refusal, bytes_read) = Metered::refusal(MT940.to_owned(), MAX_FILE_BYTES + 1);
    assert!(refusal.contains("over 256 MiB"), "{refusal}");
    assert_eq!(bytes_read, 0);
}

#[test]
fn an_endless_line_or_field_is_refused_without_being_read_to_its_end() {
    let endless_line = ALL.map(|(_, file)| (file, "x"));
    let endless_field = [
        (samples::CAMT, "&amp;\n"),
        (MT940, "xxxxxxxx\n"),
        (MT940, "xxxxxxxx\n:86:"),
        (samples::OFX, "x < y\n"),
        (samples::BAI2, "xxxxxxxx\n88,"),
    ];
    for (file, piece) in endless_line.into_iter().chain(endless_field) {
        let endless = piece.repeat(4_000_000 / piece.len());
        let (refusal, bytes_read) = Metered::refusal(changed(file, "Rent", &endless), 1);
        assert!(refusal.contains("over 256 KiB"), "{refusal}");
        assert!(bytes_read < 1_000_000, "{bytes_read} of {file}");
    }
}

#[test]
fn the_summary_stays_bounded() {
    let unbalanced = ":60F:C260301EUR1,\n:62F:C260301EUR2,\n";
    let outcome = super::read_unbalanced(unbalanced.repeat(30));
    assert_eq!(outcome.summary.imbalances.len(), 20);

    let empty = ":60F:C260301EUR1,\n:62F:C260301EUR1,\n";
    assert_refused(empty.repeat(20_001), "over 20000 statements");
}

#[test]
fn the_caller_can_stop_the_reading() {
    for (format, file) in ALL {
        let mut calls = 0;
        let result = bank::read(Cursor::new(file), &samples::options(), |_| {
            calls += 1;
            ControlFlow::Break(())
        });
        assert!(matches!(result, Err(Error::Stopped)), "{format}");
        assert_eq!(calls, 1, "{format}");
    }
}
