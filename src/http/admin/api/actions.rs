//! The route of an operator's actions.

use axum::Json;
use schemars::JsonSchema;
use serde::Deserialize;

use super::extract::JsonBody;
use super::route::{ApiResult, Route};
use crate::http::admin::error::ApiError;
use crate::http::admin::query::VerbatimQuery;
use crate::http::admin::state::{ActionRequest, Admin};
use crate::services::correction::Correction;
use crate::services::recovery::{Action, Operator};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct ActionOptions {
    /// Show what would result, and change nothing
    #[serde(default)]
    dry_run: bool,
    /// Who does it, for the record
    actor: Option<String>,
    /// Why
    reason: Option<String>,
}

pub fn perform() -> Route {
    let summary = "Performs an action, or previews it";
    Route::post("actions", summary, perform_action)
}

/// The query is read verbatim, since otherwise an empty `dry_run=` would mean a real run. A wrong
/// body is reported before a wrong query.
async fn perform_action(
    admin: Admin,
    query: Result<VerbatimQuery<ActionOptions>, ApiError>,
    JsonBody(action): JsonBody<Action>,
) -> ApiResult<Correction> {
    let VerbatimQuery(options) = query?;
    let operator = Operator {
        name: options.actor.unwrap_or_else(|| "admin token".into()),
        via: "api",
        reason: options.reason,
    };
    let request = ActionRequest {
        operator,
        action,
        dry_run: options.dry_run,
    };
    Ok(Json(admin.perform(request).await?))
}
