//! The page of any list, and the two lists that have a summary above their rows.

use std::collections::BTreeSet;

use axum::response::{IntoResponse, Response};
use maud::{Markup, html};

use super::advice::advice;
use super::backfill;
use super::buttons::buttons;
use super::cells::term;
use super::document::{PageResult, alert};
use super::filters::filters;
use super::frame::framed;
use super::request::{LoggedIn, PageRequest};
use super::samples;
use super::tables::table_of;
use crate::http::admin::error::ApiError;
use crate::http::admin::query::ListParameters;
use crate::http::admin::rights::Browse;
use crate::services::browse::dead_letters::{CauseCount, DeadLetter};
use crate::services::browse::deliveries::Delivery;
use crate::views::{self, FilterField, List, PageOfRows, dead_letter_reasons, links, read_page};

/// A list's query, or what is wrong with it. The handler makes a page of that error, where the
/// extractor would answer in JSON.
pub type QueryOf<L> = Result<ListParameters<<L as List>::Filter>, ApiError>;

pub async fn page<L: List>(request: LoggedIn<Browse>, query: QueryOf<L>) -> PageResult {
    draw::<L>(&request, query, html! {}).await
}

pub async fn draw<L: List>(request: &PageRequest, query: QueryOf<L>, below: Markup) -> PageResult {
    let context = &request.admin.context;
    let fields = L::filter_form(&context.config);
    let query = match query {
        Ok(query) => query,
        Err(mistake) => return Ok(mistaken_filter(request, L::TITLE, &fields, &mistake)),
    };
    let page = read_page::<L>(context, &request.operator(), &query.filter, query.page).await?;

    let content = html! {
        (hint::<L>(&query.filter))
        (filters(request, &fields))
        (rows(request, &page))
        @if page.rows.is_empty() && page.next.is_none() {
            (offers::<L>(request, &query.filter))
        }
        @if L::HIDES_RESOLVED {
            (resolved_switch(request))
        }
        (below)
    };
    Ok(framed(request, L::TITLE, content))
}

pub async fn dead_letters(request: LoggedIn<Browse>, query: QueryOf<DeadLetter>) -> PageResult {
    let query = match query {
        Ok(query) => query,
        Err(mistake) => return Ok(mistaken_filter(&request, DeadLetter::TITLE, &[], &mistake)),
    };
    let context = &request.admin.context;
    let causes = context.dead_letter_causes().await?;
    let page =
        read_page::<DeadLetter>(context, &request.operator(), &query.filter, query.page).await?;

    let content = html! {
        (hint::<DeadLetter>(&query.filter))
        (table_of(&request, &causes))
        @if !causes.is_empty() {
            (reasons(&causes))
            h2 { "Events" }
            (filters(&request, &[]))
            (rows(&request, &page))
        }
    };
    Ok(framed(&request, DeadLetter::TITLE, content))
}

pub async fn deliveries(request: LoggedIn<Browse>, query: QueryOf<Delivery>) -> PageResult {
    let context = &request.admin.context;
    let destinations = context.destinations().await?;
    let fields = views::deliveries::filter_form(&destinations);
    let query = match query {
        Ok(query) => query,
        Err(mistake) => {
            return Ok(mistaken_filter(
                &request,
                Delivery::TITLE,
                &fields,
                &mistake,
            ));
        }
    };
    let page =
        read_page::<Delivery>(context, &request.operator(), &query.filter, query.page).await?;

    let content = html! {
        (table_of(&request, &destinations))
        (backfill::folded(&request, &destinations))
        (samples::offer(&request))
        h2 { "Messages" }
        (filters(&request, &fields))
        (rows(&request, &page))
    };
    Ok(framed(&request, Delivery::TITLE, content))
}

/// Says what is wrong, above the form that still holds what was typed.
fn mistaken_filter(
    request: &PageRequest,
    title: &str,
    fields: &[FilterField],
    mistake: &ApiError,
) -> Response {
    let content = html! {
        (alert(&mistake.to_string()))
        (filters(request, fields))
    };
    (mistake.status(), framed(request, title, content)).into_response()
}

/// What each reason among the causes means, and what to do about it.
fn reasons(causes: &[CauseCount]) -> Markup {
    let reasons: BTreeSet<&str> = causes.iter().map(|cause| cause.reason.as_str()).collect();
    html! {
        @for reason in reasons {
            h2 .sentence { (term(reason)) }
            (advice(&dead_letter_reasons::advice(reason)))
        }
    }
}

fn hint<L: List>(filter: &L::Filter) -> Markup {
    html! {
        @if let Some(hint) = L::hint(filter) {
            p .hint { (hint) }
        }
    }
}

fn offers<L: List>(request: &PageRequest, filter: &L::Filter) -> Markup {
    let offered = L::buttons_if_empty(filter);
    html! {
        @if !offered.is_empty() {
            div .actions { (buttons(request, &offered)) }
        }
    }
}

/// The table, and a link to the next page.
pub fn rows<L: List>(request: &PageRequest, page: &PageOfRows<L>) -> Markup {
    html! {
        @if page.rows.is_empty() && page.next.is_some() {
            p .empty { "None so far, but older ones have not been searched yet." }
        } @else {
            (table_of(request, &page.rows))
        }
        @if let Some(cursor) = page.next {
            p {
                a rel="next" href=(url_with_cursor(request, cursor)) { "Older →" }
            }
        }
    }
}

fn url_with_cursor(request: &PageRequest, cursor: i64) -> String {
    let mut parameters = request.parameters();
    parameters.insert("cursor".into(), cursor.to_string());

    let query: Vec<_> = parameters
        .iter()
        .map(|(key, value)| (key.as_str(), value.as_str()))
        .collect();
    links::url(request.uri.path(), &query)
}

fn resolved_switch(request: &PageRequest) -> Markup {
    let parameters = request.parameters();
    let shows_resolved = parameters.get("all").is_some_and(|all| all == "true");
    html! {
        p {
            @if shows_resolved {
                a href=(request.uri.path()) { "Show only the open ones" }
            } @else {
                a href="?all=true" { "Show the resolved ones too" }
            }
        }
    }
}
