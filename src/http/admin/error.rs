//! The one place where a failure becomes an answer.

use axum::Json;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use schemars::JsonSchema;
use serde::Serialize;

use crate::db;
use crate::services;

#[derive(Debug, thiserror::Error)]
pub enum ApiError {
    #[error("send the admin token as `Authorization: Bearer TOKEN`")]
    Unauthorized,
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
            services::Error::Refused(why) => Self::Refused(why),
            services::Error::Busy(why) => Self::Busy(why),
            services::Error::Provider(why) => Self::Provider(why),
            services::Error::Database(error) => Self::Database(error),
        }
    }
}

impl ApiError {
    pub fn status(&self) -> StatusCode {
        match self {
            Self::Unauthorized => StatusCode::UNAUTHORIZED,
            Self::NotFound(_) => StatusCode::NOT_FOUND,
            Self::Refused(_) => StatusCode::CONFLICT,
            Self::Busy(_) => StatusCode::TOO_MANY_REQUESTS,
            Self::Provider(_) => StatusCode::BAD_GATEWAY,
            Self::Pruned { .. } => StatusCode::GONE,
            Self::Invalid(_) | Self::Database(db::Error::Rejected(_)) => StatusCode::BAD_REQUEST,
            Self::Database(db::Error::Unavailable(_) | db::Error::MaybeUnavailable(_)) => {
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

impl IntoResponse for ApiError {
    fn into_response(self) -> Response {
        let cursor = match self {
            Self::Pruned { cursor } => Some(cursor.to_string()),
            _ => None,
        };
        let body = Json(ErrorBody {
            error: self.to_string(),
            cursor,
        });

        if matches!(self, Self::Unauthorized) {
            let challenge = [(header::WWW_AUTHENTICATE, "Bearer")];
            return (self.status(), challenge, body).into_response();
        }
        if matches!(self, Self::Busy(_)) {
            let in_a_second = [(header::RETRY_AFTER, "1")];
            return (self.status(), in_a_second, body).into_response();
        }
        (self.status(), body).into_response()
    }
}
