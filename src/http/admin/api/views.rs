//! The routes of any list and any detail.

use axum::Json;
use schemars::JsonSchema;
use serde::Serialize;

use super::extract::{AnyId, RowNumber};
use super::route::{ApiResult, Route};
use crate::http::admin::auth::Caller;
use crate::http::admin::error::ApiError;
use crate::http::admin::query::{ListParameters, NoParameters, Query};
use crate::http::admin::rights::RequiredRight;
use crate::services::browse::Scope;
use crate::views::{self, Detail, HasProviderId, List, read_detail};

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "PageOf{T}")]
struct PageOf<T> {
    items: Vec<T>,
    /// Pass it as `cursor` for the next page. Null on the last.
    cursor: Option<String>,
}

pub fn list<L: List, R: RequiredRight>() -> Route {
    Route::get(L::NAME, L::SUMMARY, read_page::<L, R>)
}

async fn read_page<L: List, R: RequiredRight>(
    caller: Caller<R>,
    query: ListParameters<L::Filter>,
) -> ApiResult<PageOf<L>> {
    let page = views::read_page(
        &caller.context,
        &caller.operator(),
        &query.filter,
        query.page,
    )
    .await?;
    Ok(Json(PageOf {
        items: page.rows,
        cursor: page.next.map(|cursor| cursor.to_string()),
    }))
}

/// A detail that is asked for by its number.
pub fn detail<D: Detail, R: RequiredRight>() -> Route {
    Route::get(&detail_path::<D>(), D::SUMMARY, read_by_number::<D, R>)
}

async fn read_by_number<D: Detail, R: RequiredRight>(
    caller: Caller<R>,
    _: Query<NoParameters>,
    RowNumber(number): RowNumber,
) -> ApiResult<D> {
    let detail = read_detail(&caller.context, &caller.operator(), number).await?;
    found(detail, &number.to_string())
}

/// A detail that is asked for by its number or by the provider's ID.
pub fn detail_by_any_id<D: HasProviderId, R: RequiredRight>() -> Route {
    Route::get(&detail_path::<D>(), D::SUMMARY, read_by_any_id::<D, R>)
}

async fn read_by_any_id<D: HasProviderId, R: RequiredRight>(
    caller: Caller<R>,
    AnyId(id): AnyId,
    Query(scope): Query<Scope>,
) -> ApiResult<D> {
    let candidates = D::find_for_api(&caller.context, &id, &scope).await?;
    let detail = match candidates.as_slice() {
        [] => None,
        [candidate] => read_detail(&caller.context, &caller.operator(), candidate.number()).await?,
        _ => {
            return Err(ApiError::Refused(format!(
                "{id} names several {}. Choose one with `provider`, `account` or `mode`, or by \
                 its number, as in row:42",
                D::List::NAME
            )));
        }
    };
    found(detail, &id)
}

fn detail_path<D: Detail>() -> String {
    format!("{}/{{id}}", D::List::NAME)
}

fn found<D: Detail>(detail: Option<D>, id: &str) -> ApiResult<D> {
    match detail {
        Some(detail) => Ok(Json(detail)),
        None => Err(ApiError::NotFound(format!("{id} in {}", D::List::NAME))),
    }
}
