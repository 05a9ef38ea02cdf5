//! Reads an object as it is, or as it was before the change that its event tells of.

use crate::providers::json::{Field, Object};

/// An object, with an event's `previous_attributes` laid over it or not. Those hold a list whole,
/// and of a nested object only the keys that changed.
#[derive(Clone, Copy)]
pub struct Layers<'o, 'a> {
    object: &'o Object<'a>,
    replaced: Option<&'o Object<'a>>,
}

impl<'o, 'a> Layers<'o, 'a> {
    pub fn current(object: &'o Object<'a>) -> Self {
        Self {
            object,
            replaced: None,
        }
    }

    pub fn before(object: &'o Object<'a>, previous_attributes: &'o Object<'a>) -> Self {
        Self {
            object,
            replaced: Some(previous_attributes),
        }
    }

    pub fn get(self, name: &'o str) -> Field<'o, 'a> {
        self.holder_of(name).get(name)
    }

    /// The layer that has the value at a dotted path.
    pub fn holder_of(self, path: &str) -> &'o Object<'a> {
        match self.replaced {
            Some(replaced) if replaces(replaced, path) => replaced,
            _ => self.object,
        }
    }
}

fn replaces(replaced: &Object, path: &str) -> bool {
    if replaced.has(path) {
        return true;
    }
    let Some((parent_name, rest)) = path.split_once('.') else {
        return false;
    };
    let parent = replaced.get(parent_name);
    if !parent.is_object() {
        // Null or text stands for all that is below it.
        return replaced.has(parent_name);
    }
    parent.object().is_ok_and(|parent| replaces(&parent, rest))
}
