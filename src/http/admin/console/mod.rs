//! The console: pages made on the server, with no script and nothing loaded from elsewhere.
//! maud escapes all text.

mod action;
mod cells;
mod customers;
mod details;
mod document;
mod frame;
mod lists;
mod login;
mod overview;
mod request;
mod search;
mod session_cookie;
mod tables;

use std::sync::Arc;

use axum::handler::Handler;
use axum::http::header;
use axum::routing::{MethodRouter, get, post};
use axum::{Extension, Router};

use super::state::AdminState;
use crate::services::browse::conflicts::Conflict;
use crate::services::browse::dead_letters::DeadLetter;
use crate::services::browse::deliveries::Delivery;
use crate::services::browse::events::Event;
use crate::services::browse::invoices::Invoice;
use crate::services::browse::mismatches::Mismatch;
use crate::services::browse::operations::{RecordedAction, RefusalCount};
use crate::services::browse::orders::Order;
use crate::services::browse::payments::Payment;
use crate::services::browse::subscriptions::Subscription;
use crate::views::conflicts::ConflictDetail;
use crate::views::deliveries::DeliveryDetail;
use crate::views::events::EventDetail;
use crate::views::invoices::InvoiceDetail;
use crate::views::orders::OrderDetail;
use crate::views::payments::PaymentDetail;
use crate::views::subscriptions::SubscriptionDetail;
use crate::views::{Detail, List};
use request::{Menu, MenuEntry};

const STYLES: &str = include_str!("console.css");
const ICON: &str = include_str!("icon.svg");

pub fn routes() -> Router<AdminState> {
    // The menu has the order of these lines.
    let pages = Pages::default()
        .in_menu("/".to_owned(), "Overview", get(overview::page))
        .list::<Event>()
        .detail::<EventDetail>()
        .list::<Order>()
        .detail::<OrderDetail>()
        .list::<Payment>()
        .detail::<PaymentDetail>()
        .list::<Subscription>()
        .detail::<SubscriptionDetail>()
        .list::<Invoice>()
        .detail::<InvoiceDetail>()
        .list_with_own_page::<DeadLetter, _>(lists::dead_letters)
        .list::<Conflict>()
        .detail::<ConflictDetail>()
        .list::<Mismatch>()
        .detail::<Mismatch>()
        .list_with_own_page::<Delivery, _>(lists::deliveries)
        .detail::<DeliveryDetail>()
        .list::<RefusalCount>()
        .list::<RecordedAction>();

    pages
        .router
        .route("/customers", get(customers::page))
        .route("/search", get(search::redirect))
        .route("/act", post(action::preview_or_perform))
        .route("/login", get(login::page).post(login::log_in))
        .route("/logout", post(login::log_out))
        .route("/console.css", file("text/css; charset=utf-8", STYLES))
        .route("/icon.svg", file("image/svg+xml", ICON))
        .route_layer(Extension(Menu(Arc::from(pages.menu))))
}

fn file(content_type: &'static str, content: &'static str) -> MethodRouter<AdminState> {
    get(([(header::CONTENT_TYPE, content_type)], content))
}

/// Builds the routes and the menu together.
#[derive(Default)]
struct Pages {
    router: Router<AdminState>,
    menu: Vec<MenuEntry>,
}

impl Pages {
    fn list<L: List>(self) -> Self {
        self.list_with_own_page::<L, _>(lists::page::<L>)
    }

    /// For a list whose page shows more than its form and its rows.
    fn list_with_own_page<L: List, T: 'static>(self, page: impl Handler<T, AdminState>) -> Self {
        self.in_menu(format!("/{}", L::NAME), L::TITLE, get(page))
    }

    fn detail<D: Detail>(mut self) -> Self {
        let path = format!("/{}/{{id}}", D::List::NAME);
        self.router = self.router.route(&path, get(details::page::<D>));
        self
    }

    fn in_menu(
        mut self,
        path: String,
        title: &'static str,
        page: MethodRouter<AdminState>,
    ) -> Self {
        self.router = self.router.route(&path, page);
        self.menu.push(MenuEntry { path, title });
        self
    }
}
