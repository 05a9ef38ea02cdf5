//! The route that makes a token. It is no action, since an action's result can be stored.

use axum::Json;

use super::extract::JsonBody;
use super::route::{ApiResult, Route};
use crate::http::admin::auth::Caller;
use crate::http::admin::query::{NoParameters, Query};
use crate::http::admin::rights::ManageAccess;
use crate::services::access::tokens::{self, CreatedToken, NewToken};

pub fn create() -> Route {
    Route::post("tokens", "Makes a token, and shows it once", create_token)
}

async fn create_token(
    caller: Caller<ManageAccess>,
    _: Query<NoParameters>,
    JsonBody(request): JsonBody<NewToken>,
) -> ApiResult<CreatedToken> {
    let created = tokens::create(&caller.context, &caller.operator(), &request).await?;
    Ok(Json(created))
}
