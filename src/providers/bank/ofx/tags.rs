//! Splits OFX into tags. No XML reader can: version 1 leaves tags unclosed, banks do so in version
//! 2 as well, and both put `<` and `&` into text as they are.

use quick_xml::escape::unescape;

use crate::providers::bank::error::Error;
use crate::providers::bank::text::Text;

/// In bytes, as `&#x10FFFF;`.
const LONGEST_ENTITY: usize = 10;

pub struct Tag {
    /// In upper case. That of a closing tag begins with `/`.
    pub name: String,
    pub line: u64,
    /// What follows it, up to the next tag, without outer blanks.
    pub text: String,
}

pub struct Tags<'a> {
    text: Text<'a>,
    /// The tag whose text is being read.
    current: Option<Tag>,
}

impl<'a> Tags<'a> {
    /// Passes over the header of version 1, which has no tags.
    pub fn new(mut text: Text<'a>) -> Result<Self, Error> {
        text.until(b'<')?;
        Ok(Self {
            text,
            current: None,
        })
    }

    pub fn line(&self) -> u64 {
        self.text.line()
    }

    pub fn next_tag(&mut self) -> Result<Option<Tag>, Error> {
        loop {
            let line = self.text.line();
            let Some(piece) = self.text.until(b'<')? else {
                return Ok(self.current.take().map(trimmed));
            };

            if let Some((name, text)) = split_tag(&piece) {
                self.text.start_piece();
                let text = unescaped(text);
                if let Some(finished) = self.current.replace(Tag { name, line, text }) {
                    return Ok(Some(trimmed(finished)));
                }
                continue;
            }

            let more_text = self.text_of(piece)?;
            if let Some(tag) = &mut self.current {
                tag.text.push_str(&more_text);
            }
        }
    }

    /// The text in a piece that follows a `<` and is no tag.
    fn text_of(&mut self, piece: String) -> Result<String, Error> {
        if let Some(start) = piece.strip_prefix("![CDATA[") {
            let (inside, after) = self.read_to("]]>", start)?;
            return Ok(inside + &unescaped(&after));
        }
        if let Some(start) = piece.strip_prefix("!--") {
            let (_, after) = self.read_to("-->", start)?;
            return Ok(unescaped(&after));
        }
        Ok(format!("<{}", unescaped(&piece)))
    }

    /// What stands before `end`, and what follows it up to the next `<`.
    fn read_to(&mut self, end: &str, start: &str) -> Result<(String, String), Error> {
        let mut inside = String::new();
        let mut piece = start.to_owned();
        loop {
            if let Some((last, after)) = piece.split_once(end) {
                return Ok((inside + last, after.to_owned()));
            }
            inside.push_str(&piece);
            inside.push('<');
            match self.text.until(b'<')? {
                Some(next) => piece = next,
                None => return Ok((inside, String::new())),
            }
        }
    }
}

/// The name of the tag with which the piece begins, and the text after it.
fn split_tag(piece: &str) -> Option<(String, &str)> {
    let (inside, text) = piece.split_once('>')?;
    let inside = inside.strip_suffix('/').unwrap_or(inside);
    let (name, attributes) = inside
        .split_once(char::is_whitespace)
        .unwrap_or((inside, ""));

    let letters = name.strip_prefix('/').unwrap_or(name);
    let is_in_name = |byte: u8| byte.is_ascii_alphanumeric() || b"._:".contains(&byte);
    let is_name = !letters.is_empty() && letters.bytes().all(is_in_name);
    let is_tag = is_name && (attributes.trim().is_empty() || attributes.contains('='));
    is_tag.then(|| (name.to_ascii_uppercase(), text))
}

fn trimmed(mut tag: Tag) -> Tag {
    tag.text = tag.text.trim().to_owned();
    tag
}

/// An `&` that begins no entity stays, as in `AT&T`.
fn unescaped(text: &str) -> String {
    let mut plain = String::new();
    let mut rest = text;
    while let Some(start) = rest.find('&') {
        plain.push_str(&rest[..start]);
        rest = &rest[start..];

        let end = rest
            .bytes()
            .take(LONGEST_ENTITY)
            .position(|byte| byte == b';');
        let entity = end.map_or("&", |end| &rest[..=end]);
        let (meaning, length) = match unescape(entity) {
            Ok(meaning) => (meaning, entity.len()),
            Err(_) => ("&".into(), 1),
        };
        plain.push_str(&meaning);
        rest = &rest[length..];
    }
    plain + rest
}
