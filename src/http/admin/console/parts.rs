//! Pieces that many pages share. maud escapes all text.

use maud::{Markup, html};

use super::visit::Visit;
use crate::domain::Timestamp;
use crate::domain::money::Currency;
use crate::services::recovery::Action;

/// A kind of row that can stand in a table.
pub trait Row {
    /// A heading that starts with `>` is that of a right-aligned column.
    const HEADINGS: &[&str];
    const NONE: &str;

    fn cells(&self, visit: &Visit) -> Vec<Markup>;
}

/// On a phone each row becomes a card, in which a cell shows its heading.
pub fn table<R: Row>(visit: &Visit, rows: &[R]) -> Markup {
    let columns = || {
        R::HEADINGS
            .iter()
            .map(|heading| (heading.trim_start_matches('>'), heading.starts_with('>')))
    };
    html! {
        @if rows.is_empty() {
            p .empty { (R::NONE) }
        } @else {
            table {
                thead { tr { @for (name, right) in columns() { th scope="col" .right[right] { (name) } } } }
                tbody {
                    @for row in rows {
                        tr { @for ((name, right), cell) in columns().zip(row.cells(visit)) { td data-label=(name) .right[right] { (cell) } } }
                    }
                }
            }
        }
    }
}

/// Names and values. Empty values are left out.
pub fn facts(pairs: Vec<(&str, Markup)>) -> Markup {
    html! { dl { @for (name, value) in pairs.iter().filter(|(_, value)| !value.0.is_empty()) { div { dt { (name) } dd { (value) } } } } }
}

pub fn text(value: impl maud::Render) -> Markup {
    html! { (value) }
}

pub fn maybe(value: &Option<String>) -> Markup {
    text(value.as_deref().unwrap_or_default())
}

pub fn code(value: &str) -> Markup {
    html! { @if !value.is_empty() { code { (value) } } }
}

pub fn link(href: impl AsRef<str>, label: impl maud::Render) -> Markup {
    html! { a href=(href.as_ref()) { (label) } }
}

pub fn url(path: &str, pairs: &[(&str, &str)]) -> String {
    format!(
        "{path}?{}",
        serde_urlencoded::to_string(pairs).expect("pairs of text encode")
    )
}

pub fn event_link(id: i64) -> Markup {
    link(format!("/events/{id}"), id)
}

pub fn payment_link(id: &Option<String>) -> Markup {
    html! { @if let Some(id) = id { (link(url("/search", &[("q", id)]), code(id))) } }
}

pub fn time(at: impl Into<Option<Timestamp>>) -> Markup {
    html! { @if let Some(at) = at.into() { time datetime=(at.to_rfc3339()) { (at.format("%Y-%m-%d %H:%M:%S")) } } }
}

pub fn money(amount: i64, currency: Option<&str>) -> Markup {
    let currency = currency.and_then(|code| code.parse::<Currency>().ok());
    html! { span .money { (currency.map_or(amount.to_string(), |currency| currency.pretty(amount))) } }
}

pub fn badge(word: &str) -> Markup {
    let tone = match word {
        "succeeded" | "captured" | "ok" | "in use" => "good",
        "failed" | "open" => "bad",
        "retrying" | "waiting" | "held" | "pending" | "processing" | "test" | "paused"
        | "failing" => "wary",
        _ => "plain",
    };
    html! { span .badge.(tone) { (word.replace('_', " ")) } }
}

pub fn account(provider: &str, account: &str, mode: &str) -> Markup {
    html! { (provider) " · " (account) @if mode != "live" { " " (badge(mode)) } }
}

/// A body as it is stored, which can be scrolled by keyboard.
pub fn body(text: &Option<String>) -> Markup {
    html! { @if let Some(text) = text { pre tabindex="0" { (text) } } @else { p .empty { "It was pruned, erased or discarded." } } }
}

impl Visit {
    /// Leads to a preview. Nothing changes before that is confirmed.
    pub fn button(&self, label: &str, action: Action) -> Markup {
        html! {
            form .action method="post" action="/act" {
                (self.csrf_field())
                input type="hidden" name="action" value=(serde_json::json!(action));
                input type="hidden" name="back" value=(self.uri);
                button { (label) }
            }
        }
    }
}
