//! The routes of an operator's actions, and of confirming a preview.

use axum::Json;
use schemars::JsonSchema;
use serde::Deserialize;

use super::extract::{JsonBody, PreviewId};
use super::route::{ApiResult, Route};
use crate::http::admin::auth::Caller;
use crate::http::admin::error::ApiError;
use crate::http::admin::query::VerbatimQuery;
use crate::http::admin::rights::Act;
use crate::services::correction::Correction;
use crate::services::record::Operator;
use crate::services::recovery::{self, Action};
use crate::services::run::Run;
use crate::services::{Context, Error, previews};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct ActionOptions {
    /// Show what would result, and change nothing. The answer's `preview` can be confirmed
    #[serde(default)]
    dry_run: bool,
    /// Move money by a filter without a preview
    #[serde(default)]
    force: bool,
    /// Who does it. The record shows this as a claim, beside the token's name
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
    let operator = Operator {
        claimed_name: options.actor,
        reason: options.reason,
        ..caller.operator()
    };

    if options.dry_run {
        let work = async move |context| previews::create(&context, &operator, action).await;
        let preview = caller.run_to_its_end(work).await?;
        return Ok(Json(Correction {
            preview: Some(preview.id),
            ..preview.shown
        }));
    }

    let work = |context| perform_unseen(context, operator, action, options.force);
    Ok(Json(caller.run_to_its_end(work).await?))
}

async fn perform_unseen(
    context: Context,
    operator: Operator,
    action: Action,
    is_forced: bool,
) -> Result<Correction, Error> {
    recovery::check_request(&context.config, &operator, &action)?;
    if action.moves_money_by_filter() && !is_forced {
        return Err(Error::Refused(
            "this action moves money by a filter. Send it with dry_run=true, and POST to \
             /api/v1/previews/{preview}/confirm. Or add force=true"
                .into(),
        ));
    }
    recovery::perform(&context, &operator, &action, &Run::without_preview()).await
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct ConfirmOptions {
    /// Who does it. The record shows this as a claim, beside the token's name
    actor: Option<String>,
    /// Why
    reason: Option<String>,
}

pub fn confirm() -> Route {
    let summary = "Does what a dry run showed, once. A repeat gets the same answer";
    Route::post("previews/{id}/confirm", summary, confirm_preview)
}

async fn confirm_preview(
    caller: Caller<Act>,
    PreviewId(id): PreviewId,
    VerbatimQuery(options): VerbatimQuery<ConfirmOptions>,
) -> ApiResult<Correction> {
    let operator = Operator {
        claimed_name: options.actor,
        reason: options.reason,
        ..caller.operator()
    };
    let preview = previews::read(&caller.context, &operator, &id).await?;

    let work = async move |context| previews::confirm(&context, &operator, &preview).await;
    Ok(Json(caller.run_to_its_end(work).await?))
}
