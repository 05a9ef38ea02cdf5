//! The pages that show data, and the menu that leads to them.

use axum::handler::Handler;

use super::menu::{MenuEntry, MenuGroup};
use super::{
    access, balances, bank, customers, details, fees, lists, money, months, overview, paid, search,
};
use crate::http::admin::rights::{Guard, GuardedArguments};
use crate::http::admin::routing::Routes;
use crate::http::admin::state::AdminState;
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
use crate::views::deliveries::DeliveryDetail;
use crate::views::events::EventDetail;
use crate::views::finance::lines::LineDetail;
use crate::views::finance::payouts::PayoutDetail;
use crate::views::invoices::InvoiceDetail;
use crate::views::orders::OrderDetail;
use crate::views::payments::PaymentDetail;
use crate::views::subscriptions::SubscriptionDetail;
use crate::views::{Detail, List};

pub fn all() -> Pages {
    // The menu has the order of these lines. Each page belongs to the question above it.
    Pages::default()
        .question("/paid", paid::TITLE, paid::page)
        .outside_menu("/search", search::page)
        .outside_menu("/customers", customers::page)
        .list::<Order>()
        .detail::<OrderDetail>()
        .list::<Payment>()
        .detail::<PaymentDetail>()
        .list::<Subscription>()
        .detail::<SubscriptionDetail>()
        .list::<Invoice>()
        .detail::<InvoiceDetail>()
        .question("/", overview::TITLE, overview::page)
        .list_with_own_page::<DeadLetter, _>(lists::dead_letters)
        .list::<Mismatch>()
        .detail::<Mismatch>()
        .list::<Conflict>()
        .detail::<ConflictDetail>()
        .list_with_own_page::<Delivery, _>(lists::deliveries)
        .detail::<DeliveryDetail>()
        .list::<Event>()
        .detail::<EventDetail>()
        .list::<RefusalCount>()
        .list::<RecordedAction>()
        .in_menu("/tokens".to_owned(), access::TITLE, access::page)
        .question("/money", money::TITLE, money::page)
        .list::<Payout>()
        .detail::<PayoutDetail>()
        .in_menu("/fees".to_owned(), fees::TITLE, fees::page)
        .in_menu("/months".to_owned(), months::TITLE, months::list)
        .outside_menu("/months/{id}", months::page)
        .outside_menu("/months/{id}/export", months::export_journal)
        .outside_menu("/months/{id}/days/export", months::export_days)
        .list_with_own_page::<BankImport, _>(bank::imports)
        .list::<BankEntry>()
        .list_with_own_page::<Suggestion, _>(bank::suggestions)
        .list::<SettlementLine>()
        .detail::<LineDetail>()
        .in_menu("/balances".to_owned(), balances::TITLE, balances::page)
        .list::<Transfer>()
        .detail::<Transfer>()
}

/// Builds the routes and the menu together.
#[derive(Default)]
pub struct Pages {
    pub routes: Routes,
    pub menu: Vec<MenuGroup>,
}

impl Pages {
    /// Begins a group of the menu, with the page that answers its question.
    fn question<T: GuardedArguments>(
        mut self,
        path: &str,
        title: &'static str,
        page: impl Handler<T, AdminState>,
    ) -> Self {
        self.routes = self.routes.get(path, page);
        let path = path.to_owned();
        self.menu.push(MenuGroup {
            question: MenuEntry {
                path,
                title,
                right: T::Guard::RIGHT,
            },
            lists: Vec::new(),
            unlisted: Vec::new(),
        });
        self
    }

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
        path: &'static str,
        page: impl Handler<T, AdminState>,
    ) -> Self {
        self.routes = self.routes.get(path, page);
        self.last_group().unlisted.push(path);
        self
    }

    fn in_menu<T: GuardedArguments>(
        mut self,
        path: String,
        title: &'static str,
        page: impl Handler<T, AdminState>,
    ) -> Self {
        self.routes = self.routes.get(&path, page);
        self.last_group().lists.push(MenuEntry {
            path,
            title,
            right: T::Guard::RIGHT,
        });
        self
    }

    fn last_group(&mut self) -> &mut MenuGroup {
        self.menu.last_mut().expect("a question comes first")
    }
}
