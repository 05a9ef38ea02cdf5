//! Finds the merchant's own order reference in a provider's object.

use super::object::{Field, Object};
use super::values::is_usable_id;

impl Object<'_> {
    /// The text or whole number at a dotted path, if it is usable as an ID. The path also leads
    /// into text that holds JSON, since many providers keep the merchant's own data as text.
    pub fn reference_at(&self, path: &str) -> Option<String> {
        // A key can itself hold dots, so the whole path is tried first.
        let field = self.get(path);
        if field.is_present() {
            return as_reference(field);
        }

        let (parent_name, rest) = path.split_once('.')?;
        let parent = self.get(parent_name);
        if parent.is_object() {
            return parent.object().ok()?.reference_at(rest);
        }

        let text = parent.text().ok()?;
        // An SDK encodes what it is given, even if the merchant has encoded it already.
        let json = serde_json::from_str::<String>(&text).unwrap_or(text);
        Object::parse(json.as_bytes()).ok()?.reference_at(rest)
    }
}

fn as_reference(field: Field) -> Option<String> {
    let reference = match field.text() {
        Ok(text) => text,
        Err(_) if field.integer().is_ok() => field.scalar().ok()?,
        Err(_) => return None,
    };
    if !is_usable_id(&reference) || reference.trim().is_empty() {
        return None;
    }
    Some(reference)
}
