//! The route of an operator's actions.

use axum::Json;
use schemars::JsonSchema;
use serde::Deserialize;

use super::extract::JsonBody;
use super::route::{ApiResult, Route};
use crate::http::admin::auth::Caller;
use crate::http::admin::error::ApiError;
use crate::http::admin::query::VerbatimQuery;
use crate::http::admin::rights::Act;
use crate::services::correction::Correction;
use crate::services::recovery::{self, Action};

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
    caller: Caller<Act>,
    query: Result<VerbatimQuery<ActionOptions>, ApiError>,
    JsonBody(action): JsonBody<Action>,
) -> ApiResult<Correction> {
    let VerbatimQuery(options) = query?;
    let mut operator = caller.operator();
    operator.claimed_name = options.actor;
    operator.reason = options.reason;
    let work =
        async move |context| recovery::perform(&context, &operator, &action, options.dry_run).await;
    Ok(Json(caller.run_to_its_end(work).await?))
}
