//! Reads a request's query. A key that the route does not know is refused, since ignoring it would
//! widen a filter.

use axum::extract::FromRequestParts;
use axum::http::Uri;
use axum::http::request::Parts;
use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use url::form_urlencoded;

use super::error::ApiError;
use crate::services::browse::Page;

const DEFAULT_PAGE: i64 = 50;
const LONGEST_PAGE: i64 = 1000;

/// The query as a `T`, which must have each of its keys. An empty value counts as absent.
pub struct Query<T>(pub T);

/// For a route whose query must be empty.
#[derive(Deserialize, JsonSchema)]
pub struct NoParameters {}

impl<T: DeserializeOwned + JsonSchema, S: Sync> FromRequestParts<S> for Query<T> {
    type Rejection = ApiError;

    async fn from_request_parts(request: &mut Parts, _: &S) -> Result<Self, ApiError> {
        refuse_unknown_keys(&request.uri, &keys_of::<T>())?;
        read_leniently(&request.uri).map(Self)
    }
}

/// A list's query: the keys of its filter, and those of [`Paging`].
pub struct ListParameters<F> {
    pub filter: F,
    pub page: Page,
}

#[derive(Deserialize, JsonSchema)]
pub struct Paging {
    /// From 1 to 1000; 50 by default
    limit: Option<i64>,
    /// The cursor that the page before gave
    cursor: Option<i64>,
}

impl<F: DeserializeOwned + JsonSchema, S: Sync> FromRequestParts<S> for ListParameters<F> {
    type Rejection = ApiError;

    async fn from_request_parts(request: &mut Parts, _: &S) -> Result<Self, ApiError> {
        let uri = &request.uri;
        let filter_keys = keys_of::<F>();
        let all_keys = [filter_keys.clone(), keys_of::<Paging>()].concat();
        refuse_unknown_keys(uri, &all_keys)?;

        // A filter may refuse unknown keys, so it is not shown those of the paging.
        let filter = read_keys(uri, |key| filter_keys.iter().any(|known| known == key))?;

        let paging: Paging = read_leniently(uri)?;
        let limit = paging.limit.unwrap_or(DEFAULT_PAGE);
        if !(1..=LONGEST_PAGE).contains(&limit) {
            let problem = format!("`limit` must be from 1 to {LONGEST_PAGE}");
            return Err(ApiError::Invalid(problem));
        }

        let before = paging.cursor;
        let page = Page { limit, before };
        Ok(Self { filter, page })
    }
}

/// The query as a `T`, in which an empty value is a value. It is up to `T` to refuse unknown keys.
pub struct VerbatimQuery<T>(pub T);

impl<T: DeserializeOwned, S: Sync> FromRequestParts<S> for VerbatimQuery<T> {
    type Rejection = ApiError;

    async fn from_request_parts(request: &mut Parts, _: &S) -> Result<Self, ApiError> {
        parse(request.uri.query().unwrap_or_default()).map(Self)
    }
}

/// The query as a `T`, with no check for unknown keys.
pub fn read_leniently<T: DeserializeOwned>(uri: &Uri) -> Result<T, ApiError> {
    read_keys(uri, |_| true)
}

/// The wanted keys as a `T`. An empty value, as a form sends it, counts as absent.
fn read_keys<T: DeserializeOwned>(
    uri: &Uri,
    is_wanted: impl Fn(&str) -> bool,
) -> Result<T, ApiError> {
    let mut kept = form_urlencoded::Serializer::new(String::new());
    for (key, value) in pairs(uri) {
        if is_wanted(&key) && !value.is_empty() {
            kept.append_pair(&key, &value);
        }
    }
    parse(&kept.finish())
}

fn parse<T: DeserializeOwned>(query: &str) -> Result<T, ApiError> {
    serde_urlencoded::from_str(query)
        .map_err(|error| ApiError::Invalid(format!("the query is wrong: {error}")))
}

fn pairs(uri: &Uri) -> form_urlencoded::Parse<'_> {
    form_urlencoded::parse(uri.query().unwrap_or_default().as_bytes())
}

/// The names of `T`'s fields. They are taken from its schema, which also has the flattened ones.
fn keys_of<T: JsonSchema>() -> Vec<String> {
    let schema = schemars::schema_for!(T);
    match schema.get("properties").and_then(|all| all.as_object()) {
        Some(properties) => properties.keys().cloned().collect(),
        None => Vec::new(),
    }
}

fn refuse_unknown_keys(uri: &Uri, known_keys: &[String]) -> Result<(), ApiError> {
    let mut given_keys = pairs(uri).map(|(key, _)| key.into_owned());
    let Some(unknown) = given_keys.find(|key| !known_keys.contains(key)) else {
        return Ok(());
    };

    let expected = if known_keys.is_empty() {
        "none".to_owned()
    } else {
        known_keys.join(", ")
    };
    Err(ApiError::Invalid(format!(
        "the query has the unknown key `{unknown}`. This route takes: {expected}"
    )))
}
