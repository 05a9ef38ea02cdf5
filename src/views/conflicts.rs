//! The list of conflicts, and one conflict with its two bodies.

use schemars::JsonSchema;
use serde::Serialize;

use super::detail::body_text;
use super::differences::{self, FieldDifference};
use super::{Advice, Body, Button, Cell, Column, Detail, Field, List, Row, Section, links};
use crate::config::Config;
use crate::db::browse::conflicts::{self, Conflict, Filter, KeptBody};
use crate::db::browse::{Page, events};
use crate::db::{self, Session};
use crate::services::Context;
use crate::services::recovery::Action;

impl List for Conflict {
    const NAME: &str = "conflicts";
    const TITLE: &str = "Conflicts";
    const SUMMARY: &str = "Conflicts";
    const HIDES_RESOLVED: bool = true;

    type Filter = Filter;

    async fn query(conn: &mut Session, filter: &Filter, page: Page) -> db::Result<Vec<Self>> {
        conflicts::list(conn, filter, page).await
    }

    fn number(&self) -> i64 {
        self.id
    }

    fn hint(_: &Filter) -> Option<&'static str> {
        Some(
            "Verified bodies that came under a known event ID with other content. The first \
             stands until you decide.",
        )
    }
}

impl Row for Conflict {
    const IF_EMPTY: &str = "No conflicts.";
    const IF_EMPTY_IN_CONSOLE: &str = "No conflicts match.";

    fn columns(&self) -> Vec<Column> {
        let page = links::row(self);
        vec![
            Column::number("Conflict", Cell::link(page, self.id)),
            Column::new("Received (UTC)", self.received_at),
            Column::new("Type", &self.event_type),
            Column::new("Event", links::event(self.inbox_id)).right_in_cli(),
            Column::new("About", about(self)),
            Column::cli("Resolution", &self.resolution),
            Column::console("Resolution", resolution_or_open(self)),
        ]
    }
}

fn about(conflict: &Conflict) -> Option<Cell> {
    let id = conflict.payment_id.as_deref()?;
    Some(links::payment_or_billing(id, &conflict.billing_kind))
}

fn resolution_or_open(conflict: &Conflict) -> Cell {
    Cell::status(conflict.resolution.as_deref().unwrap_or("open"))
}

#[derive(Serialize, JsonSchema)]
pub struct ConflictDetail {
    #[serde(flatten)]
    pub conflict: Conflict,
    pub differences: Vec<FieldDifference>,
    pub first: Option<String>,
    pub other: Option<String>,
    /// The role may not read bodies, so they are left out.
    pub withheld: bool,
}

impl Detail for ConflictDetail {
    type List = Conflict;

    const NOUN: &str = "conflict";
    const SUMMARY: &str = "A conflict, field by field";

    async fn read(context: &Context, number: i64) -> db::Result<Option<Self>> {
        let mut conn = context.db.conn().await?;
        let Some(conflict) = conflicts::get(&mut conn, number).await? else {
            return Ok(None);
        };

        let kept = conflicts::body(&mut conn, number).await?;
        let whole_in_inbox = events::body(&mut conn, conflict.inbox_id).await?;
        let mut bodies = [whole_in_inbox.as_deref(), kept.body.as_deref()];

        // The other events of two batches have nothing to do with the conflict.
        let mut compared = match own_part(&context.config, &kept, &conflict.event_id) {
            Some(part) => [kept.payload_in_inbox.as_deref(), Some(part)],
            None => bodies,
        };
        // Taking the other body has put it in the inbox, and the first in the conflict's row.
        if conflict.resolution.as_deref() == Some("took_other") {
            bodies.reverse();
            compared.reverse();
        }
        let [first, other] = bodies.map(|body| body.map(<[u8]>::to_vec));

        Ok(Some(Self {
            conflict,
            differences: differences::between(compared[0], compared[1]),
            first: body_text(first),
            other: body_text(other),
            withheld: false,
        }))
    }

    fn has_body(&self) -> bool {
        self.first.is_some() || self.other.is_some()
    }

    fn withhold_bodies(&mut self) {
        self.withheld = self.has_body();
        self.first = None;
        self.other = None;
        self.differences.clear();
    }

    fn sections(&self) -> Vec<Section<'_>> {
        let conflict = &self.conflict;
        let event = format!("{} ({})", conflict.inbox_id, conflict.event_id);
        let received = Cell::Joined(vec![
            Cell::Time(conflict.received_at),
            Cell::Text(format!("at {}", conflict.endpoint)),
        ]);
        let fields = vec![
            Field::new("ID", conflict.id),
            Field::new("Event", event),
            Field::new("Type", &conflict.event_type),
            Field::new("About", about(conflict)),
            Field::new("Received (UTC)", received),
            Field::new("Key", &conflict.key_id),
            Field::new("Resolution", &conflict.resolution),
        ];
        vec![
            lead(conflict),
            Section::Fields(fields),
            Section::table(&self.differences),
        ]
    }

    fn console_sections(&self) -> Vec<Section<'_>> {
        let conflict = &self.conflict;
        let fields = vec![
            Field::new("Resolution", resolution_or_open(conflict)),
            Field::new("Event", links::event(conflict.inbox_id)),
            Field::new("Type", &conflict.event_type),
            Field::new("About", about(conflict)),
            Field::new("Received (UTC)", conflict.received_at),
            Field::new("Key", Cell::optional_code(&conflict.key_id)),
        ];

        let mut sections = vec![
            lead(conflict),
            Section::Fields(fields),
            Section::Heading("What differs"),
        ];
        if self.withheld {
            sections.push(Section::Body(Body::new(&None).withheld_if(true)));
            return sections;
        }

        sections.push(Section::table(&self.differences));
        if conflict.resolved_at.is_none() {
            sections.push(Section::Buttons(resolving_buttons(conflict.id)));
        }
        sections.push(Section::FoldedBody {
            title: "The first body",
            body: Body::new(&self.first),
        });
        sections.push(Section::FoldedBody {
            title: "The other body",
            body: Body::new(&self.other),
        });
        sections
    }
}

/// The event's part of the kept body. `None` without its endpoint, which alone can find that.
fn own_part<'a>(config: &Config, kept: &'a KeptBody, event_id: &str) -> Option<&'a [u8]> {
    let body = kept.body.as_deref()?;
    let envelopes = config
        .endpoints
        .get(&kept.endpoint)?
        .envelopes(&kept.headers, body);
    let own = envelopes
        .iter()
        .rfind(|envelope| envelope.event_id == event_id)?;
    Some(own.payload(body))
}

fn lead(conflict: &Conflict) -> Section<'static> {
    if conflict.resolved_at.is_some() {
        let summary = "One event came twice with different content. That is resolved.";
        return Section::Summary(summary.to_owned());
    }
    Section::Advice(Advice::new(
        "One event came twice with different content. Only the first counts.",
        "Compare what differs with the provider's dashboard. Then keep the first, or take the \
         other.",
    ))
}

fn resolving_buttons(conflict: i64) -> Vec<Button> {
    vec![
        Button::new("Keep the first", Action::KeepFirst { conflict }),
        Button::new("Take the other", Action::TakeOther { conflict }),
    ]
}
