//! JSON that is cheap to build and has optional members. `serde_json::json!` allocates and hashes
//! every key, which would make the provider the slow side of a load test.

use std::borrow::Cow;

use serde::ser::SerializeMap;
use serde::{Serialize, Serializer};

#[derive(PartialEq)]
pub enum Json<'a> {
    /// A member that is left out of its object.
    Absent,
    Null,
    Bool(bool),
    Number(i64),
    Fraction(f64),
    Text(Cow<'a, str>),
    List(Vec<Json<'a>>),
    Object(Vec<(&'a str, Json<'a>)>),
}

/// An object with these members, in this order. A value of `None` is written as `null`.
macro_rules! object {
    ($($key:literal: $value:expr),* $(,)?) => {
        Json::Object(vec![$(($key, Json::from($value))),*])
    };
}
pub(super) use object;

/// A member that its object has only if `present`.
pub fn only_if<'a>(present: bool, value: impl Into<Json<'a>>) -> Json<'a> {
    if present { value.into() } else { Json::Absent }
}

impl Json<'_> {
    /// The old values of what differs in `newer`, as `previous_attributes` has them: of an object
    /// only the members that changed, and a list whole. Two objects must have the same keys.
    pub fn changed_in(self, newer: &Self) -> Self {
        if self == *newer {
            return Self::Absent;
        }
        match (self, newer) {
            (Self::Object(old), Self::Object(new)) => {
                let pairs = old.into_iter().zip(new);
                let changes = pairs.map(|((key, old), (_, new))| (key, old.changed_in(new)));
                Self::Object(changes.collect())
            }
            (old, _) => old,
        }
    }
}

impl Serialize for Json<'_> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Absent | Self::Null => out.serialize_unit(),
            Self::Bool(value) => value.serialize(out),
            Self::Number(value) => value.serialize(out),
            Self::Fraction(value) => value.serialize(out),
            Self::Text(value) => value.serialize(out),
            Self::List(items) => items.serialize(out),
            Self::Object(members) => {
                let mut map = out.serialize_map(None)?;
                for (key, value) in members {
                    if !matches!(value, Self::Absent) {
                        map.serialize_entry(key, value)?;
                    }
                }
                map.end()
            }
        }
    }
}

macro_rules! impl_from {
    ($($from:ty => $variant:ident,)*) => {$(
        impl<'a> From<$from> for Json<'a> {
            fn from(value: $from) -> Self {
                Self::$variant(value.into())
            }
        }
    )*};
}

impl_from! {
    bool => Bool,
    i64 => Number,
    f64 => Fraction,
    &'a str => Text,
    &'a String => Text,
    String => Text,
    Vec<Json<'a>> => List,
}

impl<'a, T: Into<Json<'a>>> From<Option<T>> for Json<'a> {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, Into::into)
    }
}
