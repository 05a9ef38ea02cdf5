//! The list of dead letters, their causes, and one dead letter with its body.

use schemars::JsonSchema;
use serde::Serialize;

use super::detail::body_text;
use super::{Body, Button, Cell, Column, Detail, Field, HasProviderId, List, Row, Section};
use super::{dead_letter_reasons, events, links};
use crate::db::browse::dead_letters::{self, CauseCount, DeadLetter, Filter};
use crate::db::browse::events::Event;
use crate::db::browse::{Page, Scope};
use crate::db::{self, Session};
use crate::services::Context;
use crate::services::recovery::Action;

impl List for DeadLetter {
    const NAME: &str = "dead-letters";
    const TITLE: &str = "Dead letters";
    const SUMMARY: &str = "Open dead letters";

    type Filter = Filter;

    async fn query(conn: &mut Session, filter: &Filter, page: Page) -> db::Result<Vec<Self>> {
        dead_letters::list(conn, filter, page).await
    }

    fn number(&self) -> i64 {
        self.inbox_id
    }

    fn hint(_: &Filter) -> Option<&'static str> {
        Some("Events that could not be applied, so their money may be missing from the ledger.")
    }
}

impl Row for DeadLetter {
    const IF_EMPTY: &str = "No dead letters.";
    const IF_EMPTY_IN_CONSOLE: &str = "No dead letters match.";

    fn columns(&self) -> Vec<Column> {
        let event = self.inbox_id;
        vec![
            Column::cli("ID", event).right(),
            Column::new("Failed (UTC)", self.failed_at),
            Column::new("Type", &self.event_type),
            Column::cli("Reason", &self.reason),
            Column::console("Error", &self.last_error),
            Column::new("Attempts", self.attempts).right(),
            Column::cli("About", entity_or_lookup_target(self)),
            Column::console("About", payment_with_status(self)),
            Column::cli("Error", &self.last_error),
            Column::console("Event", links::event(event)),
            Column::buttons(Button::new("Replay", Action::Replay { event })),
        ]
    }
}

fn entity_or_lookup_target(letter: &DeadLetter) -> Cell {
    match &letter.payment_id {
        Some(id) => links::payment_or_billing(id, &letter.billing_kind),
        None => Cell::from(&letter.subject),
    }
}

fn payment_with_status(letter: &DeadLetter) -> Cell {
    let payment = entity_or_lookup_target(letter);
    match &letter.payment_status {
        Some(status) => Cell::Joined(vec![payment, Cell::status(status)]),
        None => payment,
    }
}

impl Row for CauseCount {
    const IF_EMPTY: &str = "No dead letters.";
    const IF_EMPTY_IN_CONSOLE: &str = "There are no dead letters.";

    fn columns(&self) -> Vec<Column> {
        let its_letters = links::filtered::<DeadLetter>(&[
            ("reason", &self.reason),
            ("event_type", self.event_type.as_deref().unwrap_or_default()),
        ]);
        let filter = Filter {
            reason: self.reason.parse().ok(),
            event_type: self.event_type.clone(),
            ..Default::default()
        };
        let replay = Button::new("Replay these", Action::ReplayMatching { filter });

        vec![
            Column::new("Reason", Cell::link(its_letters, Cell::term(&self.reason))),
            Column::new("Type", &self.event_type),
            Column::new("Events", self.count).right(),
            Column::new("Oldest (UTC)", self.oldest_at),
            Column::new("For example", &self.example),
            Column::buttons(replay),
        ]
    }
}

#[derive(Serialize, JsonSchema)]
pub struct DeadLetterDetail {
    #[serde(flatten)]
    pub dead_letter: DeadLetter,
    pub body: Option<String>,
    /// The role may not read bodies, so they are left out.
    pub withheld: bool,
}

impl Detail for DeadLetterDetail {
    type List = DeadLetter;

    const NOUN: &str = "dead letter";
    const SUMMARY: &str = "A dead letter with its body";
    const ID_HELP: Option<&str> = Some(events::ID_HELP);

    async fn read(context: &Context, number: i64) -> db::Result<Option<Self>> {
        let mut conn = context.db.conn().await?;
        let Some(dead_letter) = dead_letters::get(&mut conn, number).await? else {
            return Ok(None);
        };
        let body = body_text(db::browse::events::body(&mut conn, number).await?);
        Ok(Some(Self {
            dead_letter,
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
        let letter = &self.dead_letter;
        let account = Cell::account(&letter.provider, &letter.account, &letter.mode);
        let about =
            links::optional_entity(&letter.provider, &letter.payment_id, &letter.billing_kind);
        let fields = vec![
            Field::new("ID", letter.inbox_id),
            Field::new("Event", &letter.event_id),
            Field::new("Type", &letter.event_type),
            Field::new("Account", account),
            Field::new("Failed (UTC)", letter.failed_at),
            Field::new("Reason", &letter.reason),
            Field::new("Last error", &letter.last_error),
            Field::new("Attempts", letter.attempts),
            Field::new("About", about),
            Field::new("Payment status", &letter.payment_status),
            Field::new("Looked up", &letter.subject),
        ];
        let body = Body::new(&self.body).if_gone(events::BODY_WAS_ERASED);
        vec![
            Section::Advice(dead_letter_reasons::advice(&letter.reason)),
            Section::Fields(fields),
            Section::Body(body),
        ]
    }
}

impl HasProviderId for DeadLetterDetail {
    type Candidate = Event;

    async fn find(context: &Context, id: &str, scope: &Scope) -> db::Result<Vec<Event>> {
        context.find_events(id, scope).await
    }

    fn candidate_without_detail(id: &str) -> String {
        format!("there is no open dead letter {id}")
    }
}
