//! Objects, their fields, and the way from one object to those inside it.

use std::fmt;

use serde::Deserialize;
use serde_json::value::RawValue;

use super::members::Members;
use crate::domain::failure::{Failure, Reason};

/// A JSON object whose values are not decoded yet.
pub struct Object<'a> {
    /// Where the object is in the body, with a final dot, for error messages.
    path: String,
    members: Members<'a>,
}

/// A field of an [`Object`], which may be absent. Null counts as absent.
#[derive(Clone, Copy)]
pub struct Field<'o, 'a> {
    /// The path of its object.
    path: &'o str,
    name: &'o str,
    value: Option<&'a RawValue>,
}

impl<'a> Object<'a> {
    /// Reads the top level of a body.
    pub fn parse(body: &'a [u8]) -> Result<Self, Failure> {
        let unreadable = |cause: String| Failure::Permanent(Reason::Unreadable, cause);
        let text = str::from_utf8(body)
            .map_err(|error| unreadable(format!("the body is not UTF-8: {error}")))?;

        match serde_json::from_str(text) {
            Ok(members) => Ok(Self {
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
        Self::levels_along(body, path)?.try_into().ok()
    }

    /// Outermost first, and as far as the path's keys are there.
    fn levels_along(body: &'a [u8], path: &[&str]) -> Option<Vec<Self>> {
        let text = str::from_utf8(body).ok()?;
        let levels = Members::along(text, path).ok()?;

        let mut objects = Vec::with_capacity(levels.len());
        for (depth, members) in levels.into_iter().enumerate() {
            objects.push(Self {
                path: path[..depth].iter().flat_map(|name| [*name, "."]).collect(),
                members,
            });
        }
        Some(objects)
    }

    /// Like [`Self::parse`], and also gives the object at `path` if there is one, in the same pass.
    /// The body may then not list `path[0]` as a field.
    pub fn parse_with_inner(
        body: &'a [u8],
        path: &[&str],
    ) -> Result<(Self, Option<Self>), Failure> {
        let Some(mut levels) = Self::levels_along(body, path) else {
            return Ok((Self::parse(body)?, None));
        };
        let outer = levels.remove(0);
        let reaches_inner = levels.len() == path.len();
        Ok((outer, levels.pop().filter(|_| reaches_inner)))
    }

    /// Like [`Self::parse`], for JSON that was kept as it was sent.
    pub fn of(raw: &'a RawValue) -> Result<Self, Failure> {
        Self::parse(raw.get().as_bytes())
    }

    pub fn get<'o>(&'o self, name: &'o str) -> Field<'o, 'a> {
        Field {
            path: &self.path,
            name,
            value: self.members.get(name).filter(|value| value.get() != "null"),
        }
    }

    /// Each field that is not null, with its name.
    pub fn fields(&self) -> impl Iterator<Item = (&str, Field<'_, 'a>)> {
        let present = self.members.iter().filter(|(_, json)| json.get() != "null");
        present.map(|(name, json)| {
            let field = Field {
                path: &self.path,
                name,
                value: Some(json),
            };
            (name, field)
        })
    }

    /// Whether the field is there, even as null.
    pub fn has(&self, name: &str) -> bool {
        self.members.get(name).is_some()
    }

    /// Reads the field at a JSON pointer such as `/meta/id`.
    pub fn at<T>(
        &self,
        pointer: &str,
        read: impl FnOnce(Field<'_, 'a>) -> Result<T, Failure>,
    ) -> Result<T, Failure> {
        let steps = pointer.strip_prefix('/').unwrap_or(pointer);
        let Some((first_step, rest)) = steps.split_once('/') else {
            return read(self.get(&unescape_pointer_step(steps)));
        };
        let inner = self.get(&unescape_pointer_step(first_step)).object()?;
        inner.at(rest, read)
    }
}

/// RFC 6901 writes a slash in a key as `~1`, and a tilde as `~0`.
fn unescape_pointer_step(step: &str) -> String {
    step.replace("~1", "/").replace("~0", "~")
}

impl<'a> Field<'_, 'a> {
    pub fn is_present(self) -> bool {
        self.value.is_some()
    }

    /// Reads the field only if it is there.
    pub fn optional<T>(
        self,
        read: impl FnOnce(Self) -> Result<T, Failure>,
    ) -> Result<Option<T>, Failure> {
        if !self.is_present() {
            return Ok(None);
        }
        Ok(Some(read(self)?))
    }

    /// A failure that names the field by its whole path, and goes on with `problem`.
    pub fn error(self, problem: impl fmt::Display) -> Failure {
        Failure::format(format!("{}{} {problem}", self.path, self.name))
    }

    /// The value as it is written.
    pub fn raw(self) -> Result<&'a RawValue, Failure> {
        self.value.ok_or_else(|| self.error("is missing"))
    }

    /// Decodes the value. The error says what was `expected`, and never quotes what was found.
    pub(super) fn decode<T: Deserialize<'a>>(self, expected: &str) -> Result<T, Failure> {
        let json = self.raw()?.get();
        serde_json::from_str(json).map_err(|_| self.error(format_args!("is not {expected}")))
    }

    pub fn is_object(self) -> bool {
        self.value.is_some_and(|value| value.get().starts_with('{'))
    }

    pub fn is_list(self) -> bool {
        self.value.is_some_and(|value| value.get().starts_with('['))
    }

    pub fn object(self) -> Result<Object<'a>, Failure> {
        let members = self.decode("an object")?;
        Ok(Object {
            path: format!("{}{}.", self.path, self.name),
            members,
        })
    }

    /// The elements of a list as they are written. An absent list is empty.
    pub fn list(self) -> Result<Vec<&'a RawValue>, Failure> {
        if !self.is_present() {
            return Ok(Vec::new());
        }
        self.decode("a list")
    }

    /// A list of objects that must be there.
    pub fn objects(self) -> Result<Vec<Object<'a>>, Failure> {
        let elements: Vec<Members> = self.decode("a list of objects")?;

        let mut objects = Vec::with_capacity(elements.len());
        for (index, members) in elements.into_iter().enumerate() {
            objects.push(Object {
                path: format!("{}{}[{index}].", self.path, self.name),
                members,
            });
        }
        Ok(objects)
    }

    /// A list of objects, which is empty if it is absent.
    pub fn any_objects(self) -> Result<Vec<Object<'a>>, Failure> {
        if !self.is_present() {
            return Ok(Vec::new());
        }
        self.objects()
    }

    /// The object in a list that is known to hold one. If it holds more, this is the last.
    pub fn only_object(self) -> Result<Object<'a>, Failure> {
        self.objects()?.pop().ok_or_else(|| self.error("is empty"))
    }
}
