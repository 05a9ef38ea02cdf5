//! The list of events, and one event with its body.

use schemars::JsonSchema;
use serde::Serialize;
use strum::VariantArray;

use super::detail::body_text;
use super::event_words::{facts_in_words, result_in_words};
use super::{Body, Button, Cell, Column, Detail, Field, FilterField, HasProviderId, List, Row};
use super::{Section, links};
use crate::config::Config;
use crate::db::browse::events::{self, Event, Filter};
use crate::db::browse::{Page, Scope};
use crate::db::{self, Session};
use crate::domain::outcome::EventStatus;
use crate::services::Context;
use crate::services::recovery::{Action, LookUp};

pub(super) const ID_HELP: &str = "Its number in the inbox, or the provider's event ID";
pub(super) const BODY_WAS_ERASED: &str = "The body was erased.";

impl List for Event {
    const NAME: &str = "events";
    const TITLE: &str = "Events";
    const SUMMARY: &str = "The inbox";

    type Filter = Filter;

    async fn query(conn: &mut Session, filter: &Filter, page: Page) -> db::Result<Vec<Self>> {
        events::list(conn, filter, page).await
    }

    fn number(&self) -> i64 {
        self.id
    }

    fn filter_form(config: &Config) -> Vec<FilterField> {
        vec![
            FilterField::text("Any ID", "search"),
            FilterField::text("Text in the body", "text"),
            FilterField::text("Type", "event_type"),
            FilterField::choice("Status", "status", EventStatus::VARIANTS),
            FilterField::choice("Endpoint", "endpoint", config.endpoints.keys()),
        ]
    }

    fn hint(filter: &Filter) -> Option<&'static str> {
        if filter.text.is_some() {
            Some("Text is looked for in 100,000 events at a time.")
        } else {
            None
        }
    }

    /// The search box leads here with an ID that nothing has.
    fn buttons_if_empty(filter: &Filter) -> Vec<Button> {
        let Some(text) = filter.search.as_ref().or(filter.text.as_ref()) else {
            return Vec::new();
        };
        let look_up = LookUp::within(text.trim(), filter.scope.clone());
        vec![Button::new(
            "Look up at the provider",
            Action::LookUp(look_up),
        )]
    }
}

impl Row for Event {
    const IF_EMPTY: &str = "No events.";
    const IF_EMPTY_IN_CONSOLE: &str = "No events match.";

    fn columns(&self) -> Vec<Column> {
        vec![
            Column::number("Event", links::event(self.id)),
            Column::new("Received (UTC)", self.received_at),
            Column::new("Type", &self.event_type),
            Column::new("Status", Cell::status(&self.status)),
            Column::cli("Outcome", &self.outcome),
            Column::console("Result", result_in_words(self)),
            Column::new("About", about(self)),
            Column::cli("Event", &self.event_id),
        ]
    }
}

fn about(event: &Event) -> Cell {
    links::optional_entity(&event.provider, &event.payment_id, &event.billing_kind)
}

#[derive(Serialize, JsonSchema)]
pub struct EventDetail {
    #[serde(flatten)]
    pub event: Event,
    /// The stored bytes as text, or null once they are erased.
    pub body: Option<String>,
}

impl Detail for EventDetail {
    type List = Event;

    const NOUN: &str = "event";
    const SUMMARY: &str = "An event with its body";
    const ID_HELP: Option<&str> = Some(ID_HELP);

    async fn read(context: &Context, number: i64) -> db::Result<Option<Self>> {
        let Some(event) = context.event(number).await? else {
            return Ok(None);
        };
        let body = body_text(context.body(number).await?);
        Ok(Some(Self { event, body }))
    }

    fn sections(&self) -> Vec<Section<'_>> {
        let event = &self.event;
        let fields = vec![
            Field::new("ID", event.id),
            Field::new("Event", &event.event_id),
            Field::new("Type", &event.event_type),
            Field::new("Account", self.account()),
            Field::new("Source", self.source()),
            Field::new("Key", &event.key_id),
            Field::new("API version", &event.schema_version),
            Field::new("Occurred (UTC)", event.occurred_at),
            Field::new("Received (UTC)", event.received_at),
            Field::new("Processed (UTC)", event.processed_at),
            Field::new("Status", &event.status),
            Field::new("Outcome", &event.outcome),
            Field::new("Proves", facts_in_words(event)),
            Field::new("Attempts", event.attempts),
            Field::new("Last error", &event.last_error),
            Field::new("About", about(event)),
            Field::new("Content hash", &event.content_hash),
        ];
        let body = Body::new(&self.body).if_gone(BODY_WAS_ERASED);
        vec![Section::Fields(fields), Section::Body(body)]
    }

    fn console_sections(&self) -> Vec<Section<'_>> {
        let mut sections = Vec::new();
        if let Some(error) = &self.event.last_error
            && !self.is_discarded()
        {
            sections.push(Section::Problem(error.clone()));
        }
        sections.extend([
            Section::Fields(self.console_fields()),
            Section::Buttons(self.buttons()),
            Section::Heading("Body"),
            Section::Body(Body::new(&self.body)),
        ]);
        sections
    }
}

impl HasProviderId for EventDetail {
    type Candidate = Event;

    async fn find(context: &Context, id: &str, scope: &Scope) -> db::Result<Vec<Event>> {
        context.find_events(id, scope).await
    }

    fn candidate_without_detail(_id: &str) -> String {
        "the event is gone".to_owned()
    }
}

impl EventDetail {
    fn is_discarded(&self) -> bool {
        self.event.status == "discarded"
    }

    fn account(&self) -> Cell {
        Cell::account(&self.event.provider, &self.event.account, &self.event.mode)
    }

    fn source(&self) -> String {
        format!("{} at {}", self.event.source, self.event.endpoint)
    }

    fn console_fields(&self) -> Vec<Field> {
        let event = &self.event;
        // Any other event's result would only repeat its status or its error.
        let has_result = event.outcome.is_some() || self.is_discarded();
        let result = if has_result {
            result_in_words(event)
        } else {
            ""
        };

        vec![
            Field::new("Status", Cell::status(&event.status)),
            Field::new("Type", &event.event_type),
            Field::new("Result", result),
            Field::new("Proves", facts_in_words(event)),
            Field::new("About", about(event)),
            Field::new("Provider's ID", Cell::code(&event.event_id)),
            Field::new("Account", self.account()),
            Field::new("Source", self.source()),
            Field::new("Key", Cell::optional_code(&event.key_id)),
            Field::new("API version", &event.schema_version),
            Field::new("Occurred (UTC)", event.occurred_at),
            Field::new("Received (UTC)", event.received_at),
            Field::new("Attempts", event.attempts),
        ]
    }

    /// The actions that fit the event's state.
    fn buttons(&self) -> Vec<Button> {
        let event = self.event.id;
        let status = self.event.status.as_str();
        let is_unapplied =
            self.event.evidence.is_none() && matches!(status, "processing" | "retrying" | "failed");

        let mut buttons = Vec::new();
        if matches!(status, "failed" | "retrying") {
            buttons.push(Button::new("Replay", Action::Replay { event }));
        }
        if is_unapplied {
            buttons.push(Button::new("Hold", Action::Hold { event }));
        }
        if status == "held" {
            buttons.push(Button::new("Release", Action::Release { event }));
        }
        if !self.is_discarded() {
            buttons.push(Button::new("Discard", Action::Discard { event }));
        }
        if self.body.is_some() && !is_unapplied && status != "held" {
            buttons.push(Button::new("Erase the body", Action::EraseEvent { event }));
        }
        buttons
    }
}
