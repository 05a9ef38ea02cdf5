//! An incoming webhook that refuses what Slack's documentation says that Slack refuses. It follows
//! the reference of Block Kit, and the pages on rate limits and on the errors of incoming webhooks.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use serde_json::Value;

use super::eventually;
use super::receiver::{Received, Receiver};

pub const SLACK_TOKEN: &str = "kM3vQ8zLw1XoT5rBn7YcPd2e";

pub struct Slack {
    receiver: Receiver,
    channel: Arc<Mutex<Channel>>,
}

#[derive(Default)]
struct Channel {
    posts: Vec<Value>,
    last_post_at: Option<Instant>,
    allows_bursts: bool,
    is_archived: bool,
}

impl Slack {
    pub async fn start() -> Self {
        let channel = Arc::new(Mutex::new(Channel::default()));
        let shared = channel.clone();
        let answer =
            move |request: Received| std::future::ready(shared.lock().unwrap().answer(&request));
        let receiver = Receiver::start(answer).await;
        Self { receiver, channel }
    }

    pub fn url(&self) -> String {
        format!("{}services/T0001/B0001/{SLACK_TOKEN}", self.receiver.url)
    }

    pub fn allow_bursts(&self) {
        self.channel.lock().unwrap().allows_bursts = true;
    }

    pub fn archive_channel(&self) {
        self.channel.lock().unwrap().is_archived = true;
    }

    pub fn posts(&self) -> Vec<Value> {
        self.channel.lock().unwrap().posts.clone()
    }

    pub async fn wait_for(&self, count: usize) -> Vec<Value> {
        eventually(&format!("{count} posts"), || async {
            Some(self.posts()).filter(|posts| posts.len() >= count)
        })
        .await
    }
}

impl Channel {
    fn answer(&mut self, request: &Received) -> Response {
        if self.is_archived {
            return (StatusCode::GONE, "channel_is_archived").into_response();
        }
        let is_too_soon = |last: Instant| last.elapsed() < Duration::from_secs(1);
        if !self.allows_bursts && self.last_post_at.is_some_and(is_too_soon) {
            let wait = [("retry-after", "1")];
            return (StatusCode::TOO_MANY_REQUESTS, wait, "rate_limited").into_response();
        }

        let payload = request.json();
        if request.headers["content-type"] != "application/json" || !is_valid_message(&payload) {
            return (StatusCode::BAD_REQUEST, "invalid_payload").into_response();
        }
        self.posts.push(payload);
        self.last_post_at = Some(Instant::now());
        "ok".into_response()
    }
}

fn is_valid_message(payload: &Value) -> bool {
    has_length(&payload["text"], 40_000) && is_list(&payload["blocks"], 50, is_valid_block)
}

fn is_valid_block(block: &Value) -> bool {
    let (text, fields) = (&block["text"], &block["fields"]);
    match block["type"].as_str() {
        Some("header") => text["type"] == "plain_text" && is_text_object(text, 150),
        Some("section") if text.is_null() && fields.is_null() => false,
        Some("section") => {
            let is_field = |field: &Value| is_text_object(field, 2000);
            (text.is_null() || is_text_object(text, 3000))
                && (fields.is_null() || is_list(fields, 10, is_field))
        }
        _ => false,
    }
}

fn is_text_object(object: &Value, longest: usize) -> bool {
    let fits_its_type = match object["type"].as_str() {
        Some("plain_text") => object["verbatim"].is_null(),
        Some("mrkdwn") => object["emoji"].is_null(),
        _ => false,
    };
    fits_its_type && has_length(&object["text"], longest)
}

fn has_length(text: &Value, longest: usize) -> bool {
    let length = text.as_str().map_or(0, |text| text.chars().count());
    (1..=longest).contains(&length)
}

fn is_list(list: &Value, most: usize, is_valid: impl Fn(&Value) -> bool) -> bool {
    let items = list.as_array().map_or(&[][..], Vec::as_slice);
    (1..=most).contains(&items.len()) && items.iter().all(is_valid)
}
