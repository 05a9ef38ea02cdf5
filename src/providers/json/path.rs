//! Finds the values at a path that a user has written, such as `data.object.currency`.

use serde_json::value::RawValue;

use super::members::Members;

/// The texts, numbers and flags at a dotted path, each as text. Where the path meets a list, it
/// goes on in each element.
pub fn values_at(json: &[u8], path: &str) -> Vec<String> {
    let Ok(whole) = serde_json::from_slice::<&RawValue>(json) else {
        return Vec::new();
    };

    let mut reached = vec![whole];
    for key in path.split('.') {
        reached = elements_of(reached)
            .filter_map(|object| member_of(object, key))
            .collect();
    }
    elements_of(reached).filter_map(as_text).collect()
}

/// The values, with each list's elements in its place.
fn elements_of(values: Vec<&RawValue>) -> impl Iterator<Item = &RawValue> {
    values.into_iter().flat_map(|value| {
        if value.get().starts_with('[') {
            serde_json::from_str(value.get()).unwrap_or_default()
        } else {
            vec![value]
        }
    })
}

fn member_of<'a>(object: &'a RawValue, key: &str) -> Option<&'a RawValue> {
    let members: Members = serde_json::from_str(object.get()).ok()?;
    members.get(key)
}

fn as_text(value: &RawValue) -> Option<String> {
    let json = value.get();
    if json.starts_with('"') {
        return serde_json::from_str(json).ok();
    }
    let is_number_or_flag = !json.starts_with(['{', '[']) && json != "null";
    is_number_or_flag.then(|| json.to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_are_found_through_lists_and_beside_what_cannot_be_decoded() {
        let deep = "[".repeat(100_000) + &"]".repeat(100_000);
        let json = format!(
            r#" {{"\ud83d": "\ud83d", "deep": {deep}, "none": null, "live": true,
                 "lines": [{{"price": {{"id": "p\u00e9"}}}}, 7, {{"price": {{"id": 12}}}}],
                 "tags": ["a", {{}}, "b"]}}"#
        );
        let at = |path| values_at(json.as_bytes(), path);

        assert_eq!(at("lines.price.id"), ["pé", "12"]);
        assert_eq!(at("tags"), ["a", "b"]);
        assert_eq!(at("live"), ["true"]);
        for path in ["none", "deep", "lines.price", "live.more", "missing"] {
            assert_eq!(at(path), [""; 0], "{path}");
        }
        assert_eq!(values_at(b"a=1&b=2", "a"), [""; 0]);
    }
}
