//! The routes that sum up how things stand. Their answers are short, and have no pages.

use axum::Json;

use super::route::{ApiResult, Route};
use crate::http::admin::auth::Caller;
use crate::http::admin::query::{NoParameters, Query};
use crate::http::admin::rights::Browse;
use crate::services::browse::Scope;
use crate::services::browse::dead_letters::CauseCount;
use crate::services::browse::journal_sums::{JournalBalance, MonthlyFees};
use crate::services::browse::ledger::Balance;
use crate::services::browse::operations::Traffic;
use crate::services::doctor::{self, Check};
use crate::services::status::{self, ServiceStatus};

pub fn status() -> Route {
    let summary = "What needs attention, open work, destinations, and each key's last use";
    Route::get("status", summary, read_status)
}

async fn read_status(caller: Caller<Browse>, _: Query<NoParameters>) -> ApiResult<ServiceStatus> {
    let status = status::status(&caller.context, &caller.keys).await?;
    Ok(Json(status))
}

pub fn doctor() -> Route {
    let summary = "Checks secrets, the database and API keys";
    Route::get("doctor", summary, run_checks)
}

async fn run_checks(caller: Caller<Browse>, _: Query<NoParameters>) -> ApiResult<Vec<Check>> {
    let mut checks = doctor::secrets(&caller.context.config);
    checks.extend(doctor::connections(&caller.context).await);
    Ok(Json(checks))
}

pub fn traffic() -> Route {
    Route::get("traffic", "The last hour, by the minute", read_traffic)
}

async fn read_traffic(caller: Caller<Browse>, _: Query<NoParameters>) -> ApiResult<Vec<Traffic>> {
    let minutes_a_step = 1;
    Ok(Json(caller.context.traffic(minutes_a_step).await?))
}

pub fn balances() -> Route {
    Route::get("balances", "Each ledger account's balance", read_balances)
}

async fn read_balances(
    caller: Caller<Browse>,
    Query(scope): Query<Scope>,
) -> ApiResult<Vec<Balance>> {
    Ok(Json(caller.context.balances(&scope).await?))
}

pub fn journal_balances() -> Route {
    let summary = "Each account's balance in the journal, with fees, payouts and deposits";
    Route::get("journal/balances", summary, read_journal_balances)
}

async fn read_journal_balances(
    caller: Caller<Browse>,
    Query(scope): Query<Scope>,
) -> ApiResult<Vec<JournalBalance>> {
    Ok(Json(caller.context.journal_balances(&scope).await?))
}

pub fn fees() -> Route {
    let summary = "Fees by month, beside the payments that have settled";
    Route::get("journal/fees", summary, read_fees)
}

async fn read_fees(
    caller: Caller<Browse>,
    Query(scope): Query<Scope>,
) -> ApiResult<Vec<MonthlyFees>> {
    Ok(Json(caller.context.fees_by_month(&scope).await?))
}

pub fn dead_letter_causes() -> Route {
    let summary = "Open dead letters by cause";
    Route::get("dead-letters/causes", summary, read_causes)
}

async fn read_causes(caller: Caller<Browse>, _: Query<NoParameters>) -> ApiResult<Vec<CauseCount>> {
    Ok(Json(caller.context.dead_letter_causes().await?))
}
