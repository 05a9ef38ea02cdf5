//! Sends a destination one sample, at once. It is no delivery: it is not stored or retried, it
//! ignores a pause, and it says nothing of the destination's health.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::json;

use crate::config::{Channel, Config, Destination, Keys};
use crate::domain::access::Right;
use crate::domain::message::Pattern;
use crate::domain::sample::{own_types, sample};
use crate::services::record::{Operator, run_recorded};
use crate::services::{Context, Error};
use crate::{providers, sender};

const LONGEST_TYPE: usize = 100;

/// Unless a type is asked for, a destination gets the first of these that it takes.
const FOR_APPS: [&str; 2] = ["payment.captured", "order.paid"];
const FOR_PEOPLE: [&str; 2] = ["attention.opened", "payment.disputed"];

/// What a destination has made of a sample.
#[derive(Serialize, JsonSchema)]
pub struct SampleResult {
    pub destination: String,
    /// The type that was sent, which begins with `sample.`.
    #[serde(rename = "type")]
    pub kind: String,
    pub message_id: String,
    /// Whether the destination took it.
    pub ok: bool,
    /// The HTTP status, or the SMTP reply code.
    pub status: Option<u16>,
    pub duration_ms: u64,
    /// The first KiB of the answer.
    pub answer: Option<String>,
    pub error: Option<String>,
}

impl SampleResult {
    pub fn summary(&self) -> String {
        match &self.error {
            Some(error) => format!("the sample was not taken: {error}"),
            None => "the sample was taken".to_owned(),
        }
    }
}

/// `keys` are the secrets that this process holds. Where they lack the destination, as in a command,
/// its secrets are read now.
pub async fn send_sample(
    context: &Context,
    keys: &Keys,
    operator: &Operator,
    name: &str,
    message_type: Option<&str>,
) -> Result<SampleResult, Error> {
    operator.require(Right::Repair)?;
    let Some(destination) = context.config.destinations.get(name) else {
        return Err(Error::NotFound(format!(
            "destination {name} in the configuration"
        )));
    };
    let message_type = match message_type {
        Some(asked) => known_type(asked.trim())?,
        None => typical_type(destination),
    };
    let channel = channel_to(destination, &context.config, keys)?;

    let details = json!({ "action": "send_sample", "destination": name, "type": message_type });
    let work = async { Ok(send(destination, &channel, &message_type).await) };
    run_recorded(context, operator, &details, work, SampleResult::summary).await
}

async fn send(destination: &Destination, channel: &Channel, message_type: &str) -> SampleResult {
    let message = sample(message_type, rand::random(), chrono::Utc::now());
    let attempt = sender::deliver(destination, channel, &message).await;

    SampleResult {
        destination: destination.name.clone(),
        kind: message.kind,
        message_id: message.id,
        ok: attempt.error.is_none(),
        status: attempt.http_status.or(attempt.smtp_code),
        duration_ms: attempt.duration.as_millis() as u64,
        answer: attempt.answer,
        error: attempt.error,
    }
}

fn channel_to(
    destination: &Destination,
    config: &Config,
    keys: &Keys,
) -> Result<Arc<Channel>, Error> {
    if let Some(loaded) = keys.destinations.get(&destination.name) {
        return Ok(loaded.clone());
    }
    match config.channel(destination) {
        Ok(channel) => Ok(Arc::new(channel)),
        Err(error) => Err(Error::Refused(
            error.to_string().trim_end_matches('.').into(),
        )),
    }
}

fn known_type(asked: &str) -> Result<String, Error> {
    if own_types().any(|known| known == asked) || is_forwarded_type(asked) {
        return Ok(asked.to_owned());
    }
    Err(Error::Invalid(
        "no message has this type. Name one like order.paid, attention.opened or \
         stripe.invoice.paid"
            .into(),
    ))
}

fn is_forwarded_type(text: &str) -> bool {
    let Some((provider, event_type)) = text.split_once('.') else {
        return false;
    };
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "._-/:".contains(c);
    providers::named(provider).is_some()
        && (1..=LONGEST_TYPE).contains(&event_type.len())
        && event_type.chars().all(is_plain)
}

/// A type that the destination really gets.
fn typical_type(destination: &Destination) -> String {
    let patterns = destination.event_patterns();
    let is_taken = |candidate: &&str| patterns.iter().any(|pattern| pattern.matches(candidate));

    let preferred = if destination.kind.is_for_people() {
        FOR_PEOPLE
    } else {
        FOR_APPS
    };
    if let Some(own) = preferred.into_iter().chain(own_types()).find(is_taken) {
        return own.to_owned();
    }

    // It takes only forwarded events. `events` is never empty.
    let Pattern(first) = &patterns[0];
    first.replace('*', "event")
}
