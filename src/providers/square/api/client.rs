//! Sends requests to Square's API.

use crate::domain::failure::Failure;
use crate::providers::api::{
    ApiSession, ObjectPage, QueryParams, RawJson, Request, cursor_param, elements_if_any,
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
    let raw_answer = get(session, &[route], params).await?;

    let answer = Object::of(&raw_answer)?;
    let objects = elements_if_any(&answer, route)?;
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
    let path = [&["v2"], route].concat();
    let authorization = format!("Bearer {}", session.key.expose());
    let request = Request::new(&path, params, authorization).header("square-version", API_VERSION);
    session.json(request).await
}
