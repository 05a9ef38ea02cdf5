//! The one place where a failure becomes an answer.

use axum::Json;
use axum::extract::rejection::QueryRejection;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde_json::json;

use crate::db;

#[derive(Debug, thiserror::Error)]
pub enum ApiError {
    #[error("send the admin token as `Authorization: Bearer TOKEN`")]
    Unauthorized,
    #[error("{0}")]
    Invalid(String),
    #[error(transparent)]
    Database(#[from] db::Error),
}

impl From<QueryRejection> for ApiError {
    fn from(rejection: QueryRejection) -> Self {
        Self::Invalid(rejection.body_text())
    }
}

impl ApiError {
    pub fn status(&self) -> StatusCode {
        match self {
            Self::Unauthorized => StatusCode::UNAUTHORIZED,
            Self::Invalid(_) | Self::Database(db::Error::Rejected(_)) => StatusCode::BAD_REQUEST,
            Self::Database(db::Error::Unavailable(_)) => StatusCode::SERVICE_UNAVAILABLE,
            Self::Database(db::Error::Failed(_)) => StatusCode::INTERNAL_SERVER_ERROR,
        }
    }
}

impl IntoResponse for ApiError {
    fn into_response(self) -> Response {
        let challenge = matches!(self, Self::Unauthorized).then_some([(header::WWW_AUTHENTICATE, "Bearer")]);
        (self.status(), challenge, Json(json!({ "error": self.to_string() }))).into_response()
    }
}
