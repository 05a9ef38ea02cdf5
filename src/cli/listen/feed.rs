//! Reads a server's feed, through its admin API.

use std::collections::BTreeSet;
use std::str::FromStr;
use std::time::Duration;

use anyhow::{Result, anyhow};
use http::StatusCode;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use url::Url;

use crate::domain::Timestamp;
use crate::domain::message::Outgoing;
use crate::domain::secret::Secret;
use crate::sender::{self, HttpAnswer};

/// As a cursor, this stands before the oldest message.
pub const OLDEST: &str = "";
/// As a cursor, this gives an empty page with the cursor of the feed's end.
pub const END: &str = "end";

const TIMEOUT: Duration = Duration::from_secs(60);
/// Far more than a page, which ends with the message that takes it past 4 MiB.
const MAX_PAGE_BYTES: usize = 256 << 20;

/// It holds only letters, digits and `_`, so it is safe in a header and as the name of a file.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct MessageId(String);

impl MessageId {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl FromStr for MessageId {
    type Err = &'static str;

    /// A replay's new ID gives the original, with which it begins.
    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let after_prefix = text.trim().strip_prefix("msg_").unwrap_or_default();
        let digits = after_prefix.split('_').next().unwrap_or_default();
        if digits.len() != 32 || !digits.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            return Err("a message's ID is msg_ and 32 hexadecimal digits");
        }
        Ok(Self(format!("msg_{}", digits.to_ascii_lowercase())))
    }
}

impl TryFrom<String> for MessageId {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse()
    }
}

#[derive(Deserialize)]
pub struct Page {
    pub messages: Vec<FeedMessage>,
    pub cursor: String,
    pub more: bool,
}

#[derive(Deserialize)]
pub struct FeedMessage {
    pub id: MessageId,
    #[serde(rename = "type")]
    pub kind: String,
    timestamp: Timestamp,
    /// The server withholds a forwarded event's from a viewer.
    pub data: Option<Box<RawValue>>,
}

impl FeedMessage {
    /// The message as the server would post it, unless its data is withheld.
    pub fn outgoing(&self) -> Option<Outgoing> {
        Some(Outgoing {
            id: self.id.0.clone(),
            kind: self.kind.clone(),
            timestamp: self.timestamp,
            data: self.data.as_ref()?.get().into(),
            event: None,
            replay_of: None,
        })
    }
}

#[derive(Debug, thiserror::Error)]
pub enum FeedError {
    #[error("the server cannot be reached: {0}")]
    Unavailable(String),
    #[error("the server refuses the request: {0}")]
    Refused(String),
    #[error(
        "the answer is not a feed ({0}). --from must be Hookledger's admin port, with no log-in \
         page in front of it"
    )]
    NotAFeed(String),
    #[error(
        "the server's retention has removed messages that came after the last run (410), and \
         nothing can bring those back. Add --start oldest to go on with all that it still has, or \
         --start now to skip those too"
    )]
    Pruned,
}

/// The messages of some types and modes at one server.
pub struct Feed {
    client: reqwest::Client,
    server: Url,
    token: Secret,
    types: String,
    modes: String,
}

impl Feed {
    pub fn new(
        server: Url,
        token: Secret,
        types: BTreeSet<&str>,
        modes: BTreeSet<&str>,
    ) -> Result<Self> {
        Ok(Self {
            client: sender::client().map_err(|cause| anyhow!(cause))?,
            server,
            token,
            types: Vec::from_iter(types).join(","),
            modes: Vec::from_iter(modes).join(","),
        })
    }

    /// The server and the filter. The folder that keeps the cursor is named after this text.
    pub fn identity(&self) -> String {
        format!(
            "{} (types {}, modes {})",
            self.server, self.types, self.modes
        )
    }

    pub async fn page_after(&self, cursor: &str) -> Result<Page, FeedError> {
        let query = [
            ("after", cursor),
            ("types", &self.types),
            ("modes", &self.modes),
        ];
        let request = self
            .client
            .get(format!("{}api/v1/messages", self.server))
            .query(&query)
            .bearer_auth(self.token.expose())
            .timeout(TIMEOUT);
        let sent = sender::send(request, MAX_PAGE_BYTES).await;
        let answer = sent.map_err(FeedError::Unavailable)?;
        if !answer.status.is_success() {
            return Err(error_of(&answer));
        }

        answer.complete.map_err(FeedError::Unavailable)?;
        serde_json::from_slice(&answer.body).map_err(|error| FeedError::NotAFeed(error.to_string()))
    }
}

#[derive(Deserialize)]
struct ErrorBody {
    error: String,
}

fn error_of(answer: &HttpAnswer) -> FeedError {
    let status = answer.status;
    let answered = format!("it answered {status}");
    let may_pass = matches!(
        status,
        StatusCode::REQUEST_TIMEOUT | StatusCode::TOO_MANY_REQUESTS
    );
    if may_pass || status.is_server_error() {
        return FeedError::Unavailable(answered);
    }

    // Any other body is not Hookledger's, but that of something in front of it.
    let Ok(ErrorBody { error }) = serde_json::from_slice(&answer.body) else {
        return FeedError::NotAFeed(answered);
    };
    match status {
        StatusCode::GONE => FeedError::Pruned,
        StatusCode::NOT_FOUND => FeedError::NotAFeed(answered),
        _ => FeedError::Refused(format!("{error} ({status})")),
    }
}
