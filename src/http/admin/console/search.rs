//! The search box, which leads to the page that best fits its text.

use axum::response::{IntoResponse, Redirect};

use super::document::PageResult;
use super::request::PageRequest;
use crate::db;
use crate::services::Context;
use crate::services::browse::events::{Event, Filter};
use crate::services::browse::orders::Order;
use crate::services::browse::payments::Payment;
use crate::services::browse::{Page, Scope};
use crate::views::links;
use crate::views::orders::OrderDetail;
use crate::views::payments::PaymentDetail;

/// Enough to tell one event from several.
const TWO_EVENTS: Page = Page::first(2);

pub async fn redirect(request: PageRequest) -> PageResult {
    let context = &request.admin.context;
    let text = request.parameters().remove("q").unwrap_or_default();

    if let Some(page) = page_of_order(context, &text).await? {
        return Ok(Redirect::to(&page).into_response());
    }

    let payments = context
        .find_payments(text.trim(), &Scope::default())
        .await?;
    let by_id = Filter {
        search: Some(text.clone()),
        ..Default::default()
    };
    let events = context.events(&by_id, TWO_EVENTS).await?;

    let page = best_page(&text, &payments, &events);
    Ok(Redirect::to(&page).into_response())
}

/// The page of the order that has the text as its reference. It lists that order's payments, so it
/// also comes before a payment with the same ID.
async fn page_of_order(context: &Context, text: &str) -> db::Result<Option<String>> {
    // A pasted reference can bring blanks along, but it can also have them.
    for reference in [text, text.trim()] {
        match context.find_orders(reference, None).await?.as_slice() {
            [] => {}
            [order] => return Ok(Some(links::detail::<OrderDetail>(order.id))),
            _ => return Ok(Some(links::filtered::<Order>(&[("reference", reference)]))),
        }
    }
    Ok(None)
}

/// The payment or the events that the text is an ID of, or else a search for it in bodies.
fn best_page(text: &str, payments: &[Payment], events: &[Event]) -> String {
    if events.is_empty() {
        return links::filtered::<Event>(&[("text", text)]);
    }

    // A payment is also found by its row's number, which is not what the box asks for.
    if let [payment] = payments
        && text.trim() != payment.id.to_string()
    {
        return links::detail::<PaymentDetail>(payment.id);
    }

    match events {
        [event] => links::event_page(event.id),
        _ => links::filtered::<Event>(&[("search", text)]),
    }
}
