//! The page for support: a search box, and the latest orders and payments.

use maud::{Markup, html};

use super::document::PageResult;
use super::frame::framed;
use super::request::{LoggedIn, PageRequest};
use super::tables::table_of;
use crate::http::admin::rights::Browse;
use crate::services::browse::Page;
use crate::services::browse::orders::Order;
use crate::services::browse::payments::Payment;
use crate::views::{List, PageOfRows};

pub const TITLE: &str = "Was this order paid?";

const LATEST: Page = Page::first(10);

pub async fn page(request: LoggedIn<Browse>) -> PageResult {
    let context = &request.admin.context;
    let orders = PageOfRows::<Order>::read(context, &Default::default(), LATEST).await?;
    let payments = PageOfRows::<Payment>::read(context, &Default::default(), LATEST).await?;

    let content = html! {
        (search_box(""))
        // An app need not register its orders.
        @if !orders.rows.is_empty() {
            (latest(&request, &orders.rows))
        }
        (latest(&request, &payments.rows))
    };
    Ok(framed(&request, TITLE, content))
}

pub fn search_box(typed: &str) -> Markup {
    html! {
        form .filters.ask action="/search" {
            label {
                "Your order ID, or the provider's ID of a payment, invoice, subscription, customer or payout"
                input name="q" value=(typed) autocapitalize="none" spellcheck="false" required;
            }
            button .primary { "Find" }
        }
    }
}

fn latest<L: List>(request: &PageRequest, rows: &[L]) -> Markup {
    html! {
        div .heading {
            h2 { "Latest " (L::NAME) }
            a href={ "/" (L::NAME) } { "All " (L::NAME) " →" }
        }
        (table_of(request, rows))
    }
}
