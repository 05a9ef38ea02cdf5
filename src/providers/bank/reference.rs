//! Joins the texts of an entry into one line.

/// In characters.
const LONGEST_REFERENCE: usize = 2000;
/// Bounds the search for a repeated text, in an entry that batches many payments.
const MOST_PARTS: usize = 100;
/// What banks write where there is no reference.
const PLACEHOLDERS: [&str; 3] = ["NONREF", "NOTPROVIDED", "NOT PROVIDED"];

#[derive(Default)]
pub struct Reference {
    parts: Vec<String>,
    /// Of the parts, with a blank after each.
    characters: usize,
    has_lost_parts: bool,
}

impl Reference {
    /// Leaves out a placeholder, and a text that is there already.
    pub fn add(&mut self, text: &str) {
        let part = one_line(text);
        let says_nothing = part.is_empty() || PLACEHOLDERS.contains(&part.as_str());
        if says_nothing || self.parts.contains(&part) {
            return;
        }
        if self.characters > LONGEST_REFERENCE || self.parts.len() == MOST_PARTS {
            self.has_lost_parts = true;
            return;
        }
        self.characters += part.chars().count() + 1;
        self.parts.push(part);
    }

    /// Ends in `…` if it was too long.
    pub fn into_text(self) -> String {
        let text = self.parts.join(" ");
        if !self.has_lost_parts && text.chars().count() <= LONGEST_REFERENCE {
            return text;
        }
        let start = text.chars().take(LONGEST_REFERENCE - 1);
        start.chain(['…']).collect()
    }
}

/// The words of the text, with one blank between them.
pub fn one_line(text: &str) -> String {
    let words = text.split(separates_words).filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join(" ")
}

/// The payer writes these texts, so the marks that turn the direction of writing go too.
fn separates_words(character: char) -> bool {
    let turns_direction = matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    character.is_whitespace() || character.is_control() || turns_direction
}
