//! XML as a stream of elements, each with its path. Namespaces and their versions do not count.

use std::io::{self, BufRead};
use std::mem;

use quick_xml::Reader;
use quick_xml::errors::Error as XmlError;
use quick_xml::escape::resolve_xml_entity;
use quick_xml::events::{BytesRef, BytesStart, Event};

use crate::providers::bank::error::{Error, quoted};
use crate::providers::bank::text::Text;

/// In bytes. The deepest path of CAMT has about 150.
const LONGEST_PATH: usize = 1000;

pub enum Step {
    Opened,
    /// It has its text now.
    Closed,
    /// The file ends outside of all elements.
    End,
    CutOff,
}

/// The element that the last step opened or closed.
#[derive(Default)]
pub struct Element {
    /// Like `/Document/BkToCstmrStmt/Stmt`.
    pub path: String,
    pub line: u64,
    pub text: String,
    /// Its attribute `Ccy`.
    pub currency: String,
}

pub struct Elements<'a> {
    reader: Reader<Text<'a>>,
    buffer: Vec<u8>,
    current: Element,
    is_closed: bool,
}

impl<'a> Elements<'a> {
    pub fn new(text: Text<'a>) -> Self {
        let mut reader = Reader::from_reader(text);
        reader.config_mut().expand_empty_elements = true;
        reader.config_mut().allow_dangling_amp = true;
        Self {
            reader,
            buffer: Vec::new(),
            current: Element::default(),
            is_closed: false,
        }
    }

    pub fn current(&self) -> &Element {
        &self.current
    }

    pub fn step(&mut self) -> Result<Step, Error> {
        if mem::take(&mut self.is_closed) {
            self.current.leave();
        }
        self.reader.get_mut().start_piece();

        loop {
            self.buffer.clear();
            let event = self.reader.read_event_into(&mut self.buffer);
            let line = self.reader.get_ref().line();
            self.current.line = line;
            match event {
                Ok(Event::Start(tag)) => {
                    self.current.enter(&tag)?;
                    return Ok(Step::Opened);
                }
                Ok(Event::End(_)) => {
                    self.is_closed = true;
                    return Ok(Step::Closed);
                }
                Ok(Event::Text(text)) => self.current.text.push_str(&text),
                Ok(Event::CData(text)) => self.current.text.push_str(&text),
                Ok(Event::GeneralRef(entity)) => self.current.text.push_str(&resolved(&entity)),
                Ok(Event::Eof) if self.current.path.is_empty() => return Ok(Step::End),
                Ok(Event::Eof) => return Ok(Step::CutOff),
                Ok(_) => {}
                Err(error) => return self.failure(error),
            }
        }
    }

    fn failure(&mut self, error: XmlError) -> Result<Step, Error> {
        let text = self.reader.get_mut();
        if let Some(refusal) = text.oversized_piece() {
            return Err(refusal);
        }
        let is_at_end = text.fill_buf().is_ok_and(|rest| rest.is_empty());
        match error {
            XmlError::Io(cause) => Err(Error::Io(io::Error::new(cause.kind(), cause))),
            XmlError::Syntax(_) if is_at_end => Ok(Step::CutOff),
            other => {
                let cause = quoted(&other.to_string());
                Err(Error::at(
                    text.line(),
                    format!("the XML is broken: {cause}"),
                ))
            }
        }
    }
}

impl Element {
    fn enter(&mut self, tag: &BytesStart) -> Result<(), Error> {
        self.path.push('/');
        self.path.push_str(tag.local_name().as_ref());
        if self.path.len() > LONGEST_PATH {
            return Err(Error::at(self.line, "the XML is nested too deeply"));
        }

        self.text.clear();
        self.currency.clear();
        if let Ok(Some(attribute)) = tag.try_get_attribute("Ccy") {
            self.currency.push_str(attribute.value.trim());
        }
        Ok(())
    }

    fn leave(&mut self) {
        let parent_length = self.path.rfind('/').unwrap_or(0);
        self.path.truncate(parent_length);
        self.text.clear();
    }
}

/// An entity that the file defines for itself is never expanded. It stays as it is written.
fn resolved(entity: &BytesRef) -> String {
    if let Ok(Some(character)) = entity.resolve_char_ref() {
        return character.to_string();
    }
    let name: &str = entity;
    resolve_xml_entity(name).map_or_else(|| format!("&{name};"), str::to_owned)
}
