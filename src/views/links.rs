//! Addresses of the console's pages, and cells that link to them.

use super::cell::Cell;
use super::detail::Detail;
use super::list::List;
use crate::domain::InboxId;
use crate::domain::account::APP;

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

/// A payment's ID or an order's reference. It links to the search, since the number of its row is
/// not at hand.
pub fn search(id: &str) -> Cell {
    Cell::link(url("/search", &[("q", id)]), Cell::code(id))
}

/// What a row is about: a payment or, where its provider is the app, an order.
pub fn entity(provider: &str, id: &str) -> Cell {
    if provider == APP {
        return Cell::Joined(vec!["order".into(), search(id)]);
    }
    search(id)
}

pub fn optional_entity(provider: &str, id: &Option<String>) -> Cell {
    id.as_deref().map(|id| entity(provider, id)).into()
}
