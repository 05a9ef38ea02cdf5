//! The page of the journal's balances.

use maud::html;

use super::document::PageResult;
use super::filters::filters;
use super::frame::framed;
use super::request::LoggedIn;
use super::tables::table_of;
use crate::http::admin::error::ApiError;
use crate::http::admin::query::Query;
use crate::http::admin::rights::Browse;
use crate::services::browse::Scope;
use crate::views::FilterField;

pub const TITLE: &str = "Balances";

pub async fn page(request: LoggedIn<Browse>, query: Result<Query<Scope>, ApiError>) -> PageResult {
    let Query(scope) = query?;
    let context = &request.admin.context;
    let balances = context.journal_balances(&scope).await?;

    let content = html! {
        p .hint {
            "Each account of the journal, as debits less credits. Sales are credits, and so are "
            "negative. The balances of one currency add up to zero."
        }
        (filters(&request, &FilterField::for_scope(&context.config)))
        (table_of(&request, &balances))
    };
    Ok(framed(&request, TITLE, content))
}
