//! The feed, for apps that cannot take a POST.

use axum::Json;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::route::{ApiResult, Route};
use crate::domain::access::Right;
use crate::domain::account::Mode;
use crate::domain::message::{Outgoing, Pattern, is_forwarded};
use crate::domain::message_filter::is_about_attention;
use crate::http::admin::auth::Caller;
use crate::http::admin::error::ApiError;
use crate::http::admin::query::Query;
use crate::http::admin::rights::ReadSales;
use crate::services::delivery::{self, Pulled};

const DEFAULT_LIMIT: usize = 100;
const HIGHEST_LIMIT: usize = 1000;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct FeedQuery {
    /// The cursor of the last page. Without it, the feed is read from its start. If retention has
    /// removed messages after it, the answer is 410, with the oldest `cursor` that is whole. `end`
    /// gives an empty page, with the cursor after which only new messages come
    after: Option<String>,
    /// From 1 to 1000; 100 by default
    limit: Option<usize>,
    /// Patterns such as `payment.*`, separated by commas. All types by default
    types: Option<String>,
    /// `live`, `test`, or both separated by a comma. By default only `live`, once any endpoint is
    /// live
    modes: Option<String>,
}

#[derive(Serialize, JsonSchema)]
struct Feed {
    messages: Vec<FeedMessage>,
    cursor: String,
    /// The feed goes on after the cursor. A page can be empty all the same, if the filter has
    /// matched nothing so far.
    more: bool,
}

/// For a viewer, the `data` of a forwarded event is null.
#[derive(Serialize, JsonSchema)]
struct FeedMessage {
    id: String,
    #[serde(rename = "type")]
    kind: String,
    timestamp: String,
    data: Option<Box<RawValue>>,
}

impl From<Outgoing> for FeedMessage {
    fn from(message: Outgoing) -> Self {
        Self {
            timestamp: message.timestamp_text(),
            data: serde_json::from_slice(&message.data).ok(),
            id: message.id,
            kind: message.kind,
        }
    }
}

pub fn feed() -> Route {
    Route::get("messages", "The feed of messages, oldest first", pull)
}

async fn pull(caller: Caller<ReadSales>, Query(query): Query<FeedQuery>) -> ApiResult<Feed> {
    let modes = query.modes.as_deref().map(parse_modes).transpose()?;
    let patterns = Pattern::list(query.types.as_deref().unwrap_or("*"));
    let limit = query.limit.unwrap_or(DEFAULT_LIMIT);
    if !(1..=HIGHEST_LIMIT).contains(&limit) {
        let problem = format!("`limit` must be from 1 to {HIGHEST_LIMIT}");
        return Err(ApiError::Invalid(problem));
    }
    // These tell what `status` does, so they take the same right.
    if patterns
        .iter()
        .any(|Pattern(text)| is_about_attention(text))
    {
        caller.identity.require(Right::Browse)?;
    }

    if query.after.as_deref() == Some("end") {
        return Ok(Json(Feed {
            messages: Vec::new(),
            cursor: delivery::end_cursor(&caller.context).await?.to_string(),
            more: false,
        }));
    }

    let after = query.after.as_deref().map(parse_cursor).transpose()?;
    let filter = delivery::reader_filter(&caller.context, patterns, modes).await?;
    match delivery::pull(&caller.context, after, &filter, limit).await? {
        Pulled::Page {
            messages,
            cursor,
            more,
        } => Ok(Json(Feed {
            messages: as_caller_may_see(&caller, messages).await?,
            cursor: cursor.to_string(),
            more,
        })),
        Pulled::CursorTooOld { oldest_cursor } => Err(ApiError::Pruned {
            cursor: oldest_cursor,
        }),
    }
}

async fn as_caller_may_see(
    caller: &Caller<ReadSales>,
    messages: Vec<Outgoing>,
) -> Result<Vec<FeedMessage>, ApiError> {
    let mut messages: Vec<_> = messages.into_iter().map(FeedMessage::from).collect();
    let mut forwarded = messages
        .iter_mut()
        .filter(|message| is_forwarded(&message.kind));

    if !caller.identity.may(Right::ReadForwarded) {
        forwarded.for_each(|message| message.data = None);
    } else if forwarded.next().is_some() {
        caller
            .feed_readers
            .note(&caller.context, &caller.operator())
            .await?;
    }
    Ok(messages)
}

/// A cursor is a position in the feed, and has no minus sign.
fn parse_cursor(text: &str) -> Result<i64, ApiError> {
    if let Ok(unsigned) = text.parse::<u64>()
        && let Ok(cursor) = i64::try_from(unsigned)
    {
        return Ok(cursor);
    }
    let problem = "`after` is not a cursor that this feed gave";
    Err(ApiError::Invalid(problem.into()))
}

fn parse_modes(text: &str) -> Result<Vec<Mode>, ApiError> {
    let modes: Result<_, _> = text.split(',').map(|mode| mode.trim().parse()).collect();
    modes.map_err(|expected| ApiError::Invalid(format!("`modes` is wrong: {expected}")))
}
