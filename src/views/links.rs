//! Addresses of the console's pages, and cells that link to them.

use super::cell::Cell;
use super::list::List;
use crate::db::browse::Scope;
use crate::domain::InboxId;
use crate::domain::account::APP;
use crate::domain::billing::state::BillingKind;
use crate::domain::message::ATTENTION_TYPES;
use crate::domain::settlement::facts::PAGE_PREFIX;
use crate::domain::settlement::message::PAYOUT_TYPES;

/// Each sync can tell of a line or payout again, so only so many of its events are linked.
const MOST_EVENTS: usize = 10;

/// A path with an encoded query.
pub fn url(path: &str, query: &[(&str, &str)]) -> String {
    let query = serde_urlencoded::to_string(query).expect("pairs of text encode");
    format!("{path}?{query}")
}

/// The list's page, with these keys of its filter set.
pub fn filtered<L: List>(filter: &[(&str, &str)]) -> String {
    url(&format!("/{}", L::NAME), filter)
}

/// The page of this row's detail.
pub fn row<L: List>(row: &L) -> String {
    format!("/{}/{}", L::NAME, row.number())
}

/// The scope as keys of a query.
pub fn keys_of(scope: &Scope) -> impl Iterator<Item = (&'static str, &str)> {
    let keys = [
        ("provider", scope.provider.as_deref()),
        ("account", scope.account.as_deref()),
        ("mode", scope.mode.map(|mode| mode.into_str())),
    ];
    keys.into_iter()
        .filter_map(|(key, value)| Some((key, value?)))
}

/// Stands in for [`row`], where only the event's number is at hand.
pub fn event_page(id: InboxId) -> String {
    format!("/events/{id}")
}

/// An event's number, linked to its page.
pub fn event(id: InboxId) -> Cell {
    Cell::link(event_page(id), id)
}

/// The last of these events, each linked to its page.
pub fn latest_events(ids: &[InboxId]) -> Cell {
    let latest = &ids[ids.len().saturating_sub(MOST_EVENTS)..];
    Cell::Joined(latest.iter().copied().map(event).collect())
}

/// A payment's ID or an order's reference. It links to the search, since the number of its row is
/// not at hand.
pub fn search(id: &str) -> Cell {
    Cell::link(url("/search", &[("q", id)]), Cell::code(id))
}

pub fn customer_page(id: &str, scope: &Scope) -> String {
    let mut query = vec![("id", id)];
    query.extend(keys_of(scope));
    url("/customers", &query)
}

pub fn customer(id: &Option<String>, scope: &Scope) -> Cell {
    let link = |id| Cell::link(customer_page(id, scope), Cell::code(id));
    id.as_deref().map(link).into()
}

pub fn subscription(id: &Option<String>, scope: &Scope) -> Cell {
    let link = |id| billing_entity(BillingKind::Subscription, id, scope);
    id.as_deref().map(link).into()
}

pub fn invoice(id: &Option<String>, scope: &Scope) -> Cell {
    let link = |id| billing_entity(BillingKind::Invoice, id, scope);
    id.as_deref().map(link).into()
}

fn billing_entity(kind: BillingKind, id: &str, scope: &Scope) -> Cell {
    search_for_kind(kind.into_str(), id, scope)
}

pub fn payout(id: &str, scope: &Scope) -> Cell {
    search_for_kind("payout", id, scope)
}

pub fn line(id: &str, scope: &Scope) -> Cell {
    search_for_kind("line", id, scope)
}

/// The journal's balances in these accounts.
pub fn balances_page(scope: &Scope) -> String {
    url("/balances", &Vec::from_iter(keys_of(scope)))
}

/// Like [`search`]. It names the kind, since an invoice or a line can have its payment's ID.
fn search_for_kind(kind: &str, id: &str, scope: &Scope) -> Cell {
    let mut query = vec![("q", id), ("kind", kind)];
    query.extend(keys_of(scope));
    Cell::link(url("/search", &query), Cell::code(id))
}

/// A reference, linked to all subscriptions that have it.
pub fn subscriptions_with(reference: &str) -> Cell {
    Cell::link(
        url("/subscriptions", &[("reference", reference)]),
        reference,
    )
}

/// What a row is about: an order where its provider is the app, a subscription or an invoice where
/// it has that `billing_kind`, and otherwise a payment.
pub fn entity(provider: &str, id: &str, billing_kind: &Option<String>) -> Cell {
    if provider == APP {
        return Cell::Joined(vec!["order".into(), search(id)]);
    }
    payment_or_billing(id, billing_kind)
}

pub fn optional_entity(provider: &str, id: &Option<String>, billing_kind: &Option<String>) -> Cell {
    id.as_deref()
        .map(|id| entity(provider, id, billing_kind))
        .into()
}

/// Like [`entity`], for a row that is never about an order.
pub fn payment_or_billing(id: &str, billing_kind: &Option<String>) -> Cell {
    // A page of lines is filed under a name that nothing else has.
    if id.starts_with(PAGE_PREFIX) {
        return "settlement".into();
    }
    let kind = billing_kind.as_ref().and_then(|kind| kind.parse().ok());
    named_with_kind(id, kind)
}

/// What a message of this type is about.
pub fn about_message(message_type: &str, id: &Option<String>) -> Cell {
    if ATTENTION_TYPES.contains(&message_type) {
        return id.as_deref().map(Cell::code).into();
    }
    if PAYOUT_TYPES.contains(&message_type) {
        let named = |id| named_payout(id, &Scope::default());
        return id.as_deref().map(named).into();
    }
    let kind = kind_of_message(message_type);
    id.as_deref().map(|id| named_with_kind(id, kind)).into()
}

/// Like [`payout`], for a column that holds the IDs of other things too.
pub fn named_payout(id: &str, scope: &Scope) -> Cell {
    Cell::Joined(vec!["payout".into(), payout(id, scope)])
}

/// `None` unless it is a message like `subscription.started` or `invoice.paid`.
pub fn kind_of_message(message_type: &str) -> Option<BillingKind> {
    let (subject, _milestone) = message_type.split_once('.')?;
    subject.parse().ok()
}

fn named_with_kind(id: &str, kind: Option<BillingKind>) -> Cell {
    let Some(kind) = kind else {
        return search(id);
    };
    let link = billing_entity(kind, id, &Scope::default());
    Cell::Joined(vec![kind.into_str().into(), link])
}
