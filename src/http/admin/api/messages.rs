//! The feed, for apps that cannot take a POST.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::domain::message::{Outgoing, Pattern};
use crate::http::admin::{Admin, ApiError};
use crate::services::delivery;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Parameters {
    /// The cursor of the last page. Without it, the feed is read from its start
    after: Option<String>,
    /// From 1 to 1000; 100 by default
    limit: Option<usize>,
    /// Patterns such as `payment.*`, separated by commas. All types by default
    types: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct Feed {
    messages: Vec<FeedMessage>,
    cursor: String,
}

#[derive(Serialize, JsonSchema)]
struct FeedMessage {
    id: String,
    #[serde(rename = "type")]
    kind: String,
    timestamp: String,
    data: Option<Box<RawValue>>,
}

pub async fn pull(admin: Admin, Parameters { after, limit, types }: Parameters) -> Result<Feed, ApiError> {
    let cursor = after.map_or(Ok(0), |after| after.parse::<u64>());
    let cursor = cursor.ok().and_then(|cursor| i64::try_from(cursor).ok());
    let cursor =
        cursor.ok_or_else(|| ApiError::Invalid("`after` is not a cursor that this feed gave".into()))?;
    let limit = Some(limit.unwrap_or(100)).filter(|limit| (1..=1000).contains(limit));
    let limit = limit.ok_or_else(|| ApiError::Invalid("`limit` must be from 1 to 1000".into()))?;
    let patterns: Vec<_> =
        types.as_deref().unwrap_or("*").split(',').map(|pattern| Pattern(pattern.trim().into())).collect();

    let (messages, cursor) = delivery::pull(&admin.context, cursor, &patterns, limit).await?;
    let shown = |message: Outgoing| FeedMessage {
        timestamp: message.timestamp_text(),
        data: serde_json::from_slice(&message.data).ok(),
        id: message.id,
        kind: message.kind,
    };
    Ok(Feed { messages: messages.into_iter().map(shown).collect(), cursor: cursor.to_string() })
}
