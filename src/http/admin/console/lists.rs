//! The pages that list.

use std::collections::BTreeMap;
use std::fmt::Display;

use axum::response::{IntoResponse, Redirect};
use maud::{Markup, html};
use strum::VariantArray;

use super::parts::{Row, link, table, url};
use super::visit::{Shown, Visit};
use crate::domain::delivery::DeliveryStatus;
use crate::domain::outcome::EventStatus;
use crate::domain::payment::state::Status;
use crate::http::admin::query::{self, Nothing, filter_and_page};
use crate::services::browse::{Page, Scope, events};

impl Visit {
    fn parameters(&self) -> BTreeMap<String, String> {
        query::read(&self.uri, |_| true).unwrap_or_default()
    }

    fn field(&self, label: &str, name: &str) -> Markup {
        html! { label { (label) input name=(name) value=[self.parameters().get(name)]; } }
    }

    fn choice(&self, label: &str, name: &str, none: &str, options: &[impl Display]) -> Markup {
        let chosen = self.parameters().remove(name);
        html! {
            label { (label) select name=(name) {
                option value="" { (none) }
                @for option in options.iter().map(ToString::to_string) {
                    option value=(option) selected[chosen.as_ref() == Some(&option)] { (option.replace('_', " ")) }
                }
            } }
        }
    }

    fn resolved_too(&self) -> Markup {
        let all = self.parameters().contains_key("all");
        html! { p { (if all { link(self.uri.path(), "Show only the open ones") } else { link("?all=true", "Show the resolved ones too") }) } }
    }

    fn paged<R: Row>(&self, rows: &[R], page: Page, id: fn(&R) -> i64) -> Markup {
        let older = rows
            .last()
            .filter(|_| rows.len() as i64 == page.limit)
            .map(|last| {
                let mut parameters = self.parameters();
                parameters.insert("cursor".into(), id(last).to_string());
                url(
                    self.uri.path(),
                    &parameters
                        .iter()
                        .map(|(name, value)| (&**name, &**value))
                        .collect::<Vec<_>>(),
                )
            });
        html! { (table(self, rows)) @if let Some(older) = older { p { a rel="next" href=(older) { "Older →" } } } }
    }
}

fn filters(fields: &[Markup]) -> Markup {
    html! { form .filters { @for field in fields { (field) } button { "Filter" } } }
}

/// Goes to the payment or the events with this ID, or else looks for it in bodies.
pub async fn search(visit: Visit) -> Shown {
    let (context, text) = (
        &visit.admin.context,
        visit.parameters().remove("q").unwrap_or_default(),
    );
    let by_id = events::Filter {
        search: Some(text.clone()),
        ..Default::default()
    };
    let payments = context
        .find_payments(text.trim(), &Scope::default())
        .await?;
    let target = match (
        payments.as_slice(),
        context.events(&by_id, Page::first(2)).await?.as_slice(),
    ) {
        (_, []) => url("/events", &[("text", &text)]),
        ([payment], _) if text.trim() != payment.id.to_string() => {
            format!("/payments/{}", payment.id)
        }
        (_, [event]) => format!("/events/{}", event.id),
        _ => url("/events", &[("search", &text)]),
    };
    Ok(Redirect::to(&target).into_response())
}

pub async fn events(visit: Visit) -> Shown {
    let (filter, page): (events::Filter, _) = filter_and_page(&visit.uri)?;
    let rows = visit.admin.context.events(&filter, page).await?;
    let endpoints: Vec<_> = visit.admin.context.config.endpoints.keys().collect();
    let fields = [
        visit.field("Event, payment or order", "search"),
        visit.field("Text in the body", "text"),
        visit.field("Type", "event_type"),
        visit.choice("Status", "status", "any", EventStatus::VARIANTS),
        visit.choice("Endpoint", "endpoint", "any", &endpoints),
    ];
    let content = html! {
        (filters(&fields))
        @if filter.text.is_some() { p .hint { "Text is looked for in 100,000 events at a time." } }
        (visit.paged(&rows, page, |event| event.id))
    };
    visit.show("Events", content)
}

pub async fn payments(visit: Visit) -> Shown {
    let (filter, page) = filter_and_page(&visit.uri)?;
    let rows = visit.admin.context.payments(&filter, page).await?;
    let fields = [
        visit.field("Order", "reference"),
        visit.choice("Status", "status", "any", Status::VARIANTS),
        visit.choice("Mode", "mode", "any", &["live", "test"]),
    ];
    visit.show(
        "Payments",
        html! { (filters(&fields)) (visit.paged(&rows, page, |payment| payment.id)) },
    )
}

pub async fn dead_letters(visit: Visit) -> Shown {
    let context = &visit.admin.context;
    let (filter, page) = filter_and_page(&visit.uri)?;
    let (causes, rows) = (
        context.dead_letter_causes().await?,
        context.dead_letters(&filter, page).await?,
    );
    let content = html! {
        p .hint { "Accepted events that could not be applied. Mend the cause, then replay them." }
        (table(&visit, &causes))
        @if !causes.is_empty() { h2 { "Events" } (visit.paged(&rows, page, |letter| letter.inbox_id)) }
    };
    visit.show("Dead letters", content)
}

pub async fn conflicts(visit: Visit) -> Shown {
    let (filter, page) = filter_and_page(&visit.uri)?;
    let rows = visit.admin.context.conflicts(&filter, page).await?;
    let hint = "Verified bodies that came under a known event ID with other content. The first stands until you decide.";
    visit.show("Conflicts", html! { p .hint { (hint) } (visit.paged(&rows, page, |conflict| conflict.id)) (visit.resolved_too()) })
}

pub async fn mismatches(visit: Visit) -> Shown {
    let (filter, page) = filter_and_page(&visit.uri)?;
    let rows = visit.admin.context.mismatches(&filter, page).await?;
    let hint = "Payments whose facts do not add up, or that differ from the provider's. Most close by themselves when they agree. Money that cannot be booked waits for you.";
    visit.show("Mismatches", html! { p .hint { (hint) } (visit.paged(&rows, page, |mismatch| mismatch.id)) (visit.resolved_too()) })
}

pub async fn deliveries(visit: Visit) -> Shown {
    let context = &visit.admin.context;
    let (filter, page) = filter_and_page(&visit.uri)?;
    let (destinations, rows) = (
        context.destinations().await?,
        context.deliveries(&filter, page).await?,
    );
    let names: Vec<_> = destinations
        .iter()
        .map(|destination| &destination.name)
        .collect();
    let fields = [
        visit.field("Payment", "payment"),
        visit.choice("Destination", "destination", "any", &names),
        visit.choice("Status", "status", "any", DeliveryStatus::VARIANTS),
    ];
    let content = html! { (table(&visit, &destinations)) h2 { "Messages" } (filters(&fields)) (visit.paged(&rows, page, |delivery| delivery.id)) };
    visit.show("Deliveries", content)
}

pub async fn refusals(visit: Visit) -> Shown {
    let (Nothing {}, page) = filter_and_page(&visit.uri)?;
    let rows = visit.admin.context.refusals(page).await?;
    let hint = "Requests that were not accepted, counted by the hour. Their bodies are not kept, and a forger is not told the cause.";
    visit.show(
        "Refusals",
        html! { p .hint { (hint) } (visit.paged(&rows, page, |refusal| refusal.id)) },
    )
}

pub async fn actions(visit: Visit) -> Shown {
    let (Nothing {}, page) = filter_and_page(&visit.uri)?;
    let rows = visit.admin.context.actions(page).await?;
    visit.show("Actions", visit.paged(&rows, page, |action| action.id))
}
