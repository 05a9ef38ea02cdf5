//! The hash that tells a duplicate from a conflict.

use std::fmt;
use std::ops::Range;

use serde::de::{DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};
use sha2::{Digest, Sha256};

/// UTF-8 never holds this byte, so it ends a text without any escaping.
const END_OF_TEXT: u8 = 0xff;
/// Room for the members of a usual event's open objects, so that the list seldom has to grow.
const USUAL_OPEN_MEMBERS: usize = 128;

/// Fields that honestly change between deliveries of one event, and that the hash leaves out.
pub struct VolatileFields<'a> {
    /// Left out of the outermost object only.
    pub at_top: &'a [&'a str],
    /// Left out at any depth.
    pub anywhere: &'a [&'a str],
}

impl VolatileFields<'_> {
    pub const NONE: Self = Self {
        at_top: &[],
        anywhere: &[],
    };
}

/// Hashes the JSON's content, whatever its spacing, escapes and key order. A body that cannot be
/// parsed whole is hashed as bytes. Stored keys hold this hash for ever, so its definition must not
/// change.
pub fn content_hash(body: &[u8], volatile: &VolatileFields) -> [u8; 32] {
    match canonical_form(body, volatile) {
        Some(canonical) => Sha256::digest(canonical).into(),
        None => Sha256::digest(body).into(),
    }
}

/// `None` if the body is not JSON.
fn canonical_form(body: &[u8], volatile: &VolatileFields) -> Option<Vec<u8>> {
    let text = str::from_utf8(body).ok()?;
    let mut json = serde_json::Deserializer::from_str(text);
    let mut output = Output {
        bytes: Vec::with_capacity(body.len()),
        members: Vec::with_capacity(USUAL_OPEN_MEMBERS),
    };

    let writer = CanonicalWriter {
        output: &mut output,
        volatile,
        is_top_level: true,
    };
    writer.deserialize(&mut json).ok()?;
    json.end().ok()?;
    Some(output.bytes)
}

/// The canonical form so far.
struct Output {
    bytes: Vec<u8>,
    /// The members of the objects that are still open, as ranges of `bytes`.
    members: Vec<Range<usize>>,
}

/// Where an object that is still open begins in an [`Output`].
struct ObjectStart {
    byte: usize,
    member: usize,
}

impl Output {
    fn open_object(&self) -> ObjectStart {
        ObjectStart {
            byte: self.bytes.len(),
            member: self.members.len(),
        }
    }

    /// The text that was written last, from `start` on, without its tag and its end.
    fn last_text(&self, start: usize) -> &[u8] {
        &self.bytes[start + 1..self.bytes.len() - 1]
    }

    /// Takes the object's members out again, and gives their hash in sorted order.
    fn close_object(&mut self, start: ObjectStart) -> [u8; 32] {
        let bytes = &self.bytes;
        let members = &mut self.members[start.member..];
        members.sort_by(|a, b| bytes[a.clone()].cmp(&bytes[b.clone()]));

        // Members that are still side by side go into the hash in one piece, which is faster.
        let mut hash = Sha256::new();
        for adjacent in members.chunk_by(|a, b| a.end == b.start) {
            let first = &adjacent[0];
            let last = &adjacent[adjacent.len() - 1];
            hash.update(&bytes[first.start..last.end]);
        }

        self.members.truncate(start.member);
        self.bytes.truncate(start.byte);
        hash.finalize().into()
    }
}

/// Writes one value in a tagged, unambiguous form, in one pass and without building a tree. An
/// object is written as the hash of its sorted members, so that no byte is handled again at each
/// level of nesting.
struct CanonicalWriter<'a> {
    output: &'a mut Output,
    volatile: &'a VolatileFields<'a>,
    is_top_level: bool,
}

impl CanonicalWriter<'_> {
    /// The writer of a key or value inside this one.
    fn child(&mut self) -> CanonicalWriter<'_> {
        CanonicalWriter {
            output: self.output,
            volatile: self.volatile,
            is_top_level: false,
        }
    }

    fn write<E>(self, tag: u8, bytes: &[u8]) -> Result<(), E> {
        self.output.bytes.push(tag);
        self.output.bytes.extend_from_slice(bytes);
        Ok(())
    }

    fn is_volatile(&self, key: &[u8]) -> bool {
        let is_among = |names: &[&str]| names.iter().any(|name| name.as_bytes() == key);
        is_among(self.volatile.anywhere) || (self.is_top_level && is_among(self.volatile.at_top))
    }
}

impl<'de> DeserializeSeed<'de> for CanonicalWriter<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, json: D) -> Result<(), D::Error> {
        json.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for CanonicalWriter<'_> {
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
        self.output.bytes.push(b's');
        self.output.bytes.extend_from_slice(value.as_bytes());
        self.output.bytes.push(END_OF_TEXT);
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut elements: A) -> Result<(), A::Error> {
        self.output.bytes.push(b'[');
        while elements.next_element_seed(self.child())?.is_some() {}
        self.write(b']', &[])
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut members: A) -> Result<(), A::Error> {
        let object_start = self.output.open_object();

        let mut member_start = object_start.byte;
        while members.next_key_seed(self.child())?.is_some() {
            if self.is_volatile(self.output.last_text(member_start)) {
                self.output.bytes.truncate(member_start);
                members.next_value::<IgnoredAny>()?;
                continue;
            }

            members.next_value_seed(self.child())?;
            let member_end = self.output.bytes.len();
            self.output.members.push(member_start..member_end);
            member_start = member_end;
        }

        let hash = self.output.close_object(object_start);
        self.write(b'{', &hash)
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
