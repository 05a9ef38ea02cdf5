//! The routes of months and their exports. Closing one is an action.

use axum::Json;
use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use axum::response::Response;

use super::extract::AnyId;
use super::openapi::{Input, Inputs};
use super::route::{ApiResult, Route};
use crate::domain::accounting::month::Month;
use crate::http::admin::auth::Caller;
use crate::http::admin::download::download;
use crate::http::admin::error::ApiError;
use crate::http::admin::query::{NoParameters, Query};
use crate::http::admin::rights::Browse;
use crate::services::browse::Scope;
use crate::services::months::reading::{self, DayTotals, ListedMonth, MonthReport};
use crate::views::exports::{self, DaysOptions, ExportOptions};

/// The path's `{id}`, which is a month.
struct MonthInPath(Month);

impl<S: Send + Sync> FromRequestParts<S> for MonthInPath {
    type Rejection = ApiError;

    async fn from_request_parts(request: &mut Parts, state: &S) -> Result<Self, ApiError> {
        let AnyId(text) = AnyId::from_request_parts(request, state).await?;
        Ok(Self(text.parse()?))
    }
}

impl Input for MonthInPath {
    fn describe(inputs: &mut Inputs) {
        inputs.add_parameter(serde_json::json!({
            "name": "id",
            "in": "path",
            "required": true,
            "schema": { "type": "string", "pattern": Month::PATTERN },
            "description": "The month, like 2026-01",
        }));
    }
}

pub fn list() -> Route {
    Route::get("months", "The months of the journal", read_list)
}

async fn read_list(caller: Caller<Browse>, _: Query<NoParameters>) -> ApiResult<Vec<ListedMonth>> {
    Ok(Json(reading::list(&caller.context).await?))
}

pub fn report() -> Route {
    let summary = "What is unexplained in a month, its late transfers and its sums";
    Route::get("months/{id}", summary, read_report)
}

async fn read_report(
    caller: Caller<Browse>,
    MonthInPath(month): MonthInPath,
    Query(scope): Query<Scope>,
) -> ApiResult<MonthReport> {
    Ok(Json(reading::report(&caller.context, month, &scope).await?))
}

pub fn export() -> Route {
    let summary = "A month's entries as a file, or as a ZIP of several";
    Route::download("months/{id}/export", summary, export_journal)
}

async fn export_journal(
    caller: Caller<Browse>,
    MonthInPath(month): MonthInPath,
    Query(options): Query<ExportOptions>,
) -> Result<Response, ApiError> {
    let operator = caller.operator();
    let export = exports::export_journal(&caller.context, &operator, month, &options);
    download(export).await
}

pub fn days() -> Route {
    let summary = "Sales, refunds and fees by day";
    Route::get("months/{id}/days", summary, read_days)
}

async fn read_days(
    caller: Caller<Browse>,
    MonthInPath(month): MonthInPath,
    Query(scope): Query<Scope>,
) -> ApiResult<Vec<DayTotals>> {
    let period = reading::period(&caller.context, month).await?;
    Ok(Json(reading::days(&caller.context, &period, &scope).await?))
}

pub fn days_as_csv() -> Route {
    let summary = "Sales, refunds and fees by day, as CSV";
    Route::download("months/{id}/days/export", summary, export_days)
}

async fn export_days(
    caller: Caller<Browse>,
    MonthInPath(month): MonthInPath,
    Query(options): Query<DaysOptions>,
) -> Result<Response, ApiError> {
    download(exports::export_days(&caller.context, month, &options)).await
}
