//! The page of any detail, and how each kind of section looks in HTML.

use axum::extract::Path;
use maud::{Markup, html};

use super::advice::advice;
use super::buttons::buttons;
use super::cells::cell;
use super::document::PageResult;
use super::frame::framed;
use super::request::{LoggedIn, PageRequest};
use super::tables::table;
use super::timeline::timeline;
use crate::http::admin::error::ApiError;
use crate::http::admin::rights::Browse;
use crate::views::{Body, Detail, Field, Section, read_detail};

pub async fn page<D: Detail>(request: LoggedIn<Browse>, Path(number): Path<i64>) -> PageResult {
    let context = &request.admin.context;
    let Some(detail) = read_detail::<D>(context, &request.operator(), number).await? else {
        return Err(ApiError::NotFound(format!("{} {number}", D::NOUN)));
    };

    let content = sections(&request, &detail.console_sections());
    Ok(framed(&request, &detail.title(number), content))
}

pub fn sections(request: &PageRequest, parts: &[Section]) -> Markup {
    html! {
        @for part in parts {
            (section(request, part))
        }
    }
}

fn section(request: &PageRequest, section: &Section) -> Markup {
    match section {
        Section::Heading(heading) => html! { h2 { (heading) } },
        Section::Problem(problem) => html! { p .notice.bad.sentence { (problem) } },
        Section::Advice(words) => advice(words),
        Section::Summary(summary) => html! { p .lead { (summary) } },
        Section::More(more) => html! { p { a href=(more.href) { (more.label) " →" } } },
        Section::Fields(all) => fields(request, all),
        Section::Table(rows) => table(request, rows),
        Section::Sum(rows) => html! { div .sum { (table(request, rows)) } },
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
