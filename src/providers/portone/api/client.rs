//! Sends requests to PortOne's API.

use crate::domain::failure::Failure;
use crate::providers::api::{ApiSession, QueryParams, RawJson, Request};

pub async fn get(
    session: &ApiSession<'_>,
    path: &[&str],
    params: QueryParams,
) -> Result<RawJson, Failure> {
    let authorization = format!("PortOne {}", session.key.expose());
    session
        .json(Request::new(path, params, authorization))
        .await
}
