//! Sends one request to Paddle, with its authentication and paging.

use chrono::TimeDelta;

use crate::domain::failure::Failure;
use crate::providers::api::{
    ApiSession, ObjectPage, QueryParams, RawJson, Request, cursor_param, elements,
};
use crate::providers::json::Object;

// The routes that list entities. A look-up's answers have the same names.
pub const TRANSACTIONS: &str = "transactions";
pub const ADJUSTMENTS: &str = "adjustments";
pub const EVENTS: &str = "events";

pub const ADJUSTMENTS_PER_PAGE: u32 = 50;
pub const TRANSACTIONS_PER_PAGE: u32 = 30;
pub const EVENTS_PER_PAGE: u32 = 200;
/// How long after its creation a refund may still be approved.
pub const LONGEST_REVIEW: TimeDelta = TimeDelta::days(30);

const API_VERSION: &str = "1";

pub async fn get(
    session: &ApiSession<'_>,
    path: &[&str],
    params: QueryParams,
) -> Result<RawJson, Failure> {
    let authorization = format!("Bearer {}", session.key.expose());
    let request = Request::new(path, params, authorization).header("paddle-version", API_VERSION);
    session.json(request).await
}

/// One page of a list. The answer's `next` is a whole URL, so the cursor is the last entity's ID.
pub async fn get_page(
    session: &ApiSession<'_>,
    route: &str,
    mut params: QueryParams,
    cursor: Option<String>,
) -> Result<ObjectPage, Failure> {
    params.extend(cursor_param("after", cursor.as_deref()));
    let body = get(session, &[route], params).await?;

    let answer = Object::of(&body)?;
    let objects = elements(&answer, "data")?;
    let has_more = answer.at("/meta/pagination/has_more", |more| more.flag())?;

    let id_field = if route == EVENTS { "event_id" } else { "id" };
    let next = match objects.last() {
        Some(last) if has_more => Some(Object::of(last)?.get(id_field).id()?),
        None if has_more => {
            let cause = format!("the list of {route} says that it has more, but is empty");
            return Err(Failure::Transient(cause));
        }
        _ => None,
    };
    Ok(ObjectPage { objects, next })
}
