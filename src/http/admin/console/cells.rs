//! How each kind of value looks in HTML.

use maud::{Markup, html};

use super::buttons::buttons;
use super::request::PageRequest;
use crate::domain::Timestamp;
use crate::domain::money::Currency;
use crate::views::Cell;

pub fn cell(request: &PageRequest, value: &Cell) -> Markup {
    match value {
        Cell::Empty => html! {},
        Cell::Text(text) => html! { (text) },
        Cell::Term(name) => term(name),
        Cell::Code(text) => code(text),
        Cell::Status(status) => badge(status),
        Cell::OrderStatus(status) => order_badge(status),
        Cell::BillingStatus(status) => billing_badge(status),
        Cell::Fault(name) => badge_in_tone(name, "bad"),
        Cell::Time(at) => time(*at),
        Cell::Day(day) => html! { time { (day.to_string()) } },
        Cell::Money { amount, currency } => money(*amount, currency.as_deref()),
        Cell::Account {
            provider,
            name,
            mode,
        } => account(provider, name, mode),
        Cell::Link { href, label } => html! { a href=(href) { (cell(request, label)) } },
        Cell::Strong(inner) => html! { strong { (cell(request, inner)) } },
        Cell::Removed(inner) => html! { del { (cell(request, inner)) } },
        Cell::Added(inner) => html! { ins { (cell(request, inner)) } },
        Cell::Joined(values) => joined(request, values),
        Cell::Buttons(all) => buttons(request, all),
    }
}

/// A name in `snake_case`, as words.
pub fn term(name: &str) -> Markup {
    html! { (name.replace('_', " ")) }
}

pub fn code(text: &str) -> Markup {
    html! {
        @if !text.is_empty() {
            code { (text) }
        }
    }
}

pub fn badge(status: &str) -> Markup {
    let tone = match status {
        "succeeded" | "captured" | "ok" | "in use" | "paid" | "deposited" => "good",
        "failed" | "open" => "bad",
        "retrying" | "waiting" | "held" | "pending" | "processing" | "test" | "paused"
        | "failing" => "wary",
        _ => "plain",
    };
    badge_in_tone(status, tone)
}

fn order_badge(status: &str) -> Markup {
    let tone = match status {
        "paid" => "good",
        "overpaid" => "wary",
        "underpaid" => "bad",
        _ => "plain",
    };
    badge_in_tone(status, tone)
}

fn billing_badge(status: &str) -> Markup {
    let tone = match status {
        "active" | "trialing" | "paid" => "good",
        "incomplete" | "past_due" | "paused" | "open" => "wary",
        "unpaid" | "uncollectible" => "bad",
        _ => "plain",
    };
    badge_in_tone(status, tone)
}

fn badge_in_tone(status: &str, tone: &str) -> Markup {
    html! {
        span .badge.(tone) { (term(status)) }
    }
}

/// In UTC, which the heading or the text beside it must say.
pub fn time(at: Timestamp) -> Markup {
    html! {
        time datetime=(at.to_rfc3339()) { (at.format("%Y-%m-%d %H:%M:%S")) }
    }
}

/// Like `$12.50`, or in bare minor units if the currency is not known.
pub fn money(amount: i64, currency_code: Option<&str>) -> Markup {
    let currency = currency_code.and_then(|code| code.parse::<Currency>().ok());
    let text = match currency {
        Some(currency) => currency.pretty(amount),
        None => amount.to_string(),
    };
    html! {
        span .money { (text) }
    }
}

fn account(provider: &str, name: &str, mode: &str) -> Markup {
    html! {
        (provider) " · " (name)
        @if mode != "live" {
            " " (badge(mode))
        }
    }
}

fn joined(request: &PageRequest, values: &[Cell]) -> Markup {
    html! {
        @for (index, value) in values.iter().enumerate() {
            @if index > 0 { " " }
            (cell(request, value))
        }
    }
}
