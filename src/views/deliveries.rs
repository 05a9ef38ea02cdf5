//! The list of deliveries, and one delivery with its attempts.

use schemars::JsonSchema;
use serde::Serialize;
use strum::VariantArray;

use super::detail::body_text;
use super::{Body, Button, Cell, Column, Detail, Field, FilterField, List, Row, Section, links};
use crate::db::browse::Page;
use crate::db::browse::deliveries::{self, Delivery, Destination, Filter, RecordedAttempt};
use crate::db::{self, Session};
use crate::domain::delivery::DeliveryStatus;
use crate::domain::message::is_forwarded;
use crate::services::Context;
use crate::services::recovery::Action;

/// How many characters of a destination's answer the command line shows.
const LONGEST_ANSWER: usize = 120;

impl List for Delivery {
    const NAME: &str = "deliveries";
    const TITLE: &str = "Deliveries";
    const SUMMARY: &str = "Deliveries";

    type Filter = Filter;

    async fn query(conn: &mut Session, filter: &Filter, page: Page) -> db::Result<Vec<Self>> {
        deliveries::list(conn, filter, page).await
    }

    fn number(&self) -> i64 {
        self.id
    }
}

/// Stands in for [`List::filter_form`], since the destinations to choose from are those of the
/// database, not of this replica's configuration.
pub fn filter_form(destinations: &[Destination]) -> Vec<FilterField> {
    let names = destinations.iter().map(|destination| &destination.name);
    vec![
        FilterField::text("About", "payment"),
        FilterField::choice("Destination", "destination", names),
        FilterField::text("Type, such as order.*", "type"),
        FilterField::text("Since, such as 2h", "since"),
        FilterField::text("Until, such as 2026-01-31", "until"),
        FilterField::choice("Status", "status", DeliveryStatus::VARIANTS),
    ]
}

impl Row for Delivery {
    const IF_EMPTY: &str = "No deliveries.";

    fn columns(&self) -> Vec<Column> {
        let page = links::row(self);
        vec![
            Column::number("Delivery", Cell::link(page, self.id)),
            Column::new("Created (UTC)", self.created_at),
            Column::new("To", &self.destination).in_cli_as("Destination"),
            Column::new("Message", Cell::code(&self.kind)).in_cli_as("Type"),
            Column::new("Status", Cell::status(&self.status)),
            Column::new("Attempts", self.attempts).right(),
            Column::new("Replay", replay(self)).if_any(),
            Column::console("Last error", &self.last_error),
            Column::new("About", about(self)),
            Column::cli("Error", &self.last_error),
        ]
    }
}

fn about(delivery: &Delivery) -> Cell {
    links::about_message(&delivery.kind, &delivery.payment_id)
}

/// Under which ID it is replayed, if it is.
fn replay(delivery: &Delivery) -> Cell {
    match (delivery.replayed_at, &delivery.webhook_id) {
        (None, _) => Cell::Empty,
        (Some(_), None) => "same ID".into(),
        (Some(_), Some(_)) => "new ID".into(),
    }
}

impl Row for RecordedAttempt {
    const IF_EMPTY: &str = "No attempts yet.";

    fn columns(&self) -> Vec<Column> {
        let status = self.http_status.map(|status| status.to_string());
        let answered = self.http_status.map(|status| format!("answered {status}"));
        let answer = self.answer.as_deref().unwrap_or_default();
        vec![
            Column::new("Attempt", self.attempt).right_in_cli(),
            Column::new("Sent (UTC)", self.sent_at),
            Column::new("Took", format!("{} ms", self.duration_ms)).right(),
            Column::cli("Result", self.error.clone().or(status)),
            Column::console("Result", self.error.clone().or(answered)),
            Column::cli("Answer", Cell::shortened(answer, LONGEST_ANSWER)),
            Column::console("Answer", Cell::optional_code(&self.answer)).if_any(),
        ]
    }
}

#[derive(Serialize, JsonSchema)]
pub struct DeliveryDetail {
    #[serde(flatten)]
    pub delivery: Delivery,
    pub history: Vec<RecordedAttempt>,
    /// The body that is sent.
    pub message: Option<String>,
    /// The role may not read a forwarded event, nor your app's answers, so they are left out.
    pub withheld: bool,
}

impl Detail for DeliveryDetail {
    type List = Delivery;

    const NOUN: &str = "delivery";
    const SUMMARY: &str = "A delivery with its attempts";

    async fn read(context: &Context, number: i64) -> db::Result<Option<Self>> {
        let mut conn = context.db.conn().await?;
        let Some(delivery) = deliveries::get(&mut conn, number).await? else {
            return Ok(None);
        };
        let message = deliveries::message(&mut conn, delivery.outbox_id).await?;
        let history = deliveries::attempts(&mut conn, number).await?;
        Ok(Some(Self {
            delivery,
            history,
            message: body_text(message),
            withheld: false,
        }))
    }

    /// An app's answer can quote anything that the app knows of a customer.
    fn has_body(&self) -> bool {
        let mut answers = self
            .history
            .iter()
            .filter_map(|attempt| attempt.answer.as_ref());
        let has_forwarded_event = is_forwarded(&self.delivery.kind) && self.message.is_some();
        has_forwarded_event || answers.any(|answer| !answer.is_empty())
    }

    fn withhold_bodies(&mut self) {
        self.withheld = self.has_body();
        if is_forwarded(&self.delivery.kind) {
            self.message = None;
        }
        for attempt in &mut self.history {
            attempt.answer = None;
        }
    }

    fn sections(&self) -> Vec<Section<'_>> {
        let delivery = &self.delivery;
        let fields = vec![
            Field::new("ID", delivery.id),
            Field::new("Message", &delivery.message_id),
            Field::new("Replayed (UTC)", delivery.replayed_at),
            Field::new("Replay's ID", &delivery.webhook_id),
            Field::new("Type", &delivery.kind),
            Field::new("About", about(delivery)),
            Field::new("Event", delivery.inbox_id),
            Field::new("Destination", &delivery.destination),
            Field::new("Status", &delivery.status),
            Field::new("Next attempt (UTC)", next_attempt(delivery)),
        ];
        let message = Body::new(&self.message).if_gone("Its event was discarded or erased.");
        vec![
            Section::Fields(fields),
            Section::table(&self.history),
            Section::Body(message),
        ]
    }

    fn console_sections(&self) -> Vec<Section<'_>> {
        let delivery = &self.delivery;
        let fields = vec![
            Field::new("Status", Cell::status(&delivery.status)),
            Field::new("To", &delivery.destination),
            Field::new("Type", &delivery.kind),
            Field::new("About", about(delivery)),
            Field::new("Event", delivery.inbox_id.map(links::event)),
            Field::new("Message ID", Cell::code(&delivery.message_id)),
            Field::new("Replayed (UTC)", delivery.replayed_at),
            Field::new("Replay's ID", Cell::optional_code(&delivery.webhook_id)),
            Field::new("Next attempt (UTC)", next_attempt(delivery)),
        ];
        let retry = |new_ids| Action::RetryDelivery {
            delivery: delivery.id,
            new_ids,
        };
        let buttons = vec![
            Button::new("Send again", retry(false)),
            Button::new("Send again under a new ID", retry(true)),
        ];
        vec![
            Section::Fields(fields),
            Section::Buttons(buttons),
            Section::Heading("Attempts"),
            Section::table(&self.history),
            Section::Heading("Message"),
            Section::Body(Body::new(&self.message).withheld_if(self.withheld)),
        ]
    }
}

/// Of a lane's pending deliveries, only the oldest has a time.
fn next_attempt(delivery: &Delivery) -> Cell {
    match delivery.due_at {
        Some(due_at) => Cell::Time(due_at),
        None if delivery.status == "pending" => {
            "after an earlier message about the same thing".into()
        }
        None => Cell::Empty,
    }
}
