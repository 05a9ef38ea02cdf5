//! Sends one request to Razorpay, with its authentication and paging.

use crate::domain::Timestamp;
use crate::domain::failure::{Failure, Reason};
use crate::providers::api::{
    ApiSession, ObjectPage, QueryParams, RawJson, Request, basic_auth_header, elements, query,
};
use crate::providers::json::Object;

const PAGE_SIZE: usize = 100;
/// The start of the year 2000 in Unix seconds. Razorpay refuses an earlier time.
const EARLIEST_TIME: i64 = 946_684_800;

pub async fn get(
    session: &ApiSession<'_>,
    path: &[&str],
    params: QueryParams,
) -> Result<RawJson, Failure> {
    let versioned_path = [&["v1"], path].concat();
    let authorization = basic_auth_header(session.key.expose());
    let request = Request::new(&versioned_path, params, authorization);
    session.json(request).await
}

pub async fn get_entity(
    session: &ApiSession<'_>,
    route: &str,
    id: &str,
) -> Result<RawJson, Failure> {
    match get(session, &[route, id], QueryParams::new()).await {
        // Razorpay answers an unknown ID with 400.
        Err(Failure::Permanent(Reason::Rejected, cause)) => {
            Err(Failure::Permanent(Reason::NotFound, cause))
        }
        result => result,
    }
}

/// Filters a list by creation time.
pub fn created_between(since: Timestamp, until: Timestamp) -> QueryParams {
    let from = since.timestamp().max(EARLIEST_TIME);
    query([("from", &from), ("to", &until.timestamp())])
}

/// One page of a list. Razorpay pages by offset, so a cursor is the number of entities to skip.
pub async fn get_page(
    session: &ApiSession<'_>,
    path: &[&str],
    mut params: QueryParams,
    cursor: Option<String>,
) -> Result<ObjectPage, Failure> {
    let skip: usize = match cursor {
        Some(cursor) => cursor.parse().unwrap_or(0),
        None => 0,
    };
    params.extend(query([("count", &PAGE_SIZE), ("skip", &skip)]));

    let answer = get(session, path, params).await?;
    let objects = elements(&Object::of(&answer)?, "items")?;

    let is_last_page = objects.len() < PAGE_SIZE;
    let next = if is_last_page {
        None
    } else {
        Some((skip + objects.len()).to_string())
    };
    Ok(ObjectPage { objects, next })
}
