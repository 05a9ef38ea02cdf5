//! Splits a JSON object into its keys and undecoded values, without copying either.

use std::borrow::Cow;
use std::fmt;

use serde::de::{DeserializeSeed, Deserializer, MapAccess, Visitor};
use serde::{Deserialize, de};
use serde_json::value::RawValue;

/// Room for the members of a wrapper such as an event, so that the list seldom has to grow.
const USUAL_OUTER_MEMBERS: usize = 16;
/// Room for the members of the object that is wrapped, such as a charge.
const USUAL_INNERMOST_MEMBERS: usize = 64;

/// The members of one object, in the order in which they are written.
pub struct Members<'a> {
    list: Vec<Member<'a>>,
}

struct Member<'a> {
    key: MemberKey<'a>,
    value: &'a RawValue,
}

/// A key as bytes, since it need not be valid text.
struct MemberKey<'a>(Cow<'a, [u8]>);

impl MemberKey<'_> {
    fn is(&self, name: &str) -> bool {
        *self.0 == *name.as_bytes()
    }
}

impl<'a> Members<'a> {
    /// The value under a key, which may be null. If the key comes twice, the last value counts.
    pub fn get(&self, name: &str) -> Option<&'a RawValue> {
        let member = self.list.iter().rfind(|member| member.key.is(name))?;
        Some(member.value)
    }

    /// Each key that is text, with its value.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &'a RawValue)> {
        let members = self.list.iter();
        members.filter_map(|member| Some((str::from_utf8(&member.key.0).ok()?, member.value)))
    }

    /// The members of each object along a path, outermost first. The result is shorter than the
    /// path leads one to expect if a key is missing.
    pub fn along(text: &'a str, path: &[&str]) -> serde_json::Result<Vec<Self>> {
        let mut json = serde_json::Deserializer::from_str(text);
        let mut levels = json.deserialize_map(PathVisitor { path })?;
        json.end()?;
        levels.reverse();
        Ok(levels)
    }
}

impl<'de> Deserialize<'de> for Members<'de> {
    fn deserialize<D: Deserializer<'de>>(json: D) -> Result<Self, D::Error> {
        json.deserialize_map(MembersVisitor)
    }
}

struct MembersVisitor;

impl<'de> Visitor<'de> for MembersVisitor {
    type Value = Members<'de>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Members<'de>, A::Error> {
        let mut list = Vec::new();
        while let Some((key, value)) = map.next_entry()? {
            list.push(Member { key, value });
        }
        Ok(Members { list })
    }
}

/// Gives the members of each object along a path, innermost first.
struct PathVisitor<'p> {
    /// The keys that are still to be followed.
    path: &'p [&'p str],
}

impl<'de> DeserializeSeed<'de> for PathVisitor<'_> {
    type Value = Vec<Members<'de>>;

    fn deserialize<D: Deserializer<'de>>(self, json: D) -> Result<Self::Value, D::Error> {
        json.deserialize_map(self)
    }
}

impl<'de> Visitor<'de> for PathVisitor<'_> {
    type Value = Vec<Members<'de>>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        let capacity = if self.path.is_empty() {
            USUAL_INNERMOST_MEMBERS
        } else {
            USUAL_OUTER_MEMBERS
        };
        let mut list = Vec::with_capacity(capacity);
        let mut levels = Vec::new();

        while let Some(key) = map.next_key::<MemberKey>()? {
            if let [next, rest @ ..] = self.path
                && key.is(next)
            {
                levels = map.next_value_seed(PathVisitor { path: rest })?;
            } else {
                let value = map.next_value()?;
                list.push(Member { key, value });
            }
        }
        levels.push(Members { list });
        Ok(levels)
    }
}

impl<'de> Deserialize<'de> for MemberKey<'de> {
    fn deserialize<D: Deserializer<'de>>(json: D) -> Result<Self, D::Error> {
        json.deserialize_bytes(KeyVisitor)
    }
}

struct KeyVisitor;

impl<'de> Visitor<'de> for KeyVisitor {
    type Value = MemberKey<'de>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a key")
    }

    fn visit_borrowed_bytes<E: de::Error>(self, key: &'de [u8]) -> Result<Self::Value, E> {
        Ok(MemberKey(Cow::Borrowed(key)))
    }

    /// For a key with escapes, which has to be copied.
    fn visit_bytes<E: de::Error>(self, key: &[u8]) -> Result<Self::Value, E> {
        Ok(MemberKey(Cow::Owned(key.to_vec())))
    }
}
