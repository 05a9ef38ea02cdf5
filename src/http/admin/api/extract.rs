//! The arguments that a handler of the API can take, and how each describes itself. They fail with
//! an [`ApiError`], where axum's own would answer in plain text.

use axum::Json;
use axum::extract::{FromRequest, FromRequestParts, Path, Request};
use axum::http::request::Parts;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::json;

use super::openapi::{Input, Inputs};
use crate::http::admin::auth::Caller;
use crate::http::admin::error::ApiError;
use crate::http::admin::query::{ListParameters, Paging, Query, VerbatimQuery};

/// The path's `{id}`, which must be a row's number.
pub struct RowNumber(pub i64);

impl<S: Send + Sync> FromRequestParts<S> for RowNumber {
    type Rejection = ApiError;

    async fn from_request_parts(request: &mut Parts, state: &S) -> Result<Self, ApiError> {
        match Path::from_request_parts(request, state).await {
            Ok(Path(number)) => Ok(Self(number)),
            Err(_) => Err(ApiError::Invalid(
                "the ID must be the number that a list gives".into(),
            )),
        }
    }
}

impl Input for RowNumber {
    fn describe(inputs: &mut Inputs) {
        inputs.add_parameter(json!({
            "name": "id",
            "in": "path",
            "required": true,
            "schema": { "type": "integer" },
        }));
    }
}

/// The path's `{id}`, which is a row's number or the provider's ID.
pub struct AnyId(pub String);

impl<S: Send + Sync> FromRequestParts<S> for AnyId {
    type Rejection = ApiError;

    async fn from_request_parts(request: &mut Parts, state: &S) -> Result<Self, ApiError> {
        match Path::from_request_parts(request, state).await {
            Ok(Path(id)) => Ok(Self(id)),
            Err(rejection) => Err(ApiError::Invalid(rejection.body_text())),
        }
    }
}

impl Input for AnyId {
    fn describe(inputs: &mut Inputs) {
        inputs.add_parameter(json!({
            "name": "id",
            "in": "path",
            "required": true,
            "schema": { "type": ["integer", "string"] },
            "description": "The provider's ID, or the number that a list gives, as 42 or row:42",
        }));
    }
}

/// The path's `{id}`, for something that has only the provider's ID.
pub struct ProviderId(pub String);

impl<S: Send + Sync> FromRequestParts<S> for ProviderId {
    type Rejection = ApiError;

    async fn from_request_parts(request: &mut Parts, state: &S) -> Result<Self, ApiError> {
        let AnyId(id) = AnyId::from_request_parts(request, state).await?;
        Ok(Self(id))
    }
}

impl Input for ProviderId {
    fn describe(inputs: &mut Inputs) {
        inputs.add_text_in_path("id", "The provider's ID");
    }
}

/// The path's `{id}`, which is a preview's.
pub struct PreviewId(pub String);

impl<S: Send + Sync> FromRequestParts<S> for PreviewId {
    type Rejection = ApiError;

    async fn from_request_parts(request: &mut Parts, state: &S) -> Result<Self, ApiError> {
        let AnyId(id) = AnyId::from_request_parts(request, state).await?;
        Ok(Self(id))
    }
}

impl Input for PreviewId {
    fn describe(inputs: &mut Inputs) {
        inputs.add_text_in_path("id", "The `preview` of a dry run's answer");
    }
}

pub struct JsonBody<T>(pub T);

impl<T: DeserializeOwned, S: Send + Sync> FromRequest<S> for JsonBody<T> {
    type Rejection = ApiError;

    async fn from_request(request: Request, state: &S) -> Result<Self, ApiError> {
        match Json::from_request(request, state).await {
            Ok(Json(body)) => Ok(Self(body)),
            Err(rejection) => Err(ApiError::Invalid(rejection.body_text())),
        }
    }
}

impl<T: JsonSchema> Input for JsonBody<T> {
    fn describe(inputs: &mut Inputs) {
        inputs.set_body::<T>();
    }
}

impl<R> Input for Caller<R> {
    fn describe(_: &mut Inputs) {}
}

impl<T: JsonSchema> Input for Query<T> {
    fn describe(inputs: &mut Inputs) {
        inputs.add_query::<T>();
    }
}

impl<T: JsonSchema> Input for VerbatimQuery<T> {
    fn describe(inputs: &mut Inputs) {
        inputs.add_query::<T>();
    }
}

impl<F: JsonSchema> Input for ListParameters<F> {
    fn describe(inputs: &mut Inputs) {
        inputs.add_query::<F>();
        inputs.add_query::<Paging>();
    }
}

/// For a handler that decides for itself when to report that an argument is wrong.
impl<T: Input> Input for Result<T, ApiError> {
    fn describe(inputs: &mut Inputs) {
        T::describe(inputs);
    }
}
