//! The pages that show data, and the menu that leads to them.

use axum::handler::Handler;

use super::menu::MenuEntry;
use super::{access, customers, details, lists, overview, search};
use crate::http::admin::rights::GuardedArguments;
use crate::http::admin::routing::Routes;
use crate::http::admin::state::AdminState;
use crate::services::browse::conflicts::Conflict;
use crate::services::browse::dead_letters::DeadLetter;
use crate::services::browse::deliveries::Delivery;
use crate::services::browse::events::Event;
use crate::services::browse::invoices::Invoice;
use crate::services::browse::mismatches::Mismatch;
use crate::services::browse::operations::RefusalCount;
use crate::services::browse::orders::Order;
use crate::services::browse::payments::Payment;
use crate::services::browse::subscriptions::Subscription;
use crate::services::record::RecordedAction;
use crate::views::conflicts::ConflictDetail;
use crate::views::deliveries::DeliveryDetail;
use crate::views::events::EventDetail;
use crate::views::invoices::InvoiceDetail;
use crate::views::orders::OrderDetail;
use crate::views::payments::PaymentDetail;
use crate::views::subscriptions::SubscriptionDetail;
use crate::views::{Detail, List};

pub fn all() -> Pages {
    // The menu has the order of these lines.
    Pages::default()
        .in_menu("/".to_owned(), "Overview", overview::page)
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
        .list::<RecordedAction>()
        .in_menu("/tokens".to_owned(), access::TITLE, access::page)
        .outside_menu("/customers", customers::page)
        .outside_menu("/search", search::redirect)
}

/// Builds the routes and the menu together.
#[derive(Default)]
pub struct Pages {
    pub routes: Routes,
    pub menu: Vec<MenuEntry>,
}

impl Pages {
    fn list<L: List>(self) -> Self {
        self.list_with_own_page::<L, _>(lists::page::<L>)
    }

    /// For a list whose page shows more than its form and its rows.
    fn list_with_own_page<L: List, T: GuardedArguments>(
        self,
        page: impl Handler<T, AdminState>,
    ) -> Self {
        self.in_menu(format!("/{}", L::NAME), L::TITLE, page)
    }

    fn detail<D: Detail>(mut self) -> Self {
        let path = format!("/{}/{{id}}", D::List::NAME);
        self.routes = self.routes.get(&path, details::page::<D>);
        self
    }

    fn outside_menu<T: GuardedArguments>(
        mut self,
        path: &str,
        page: impl Handler<T, AdminState>,
    ) -> Self {
        self.routes = self.routes.get(path, page);
        self
    }

    fn in_menu<T: GuardedArguments>(
        mut self,
        path: String,
        title: &'static str,
        page: impl Handler<T, AdminState>,
    ) -> Self {
        self.routes = self.routes.get(&path, page);
        self.menu.push(MenuEntry { path, title });
        self
    }
}
