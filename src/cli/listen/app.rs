//! Posts messages to the developer's app.

use std::slice;
use std::time::Duration;

use anyhow::{Result, anyhow};
use http::StatusCode;
use url::{Position, Url};

use super::feed::FeedMessage;
use crate::domain::message::Outgoing;
use crate::domain::secret::Secret;
use crate::providers::endpoint::Key;
use crate::sender::{self, standard_webhooks};
use crate::services::delivery::replay::new_id_suffix;

/// Longer than a destination's, since the app may compile on request, or stand at a breakpoint.
const TIMEOUT: Duration = Duration::from_secs(60);
/// How many characters of a refusal's body are shown.
const LONGEST_ANSWER: usize = 200;

pub struct App {
    client: reqwest::Client,
    url: Url,
    key: Key,
}

#[derive(Clone, Copy)]
pub enum Sending {
    First,
    Replay { has_new_id: bool },
}

/// One attempt to post a message.
pub struct Attempt {
    /// The `webhook-id` that it had.
    pub webhook_id: String,
    pub result: AttemptResult,
}

pub enum AttemptResult {
    Accepted(StatusCode),
    /// Nothing takes the connection. So the cause is not the message.
    AppIsDown(String),
    Failed(String),
}

impl App {
    pub fn new(url: Url, secret: Secret) -> Result<Self> {
        Ok(Self {
            client: sender::client().map_err(|cause| anyhow!(cause))?,
            url,
            key: Key::new(None, secret, None),
        })
    }

    /// The URL without a password or a query, which may hold a token.
    pub fn address(&self) -> String {
        let host_and_path = &self.url[Position::BeforeHost..Position::AfterPath];
        format!("{}://{host_and_path}", self.url.scheme())
    }

    pub async fn post(&self, message: &FeedMessage, sending: Sending) -> Attempt {
        let Some(mut outgoing) = message.outgoing() else {
            let cause = "the server has withheld its data. Use a token of the role app";
            return Attempt {
                webhook_id: message.id.as_str().to_owned(),
                result: AttemptResult::Failed(cause.to_owned()),
            };
        };
        if let Sending::Replay { has_new_id } = sending {
            let new_id = has_new_id.then(|| outgoing.id.clone() + &new_id_suffix());
            outgoing = outgoing.into_replay(new_id);
        }

        Attempt {
            result: self.send(&outgoing).await,
            webhook_id: outgoing.id,
        }
    }

    async fn send(&self, message: &Outgoing) -> AttemptResult {
        let request = self.client.post(self.url.clone()).timeout(TIMEOUT);
        let keys = slice::from_ref(&self.key);
        let request = match standard_webhooks::signed(request, keys, message) {
            Ok(request) => request,
            Err(cause) => return AttemptResult::Failed(cause),
        };

        match request.send().await {
            Ok(answer) if answer.status().is_success() => AttemptResult::Accepted(answer.status()),
            Ok(refusal) => AttemptResult::Failed(describe_refusal(refusal).await),
            Err(error) if error.is_connect() => {
                AttemptResult::AppIsDown(sender::describe_error(error))
            }
            Err(error) => AttemptResult::Failed(sender::describe_error(error)),
        }
    }
}

/// Like `answered 500 Internal Server Error: no such order`.
async fn describe_refusal(mut refusal: reqwest::Response) -> String {
    let answered = format!("answered {}", refusal.status());
    let Ok(Some(first_bytes)) = refusal.chunk().await else {
        return answered;
    };
    let text = String::from_utf8_lossy(&first_bytes);
    let start: String = text.trim().chars().take(LONGEST_ANSWER).collect();
    format!("{answered}: {start}")
}
