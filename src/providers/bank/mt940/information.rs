//! The text of a field `:86:`, which banks break in mid-word at line ends and at subfields.

use crate::providers::bank::reference::Reference;

/// What begins a subfield, as in `?20`. German banks use the first, and Polish ones the others.
const SUBFIELD_MARKS: [char; 4] = ['?', '~', '^', '<'];
/// In characters.
const FULL_LINE: usize = 65;

#[derive(Default)]
pub struct Information {
    text: String,
    ends_in_mid_word: bool,
}

impl Information {
    /// Some banks repeat the tag on each line. Only a full line then goes on in the next.
    pub fn add(&mut self, field: &str) {
        if !self.ends_in_mid_word {
            self.text.push(' ');
        }
        self.text.extend(field.split('\n').map(without_padding));

        let last_line = field.rsplit('\n').next().unwrap_or_default();
        self.ends_in_mid_word = last_line.chars().count() >= FULL_LINE;
    }

    pub fn bytes(&self) -> usize {
        self.text.len()
    }

    pub fn add_to(&self, reference: &mut Reference) {
        let text = self.text.trim();
        // A code of three digits for the kind of entry comes before the subfields.
        let after_code = text.trim_start_matches(|character: char| character.is_ascii_digit());
        let mark = SUBFIELD_MARKS.into_iter().find(|mark| {
            let first_subfield = after_code.strip_prefix(*mark);
            first_subfield.and_then(split_number).is_some()
        });

        match mark {
            Some(mark) => add_subfields(after_code, mark, reference),
            None => reference.add(text),
        }
    }
}

/// A blank at the end of a line is part of the text, unless the line has no room for it.
fn without_padding(line: &str) -> &str {
    if line.chars().count() > FULL_LINE {
        return line.trim_end();
    }
    line
}

fn add_subfields(text: &str, mark: char, reference: &mut Reference) {
    let mut name = String::new();
    let mut purpose = String::new();
    let mut others = String::new();

    let mut current = &mut others;
    for piece in text.split(mark).skip(1) {
        let Some((number, content)) = split_number(piece) else {
            // The mark is part of the text.
            current.push(mark);
            current.push_str(piece);
            continue;
        };
        let goes_on;
        (current, goes_on) = match number {
            20..=29 | 60..=65 => (&mut purpose, !begins_with_keyword(content)),
            32 | 33 => (&mut name, true),
            _ => (&mut others, false),
        };
        if !goes_on {
            current.push(' ');
        }
        current.push_str(content);
    }

    for part in [name, purpose, others] {
        reference.add(&part);
    }
}

fn split_number(subfield: &str) -> Option<(u8, &str)> {
    match subfield.as_bytes() {
        [tens @ b'0'..=b'9', ones @ b'0'..=b'9', ..] => {
            Some(((tens - b'0') * 10 + (ones - b'0'), &subfield[2..]))
        }
        _ => None,
    }
}

/// SEPA's keywords, such as `EREF+` and `SVWZ+`, each begin a new text.
fn begins_with_keyword(content: &str) -> bool {
    let Some((word, _)) = content.split_once('+') else {
        return false;
    };
    word.len() == 4 && word.bytes().all(|byte| byte.is_ascii_uppercase())
}
