//! A timeline in HTML. Only what an event booked stands out, so that money is not read twice.

use maud::{Markup, html};

use super::cells::{badge, cell, code, time};
use super::request::PageRequest;
use crate::views::event_words::{facts_in_words, result_in_words};
use crate::views::{TimelineEntry, links};

pub fn timeline(request: &PageRequest, entries: &[TimelineEntry]) -> Markup {
    html! {
        ol .timeline {
            @for entry in entries {
                @let is_broken = entry.event.status == "failed";
                li .moved[!entry.transfers.is_empty()] .broken[is_broken] {
                    (headline(entry))
                    (what_it_says(entry))
                    (origin(request, entry))
                }
            }
        }
    }
}

fn headline(entry: &TimelineEntry) -> Markup {
    let event = entry.event;
    let event_type = event.event_type.as_deref().unwrap_or("unreadable");
    html! {
        div {
            strong {
                a href=(links::event_page(event.id)) { (event_type) }
            }
            @if event.status != "succeeded" {
                " " (badge(&event.status))
            }
            @if let Some(booked) = entry.booked() {
                " " span .booked { "Booked: " (booked) }
            }
        }
    }
}

fn what_it_says(entry: &TimelineEntry) -> Markup {
    let event = entry.event;
    let facts = facts_in_words(event);
    if entry.only_repeats() && !facts.is_empty() {
        return html! {
            div .hint { "Booked nothing, and only repeats: " (facts) "." }
        };
    }

    html! {
        div {
            @if !facts.is_empty() {
                "Says: " (facts) ". "
            }
            @if event.outcome.as_deref() != Some("booked") || entry.transfers.is_empty() {
                span .sentence { (result_in_words(event)) "." }
            }
        }
    }
}

fn origin(request: &PageRequest, entry: &TimelineEntry) -> Markup {
    let event = entry.event;
    html! {
        div .hint {
            (time(entry.time())) " UTC · " (event.source)
            @if let Some(about) = entry.about() {
                " · " (event.provider) " " (cell(request, &about))
            }
            @if let Some(key_id) = &event.key_id {
                " · " (code(key_id))
            }
        }
    }
}
