//! The guards of routes outside the console: a token as `Bearer`, or none.

use std::convert::Infallible;
use std::marker::PhantomData;
use std::ops::Deref;

use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use axum::http::{HeaderMap, header};

use super::error::ApiError;
use super::rights::{Guard, RequiredRight};
use super::state::{Admin, AdminState};
use crate::domain::access::{Identity, Right};
use crate::services::access::secrets_match;
use crate::services::record::Operator;
use crate::telemetry::metrics::Entrance;

/// Someone whose token has the right `R`.
pub struct Caller<R> {
    admin: Admin,
    pub identity: Identity,
    right: PhantomData<R>,
}

impl<R: RequiredRight> Guard for Caller<R> {
    const RIGHT: Option<Right> = Some(R::RIGHT);
}

impl<R: RequiredRight> FromRequestParts<AdminState> for Caller<R> {
    type Rejection = ApiError;

    async fn from_request_parts(request: &mut Parts, state: &AdminState) -> Result<Self, ApiError> {
        let admin = state.for_request();
        let token = bearer_token(&request.headers).ok_or_else(no_token)?;
        let identity = admin.identify(token, Entrance::Api).await?.identity;
        identity.require(R::RIGHT)?;

        Ok(Self {
            admin,
            identity,
            right: PhantomData,
        })
    }
}

impl<R> Caller<R> {
    pub fn operator(&self) -> Operator {
        Operator {
            identity: Some(self.identity.clone()),
            claimed_name: None,
            via: "api",
            reason: None,
        }
    }
}

impl<R> Deref for Caller<R> {
    type Target = Admin;

    fn deref(&self) -> &Admin {
        &self.admin
    }
}

/// Whoever reaches the port, for a route that needs no right.
pub struct Anyone(pub Admin);

impl Guard for Anyone {
    const RIGHT: Option<Right> = None;
}

impl FromRequestParts<AdminState> for Anyone {
    type Rejection = Infallible;

    async fn from_request_parts(_: &mut Parts, state: &AdminState) -> Result<Self, Infallible> {
        Ok(Self(state.for_request()))
    }
}

/// Whoever has `admin.metrics_token`, or anyone if that is not set. It is no named token, since
/// the metrics must be served while Postgres is away.
pub struct Scraper(pub Admin);

impl Guard for Scraper {
    const RIGHT: Option<Right> = None;
}

impl FromRequestParts<AdminState> for Scraper {
    type Rejection = ApiError;

    async fn from_request_parts(request: &mut Parts, state: &AdminState) -> Result<Self, ApiError> {
        let admin = state.for_request();
        if let Some(expected) = &admin.keys.metrics_token {
            let given = bearer_token(&request.headers).ok_or_else(no_token)?;
            if !secrets_match(given.trim(), expected.expose()) {
                let wrong = ApiError::Unauthorized("that is not admin.metrics_token".into());
                return Err(admin.guesses.refuse(Entrance::Metrics, wrong).await);
            }
        }
        Ok(Self(admin))
    }
}

fn no_token() -> ApiError {
    ApiError::Unauthorized("send a token as `Authorization: Bearer TOKEN`".into())
}

fn bearer_token(headers: &HeaderMap) -> Option<&str> {
    let authorization = headers.get(header::AUTHORIZATION)?.to_str().ok()?;
    let (scheme, token) = authorization.split_once(' ')?;
    if !scheme.eq_ignore_ascii_case("bearer") {
        return None;
    }
    Some(token)
}
