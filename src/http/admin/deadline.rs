//! The time that a read may take. An action has no limit, since it must not be cut off halfway.
//! Nor has an export, whose time grows with its month.

use std::time::Duration;

use axum::extract::Request;
use axum::middleware::Next;
use axum::response::Response;

use super::error::ApiError;
use crate::db;

const READ_DEADLINE: Duration = Duration::from_secs(35);

pub async fn read_in_time(request: Request, next: Next) -> Result<Response, ApiError> {
    let is_export = request.uri().path().ends_with("/export");
    if !request.method().is_safe() || is_export {
        return Ok(next.run(request).await);
    }
    db::within(READ_DEADLINE, async { Ok(next.run(request).await) }).await
}
