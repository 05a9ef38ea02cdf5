//! The time that a read may take. An action has no limit, since it must not be cut off halfway.

use std::time::Duration;

use axum::extract::Request;
use axum::middleware::Next;
use axum::response::Response;

use super::error::ApiError;
use crate::db;

const READ_DEADLINE: Duration = Duration::from_secs(35);

pub async fn read_in_time(request: Request, next: Next) -> Result<Response, ApiError> {
    if !request.method().is_safe() {
        return Ok(next.run(request).await);
    }
    db::within(READ_DEADLINE, async { Ok(next.run(request).await) }).await
}
