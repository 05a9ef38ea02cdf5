//! What `listen` prints: a line for each message on the standard output, and all else beside it.

use std::io::{self, Write};

use anyhow::Result;
use chrono::Utc;
use serde::Serialize;
use serde_json::Value;

use super::app::{Attempt, AttemptResult};
use super::feed::FeedMessage;
use crate::cli::output::{Output, printable, printable_json, say};
use crate::domain::Timestamp;
use crate::domain::message::is_forwarded;

#[derive(Serialize)]
struct Line<'a> {
    sent_at: Timestamp,
    message_id: &'a str,
    webhook_id: &'a str,
    #[serde(rename = "type")]
    kind: &'a str,
    /// The ID of its payment, order or the like, or of the event that it forwards.
    about: Option<String>,
    /// Null if the app has accepted it.
    error: Option<&'a str>,
}

pub fn print(out: Output, message: &FeedMessage, attempt: &Attempt) -> Result<()> {
    let (result, error) = match &attempt.result {
        AttemptResult::Accepted(status) => (status.as_str(), None),
        AttemptResult::Failed(cause) | AttemptResult::AppIsDown(cause) => {
            ("failed", Some(cause.as_str()))
        }
    };
    let line = Line {
        sent_at: Utc::now(),
        message_id: message.id.as_str(),
        webhook_id: &attempt.webhook_id,
        kind: &message.kind,
        about: about(message),
        error,
    };
    if out.json {
        return say(&printable_json(&serde_json::to_string(&line)?));
    }

    let text = format!(
        "{}  {result:<6}  {}  {:<25}  {}  {}",
        line.sent_at.format("%H:%M:%SZ"),
        line.webhook_id,
        line.kind,
        line.about.unwrap_or_default(),
        error.unwrap_or_default(),
    );
    say(printable(&text).trim_end())
}

fn about(message: &FeedMessage) -> Option<String> {
    let data: Value = serde_json::from_str(message.data.as_ref()?.get()).ok()?;
    let key = match message.kind.split_once('.')? {
        _ if is_forwarded(&message.kind) => "id".to_owned(),
        ("order", _) => "reference".to_owned(),
        (subject, _) => format!("{subject}_id"),
    };
    Some(data.get(key)?.as_str()?.to_owned())
}

pub fn note(text: &str) {
    // A closed terminal is no reason to stop.
    _ = writeln!(io::stderr(), "{}", printable(text));
}
