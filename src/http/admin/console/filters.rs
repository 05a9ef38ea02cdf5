//! A list's filter: its form, and a line that says which filters are on.

use maud::{Markup, html};

use super::cells::term;
use super::request::PageRequest;
use crate::views::FilterField;

/// The keys of a query that narrow nothing.
const NOT_FILTERS: [&str; 3] = ["cursor", "limit", "all"];

/// The form is filled in with the filter of the page that it is on. A link can set filters that
/// have no field, and the form keeps those.
pub fn filters(request: &PageRequest, fields: &[FilterField]) -> Markup {
    let mut active = request.parameters();
    active.retain(|key, _| !NOT_FILTERS.contains(&key.as_str()));
    let field_of = |key: &str| fields.iter().find(|field| field.key == key);

    html! {
        @if !fields.is_empty() {
            form .filters {
                @for field in fields.iter().filter(|field| request.may(field.right)) {
                    label {
                        (field.label)
                        (input(field, active.get(field.key)))
                    }
                }
                @for (key, value) in &active {
                    @if field_of(key).is_none() {
                        input type="hidden" name=(key) value=(value);
                    }
                }
                button { "Filter" }
            }
        }
        @if !active.is_empty() {
            p .active-filters {
                "Filters on: "
                @for (key, value) in &active {
                    @let shown = field_of(key).map_or(value.as_str(), |field| (field.wording)(value));
                    (term(key)) " " code { (shown) } " · "
                }
                a href=(request.uri.path()) { "Clear them" }
            }
        }
    }
}

fn input(field: &FilterField, value: Option<&String>) -> Markup {
    let Some(choices) = &field.choices else {
        return html! {
            input name=(field.key) value=[value];
        };
    };

    html! {
        select name=(field.key) {
            option value="" { "any" }
            @for choice in choices {
                @let words = term((field.wording)(choice));
                option value=(choice) selected[value == Some(choice)] { (words) }
            }
        }
    }
}
