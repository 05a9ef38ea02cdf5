//! JSON that is cheap to build and has optional members. `serde_json::json!` allocates and hashes every
//! key, which would make the provider the slow side of a load test.

use serde::{Serialize, Serializer};

pub(super) enum Json<'a> {
    /// A member that is left out of its object.
    Absent,
    Null,
    Bool(bool),
    Number(i64),
    Text(std::borrow::Cow<'a, str>),
    List(Vec<Json<'a>>),
    Object(Vec<(&'static str, Json<'a>)>),
}

macro_rules! object {
    ($($key:literal: $value:expr),* $(,)?) => { Json::Object(vec![$(($key, Json::from($value))),*]) };
}
pub(super) use object;

pub(super) fn only_if<'a>(present: bool, value: impl Into<Json<'a>>) -> Json<'a> {
    if present { value.into() } else { Json::Absent }
}

impl Serialize for Json<'_> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Absent | Self::Null => out.serialize_unit(),
            Self::Bool(value) => value.serialize(out),
            Self::Number(value) => value.serialize(out),
            Self::Text(value) => value.serialize(out),
            Self::List(items) => items.serialize(out),
            Self::Object(members) => out.collect_map(
                members
                    .iter()
                    .filter(|(_, value)| !matches!(value, Self::Absent))
                    .map(|(k, v)| (k, v)),
            ),
        }
    }
}

macro_rules! convert {
    ($($from:ty => $variant:ident),*) => {$(
        impl<'a> From<$from> for Json<'a> {
            fn from(value: $from) -> Self {
                Self::$variant(value.into())
            }
        }
    )*};
}
convert!(bool => Bool, i64 => Number, &'a str => Text, &'a String => Text, String => Text, Vec<Json<'a>> => List);

impl<'a, T: Into<Json<'a>>> From<Option<T>> for Json<'a> {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, Into::into)
    }
}
