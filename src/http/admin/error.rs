//! The one place where a failure becomes an answer.

use std::time::Duration;

use axum::http::{HeaderName, HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::{Extension, Json};
use schemars::JsonSchema;
use serde::Serialize;

use crate::db;
use crate::domain::access::RoleTooLow;
use crate::domain::accounting::month::NotAMonth;
use crate::services;

#[derive(Debug, thiserror::Error)]
pub enum ApiError {
    #[error("{0}")]
    Unauthorized(String),
    #[error("{0}")]
    Forbidden(String),
    #[error("{cause}. Too many attempts have failed, so they are slowed down")]
    TooManyGuesses {
        cause: String,
        retry_after: Duration,
    },
    #[error("{0}")]
    Invalid(String),
    #[error("there is no {0}")]
    NotFound(String),
    #[error("{0}")]
    Refused(String),
    #[error("{0}")]
    Busy(String),
    #[error("{0}")]
    Provider(String),
    /// Postgres has failed in the middle of an action. The text says what is known of that.
    #[error("{0}")]
    Unavailable(String),
    #[error(
        "retention has removed messages after that cursor. Compare your records with \
         /api/v1/payments, and go on from the cursor {cursor}"
    )]
    Pruned { cursor: i64 },
    #[error(transparent)]
    Database(#[from] db::Error),
}

impl From<services::Error> for ApiError {
    fn from(error: services::Error) -> Self {
        match error {
            services::Error::NotFound(what) => Self::NotFound(what),
            services::Error::Invalid(why) => Self::Invalid(why),
            services::Error::Forbidden(too_low) => too_low.into(),
            services::Error::Refused(why) => Self::Refused(why),
            services::Error::Busy(why) => Self::Busy(why),
            services::Error::Provider(why) => Self::Provider(why),
            services::Error::Outdated => Self::Refused(error.to_string()),
            services::Error::Halfway { ref cause, .. } => match **cause {
                services::Error::Database(_) => Self::Unavailable(error.to_string()),
                _ => Self::Refused(error.to_string()),
            },
            services::Error::Database(error) => Self::Database(error),
        }
    }
}

impl From<RoleTooLow> for ApiError {
    fn from(too_low: RoleTooLow) -> Self {
        Self::Forbidden(too_low.to_string())
    }
}

impl From<NotAMonth> for ApiError {
    fn from(error: NotAMonth) -> Self {
        Self::Invalid(error.to_string())
    }
}

impl ApiError {
    /// The header that goes with 429.
    pub fn retry_after(&self) -> Option<(HeaderName, HeaderValue)> {
        let seconds = match self {
            Self::Busy(_) => 1,
            Self::TooManyGuesses { retry_after, .. } => retry_after.as_secs(),
            _ => return None,
        };
        Some((header::RETRY_AFTER, seconds.into()))
    }

    pub fn status(&self) -> StatusCode {
        match self {
            Self::Unauthorized(_) => StatusCode::UNAUTHORIZED,
            Self::Forbidden(_) => StatusCode::FORBIDDEN,
            Self::NotFound(_) => StatusCode::NOT_FOUND,
            Self::Refused(_) => StatusCode::CONFLICT,
            Self::Busy(_) | Self::TooManyGuesses { .. } => StatusCode::TOO_MANY_REQUESTS,
            Self::Provider(_) => StatusCode::BAD_GATEWAY,
            Self::Pruned { .. } => StatusCode::GONE,
            Self::Invalid(_) | Self::Database(db::Error::Rejected(_)) => StatusCode::BAD_REQUEST,
            Self::Unavailable(_)
            | Self::Database(db::Error::Unavailable(_) | db::Error::MaybeUnavailable(_)) => {
                StatusCode::SERVICE_UNAVAILABLE
            }
            Self::Database(db::Error::Failed(_)) => StatusCode::INTERNAL_SERVER_ERROR,
        }
    }
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Error")]
pub struct ErrorBody {
    error: String,
    /// Only with 410 from the feed: the oldest cursor that is whole.
    #[serde(skip_serializing_if = "Option::is_none")]
    cursor: Option<String>,
}

/// Goes with the answer to a failure, so that the console can make a page of it.
#[derive(Clone)]
pub struct Cause(pub String);

impl IntoResponse for ApiError {
    fn into_response(self) -> Response {
        let cursor = match self {
            Self::Pruned { cursor } => Some(cursor.to_string()),
            _ => None,
        };
        let error = self.to_string();
        let cause = Extension(Cause(error.clone()));
        let body = Json(ErrorBody { error, cursor });

        let mut answer = (self.status(), cause, body).into_response();
        let headers = answer.headers_mut();
        headers.extend(self.retry_after());
        if matches!(self, Self::Unauthorized(_)) {
            headers.insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
        }
        answer
    }
}
