//! Reads a request's query. A key that the route does not know is refused, since ignoring it would widen a filter.

use axum::http::Uri;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use url::form_urlencoded;

use super::ApiError;
use crate::services::browse::Page;

const LONGEST_PAGE: i64 = 1000;

/// For a route without parameters.
#[derive(serde::Deserialize, JsonSchema)]
pub struct Nothing {}

#[derive(serde::Deserialize, JsonSchema)]
pub struct Paging {
    /// From 1 to 1000; 50 by default
    limit: Option<i64>,
    /// The cursor that the page before gave
    cursor: Option<i64>,
}

/// The query as a `T`, which must have each of its keys.
pub fn parameters<T: DeserializeOwned + JsonSchema>(uri: &Uri) -> Result<T, ApiError> {
    refuse_unknown(uri, &keys_of::<T>())?;
    read(uri, |_| true)
}

/// The same for a list, whose query also says which page.
pub fn filter_and_page<T: DeserializeOwned + JsonSchema>(uri: &Uri) -> Result<(T, Page), ApiError> {
    let filter_keys = keys_of::<T>();
    refuse_unknown(uri, &[filter_keys.clone(), keys_of::<Paging>()].concat())?;
    let filter = read(uri, |key| filter_keys.iter().any(|known| known == key))?;

    let Paging { limit, cursor } = read(uri, |_| true)?;
    let limit = limit.unwrap_or(50);
    if !(1..=LONGEST_PAGE).contains(&limit) {
        return Err(ApiError::Invalid(format!(
            "`limit` must be from 1 to {LONGEST_PAGE}"
        )));
    }
    Ok((
        filter,
        Page {
            limit,
            before: cursor,
        },
    ))
}

/// The keys that `is_wanted`, as a `T`. An empty value, as a form sends it, counts as absent.
pub fn read<T: DeserializeOwned>(
    uri: &Uri,
    is_wanted: impl Fn(&str) -> bool,
) -> Result<T, ApiError> {
    let filled = pairs(uri).filter(|(key, value)| is_wanted(key) && !value.is_empty());
    let query = form_urlencoded::Serializer::new(String::new())
        .extend_pairs(filled)
        .finish();
    serde_urlencoded::from_str(&query)
        .map_err(|error| ApiError::Invalid(format!("the query is wrong: {error}")))
}

fn pairs(uri: &Uri) -> form_urlencoded::Parse<'_> {
    form_urlencoded::parse(uri.query().unwrap_or_default().as_bytes())
}

fn keys_of<T: JsonSchema>() -> Vec<String> {
    let schema = schemars::schema_for!(T);
    let properties = schema
        .get("properties")
        .and_then(|properties| properties.as_object());
    properties
        .into_iter()
        .flatten()
        .map(|(key, _)| key.clone())
        .collect()
}

fn refuse_unknown(uri: &Uri, known: &[String]) -> Result<(), ApiError> {
    let Some((unknown, _)) = pairs(uri).find(|(key, _)| known.iter().all(|known| known != key))
    else {
        return Ok(());
    };
    let expected = if known.is_empty() {
        "none".to_owned()
    } else {
        known.join(", ")
    };
    Err(ApiError::Invalid(format!(
        "the query has the unknown key `{unknown}`. This route takes: {expected}"
    )))
}
