//! `/api/v1`.

mod actions;
mod customers;
mod extract;
mod messages;
mod openapi;
mod orders;
mod route;
mod summaries;
mod views;

use axum::routing::{any, get};
use axum::{Json, Router, middleware};

use super::auth;
use super::state::AdminState;
use crate::services::browse::conflicts::Conflict;
use crate::services::browse::dead_letters::DeadLetter;
use crate::services::browse::deliveries::Delivery;
use crate::services::browse::events::Event;
use crate::services::browse::invoices::Invoice;
use crate::services::browse::ledger::Transfer;
use crate::services::browse::mismatches::Mismatch;
use crate::services::browse::operations::{RecordedAction, RefusalCount};
use crate::services::browse::orders::Order;
use crate::services::browse::payments::Payment;
use crate::services::browse::subscriptions::Subscription;
use crate::views::conflicts::ConflictDetail;
use crate::views::dead_letters::DeadLetterDetail;
use crate::views::deliveries::DeliveryDetail;
use crate::views::events::EventDetail;
use crate::views::invoices::InvoiceDetail;
use crate::views::payments::PaymentDetail;
use crate::views::subscriptions::SubscriptionDetail;
use openapi::Document;
use route::Route;

fn all_routes() -> Vec<Route> {
    vec![
        summaries::status(),
        summaries::doctor(),
        summaries::traffic(),
        messages::feed(),
        views::list::<Event>(),
        views::detail_by_any_id::<EventDetail>(),
        views::list::<Payment>(),
        views::detail_by_any_id::<PaymentDetail>(),
        views::list::<Subscription>(),
        views::detail_by_any_id::<SubscriptionDetail>(),
        views::list::<Invoice>(),
        views::detail_by_any_id::<InvoiceDetail>(),
        customers::read(),
        views::list::<Order>(),
        orders::register(),
        orders::read(),
        views::list::<Transfer>(),
        views::detail::<Transfer>(),
        summaries::balances(),
        views::list::<DeadLetter>(),
        summaries::dead_letter_causes(),
        views::detail_by_any_id::<DeadLetterDetail>(),
        views::list::<Conflict>(),
        views::detail::<ConflictDetail>(),
        views::list::<Mismatch>(),
        views::detail::<Mismatch>(),
        views::list::<Delivery>(),
        views::detail::<DeliveryDetail>(),
        views::list::<RefusalCount>(),
        views::list::<RecordedAction>(),
        actions::perform(),
    ]
}

/// Every route needs the token, except the OpenAPI document.
pub fn routes(state: &AdminState) -> Router<AdminState> {
    let mut router = Router::new();
    let mut document = Document::new();
    for route in all_routes() {
        router = router.route(&route.operation.path, route.handler);
        document.add(route.operation);
    }

    let require_token = middleware::from_fn_with_state(state.clone(), auth::require_token);
    router
        .route("/api/v1/orders/", any(orders::refuse_empty_reference))
        .route(
            "/api/v1/orders/{reference}/{*rest}",
            any(orders::refuse_slash),
        )
        .route_layer(require_token)
        .route("/api/v1/openapi.json", get(Json(document.finish())))
}
