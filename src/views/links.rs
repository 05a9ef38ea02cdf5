//! Addresses of the console's pages, and cells that link to them.

use super::cell::Cell;
use super::detail::Detail;
use super::list::List;
use crate::domain::InboxId;

/// A path with an encoded query.
pub fn url(path: &str, query: &[(&str, &str)]) -> String {
    let query = serde_urlencoded::to_string(query).expect("pairs of text encode");
    format!("{path}?{query}")
}

/// The list's page, with these keys of its filter set.
pub fn filtered<L: List>(filter: &[(&str, &str)]) -> String {
    url(&format!("/{}", L::NAME), filter)
}

/// The page of the detail with this number.
pub fn detail<D: Detail>(number: i64) -> String {
    format!("/{}/{number}", D::List::NAME)
}

/// Stands in for [`detail`], which would make every view that names an event depend on its view.
pub fn event_page(id: InboxId) -> String {
    format!("/events/{id}")
}

/// An event's number, linked to its page.
pub fn event(id: InboxId) -> Cell {
    Cell::link(event_page(id), id)
}

/// A provider's ID of a payment. It links to the search, since the payment's number is not at hand.
pub fn payment(id: &str) -> Cell {
    Cell::link(url("/search", &[("q", id)]), Cell::code(id))
}

pub fn optional_payment(id: &Option<String>) -> Cell {
    id.as_deref().map(payment).into()
}
