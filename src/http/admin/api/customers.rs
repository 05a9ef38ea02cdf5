//! The route of one customer.

use axum::Json;

use super::extract::ProviderId;
use super::route::{ApiResult, Route};
use crate::http::admin::auth::Caller;
use crate::http::admin::error::ApiError;
use crate::http::admin::query::Query;
use crate::http::admin::rights::Browse;
use crate::services::browse::Scope;
use crate::views::customers::CustomerDetail;

pub fn read() -> Route {
    let summary = "A customer's subscriptions, invoices and payments, with their events";
    Route::get("customers/{id}", summary, read_customer)
}

async fn read_customer(
    caller: Caller<Browse>,
    ProviderId(id): ProviderId,
    Query(scope): Query<Scope>,
) -> ApiResult<CustomerDetail> {
    let mut found = caller.context.find_customers(&id, &scope).await?;
    if found.len() > 1 {
        return Err(ApiError::Refused(format!(
            "{id} names several customers. Choose one with `provider`, `account` or `mode`"
        )));
    }
    let Some(customer) = found.pop() else {
        return Err(ApiError::NotFound(format!("customer {id}")));
    };
    Ok(Json(CustomerDetail::read(&caller.context, customer).await?))
}
