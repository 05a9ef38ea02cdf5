//! Finds payouts in the text of a bank entry.
//!
//! Banks change the case, drop an underscore, break a word with a blank, and join two lines with
//! none. So a long reference is sought among the text's letters and digits alone. A short one could
//! stand there by chance, and must be a whole word as it is written.

use std::collections::BTreeMap;

use aho_corasick::{AhoCorasick, BuildError};

use crate::domain::account::EntityKey;
use crate::domain::settlement::payout::Payout;

/// In letters and digits. A reference with fewer is not sought at all.
const SHORTEST: usize = 3;
/// From this many letters and digits on, a reference does not turn up by chance.
const LONG: usize = 10;

/// Where a reference stands, counted in the text's letters and digits.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Place {
    pub start: i32,
    pub end: i32,
    /// It is a whole word, and no short number. Otherwise it could be a part of something else.
    pub is_certain: bool,
}

impl Place {
    pub fn lies_within(self, longer: Self) -> bool {
        let is_shorter = self.end - self.start < longer.end - longer.start;
        is_shorter && longer.start <= self.start && self.end <= longer.end
    }
}

/// The IDs and references of some payouts.
pub struct Finder<'a> {
    references: Vec<(&'a EntityKey, &'a str)>,
    /// Its patterns have the order of `references`.
    automaton: AhoCorasick,
}

impl<'a> Finder<'a> {
    pub fn new(
        payouts: impl IntoIterator<Item = (&'a EntityKey, &'a Payout)>,
    ) -> Result<Self, BuildError> {
        let mut references = Vec::new();
        let mut patterns = Vec::new();
        for (key, payout) in payouts {
            for reference in [&payout.payout_id]
                .into_iter()
                .chain(&payout.bank_references)
            {
                let pattern = Squeezed::of(reference).characters;
                if pattern.len() >= SHORTEST {
                    references.push((key, reference.as_str()));
                    patterns.push(pattern);
                }
            }
        }

        Ok(Self {
            references,
            automaton: AhoCorasick::new(patterns)?,
        })
    }

    /// Each payout that the text names, with the best place at which it does.
    pub fn find(&self, text: &str) -> BTreeMap<&'a EntityKey, Place> {
        let squeezed = Squeezed::of(text);
        let rank = |place: &Place| (place.is_certain, place.end - place.start);

        let mut found = BTreeMap::<&EntityKey, Place>::new();
        for hit in self.automaton.find_overlapping_iter(&squeezed.characters) {
            let (payout, reference) = self.references[hit.pattern().as_usize()];
            let Some(place) = squeezed.judge(hit.start(), hit.end(), reference) else {
                continue;
            };
            let best = found.entry(payout).or_insert(place);
            if rank(&place) > rank(best) {
                *best = place;
            }
        }
        found
    }
}

/// A text's ASCII letters, in lower case, and its digits.
struct Squeezed<'a> {
    text: &'a [u8],
    characters: Vec<u8>,
    /// Where each of those stands in the text.
    offsets: Vec<usize>,
}

impl<'a> Squeezed<'a> {
    fn of(text: &'a str) -> Self {
        let mut squeezed = Self {
            text: text.as_bytes(),
            characters: Vec::with_capacity(text.len()),
            offsets: Vec::with_capacity(text.len()),
        };
        for (offset, byte) in text.bytes().enumerate() {
            if byte.is_ascii_alphanumeric() {
                squeezed.characters.push(byte.to_ascii_lowercase());
                squeezed.offsets.push(offset);
            }
        }
        squeezed
    }

    /// Whether these characters, which are those of `reference`, stand for it.
    fn judge(&self, start: usize, end: usize, reference: &str) -> Option<Place> {
        let (before, rest) = self.text.split_at(self.offsets[start]);
        let (written, after) = rest.split_at(self.offsets[end - 1] + 1 - before.len());

        let is_whole = !is_in_word(before.last()) && !is_in_word(after.first());
        let place = |is_certain| Place {
            start: start as i32,
            end: end as i32,
            is_certain,
        };

        if end - start < LONG {
            let is_as_written = written.eq_ignore_ascii_case(reference.as_bytes());
            let has_letter = written.iter().any(u8::is_ascii_alphabetic);
            return (is_whole && is_as_written).then(|| place(has_letter));
        }

        // Numbers are given out in a row, so one that goes on is another's.
        let goes_on_before = is_digit(before.last()) && is_digit(written.first());
        let goes_on_after = is_digit(written.last()) && is_digit(after.first());
        (!goes_on_before && !goes_on_after).then(|| place(is_whole))
    }
}

fn is_in_word(byte: Option<&u8>) -> bool {
    byte.is_some_and(|byte| byte.is_ascii_alphanumeric() || *byte == b'_')
}

fn is_digit(byte: Option<&u8>) -> bool {
    byte.is_some_and(u8::is_ascii_digit)
}
