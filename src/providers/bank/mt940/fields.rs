//! Splits MT940 into the fields that bear on money. All else is passed over: SWIFT blocks, prose,
//! and the fields that only name a statement.

use crate::providers::bank::error::Error;
use crate::providers::bank::text::{LARGEST_PIECE, Line, Text, is_padding, too_long};

#[derive(Clone, Copy, PartialEq)]
pub enum Tag {
    /// It begins a message.
    Start,
    Account,
    Opening,
    /// The opening balance of a page that is not the first.
    PageOpening,
    Entry,
    Information,
    Closing,
    /// The closing balance of a page that is not the last.
    PageClosing,
    /// Only an interim report, MT942, has it.
    FloorLimit,
}

const TAGS: [(&str, Tag); 11] = [
    (":20:", Tag::Start),
    (":25:", Tag::Account),
    (":25P:", Tag::Account),
    (":60F:", Tag::Opening),
    (":60M:", Tag::PageOpening),
    (":61:", Tag::Entry),
    (":86:", Tag::Information),
    (":NS:", Tag::Information),
    (":62F:", Tag::Closing),
    (":62M:", Tag::PageClosing),
    (":34F:", Tag::FloorLimit),
];

pub struct Field {
    pub tag: Tag,
    pub line: u64,
    /// Its lines, with `\n` between them.
    pub text: String,
}

pub struct Fields<'a> {
    text: Text<'a>,
    /// Read in the search for the end of the field before.
    next: Option<Field>,
    /// Between an opening and a closing balance.
    is_among_entries: bool,
}

impl<'a> Fields<'a> {
    pub fn new(text: Text<'a>) -> Self {
        Self {
            text,
            next: None,
            is_among_entries: false,
        }
    }

    pub fn line(&self) -> u64 {
        self.text.line()
    }

    pub fn next_field(&mut self) -> Result<Option<Field>, Error> {
        while let Some(line) = self.text.next_line()? {
            let Some(field) = self.field_beginning_on(&line) else {
                self.continue_field(&line)?;
                continue;
            };
            if let Some(finished) = self.next.replace(field) {
                return Ok(Some(finished));
            }
        }
        Ok(self.next.take())
    }

    fn field_beginning_on(&mut self, line: &Line) -> Option<Field> {
        let text = line.text.trim_start_matches(is_padding);
        let (written, tag) = TAGS.iter().find(|(written, _)| text.starts_with(written))?;
        match tag {
            // Here it is the rest of a time such as 10:20:33, in a text that breaks anywhere.
            Tag::Start if self.is_among_entries => return None,
            Tag::Opening | Tag::PageOpening => self.is_among_entries = true,
            Tag::Closing | Tag::PageClosing => self.is_among_entries = false,
            _ => {}
        }
        Some(Field {
            tag: *tag,
            line: line.number,
            text: text[written.len()..].to_owned(),
        })
    }

    fn continue_field(&mut self, line: &Line) -> Result<(), Error> {
        let Some(field) = &mut self.next else {
            return Ok(());
        };
        let has_more_lines = matches!(field.tag, Tag::Entry | Tag::Information);
        if !has_more_lines || !self.is_among_entries || line.text.is_empty() {
            return Ok(());
        }

        field.text.push('\n');
        field.text.push_str(&line.text);
        if field.text.len() > LARGEST_PIECE {
            return Err(too_long(field.line));
        }
        Ok(())
    }
}
