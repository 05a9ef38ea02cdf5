//! A handler together with its description, which is read from the handler's signature.

use axum::Json;
use axum::handler::Handler;
use axum::http::Method;
use axum::response::Response;
use schemars::JsonSchema;

use super::openapi::{Answer, Input, Inputs, Operation};
use crate::http::admin::error::ApiError;
use crate::http::admin::rights::GuardedArguments;
use crate::http::admin::routing::GuardedRoute;
use crate::http::admin::state::AdminState;

/// What every handler of the API returns.
pub type ApiResult<T> = Result<Json<T>, ApiError>;

pub struct Route {
    pub guarded: GuardedRoute,
    pub operation: Operation,
}

/// Each path is below `/api/v1/`.
impl Route {
    pub fn get<H, T: GuardedArguments, Arguments>(
        path: &str,
        summary: &'static str,
        handler: H,
    ) -> Self
    where
        H: Handler<T, AdminState> + DescribedHandler<Arguments>,
    {
        Self::new(Method::GET, path, summary, handler)
    }

    pub fn post<H, T: GuardedArguments, Arguments>(
        path: &str,
        summary: &'static str,
        handler: H,
    ) -> Self
    where
        H: Handler<T, AdminState> + DescribedHandler<Arguments>,
    {
        Self::new(Method::POST, path, summary, handler)
    }

    pub fn put<H, T: GuardedArguments, Arguments>(
        path: &str,
        summary: &'static str,
        handler: H,
    ) -> Self
    where
        H: Handler<T, AdminState> + DescribedHandler<Arguments>,
    {
        Self::new(Method::PUT, path, summary, handler)
    }

    /// A `GET` whose answer is a file.
    pub fn download<H, T: GuardedArguments, A: Input, B: Input, C: Input, Work>(
        path: &str,
        summary: &'static str,
        handler: H,
    ) -> Self
    where
        H: Handler<T, AdminState> + FnOnce(A, B, C) -> Work,
        Work: Future<Output = Result<Response, ApiError>>,
    {
        let guarded = GuardedRoute::new(Method::GET, &format!("/api/v1/{path}"), handler);

        let mut inputs = Inputs::default();
        A::describe(&mut inputs);
        B::describe(&mut inputs);
        C::describe(&mut inputs);
        let operation = Operation {
            route: guarded.listed.clone(),
            summary,
            inputs,
            answer: Answer::File,
        };
        Self { guarded, operation }
    }

    fn new<H, T, Arguments>(method: Method, path: &str, summary: &'static str, handler: H) -> Self
    where
        H: Handler<T, AdminState> + DescribedHandler<Arguments>,
        T: GuardedArguments,
    {
        let guarded = GuardedRoute::new(method, &format!("/api/v1/{path}"), handler);

        let mut inputs = Inputs::default();
        H::describe_arguments(&mut inputs);
        let operation = Operation {
            route: guarded.listed.clone(),
            summary,
            inputs,
            answer: Answer::Json(|schemas| schemas.subschema_for::<H::Answer>()),
        };
        Self { guarded, operation }
    }
}

/// An async function of two or three [`Input`]s that returns an [`ApiResult`]. `Arguments` only
/// tells the implementations apart, as in axum's `Handler`.
pub trait DescribedHandler<Arguments> {
    type Answer: JsonSchema;

    fn describe_arguments(inputs: &mut Inputs);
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
