//! The feed, for apps that cannot take a POST.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::domain::account::Mode;
use crate::domain::message::{Outgoing, Pattern};
use crate::http::admin::{Admin, ApiError};
use crate::services::delivery::{self, Pulled};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Parameters {
    /// The cursor of the last page. Without it, the feed is read from its start. If retention has removed
    /// messages after it, the answer is 410, with the oldest `cursor` that is whole
    after: Option<String>,
    /// From 1 to 1000; 100 by default
    limit: Option<usize>,
    /// Patterns such as `payment.*`, separated by commas. All types by default
    types: Option<String>,
    /// `live`, `test`, or both separated by a comma. By default only `live`, once any endpoint is live
    modes: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct Feed {
    messages: Vec<FeedMessage>,
    cursor: String,
    /// The feed goes on after the cursor. A page can be empty all the same, if the filter has matched nothing so far.
    more: bool,
}

#[derive(Serialize, JsonSchema)]
struct FeedMessage {
    id: String,
    #[serde(rename = "type")]
    kind: String,
    timestamp: String,
    data: Option<Box<RawValue>>,
}

pub async fn pull(
    admin: Admin,
    Parameters {
        after,
        limit,
        types,
        modes,
    }: Parameters,
) -> Result<Feed, ApiError> {
    let after = after.as_deref().map(parse_cursor).transpose()?;
    let modes = modes.as_deref().map(parse_modes).transpose()?;
    let limit = Some(limit.unwrap_or(100)).filter(|limit| (1..=1000).contains(limit));
    let limit = limit.ok_or_else(|| ApiError::Invalid("`limit` must be from 1 to 1000".into()))?;
    let patterns: Vec<_> = types
        .as_deref()
        .unwrap_or("*")
        .split(',')
        .map(|pattern| Pattern(pattern.trim().into()))
        .collect();

    let subscription = delivery::subscription(&admin.context, patterns, modes).await?;
    let (messages, cursor, more) =
        match delivery::pull(&admin.context, after, &subscription, limit).await? {
            Pulled::Page {
                messages,
                cursor,
                more,
            } => (messages, cursor, more),
            Pulled::Overtaken { oldest_whole } => {
                return Err(ApiError::Pruned {
                    cursor: oldest_whole,
                });
            }
        };
    let shown = |message: Outgoing| FeedMessage {
        timestamp: message.timestamp_text(),
        data: serde_json::from_slice(&message.data).ok(),
        id: message.id,
        kind: message.kind,
    };
    Ok(Feed {
        messages: messages.into_iter().map(shown).collect(),
        cursor: cursor.to_string(),
        more,
    })
}

fn parse_cursor(text: &str) -> Result<i64, ApiError> {
    let cursor = text
        .parse::<u64>()
        .ok()
        .and_then(|cursor| i64::try_from(cursor).ok());
    cursor.ok_or_else(|| ApiError::Invalid("`after` is not a cursor that this feed gave".into()))
}

fn parse_modes(text: &str) -> Result<Vec<Mode>, ApiError> {
    let modes: Result<_, _> = text.split(',').map(|mode| mode.trim().parse()).collect();
    modes.map_err(|expected| ApiError::Invalid(format!("`modes` is wrong: {expected}")))
}
