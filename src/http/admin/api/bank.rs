//! The route that takes a bank's file.

use axum::Json;
use axum::body::Body;
use schemars::JsonSchema;
use serde::Deserialize;

use super::openapi::{Input, Inputs};
use super::route::{ApiResult, Route};
use crate::http::admin::auth::Caller;
use crate::http::admin::query::VerbatimQuery;
use crate::http::admin::rights::Repair;
use crate::http::admin::upload::{check_declared_size, receive};
use crate::services::bank::upload::{self, BankFile};
use crate::services::correction::Correction;
use crate::services::record::Operator;
use crate::services::recovery::{self, Action};
use crate::services::run::Run;
use crate::services::{Context, Error, previews};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct ImportOptions {
    /// Required. Your name for the account. A file with several accounts gives NAME/number
    bank_account: String,
    /// What the list of imports calls the file
    file_name: Option<String>,
    /// Import a file whose entries do not lead from its opening to its closing balance
    #[serde(default)]
    accept_unbalanced: bool,
    /// Show what would result, and change nothing. The answer's `preview` can be confirmed
    #[serde(default)]
    dry_run: bool,
    /// Who does it. The record shows this as a claim, beside the token's name
    actor: Option<String>,
    /// Why
    reason: Option<String>,
}

impl Input for Body {
    fn describe(inputs: &mut Inputs) {
        inputs.set_file_as_body();
    }
}

pub fn import() -> Route {
    let summary = "Imports the bank statement that is the body, or previews that";
    Route::post("bank/imports", summary, import_file)
}

async fn import_file(
    caller: Caller<Repair>,
    VerbatimQuery(options): VerbatimQuery<ImportOptions>,
    body: Body,
) -> ApiResult<Correction> {
    check_declared_size(&body, 0)?;
    let longest_pause = caller.context.config.server.read_timeout;
    let file = BankFile {
        content: receive(body.into_data_stream(), longest_pause).await?,
        name: options.file_name.unwrap_or_else(|| "upload".to_owned()),
        bank_account: options.bank_account,
        accept_unbalanced: options.accept_unbalanced,
    };

    let operator = Operator {
        claimed_name: options.actor,
        reason: options.reason,
        ..caller.operator()
    };
    let work = |context| store_and_import(context, operator, file, options.dry_run);
    Ok(Json(caller.run_to_its_end(work).await?))
}

/// An upload that is not imported expires.
async fn store_and_import(
    context: Context,
    operator: Operator,
    file: BankFile,
    dry_run: bool,
) -> Result<Correction, Error> {
    let import = upload::store(&context, file).await?;
    let action = Action::ImportStatement { import };
    if !dry_run {
        return recovery::perform(&context, &operator, &action, &Run::without_preview()).await;
    }

    let preview = previews::create(&context, &operator, action).await?;
    Ok(Correction {
        preview: Some(preview.id),
        ..preview.shown
    })
}
