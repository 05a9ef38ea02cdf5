//! Reads a sender's JSON one level at a time. Fields that nobody asks for are never decoded, so a lone
//! surrogate, deep nesting or an odd type in one of them cannot fail an event.

use std::borrow::Cow;
use std::fmt;

use serde::de::{DeserializeSeed, Deserializer, MapAccess, Visitor};
use serde::{Deserialize, de};
use serde_json::value::RawValue;

use crate::domain::Timestamp;
use crate::domain::failure::{Failure, Reason};
use crate::domain::money::{Currency, Money};

/// Keeps every key that holds an ID within the size of an index entry.
const LONGEST_ID: usize = 255;
/// The last second of the year 9999.
const LATEST_TIME: i64 = 253_402_300_799;

pub struct Object<'a> {
    /// Where the object is in the body, with a final dot, for error messages.
    path: String,
    members: Vec<(Name<'a>, &'a RawValue)>,
}

/// A field of an [`Object`]. Null counts as absent.
#[derive(Clone, Copy)]
pub struct Field<'o, 'a> {
    path: &'o str,
    name: &'o str,
    raw: Option<&'a RawValue>,
}

/// Text that can be stored, indexed and shown as an ID.
pub fn is_usable_id(text: &str) -> bool {
    !text.is_empty() && !text.contains('\0') && text.chars().count() <= LONGEST_ID
}

pub fn is_usable_time(seconds: i64) -> bool {
    (0..=LATEST_TIME).contains(&seconds)
}

impl<'a> Object<'a> {
    pub fn parse(body: &'a [u8]) -> Result<Self, Failure> {
        let unreadable = |cause: String| Failure::Permanent(Reason::Unreadable, cause);
        let text = str::from_utf8(body)
            .map_err(|error| unreadable(format!("the body is not UTF-8: {error}")))?;
        match serde_json::from_str(text) {
            Ok(Members(members)) => Ok(Self {
                path: String::new(),
                members,
            }),
            // This kind of error would quote the body.
            Err(error) if error.is_data() => {
                Err(unreadable("the body is not a JSON object".into()))
            }
            Err(error) => Err(unreadable(format!("the body is not JSON: {error}"))),
        }
    }

    /// The body, the object under `path[0]`, the one under `path[1]` in that and so on, in one pass
    /// instead of one for each level. None of them lists the next as a field.
    pub fn parse_along<const N: usize>(body: &'a [u8], path: &[&str]) -> Option<[Self; N]> {
        let mut json = serde_json::Deserializer::from_str(str::from_utf8(body).ok()?);
        let levels = json
            .deserialize_map(Along(path))
            .ok()
            .filter(|_| json.end().is_ok())?;
        let place = |(depth, members)| Self {
            path: path[..depth].iter().flat_map(|name| [*name, "."]).collect(),
            members,
        };
        levels
            .into_iter()
            .rev()
            .enumerate()
            .map(place)
            .collect::<Vec<_>>()
            .try_into()
            .ok()
    }

    pub fn of(raw: &'a RawValue) -> Result<Self, Failure> {
        Self::parse(raw.get().as_bytes())
    }

    /// Reads the field at a JSON pointer such as `/meta/id`.
    pub fn at<T>(
        &self,
        pointer: &str,
        read: impl FnOnce(Field<'_, 'a>) -> Result<T, Failure>,
    ) -> Result<T, Failure> {
        let path = pointer.strip_prefix('/').unwrap_or(pointer);
        let (name, rest) = path
            .split_once('/')
            .map_or((path, None), |(name, rest)| (name, Some(rest)));
        let name = name.replace("~1", "/").replace("~0", "~");
        match rest {
            Some(rest) => self.get(&name).object()?.at(rest, read),
            None => read(self.get(&name)),
        }
    }

    pub fn get<'o>(&'o self, name: &'o str) -> Field<'o, 'a> {
        let last = self
            .members
            .iter()
            .rfind(|(key, _)| *key.0 == *name.as_bytes());
        Field {
            path: &self.path,
            name,
            raw: last.map(|(_, raw)| *raw).filter(|raw| raw.get() != "null"),
        }
    }

    /// Whether the field is there, even as null.
    pub fn has(&self, name: &str) -> bool {
        self.members
            .iter()
            .any(|(key, _)| *key.0 == *name.as_bytes())
    }

    /// The text or whole number at a dotted path, if it is usable as an ID. The path also leads into text
    /// that holds JSON, since many providers keep the merchant's own data as text.
    pub fn reference_at(&self, path: &str) -> Option<String> {
        let field = self.get(path);
        if let Some(raw) = field.raw {
            let text = field
                .text()
                .ok()
                .or_else(|| field.integer().ok().map(|_| raw.get().to_owned()))?;
            return (is_usable_id(&text) && !text.trim().is_empty()).then_some(text);
        }
        let (parent, rest) = path.split_once('.')?;
        let parent = self.get(parent);
        if parent.is_object() {
            return parent.object().ok()?.reference_at(rest);
        }
        let json = parent.text().ok()?;
        // An SDK encodes what it is given, even if the merchant has encoded it already.
        let json = serde_json::from_str::<String>(&json).unwrap_or(json);
        Object::parse(json.as_bytes()).ok()?.reference_at(rest)
    }
}

impl<'a> Field<'_, 'a> {
    pub fn is_present(self) -> bool {
        self.raw.is_some()
    }

    /// Reads the field only if it is there.
    pub fn optional<T>(
        self,
        read: impl FnOnce(Self) -> Result<T, Failure>,
    ) -> Result<Option<T>, Failure> {
        self.raw.map(|_| read(self)).transpose()
    }

    pub fn error(self, problem: impl fmt::Display) -> Failure {
        Failure::format(format!("{}{} {problem}", self.path, self.name))
    }

    pub fn raw(self) -> Result<&'a RawValue, Failure> {
        self.raw.ok_or_else(|| self.error("is missing"))
    }

    fn parse<T: Deserialize<'a>>(self, expected: &str) -> Result<T, Failure> {
        serde_json::from_str(self.raw()?.get())
            .map_err(|_| self.error(format_args!("is not {expected}")))
    }

    pub fn text(self) -> Result<String, Failure> {
        self.parse("text")
    }

    pub fn id(self) -> Result<String, Failure> {
        let usable = Some(self.text()?).filter(|text| is_usable_id(text));
        usable.ok_or_else(|| {
            self.error(format_args!(
                "is empty, holds NUL or is over {LONGEST_ID} characters"
            ))
        })
    }

    /// Text, or a number or flag as it is written.
    pub fn scalar(self) -> Result<String, Failure> {
        match self.raw()?.get() {
            raw if raw.starts_with(['"', '{', '[']) => self.text(),
            raw => Ok(raw.to_owned()),
        }
    }

    pub fn is(self, text: &str) -> bool {
        self.text().is_ok_and(|ours| ours == text)
    }

    pub fn currency(self) -> Result<Currency, Failure> {
        self.text()?.parse().map_err(|problem| self.error(problem))
    }

    /// A whole number of minor units, which may be written as text.
    pub fn money(self, currency: Currency) -> Result<Money, Failure> {
        self.money_with_decimals(currency, currency.decimals())
    }

    /// The amount of [`Self::money`], for sums within one currency.
    pub fn minor_units(self, currency: Currency) -> Result<i64, Failure> {
        Ok(self.money(currency)?.amount())
    }

    /// A whole number, where the provider counts the currency with other `decimals` than ISO 4217.
    pub fn money_with_decimals(self, currency: Currency, decimals: u32) -> Result<Money, Failure> {
        let written = self.scalar()?;
        let Ok(units) = written.parse() else {
            return Err(self.error("is not a whole number"));
        };
        Money::from_units(units, decimals, currency).map_err(|problem| self.error(problem))
    }

    /// A decimal in major units, which may be negative.
    pub fn signed_decimal_money(self, currency: Currency) -> Result<Money, Failure> {
        Money::from_decimal(&self.scalar()?, currency).map_err(|problem| self.error(problem))
    }

    /// A decimal in major units, which must not be negative.
    pub fn decimal_money(self, currency: Currency) -> Result<Money, Failure> {
        let money = self.signed_decimal_money(currency)?;
        if money.amount() < 0 {
            return Err(self.error("is negative"));
        }
        Ok(money)
    }

    pub fn integer(self) -> Result<i64, Failure> {
        self.parse("a whole number")
    }

    pub fn flag(self) -> Result<bool, Failure> {
        self.parse("true or false")
    }

    /// Unix seconds or RFC 3339.
    pub fn time(self) -> Option<Timestamp> {
        let seconds = self
            .integer()
            .ok()
            .or_else(|| Some(self.text().ok()?.parse::<Timestamp>().ok()?.timestamp()))?;
        Timestamp::from_timestamp(seconds, 0).filter(|_| is_usable_time(seconds))
    }

    pub fn is_object(self) -> bool {
        self.raw.is_some_and(|raw| raw.get().starts_with('{'))
    }

    pub fn object(self) -> Result<Object<'a>, Failure> {
        let Members(members) = self.parse("an object")?;
        Ok(Object {
            path: format!("{}{}.", self.path, self.name),
            members,
        })
    }

    /// The elements of a list as they are written. An absent list is empty.
    pub fn list(self) -> Result<Vec<&'a RawValue>, Failure> {
        Ok(self
            .optional(|field| field.parse("a list"))?
            .unwrap_or_default())
    }

    /// An absent list is empty.
    pub fn any_objects(self) -> Result<Vec<Object<'a>>, Failure> {
        Ok(self.optional(Self::objects)?.unwrap_or_default())
    }

    /// The one object in a list.
    pub fn only_object(self) -> Result<Object<'a>, Failure> {
        self.objects()?.pop().ok_or_else(|| self.error("is empty"))
    }

    pub fn objects(self) -> Result<Vec<Object<'a>>, Failure> {
        let list: Vec<Members> = self.parse("a list of objects")?;
        let at = |(index, Members(members))| Object {
            path: format!("{}{}[{index}].", self.path, self.name),
            members,
        };
        Ok(list.into_iter().enumerate().map(at).collect())
    }
}

struct Members<'a>(Vec<(Name<'a>, &'a RawValue)>);

/// A key as bytes, since it need not be valid text.
struct Name<'a>(Cow<'a, [u8]>);

impl<'de> Deserialize<'de> for Members<'de> {
    fn deserialize<D: Deserializer<'de>>(json: D) -> Result<Self, D::Error> {
        struct Collect;
        impl<'de> Visitor<'de> for Collect {
            type Value = Members<'de>;

            fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.write_str("an object")
            }

            fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Members<'de>, A::Error> {
                std::iter::from_fn(|| map.next_entry().transpose())
                    .collect::<Result<_, _>>()
                    .map(Members)
            }
        }
        json.deserialize_map(Collect)
    }
}

/// Gives the members of each object along a path, innermost first.
struct Along<'p>(&'p [&'p str]);

impl<'de> DeserializeSeed<'de> for Along<'_> {
    type Value = Vec<Vec<(Name<'de>, &'de RawValue)>>;

    fn deserialize<D: Deserializer<'de>>(self, json: D) -> Result<Self::Value, D::Error> {
        json.deserialize_map(self)
    }
}

impl<'de> Visitor<'de> for Along<'_> {
    type Value = Vec<Vec<(Name<'de>, &'de RawValue)>>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        let (mut levels, mut members) = (
            Vec::new(),
            Vec::with_capacity(if self.0.is_empty() { 64 } else { 16 }),
        );
        while let Some(name) = map.next_key::<Name>()? {
            match self.0 {
                [next, rest @ ..] if *name.0 == *next.as_bytes() => {
                    levels = map.next_value_seed(Along(rest))?
                }
                _ => members.push((name, map.next_value()?)),
            }
        }
        levels.push(members);
        Ok(levels)
    }
}

impl<'de> Deserialize<'de> for Name<'de> {
    fn deserialize<D: Deserializer<'de>>(json: D) -> Result<Self, D::Error> {
        struct Bytes;
        impl<'de> Visitor<'de> for Bytes {
            type Value = Name<'de>;

            fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.write_str("a key")
            }

            fn visit_borrowed_bytes<E: de::Error>(self, key: &'de [u8]) -> Result<Name<'de>, E> {
                Ok(Name(key.into()))
            }

            fn visit_bytes<E: de::Error>(self, key: &[u8]) -> Result<Name<'de>, E> {
                Ok(Name(key.to_vec().into()))
            }
        }
        json.deserialize_bytes(Bytes)
    }
}
