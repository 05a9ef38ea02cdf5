//! The page of one customer. The ID stands in the query, where any text is safe.

use maud::html;
use schemars::JsonSchema;
use serde::Deserialize;

use super::details::sections;
use super::document::PageResult;
use super::frame::framed;
use super::request::LoggedIn;
use super::tables::table_of;
use crate::http::admin::error::ApiError;
use crate::http::admin::query::Query;
use crate::http::admin::rights::Browse;
use crate::services::browse::Scope;
use crate::views::customers::CustomerDetail;

#[derive(Deserialize, JsonSchema)]
pub struct CustomerQuery {
    id: String,
    #[serde(flatten)]
    scope: Scope,
}

pub async fn page(
    request: LoggedIn<Browse>,
    query: Result<Query<CustomerQuery>, ApiError>,
) -> PageResult {
    let Query(CustomerQuery { id, scope }) = query?;
    let context = &request.admin.context;
    let title = format!("Customer {id}");

    let mut found = context.find_customers(&id, &scope).await?;
    if found.len() > 1 {
        let choices = html! {
            p .hint { "Several accounts have a customer with this ID." }
            (table_of(&request, &found))
        };
        return Ok(framed(&request, &title, choices));
    }
    let Some(customer) = found.pop() else {
        return Err(ApiError::NotFound(format!("customer {id}")));
    };

    let detail = CustomerDetail::read(context, customer).await?;
    let content = sections(&request, &detail.sections());
    Ok(framed(&request, &title, content))
}
