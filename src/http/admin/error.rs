//! The one place where a failure becomes an answer.

use axum::Json;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde_json::json;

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
    #[error(
        "retention has removed messages after that cursor. Compare your records with /api/v1/payments, \
         and go on from the cursor {cursor}"
    )]
    Pruned { cursor: i64 },
    #[error(transparent)]
    Database(#[from] db::Error),
}

impl From<services::Error> for ApiError {
    fn from(error: services::Error) -> Self {
        match error {
            services::Error::NotFound(what) => Self::NotFound(what),
            services::Error::Refused(why) => Self::Refused(why),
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
            Self::Pruned { .. } => StatusCode::GONE,
            Self::Invalid(_) | Self::Database(db::Error::Rejected(_)) => StatusCode::BAD_REQUEST,
            Self::Database(db::Error::Unavailable(_) | db::Error::Unsure(_)) => {
                StatusCode::SERVICE_UNAVAILABLE
            }
            Self::Database(db::Error::Failed(_)) => StatusCode::INTERNAL_SERVER_ERROR,
        }
    }
}

impl IntoResponse for ApiError {
    fn into_response(self) -> Response {
        let challenge =
            matches!(self, Self::Unauthorized).then_some([(header::WWW_AUTHENTICATE, "Bearer")]);
        let mut body = json!({ "error": self.to_string() });
        if let Self::Pruned { cursor } = self {
            body["cursor"] = cursor.to_string().into();
        }
        (self.status(), challenge, Json(body)).into_response()
    }
}
