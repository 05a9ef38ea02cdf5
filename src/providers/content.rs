//! The hash that tells a duplicate from a conflict.

use std::fmt;
use std::ops::Range;

use serde::de::{DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};
use sha2::{Digest, Sha256};

/// Fields that honestly change between deliveries of one event.
pub struct VolatileFields<'a> {
    pub at_top: &'a [&'a str],
    pub anywhere: &'a [&'a str],
}

impl VolatileFields<'_> {
    pub const NONE: Self = Self {
        at_top: &[],
        anywhere: &[],
    };
}

/// Hashes the JSON's content, whatever its spacing, escapes and key order. A body that cannot be parsed
/// whole is hashed as bytes. Stored keys hold this hash for ever, so its definition must not change.
pub fn content_hash(body: &[u8], volatile: &VolatileFields) -> [u8; 32] {
    let mut out = Output {
        bytes: Vec::with_capacity(body.len()),
        members: Vec::with_capacity(128),
    };
    let parsed = str::from_utf8(body).is_ok_and(|text| {
        let mut json = serde_json::Deserializer::from_str(text);
        Canonical {
            out: &mut out,
            volatile,
            top: true,
        }
        .deserialize(&mut json)
        .and_then(|()| json.end())
        .is_ok()
    });
    Sha256::digest(if parsed { &out.bytes } else { body }).into()
}

struct Output {
    bytes: Vec<u8>,
    /// The members of the objects that are still open, as ranges of `bytes`.
    members: Vec<Range<usize>>,
}

/// Writes a value in a tagged, unambiguous form, in one pass and without building a tree. An object is
/// written as the hash of its sorted members, so that no byte is handled again at each level of nesting.
struct Canonical<'a> {
    out: &'a mut Output,
    volatile: &'a VolatileFields<'a>,
    top: bool,
}

/// UTF-8 never holds this byte.
const END_OF_TEXT: u8 = 0xff;

impl Canonical<'_> {
    fn child(&mut self) -> Canonical<'_> {
        Canonical {
            out: self.out,
            volatile: self.volatile,
            top: false,
        }
    }

    fn write<E>(self, tag: u8, bytes: &[u8]) -> Result<(), E> {
        self.out.bytes.push(tag);
        self.out.bytes.extend_from_slice(bytes);
        Ok(())
    }

    fn is_volatile(&self, key: &[u8]) -> bool {
        let among = |names: &[&str]| names.iter().any(|name| name.as_bytes() == key);
        among(self.volatile.anywhere) || (self.top && among(self.volatile.at_top))
    }
}

impl<'de> DeserializeSeed<'de> for Canonical<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, json: D) -> Result<(), D::Error> {
        json.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Canonical<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("JSON")
    }

    fn visit_unit<E>(self) -> Result<(), E> {
        self.write(b'n', &[])
    }

    fn visit_bool<E>(self, value: bool) -> Result<(), E> {
        self.write(b'b', &[value.into()])
    }

    fn visit_u64<E>(self, value: u64) -> Result<(), E> {
        self.write(b'u', &value.to_be_bytes())
    }

    fn visit_i64<E>(self, value: i64) -> Result<(), E> {
        self.write(b'i', &value.to_be_bytes())
    }

    fn visit_f64<E>(self, value: f64) -> Result<(), E> {
        self.write(b'f', &value.to_be_bytes())
    }

    fn visit_str<E>(self, value: &str) -> Result<(), E> {
        self.out.bytes.push(b's');
        self.out.bytes.extend_from_slice(value.as_bytes());
        self.out.bytes.push(END_OF_TEXT);
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut elements: A) -> Result<(), A::Error> {
        self.out.bytes.push(b'[');
        while elements.next_element_seed(self.child())?.is_some() {}
        self.write(b']', &[])
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut members: A) -> Result<(), A::Error> {
        let (start, first_member) = (self.out.bytes.len(), self.out.members.len());
        let mut end = start;
        while members.next_key_seed(self.child())?.is_some() {
            if self.is_volatile(&self.out.bytes[end + 1..self.out.bytes.len() - 1]) {
                self.out.bytes.truncate(end);
                members.next_value::<IgnoredAny>()?;
            } else {
                members.next_value_seed(self.child())?;
                self.out.members.push(end..self.out.bytes.len());
                end = self.out.bytes.len();
            }
        }
        let Output { bytes, members } = &mut *self.out;
        members[first_member..].sort_by(|a, b| bytes[a.clone()].cmp(&bytes[b.clone()]));
        let mut hash = Sha256::new();
        for run in members[first_member..].chunk_by(|a, b| a.end == b.start) {
            hash.update(&bytes[run[0].start..run[run.len() - 1].end]);
        }
        members.truncate(first_member);
        bytes.truncate(start);
        self.write(b'{', &hash.finalize())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn hash(json: &str) -> [u8; 32] {
        content_hash(
            json.as_bytes(),
            &VolatileFields {
                at_top: &["pending"],
                anywhere: &["url"],
            },
        )
    }

    #[test]
    fn spacing_escapes_key_order_and_volatile_fields_do_not_count() {
        assert_eq!(
            hash(r#"{"a":[1,{"x":"é/","y":null,"url":"1"}],"b":2,"pending":1}"#),
            hash(r#"{ "pending": 0, "b": 2, "a": [1, {"y": null, "x": "\u00e9\/"}] }"#),
        );
    }

    #[test]
    fn every_other_difference_counts() {
        let bodies = [
            r#"{"a":[1,2]}"#,
            r#"{"a":[2,1]}"#,
            r#"{"a":[[1],2]}"#,
            r#"{"a":["1",2]}"#,
            r#"{"a":{"pending":1}}"#,
            r#"{"a":{"pending":2}}"#,
            r#"{"a":{},"b":1}"#,
            r#"{"a":{"b":1}}"#,
            r#"{"a":{"b":1}} x"#,
            r#"{"a":"\ud83d"}"#,
            r#"{"a":"\ud83e"}"#,
        ];
        let distinct: std::collections::HashSet<_> = bodies.iter().map(|body| hash(body)).collect();
        assert_eq!(distinct.len(), bodies.len());
    }

    #[test]
    fn the_stored_definition_does_not_drift() {
        let members = Sha256::digest(b"sa\xff[nb\x01]sb\xffu\0\0\0\0\0\0\0\x07");
        let canonical = [b"{", &members[..]].concat();
        assert_eq!(
            hash(r#"{"b":7,"a":[null,true]}"#),
            <[u8; 32]>::from(Sha256::digest(canonical))
        );
    }
}
