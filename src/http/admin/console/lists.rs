//! The page of any list, and the two lists that have a summary above their rows.

use maud::{Markup, html};

use super::buttons::buttons;
use super::cells::term;
use super::document::PageResult;
use super::frame::framed;
use super::request::{PageRequest, Visit};
use super::tables::table_of;
use crate::http::admin::error::ApiError;
use crate::http::admin::query::ListParameters;
use crate::http::admin::rights::Browse;
use crate::services::browse::dead_letters::DeadLetter;
use crate::services::browse::deliveries::Delivery;
use crate::views::{self, FilterField, List, PageOfRows, links};

/// A list's query, or what is wrong with it. The handler makes a page of that error, where the
/// extractor would answer in JSON.
type QueryOf<L> = Result<ListParameters<<L as List>::Filter>, ApiError>;

pub async fn page<L: List>(request: Visit<Browse>, query: QueryOf<L>) -> PageResult {
    let query = query?;
    let context = &request.admin.context;
    let page = PageOfRows::<L>::read(context, &query.filter, query.page).await?;

    let content = html! {
        (filter_form(&request, &L::filter_form(&context.config)))
        (hint::<L>(&query.filter))
        (rows(&request, &page))
        @if page.rows.is_empty() {
            (offers::<L>(&request, &query.filter))
        }
        @if L::HIDES_RESOLVED {
            (resolved_switch(&request))
        }
    };
    Ok(framed(&request, L::TITLE, content))
}

pub async fn dead_letters(request: Visit<Browse>, query: QueryOf<DeadLetter>) -> PageResult {
    let query = query?;
    let context = &request.admin.context;
    let causes = context.dead_letter_causes().await?;
    let page = PageOfRows::<DeadLetter>::read(context, &query.filter, query.page).await?;

    let content = html! {
        (hint::<DeadLetter>(&query.filter))
        (table_of(&request, &causes))
        @if !causes.is_empty() {
            h2 { "Events" }
            (rows(&request, &page))
        }
    };
    Ok(framed(&request, DeadLetter::TITLE, content))
}

pub async fn deliveries(request: Visit<Browse>, query: QueryOf<Delivery>) -> PageResult {
    let query = query?;
    let context = &request.admin.context;
    let destinations = context.destinations().await?;
    let page = PageOfRows::<Delivery>::read(context, &query.filter, query.page).await?;

    let content = html! {
        (table_of(&request, &destinations))
        h2 { "Messages" }
        (filter_form(&request, &views::deliveries::filter_form(&destinations)))
        (rows(&request, &page))
    };
    Ok(framed(&request, Delivery::TITLE, content))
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
fn rows<L: List>(request: &PageRequest, page: &PageOfRows<L>) -> Markup {
    html! {
        (table_of(request, &page.rows))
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

/// The form is filled in with the filter of the page that it is on.
fn filter_form(request: &PageRequest, fields: &[FilterField]) -> Markup {
    if fields.is_empty() {
        return html! {};
    }

    let parameters = request.parameters();
    html! {
        form .filters {
            @for field in fields {
                label {
                    (field.label)
                    (filter_input(field, parameters.get(field.key)))
                }
            }
            button { "Filter" }
        }
    }
}

fn filter_input(field: &FilterField, value: Option<&String>) -> Markup {
    let Some(choices) = &field.choices else {
        return html! {
            input name=(field.key) value=[value];
        };
    };

    html! {
        select name=(field.key) {
            option value="" { "any" }
            @for choice in choices {
                option value=(choice) selected[value == Some(choice)] { (term(choice)) }
            }
        }
    }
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
