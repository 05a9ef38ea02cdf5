//! Lays out a message for people as the payload of Slack's incoming webhooks.
//!
//! Outside text stands only in `plain_text` objects, and escaped. So it can neither mention, link
//! nor format.

use serde_json::{Value, json};
use url::Url;

use crate::domain::wording::Wording;

// Slack refuses a message that is over one of these. The lengths are in characters.
const LONGEST_HEADER: usize = 150;
const LONGEST_SECTION: usize = 3000;
const LONGEST_FIELD: usize = 2000;
const FIELDS_A_SECTION: usize = 10;

pub fn payload(wording: &Wording) -> Value {
    let header = plain_text(&wording.headline, LONGEST_HEADER);
    let mut blocks = vec![json!({ "type": "header", "text": header })];

    for facts in wording.facts.chunks(FIELDS_A_SECTION) {
        let fields: Vec<Value> = facts
            .iter()
            .map(|fact| plain_text(&format!("{}: {}", fact.name, fact.value), LONGEST_FIELD))
            .collect();
        blocks.push(json!({ "type": "section", "fields": fields }));
    }

    let advice = wording
        .advice
        .as_ref()
        .map(|text| format!("What to do: {text}"));
    for paragraph in [&advice, &wording.command].into_iter().flatten() {
        blocks.push(section(plain_text(paragraph, LONGEST_SECTION)));
    }
    blocks.extend(wording.link.as_ref().and_then(link).map(section));

    json!({
        // What a notification shows.
        "text": escaped_within(&wording.headline, LONGEST_SECTION),
        "mrkdwn": false,
        "parse": "none",
        "unfurl_links": false,
        "unfurl_media": false,
        "blocks": blocks,
    })
}

fn section(text: Value) -> Value {
    json!({ "type": "section", "text": text })
}

fn plain_text(text: &str, limit: usize) -> Value {
    json!({ "type": "plain_text", "text": escaped_within(text, limit), "emoji": false })
}

/// `None` if it is too long, since a link that is cut leads nowhere.
fn link(url: &Url) -> Option<Value> {
    // A URL has no `<` or `>`. A `|` would begin the link's label.
    let target = url.as_str().replace('&', "&amp;").replace('|', "%7C");
    let text = format!("<{target}|Open in the console>");
    let fits = text.len() <= LONGEST_SECTION;
    fits.then(|| json!({ "type": "mrkdwn", "text": text, "verbatim": true }))
}

/// Escapes Slack's three control characters, and cuts the result to `limit`, never within an escape.
/// An emoji counts as two, as in JavaScript, since Slack does not say how it counts.
fn escaped_within(text: &str, limit: usize) -> String {
    let mut escaped = String::new();
    let mut length = 0;
    for character in text.chars() {
        let piece = match character {
            '&' => "&amp;".to_owned(),
            '<' => "&lt;".to_owned(),
            '>' => "&gt;".to_owned(),
            other => other.to_string(),
        };

        length += piece.encode_utf16().count();
        if length >= limit {
            escaped.push('…');
            break;
        }
        escaped += &piece;
    }
    escaped
}
