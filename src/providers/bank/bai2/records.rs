//! Splits BAI2 into records, each with the lines `88` that continue it, and those into fields.

use std::collections::VecDeque;

use crate::providers::bank::error::Error;
use crate::providers::bank::text::{LARGEST_PIECE, Line, Text, is_digits, is_padding, too_long};

const CONTINUATION: &str = "88";

pub struct Record {
    pub code: String,
    pub line: u64,
    /// How many lines it has. The trailers count those.
    pub lines: u64,
    /// What is left to read of each line, without its code and its closing `/`.
    rest: VecDeque<String>,
    /// How much of the first of those has been read.
    read_bytes: usize,
    bytes: usize,
    is_last: bool,
}

impl Record {
    /// `None` after the last. The end of a line ends a field, so `045/` and `88,4626045` are two.
    pub fn next_field(&mut self) -> Option<String> {
        let unread = &self.rest.front()?[self.read_bytes..];
        let Some((field, _)) = unread.split_once(',') else {
            let field = unread.trim().to_owned();
            self.rest.pop_front();
            self.read_bytes = 0;
            return Some(field);
        };
        self.read_bytes += field.len() + 1;
        Some(field.trim().to_owned())
    }

    /// A field that is left out is empty.
    pub fn field(&mut self) -> String {
        self.next_field().unwrap_or_default()
    }

    /// Whether the field that was just read is the last of the file, and so may have lost digits.
    pub fn may_be_cut_off(&self) -> bool {
        self.is_last && self.rest.is_empty()
    }

    pub fn skip_fields(&mut self, count: usize) {
        for _ in 0..count {
            if self.next_field().is_none() {
                return;
            }
        }
    }

    /// All that is left, with its commas and slashes. Banks break it in mid-word, unless each line
    /// has a label such as `EREF:`.
    pub fn into_text(mut self) -> String {
        let first = self.rest.pop_front().unwrap_or_default();
        let mut text = first[self.read_bytes..].to_owned();
        for line in self.rest {
            if begins_with_label(&line) {
                text.push(' ');
            }
            text.push_str(&line);
        }
        text
    }

    fn add_line(&mut self, content: &str) -> Result<(), Error> {
        self.bytes += content.len() + 1;
        if self.bytes > LARGEST_PIECE {
            return Err(too_long(self.line));
        }
        self.lines += 1;
        self.rest.push_back(without_end(content).to_owned());
        Ok(())
    }
}

/// A spreadsheet fills lines up with commas after the `/`.
fn without_end(content: &str) -> &str {
    content
        .trim_end_matches(',')
        .strip_suffix('/')
        .unwrap_or(content)
}

fn begins_with_label(line: &str) -> bool {
    let Some((label, _)) = line.split_once(':') else {
        return false;
    };
    label.len() == 4 && label.bytes().all(|byte| byte.is_ascii_uppercase())
}

pub struct Records<'a> {
    text: Text<'a>,
    /// Read in the search for the end of the record before.
    next: Option<Record>,
}

impl<'a> Records<'a> {
    pub fn new(text: Text<'a>) -> Self {
        Self { text, next: None }
    }

    pub fn line(&self) -> u64 {
        self.text.line()
    }

    pub fn next_record(&mut self) -> Result<Option<Record>, Error> {
        while let Some(line) = self.text.next_line()? {
            let text = line.text.trim_matches(is_padding);
            let split = text.split_once(',');
            let Some((code, content)) = split.filter(|(code, _)| is_code(code)) else {
                self.check_is_remark(&line)?;
                continue;
            };

            if code == CONTINUATION
                && let Some(record) = &mut self.next
            {
                record.add_line(content)?;
                continue;
            }
            let mut record = Record {
                code: code.to_owned(),
                line: line.number,
                lines: 0,
                rest: VecDeque::new(),
                read_bytes: 0,
                bytes: 0,
                is_last: false,
            };
            record.add_line(content)?;
            if let Some(finished) = self.next.replace(record) {
                return Ok(Some(finished));
            }
        }
        Ok(self.next.take().map(|record| Record {
            is_last: true,
            ..record
        }))
    }

    /// Prose can stand before the file's header and after its trailer, and nowhere else.
    fn check_is_remark(&self, line: &Line) -> Result<(), Error> {
        let is_outside = self.next.as_ref().is_none_or(|record| record.code == "99");
        if is_outside || line.text.chars().all(is_padding) {
            return Ok(());
        }
        let problem = "has no record code such as 16 or 88";
        Err(Error::in_value(
            line.number,
            "the line",
            &line.text,
            problem,
        ))
    }
}

fn is_code(text: &str) -> bool {
    text.len() == 2 && is_digits(text)
}
