//! A handler together with its description, which is read from the handler's signature.

use axum::Json;
use axum::handler::Handler;
use axum::routing::{self, MethodRouter};
use schemars::JsonSchema;

use super::openapi::{Input, Inputs, Operation};
use crate::http::admin::error::ApiError;
use crate::http::admin::state::AdminState;

/// What every handler of the API returns.
pub type ApiResult<T> = Result<Json<T>, ApiError>;

pub struct Route {
    pub handler: MethodRouter<AdminState>,
    pub operation: Operation,
}

impl Route {
    /// The path is below `/api/v1/`.
    pub fn get<H, T: 'static, Arguments>(path: &str, summary: &'static str, handler: H) -> Self
    where
        H: Handler<T, AdminState> + DescribedHandler<Arguments>,
    {
        Self {
            handler: routing::get(handler),
            operation: H::operation("get", path, summary),
        }
    }

    /// The path is below `/api/v1/`.
    pub fn post<H, T: 'static, Arguments>(path: &str, summary: &'static str, handler: H) -> Self
    where
        H: Handler<T, AdminState> + DescribedHandler<Arguments>,
    {
        Self {
            handler: routing::post(handler),
            operation: H::operation("post", path, summary),
        }
    }

    /// The path is below `/api/v1/`.
    pub fn put<H, T: 'static, Arguments>(path: &str, summary: &'static str, handler: H) -> Self
    where
        H: Handler<T, AdminState> + DescribedHandler<Arguments>,
    {
        Self {
            handler: routing::put(handler),
            operation: H::operation("put", path, summary),
        }
    }
}

/// An async function of two or three [`Input`]s that returns an [`ApiResult`]. `Arguments` only
/// tells the implementations apart, as in axum's `Handler`.
pub trait DescribedHandler<Arguments> {
    type Answer: JsonSchema;

    fn describe_arguments(inputs: &mut Inputs);

    fn operation(method: &'static str, path: &str, summary: &'static str) -> Operation {
        let mut inputs = Inputs::default();
        Self::describe_arguments(&mut inputs);
        Operation {
            method,
            path: format!("/api/v1/{path}"),
            summary,
            inputs,
            answer: |schemas| schemas.subschema_for::<Self::Answer>(),
        }
    }
}

impl<H, A: Input, B: Input, Work, Answer: JsonSchema> DescribedHandler<(A, B)> for H
where
    H: FnOnce(A, B) -> Work,
    Work: Future<Output = ApiResult<Answer>>,
{
    type Answer = Answer;

    fn describe_arguments(inputs: &mut Inputs) {
        A::describe(inputs);
        B::describe(inputs);
    }
}

impl<H, A: Input, B: Input, C: Input, Work, Answer: JsonSchema> DescribedHandler<(A, B, C)> for H
where
    H: FnOnce(A, B, C) -> Work,
    Work: Future<Output = ApiResult<Answer>>,
{
    type Answer = Answer;

    fn describe_arguments(inputs: &mut Inputs) {
        A::describe(inputs);
        B::describe(inputs);
        C::describe(inputs);
    }
}
