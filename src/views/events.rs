//! The list of events, and one event with its body.

use schemars::JsonSchema;
use serde::Serialize;
use strum::VariantArray;

use super::detail::body_text;
use super::event_words::{facts_in_words, result_in_words, status_in_words};
use super::{Body, Button, Cell, Column, Detail, Field, FilterField, HasProviderId, List, Row};
use super::{PageOfRows, Section, answers, dead_letter_reasons, links, settlement_words};
use crate::config::Config;
use crate::db::browse::events::{self, Event, Filter};
use crate::db::browse::payments::{self, Payment};
use crate::db::browse::{Page, Scope, dead_letters};
use crate::db::{self, Session};
use crate::domain::Timestamp;
use crate::domain::access::Right;
use crate::domain::outcome::EventStatus;
use crate::services::Context;
use crate::services::recovery::{Action, LookUp};

pub(super) const ID_HELP: &str =
    "The provider's event ID, or its number in the inbox, as 42 or row:42";
pub(super) const BODY_WAS_ERASED: &str = "The body was erased.";
const BODY_HAS_EXPIRED: &str = "The body has expired. Its key and any facts that it gave stay.";

impl List for Event {
    const NAME: &str = "events";
    const TITLE: &str = "Events";
    const SUMMARY: &str = "The inbox";

    type Filter = Filter;

    async fn query(conn: &mut Session, filter: &Filter, page: Page) -> db::Result<Vec<Self>> {
        events::list(conn, filter, page).await
    }

    /// A search for text can end its page before that is full.
    async fn query_page(
        conn: &mut Session,
        filter: &Filter,
        page: Page,
    ) -> db::Result<PageOfRows<Self>> {
        let found = events::search(conn, filter, page).await?;
        let mut page = PageOfRows::of(found.events, page);
        page.next = page.next.or(found.unsearched_below);
        Ok(page)
    }

    fn number(&self) -> i64 {
        self.id
    }

    fn searches_bodies(filter: &Filter) -> bool {
        filter.text.is_some()
    }

    fn filter_form(config: &Config) -> Vec<FilterField> {
        vec![
            FilterField::text("Any ID", "search"),
            FilterField::text("Text in the body", "text").only_with(Right::ReadBodies),
            FilterField::text("Type, such as charge.*", "event_type"),
            FilterField::choice("Status", "status", EventStatus::VARIANTS).worded(status_in_words),
            FilterField::choice("Endpoint", "endpoint", config.endpoints.keys()),
        ]
    }

    fn hint(filter: &Filter) -> Option<&'static str> {
        if filter.text.is_some() {
            Some("Text is looked for in 100,000 events at a time.")
        } else {
            Some(
                "What the providers have sent. \"Processed\" means that Hookledger has read an \
                 event, and not that its payment was paid.",
            )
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
            Column::cli("ID", self.id).right(),
            Column::new("Received (UTC)", self.received_at),
            Column::cli("Type", &self.event_type),
            Column::console("Type", Cell::link(links::row(self), type_of(self))),
            Column::new("Status", status(self)),
            Column::cli("Outcome", &self.outcome),
            Column::console("Result", result_in_words(self)),
            Column::new("About", about(self)),
            Column::cli("Event", &self.event_id),
            Column::console("Number", self.id).right(),
        ]
    }
}

fn type_of(event: &Event) -> &str {
    event.event_type.as_deref().unwrap_or("unreadable")
}

fn status(event: &Event) -> Cell {
    Cell::status(status_in_words(&event.status))
}

fn about(event: &Event) -> Cell {
    if let Some(payout) = settlement_words::own_payout(event) {
        return payout;
    }
    links::optional_entity(&event.provider, &event.payment_id, &event.billing_kind)
}

#[derive(Serialize, JsonSchema)]
pub struct EventDetail {
    #[serde(flatten)]
    pub event: Event,
    /// The stored bytes as text, or null once they are erased.
    pub body: Option<String>,
    /// When retention removed the body.
    pub expired_at: Option<Timestamp>,
    /// The role may not read bodies, so they are left out.
    pub withheld: bool,
    /// The payment that it is about, as that stands now.
    #[serde(skip)]
    payment: Option<Payment>,
    /// Why it is a dead letter, if it is one.
    #[serde(skip)]
    reason: Option<String>,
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

        let mut conn = context.db.conn().await?;
        let dead_letter = dead_letters::get(&mut conn, number).await?;
        Ok(Some(Self {
            payment: payment_of(&mut conn, &event).await?,
            expired_at: db::retention::expired_at(&mut conn, number).await?,
            reason: dead_letter.map(|letter| letter.reason),
            event,
            body,
            withheld: false,
        }))
    }

    fn has_body(&self) -> bool {
        self.body.is_some()
    }

    fn withhold_bodies(&mut self) {
        self.withheld = self.has_body();
        self.body = None;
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
            Field::new("Status", status(event)),
            Field::new("Outcome", &event.outcome),
            Field::new("Says", facts_in_words(event)),
            Field::new("Attempts", event.attempts),
            Field::new("Last error", &event.last_error),
            Field::new("About", about(event)),
            Field::new("Payouts", settlement_words::payouts_on_page(event)),
            Field::new("Content hash", &event.content_hash),
            Field::new("Body expired (UTC)", self.expired_at),
        ];
        let mut sections = self.lead();
        sections.extend([Section::Fields(fields), Section::Body(self.body())]);
        sections
    }

    fn console_sections(&self) -> Vec<Section<'_>> {
        let mut sections = self.lead();
        if let Some(error) = &self.event.last_error
            && !self.is_discarded()
        {
            sections.push(Section::Problem(error.clone()));
        }
        sections.extend([
            Section::Fields(self.console_fields()),
            Section::Buttons(self.buttons()),
            Section::Heading("Body"),
            Section::Body(self.body().withheld_if(self.withheld)),
        ]);
        sections
    }

    fn title(&self, _number: i64) -> String {
        format!("Event {}", type_of(&self.event))
    }
}

async fn payment_of(conn: &mut Session, event: &Event) -> db::Result<Option<Payment>> {
    let Some(id) = &event.payment_id else {
        return Ok(None);
    };
    let its_account = Scope::of(&event.provider, &event.account, &event.mode);
    Ok(payments::with_id(conn, id, &its_account).await?.pop())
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
    /// What became of the event, and how its payment stands, which is another matter.
    fn lead(&self) -> Vec<Section<'static>> {
        let mut summary = match self.event.status.parse() {
            Ok(EventStatus::Processing) => "This event is stored, and waits for a worker.",
            Ok(EventStatus::Retrying) => "This event has failed, and will be tried again.",
            Ok(EventStatus::Waiting) => "This event waits for a capture or a look-up.",
            Ok(EventStatus::Succeeded) => "This event was processed.",
            Ok(EventStatus::Failed) => "This event could not be applied, and is a dead letter.",
            Ok(EventStatus::Held) => "This event is held, and has had no effect.",
            Ok(EventStatus::Discarded) => "This event was discarded, and counts for nothing.",
            Err(_) => "This release does not know this event's status.",
        }
        .to_owned();
        if let Some(payment) = &self.payment {
            summary += &format!(" Its payment today — {}", answers::of_payment(payment));
        }

        let advice = self.reason.as_deref().map(dead_letter_reasons::advice);
        let mut sections = vec![Section::Summary(summary)];
        sections.extend(advice.map(Section::Advice));
        sections
    }

    fn body(&self) -> Body<'_> {
        let why_gone = match self.expired_at {
            Some(_) => BODY_HAS_EXPIRED,
            None => BODY_WAS_ERASED,
        };
        Body::new(&self.body).if_gone(why_gone)
    }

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
            Field::new("Status", status(event)),
            Field::new("Type", &event.event_type),
            Field::new("Result", result),
            Field::new("Says", facts_in_words(event)),
            Field::new("About", about(event)),
            Field::new("Payouts", settlement_words::payouts_on_page(event)),
            Field::new("Provider's ID", Cell::code(&event.event_id)),
            Field::new("Account", self.account()),
            Field::new("Source", self.source()),
            Field::new("Key", Cell::optional_code(&event.key_id)),
            Field::new("API version", &event.schema_version),
            Field::new("Occurred (UTC)", event.occurred_at),
            Field::new("Received (UTC)", event.received_at),
            Field::new("Body expired (UTC)", self.expired_at),
            Field::new("Attempts", event.attempts),
            Field::new("Number", event.id),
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
