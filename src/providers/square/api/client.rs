//! Sends requests to Square's API.

use crate::domain::failure::{Failure, Reason};
use crate::providers::api::{
    ApiSession, ObjectPage, QueryParams, RawJson, Request, RequestBody, cursor_param,
    elements_if_any,
};
use crate::providers::json::{Field, Object};
use crate::providers::square::catalog::ObjectKind;

/// Pinned, so that the application's default version cannot change the answers.
const API_VERSION: &str = "2025-08-20";

/// A place where a seller takes payments.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Location {
    pub id: String,
    pub seller: String,
}

/// The locations that the token can read, in the order of their IDs.
pub async fn get_locations(session: &ApiSession<'_>) -> Result<Vec<Location>, Failure> {
    let answer = get(session, &["locations"], QueryParams::new()).await?;

    let mut locations = Vec::new();
    for location in Object::of(&answer)?.get("locations").any_objects()? {
        locations.push(Location {
            id: location.get("id").id()?,
            seller: location.get("merchant_id").id()?,
        });
    }
    locations.sort();
    Ok(locations)
}

/// One page of the list at `route`, which is also the list's name in the answer.
pub async fn get_page(
    session: &ApiSession<'_>,
    route: &str,
    mut params: QueryParams,
    cursor: Option<&str>,
) -> Result<ObjectPage, Failure> {
    params.extend(cursor_param("cursor", cursor));
    let answer = get(session, &[route], params).await?;
    page_in(&answer, route)
}

/// For a list that Square gives for one location at a time. Our cursor is that location's ID, a
/// blank, and Square's own cursor, which is empty for the location's first page.
pub async fn get_page_of_locations(
    session: &ApiSession<'_>,
    route: &str,
    mut params: QueryParams,
    cursor: Option<&str>,
) -> Result<ObjectPage, Failure> {
    let locations = get_locations(session).await?;
    check_seller(session, &locations)?;

    let cursor = cursor.unwrap_or_default();
    let (first_location_id, squares_cursor) = cursor.split_once(' ').unwrap_or_default();
    let mut unread = locations
        .iter()
        .map(|location| location.id.as_str())
        .filter(|id| *id >= first_location_id);
    let Some(location_id) = unread.next() else {
        return Ok(ObjectPage {
            objects: Vec::new(),
            next: None,
        });
    };

    params.push(("location_id".to_owned(), location_id.to_owned()));
    let after = Some(squares_cursor).filter(|cursor| !cursor.is_empty());
    let mut page = get_page(session, route, params, after).await?;

    page.next = match page.next {
        Some(next_page) => Some(format!("{location_id} {next_page}")),
        None => unread
            .next()
            .map(|next_location| format!("{next_location} ")),
    };
    Ok(page)
}

fn check_seller(session: &ApiSession, locations: &[Location]) -> Result<(), Failure> {
    let Some(seller) = session.sub_account else {
        return Ok(());
    };
    if locations.iter().any(|location| location.seller != seller) {
        let cause = "the access token is another seller's";
        return Err(Failure::Permanent(Reason::Permission, cause.into()));
    }
    Ok(())
}

/// Reads the page in an answer, which has its objects under `name`.
pub fn page_in(raw_answer: &RawJson, name: &str) -> Result<ObjectPage, Failure> {
    let answer = Object::of(raw_answer)?;
    let objects = elements_if_any(&answer, name)?;
    let next_cursor = answer.get("cursor").optional(Field::text)?;
    Ok(ObjectPage {
        objects,
        next: next_cursor.filter(|cursor| !cursor.is_empty()),
    })
}

pub async fn get_object(
    session: &ApiSession<'_>,
    kind: ObjectKind,
    id: &str,
) -> Result<RawJson, Failure> {
    let route = format!("{kind}s");
    let answer = get(session, &[&route, id], QueryParams::new()).await?;
    let object = Object::of(&answer)?.get(kind.into_str()).raw()?;
    Ok(object.to_owned())
}

pub async fn get(
    session: &ApiSession<'_>,
    route: &[&str],
    params: QueryParams,
) -> Result<RawJson, Failure> {
    session.json(request(session, route, params)).await
}

/// For a search, which changes nothing although it is a POST.
pub async fn post(
    session: &ApiSession<'_>,
    route: &[&str],
    body: serde_json::Value,
) -> Result<RawJson, Failure> {
    let search = Request {
        body: Some(RequestBody::Json(body)),
        ..request(session, route, QueryParams::new())
    };
    session.json(search).await
}

fn request(session: &ApiSession, route: &[&str], params: QueryParams) -> Request {
    let path = [&["v2"], route].concat();
    let authorization = format!("Bearer {}", session.key.expose());
    Request::new(&path, params, authorization).header("square-version", API_VERSION)
}
