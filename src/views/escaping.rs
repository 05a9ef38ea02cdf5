//! Makes outside text safe for a terminal or a file.

/// Whether it is a control character, or reorders text.
pub fn is_hidden(character: char) -> bool {
    character.is_control() || matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// The text on one line, with its hidden characters as escapes.
pub fn printable(text: &str) -> String {
    escaped(text, is_hidden)
}

/// Like [`printable`], but the text keeps its lines.
pub fn printable_lines(text: &str) -> String {
    let lines: Vec<_> = text.lines().map(printable).collect();
    lines.join("\n")
}

/// Writes the characters that `is_unsafe` picks as escapes, such as `\u{1b}`.
pub fn escaped(text: &str, is_unsafe: impl Fn(char) -> bool) -> String {
    let mut safe = String::with_capacity(text.len());
    for character in text.chars() {
        if is_unsafe(character) {
            safe.extend(character.escape_default());
        } else {
            safe.push(character);
        }
    }
    safe
}

/// The same JSON value, with escapes for the hidden characters that JSON allows in a string.
pub fn printable_json(json: &str) -> String {
    let mut safe = String::with_capacity(json.len());
    for character in json.chars() {
        // Those below the space are escaped already, or are the layout's own line ends.
        if character > '~' && is_hidden(character) {
            safe += &format!("\\u{:04x}", u32::from(character));
        } else {
            safe.push(character);
        }
    }
    safe
}
