//! `/api/v1`.

mod actions;
mod bank;
mod customers;
mod extract;
mod messages;
mod months;
mod openapi;
mod orders;
mod route;
mod samples;
mod summaries;
mod tokens;
mod views;

use axum::http::Method;
use axum::{Json, Router, middleware};

use super::auth::Anyone;
use super::deadline::read_in_time;
use super::rights::{Browse, ManageAccess, ReadSales, Repair};
use super::routing::{GuardedRoute, Routes};
use super::state::AdminState;
use crate::services::access::sessions::OpenSession;
use crate::services::access::tokens::Token;
use crate::services::browse::bank::{BankEntry, BankImport};
use crate::services::browse::bank_suggestions::Suggestion;
use crate::services::browse::conflicts::Conflict;
use crate::services::browse::dead_letters::DeadLetter;
use crate::services::browse::deliveries::Delivery;
use crate::services::browse::events::Event;
use crate::services::browse::invoices::Invoice;
use crate::services::browse::ledger::Transfer;
use crate::services::browse::lines::SettlementLine;
use crate::services::browse::mismatches::Mismatch;
use crate::services::browse::operations::RefusalCount;
use crate::services::browse::orders::Order;
use crate::services::browse::payments::Payment;
use crate::services::browse::payouts::Payout;
use crate::services::browse::subscriptions::Subscription;
use crate::services::record::RecordedAction;
use crate::views::conflicts::ConflictDetail;
use crate::views::dead_letters::DeadLetterDetail;
use crate::views::deliveries::DeliveryDetail;
use crate::views::events::EventDetail;
use crate::views::finance::lines::LineDetail;
use crate::views::finance::payouts::PayoutDetail;
use crate::views::invoices::InvoiceDetail;
use crate::views::payments::PaymentDetail;
use crate::views::subscriptions::SubscriptionDetail;
use openapi::Document;
use route::Route;

fn described_routes() -> Vec<Route> {
    vec![
        summaries::status(),
        summaries::doctor(),
        summaries::traffic(),
        messages::feed(),
        views::list::<Event, Browse>(),
        views::detail_by_any_id::<EventDetail, Browse>(),
        views::list::<Payment, ReadSales>(),
        views::detail_by_any_id::<PaymentDetail, ReadSales>(),
        views::list::<Subscription, ReadSales>(),
        views::detail_by_any_id::<SubscriptionDetail, ReadSales>(),
        views::list::<Invoice, Browse>(),
        views::detail_by_any_id::<InvoiceDetail, Browse>(),
        customers::read(),
        views::list::<Order, ReadSales>(),
        orders::register(),
        orders::read(),
        views::list::<Transfer, Browse>(),
        views::detail::<Transfer, Browse>(),
        summaries::balances(),
        views::list::<Payout, Browse>(),
        views::detail_by_any_id::<PayoutDetail, Browse>(),
        views::list::<SettlementLine, Browse>(),
        views::detail_by_any_id::<LineDetail, Browse>(),
        summaries::journal_balances(),
        summaries::fees(),
        views::list::<BankEntry, Browse>(),
        views::list::<BankImport, Browse>(),
        bank::import(),
        views::list::<Suggestion, Repair>(),
        months::list(),
        months::report(),
        months::export(),
        months::days(),
        months::days_as_csv(),
        views::list::<DeadLetter, Browse>(),
        summaries::dead_letter_causes(),
        views::detail_by_any_id::<DeadLetterDetail, Browse>(),
        views::list::<Conflict, Browse>(),
        views::detail::<ConflictDetail, Browse>(),
        views::list::<Mismatch, Browse>(),
        views::detail::<Mismatch, Browse>(),
        views::list::<Delivery, Browse>(),
        views::detail::<DeliveryDetail, Browse>(),
        samples::send(),
        views::list::<RefusalCount, Browse>(),
        views::list::<RecordedAction, Browse>(),
        actions::perform(),
        actions::confirm(),
        views::list::<Token, ManageAccess>(),
        tokens::create(),
        views::list::<OpenSession, ManageAccess>(),
    ]
}

pub fn router() -> Router<AdminState> {
    let router = routes().into_router();
    router.layer(middleware::from_fn(read_in_time))
}

pub fn routes() -> Routes {
    let mut routes = Routes::default();
    let mut document = Document::new();
    for route in described_routes() {
        routes = routes.with(route.guarded);
        document.add(route.operation);
    }

    for method in [Method::GET, Method::PUT] {
        let without_reference = "/api/v1/orders/";
        let with_slash = "/api/v1/orders/{reference}/{*rest}";
        routes = routes
            .with(GuardedRoute::new(
                method.clone(),
                without_reference,
                orders::refuse_empty_reference,
            ))
            .with(GuardedRoute::new(method, with_slash, orders::refuse_slash));
    }

    let document = Json(document.finish());
    routes.get("/api/v1/openapi.json", async |_: Anyone| document)
}
