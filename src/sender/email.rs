//! Lays out a message for people as a mail in plain text, and hands it to an SMTP server.

use std::error::Error;
use std::fmt;
use std::time::Duration;

use lettre::message::header::{ContentType, HeaderName, HeaderValue};
use lettre::transport::smtp;
use lettre::{AsyncTransport, Message};

use crate::config::Mailer;
use crate::domain::wording::Wording;

/// The server's last word on a mail.
pub struct SmtpReply {
    pub code: u16,
    text: String,
}

impl SmtpReply {
    pub fn is_permanent(&self) -> bool {
        self.code >= 500
    }

    /// `None` if the server has taken the mail.
    pub fn error(&self) -> Option<String> {
        let meaning = match self.code {
            ..400 => return None,
            400..500 => "try again later",
            530 | 534 | 535 => "no login, or a wrong one",
            _ => "refused",
        };
        Some(format!("answered {} ({meaning})", self.code))
    }
}

impl fmt::Display for SmtpReply {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.code, self.text)
    }
}

pub fn compose(mailer: &Mailer, message_id: &str, wording: &Wording) -> Result<Message, String> {
    // The same in each attempt, so that a mail program can drop a repeat.
    let mail_id = format!("<{message_id}@{}>", mailer.from.email.domain());
    // A mail program would decode `=?utf-8?…?=` in outside text, which can hide anything.
    let subject = wording.headline.replace("=?", "= ?");
    // It keeps out-of-office replies away.
    let auto_submitted = HeaderValue::new(
        HeaderName::new_from_ascii_str("Auto-Submitted"),
        "auto-generated".to_owned(),
    );

    let mut mail = Message::builder()
        .message_id(Some(mail_id))
        .from(mailer.from.clone())
        .subject(subject)
        .raw_header(auto_submitted)
        .header(ContentType::TEXT_PLAIN);
    for recipient in &mailer.to {
        mail = mail.to(recipient.clone());
    }
    mail.body(body(wording)).map_err(|error| error.to_string())
}

fn body(wording: &Wording) -> String {
    let facts: Vec<String> = wording
        .facts
        .iter()
        .map(|fact| format!("{}: {}", fact.name, fact.value))
        .collect();

    let mut paragraphs = vec![wording.headline.clone(), facts.join("\n")];
    if let Some(advice) = &wording.advice {
        paragraphs.push(format!("What to do: {advice}"));
    }
    if let Some(command) = &wording.command {
        paragraphs.push(format!("    {command}"));
    }
    if let Some(link) = &wording.link {
        paragraphs.push(format!("Open in the console: {link}"));
    }
    paragraphs.join("\n\n") + "\n"
}

/// An error says why the server gave no verdict.
pub async fn send(mailer: &Mailer, mail: Message, timeout: Duration) -> Result<SmtpReply, String> {
    // lettre's own timeout ends with the connecting.
    let Ok(result) = tokio::time::timeout(timeout, mailer.smtp.send(mail)).await else {
        return Err("no answer in time".to_owned());
    };

    match result {
        Ok(response) => Ok(SmtpReply {
            code: response.code().into(),
            text: Vec::from_iter(response.message()).join(" "),
        }),
        Err(error) => refusal_in(&error).ok_or_else(|| cause_of(&error)),
    }
}

fn refusal_in(error: &smtp::Error) -> Option<SmtpReply> {
    Some(SmtpReply {
        code: error.status()?.into(),
        text: cause_of(error),
    })
}

/// Without lettre's name for the kind of error, such as `internal client error`.
fn cause_of(error: &smtp::Error) -> String {
    error.source().unwrap_or(error).to_string()
}
