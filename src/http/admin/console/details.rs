//! The page of any detail, and how each kind of section looks in HTML.

use axum::extract::Path;
use maud::{Markup, html};

use super::buttons::buttons;
use super::cells::{badge, cell, code, money, term, time};
use super::document::PageResult;
use super::frame::framed;
use super::request::{PageRequest, Visit};
use super::tables::table;
use crate::http::admin::error::ApiError;
use crate::http::admin::rights::Browse;
use crate::views::event_words::{facts_in_words, result_in_words};
use crate::views::{Body, Detail, Field, Section, TimelineEntry, links};

pub async fn page<D: Detail>(request: Visit<Browse>, Path(number): Path<i64>) -> PageResult {
    let Some(detail) = D::read(&request.admin.context, number).await? else {
        return Err(ApiError::NotFound(format!("{} {number}", D::NOUN)));
    };

    let content = html! {
        @for part in &detail.console_sections() {
            (section(&request, part))
        }
    };
    Ok(framed(&request, &detail.title(number), content))
}

pub fn section(request: &PageRequest, section: &Section) -> Markup {
    match section {
        Section::Heading(heading) => html! { h2 { (heading) } },
        Section::Problem(problem) => html! { p .notice.bad.sentence { (problem) } },
        Section::Summary(summary) => html! { p .notice { (summary) } },
        Section::More(more) => html! { p { a href=(more.href) { "Older →" } } },
        Section::Fields(all) => fields(request, all),
        Section::Table(rows) => table(request, rows),
        Section::Timeline(entries) => timeline(request, entries),
        Section::Body(body) => stored_body(body),
        Section::FoldedBody { title, body } => html! {
            details {
                summary { (title) }
                (stored_body(body))
            }
        },
        Section::Buttons(all) => html! { div .actions { (buttons(request, all)) } },
    }
}

fn fields(request: &PageRequest, fields: &[Field]) -> Markup {
    html! {
        dl {
            @for field in fields {
                @let value = cell(request, &field.cell);
                @if !value.0.is_empty() {
                    div {
                        dt { (field.name) }
                        dd { (value) }
                    }
                }
            }
        }
    }
}

/// The `tabindex` lets a long body be scrolled by keyboard.
fn stored_body(body: &Body) -> Markup {
    html! {
        @if let Some(text) = body.text {
            pre tabindex="0" { (text) }
        } @else {
            p .empty { (body.if_gone) }
        }
    }
}

fn timeline(request: &PageRequest, entries: &[TimelineEntry]) -> Markup {
    html! {
        ol .timeline {
            @for entry in entries {
                (timeline_entry(request, entry))
            }
        }
    }
}

fn timeline_entry(request: &PageRequest, entry: &TimelineEntry) -> Markup {
    let event = entry.event;
    let event_type = event.event_type.as_deref().unwrap_or("unreadable");
    html! {
        li .moved[!entry.transfers.is_empty()] .broken[event.status == "failed"] {
            div {
                strong {
                    a href=(links::event_page(event.id)) { (event_type) }
                }
                @if event.status != "succeeded" {
                    " " (badge(&event.status))
                }
                @for transfer in &entry.transfers {
                    " "
                    span .badge.good {
                        (term(&transfer.kind)) " "
                        (money(transfer.amount, Some(&transfer.currency)))
                    }
                }
            }
            div {
                @if event.evidence.is_some() {
                    "Proves: " (facts_in_words(event)) ". "
                }
                span .sentence { (result_in_words(event)) "." }
            }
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
}
