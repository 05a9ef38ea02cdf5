//! The routes by which an app registers an order, and asks how it stands.

use axum::Json;
use axum::body::{Bytes, to_bytes};
use axum::extract::{FromRequest, FromRequestParts, Request};
use axum::http::request::Parts;
use schemars::JsonSchema;
use serde::Deserialize;

use super::extract::AnyId;
use super::openapi::{Input, Inputs};
use super::route::{ApiResult, Route};
use crate::domain::account::Mode;
use crate::domain::order::message::OrderSummary;
use crate::domain::order::registration::{LONGEST_REQUEST, RequestBody};
use crate::http::admin::auth::Caller;
use crate::http::admin::error::ApiError;
use crate::http::admin::query::Query;
use crate::http::admin::rights::{ReadSales, RegisterOrders};
use crate::services::{Error, orders};
use crate::telemetry::metrics::RegistrationResult;

const PATH: &str = "orders/{reference}";

pub fn register() -> Route {
    let summary = "Registers what an order is to be paid, and answers with the order";
    Route::put(PATH, summary, register_order)
}

async fn register_order(
    caller: Caller<RegisterOrders>,
    Reference(reference): Reference,
    Terms(body): Terms,
) -> ApiResult<OrderSummary> {
    let config = &caller.context.config;
    let registered = caller.registrar.register(config, &reference, &body).await;

    let result = match &registered {
        Ok(_) => RegistrationResult::Accepted,
        Err(Error::Invalid(_)) => RegistrationResult::Invalid,
        Err(Error::Refused(_)) => RegistrationResult::Refused,
        Err(_) => RegistrationResult::Unavailable,
    };
    result.counter().inc();
    Ok(Json(registered?))
}

#[derive(Deserialize, JsonSchema)]
struct OrderQuery {
    /// By default live, or test where no endpoint is live
    mode: Option<Mode>,
}

pub fn read() -> Route {
    Route::get(PATH, "An order", read_order)
}

async fn read_order(
    caller: Caller<ReadSales>,
    Reference(reference): Reference,
    Query(query): Query<OrderQuery>,
) -> ApiResult<OrderSummary> {
    let order = orders::find(&caller.context, &reference, query.mode).await?;
    Ok(Json(order))
}

/// A path's parameter cannot be empty, so such a request would otherwise get a bare 404.
pub async fn refuse_empty_reference(_: Caller<ReadSales>) -> ApiError {
    ApiError::Invalid("the reference is empty".into())
}

pub async fn refuse_slash(_: Caller<ReadSales>) -> ApiError {
    ApiError::Invalid("write a / in the reference as %2F".into())
}

/// The path's `{reference}`.
struct Reference(String);

impl<S: Send + Sync> FromRequestParts<S> for Reference {
    type Rejection = ApiError;

    async fn from_request_parts(request: &mut Parts, state: &S) -> Result<Self, ApiError> {
        let AnyId(text) = AnyId::from_request_parts(request, state).await?;
        Ok(Self(text))
    }
}

impl Input for Reference {
    fn describe(inputs: &mut Inputs) {
        inputs.add_text_in_path("reference", "Your ID of the order, percent-encoded");
    }
}

/// The body as it came, since that is kept as evidence.
struct Terms(Bytes);

impl<S: Send + Sync> FromRequest<S> for Terms {
    type Rejection = ApiError;

    async fn from_request(request: Request, _: &S) -> Result<Self, ApiError> {
        // To pass over `?mode=test` would register a live order.
        if request.uri().query().is_some_and(|query| !query.is_empty()) {
            let problem = "this route takes no query. Give `mode` in the body, and write a ? in \
                           the reference as %3F";
            return Err(ApiError::Invalid(problem.into()));
        }

        match to_bytes(request.into_body(), LONGEST_REQUEST).await {
            Ok(body) => Ok(Self(body)),
            Err(error) => Err(ApiError::Invalid(format!(
                "the body cannot be read, or is over {LONGEST_REQUEST} bytes: {error}"
            ))),
        }
    }
}

impl Input for Terms {
    fn describe(inputs: &mut Inputs) {
        inputs.set_body::<RequestBody>();
    }
}
