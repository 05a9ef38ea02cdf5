//! Any message in words for people. Slack and mail say the same, and differ only in their layout.

mod attention;
mod data;
mod entities;
#[cfg(test)]
mod tests;

use url::Url;

use super::message::{Outgoing, is_forwarded};
use super::sample;
use data::{Data, one_line};

const SAMPLE_ADVICE: &str = "Nothing. Somebody sent this sample to check that messages arrive.";

/// Each text is one line, and can hold outside text, which a layout must escape.
#[derive(Default)]
pub struct Wording {
    pub headline: String,
    pub facts: Vec<Fact>,
    /// What to do.
    pub advice: Option<String>,
    pub command: Option<String>,
    /// A page of the console.
    pub link: Option<Url>,
}

pub struct Fact {
    pub name: &'static str,
    pub value: String,
}

impl Wording {
    /// `console` is the console's first page, if its address is known.
    pub fn of(message: &Outgoing, console: Option<&Url>) -> Self {
        let imitated_type = sample::imitated_type(&message.kind);
        let message_type = imitated_type.unwrap_or(&message.kind);

        // A provider's payload holds customers' names and addresses, so it is not even read.
        let data = if is_forwarded(message_type) {
            Data::of_event_key(message.event.as_deref().unwrap_or_default())
        } else {
            Data::parse(&message.data)
        };

        let mut wording = match message_type.split_once('.') {
            Some(("attention", change)) => attention::describe(change, &data),
            _ => entities::describe(message_type, &data, console),
        };
        wording.add("Time", Some(data::time_in_words(message.timestamp)));

        if imitated_type.is_some() {
            wording.headline.insert_str(0, "[Sample] ");
            wording.advice = Some(SAMPLE_ADVICE.to_owned());
            wording.command = None;
            // Its IDs have no pages.
            wording.link = console.cloned();
        } else if data.text("mode").as_deref() == Some("test") {
            wording.headline.insert_str(0, "[Test mode] ");
        }
        if message.replay_of.is_some() {
            wording.headline.insert_str(0, "[Sent again] ");
        }
        wording
    }

    fn titled(headline: &str) -> Self {
        Self {
            headline: one_line(headline, data::LONGEST_VALUE),
            ..Self::default()
        }
    }

    /// A fact that is not known is left out.
    fn add(&mut self, name: &'static str, value: Option<String>) {
        if let Some(value) = value {
            self.facts.push(Fact { name, value });
        }
    }
}
