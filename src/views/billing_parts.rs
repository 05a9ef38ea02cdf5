//! The parts that the pages of a subscription, an invoice and a customer have in common.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::Serialize;

use super::detail::shell_word;
use super::list::cursor_after;
use super::related::{Entity, LATEST};
use super::{Button, Cell, Column, List, More, Row, Section, Table};
use super::{links, mismatches, timeline};
use crate::db::browse::deliveries::Delivery;
use crate::db::browse::events::{self, Event};
use crate::db::browse::ledger::{self, Transfer};
use crate::db::browse::messages::{self, BillingMessage};
use crate::db::browse::mismatches::Mismatch;
use crate::db::browse::{Page, Scope};
use crate::db::{self, Session};
use crate::domain::billing::state::BillingKind;
use crate::services::recovery::{Action, BillingLookUp};

/// How many of its subscriptions, invoices or payments a page shows.
pub const NEWEST: Page = Page::first(50);

/// The latest events of all that a page shows, and the money that they moved.
#[derive(Serialize, JsonSchema)]
pub struct Story {
    /// In the order in which they happened, by the provider's clock.
    pub events: Vec<Event>,
    pub transfers: Vec<Transfer>,
}

impl Story {
    /// `ids` are those of subscriptions, invoices and payments in the scope's one account.
    pub async fn read(conn: &mut Session, ids: &[&str], scope: &Scope) -> db::Result<Self> {
        let mut events = events::of_entities(conn, ids, scope, LATEST).await?;
        events.sort_by_key(|event| (timeline::happened_at(event), event.id));

        let mut transfers = ledger::of_payments(conn, ids, scope, LATEST).await?;
        transfers.reverse();
        Ok(Self { events, transfers })
    }

    pub fn sections(&self) -> Vec<Section<'_>> {
        let is_cut_off = self.events.len() as i64 == LATEST.limit;
        let heading = if is_cut_off {
            "Timeline of the latest events"
        } else {
            "Timeline"
        };
        let entries = timeline::of_billing(&self.events, &self.transfers);
        let mut sections = vec![Section::Heading(heading), Section::Timeline(entries)];
        if is_cut_off {
            sections.extend(self.ways_to_older_events());
        }
        sections
    }

    /// No list has the events of a whole story. So this leads to all those of each subscription,
    /// which goes on for years, or where there is none, of each invoice.
    fn ways_to_older_events(&self) -> Vec<Section<'static>> {
        let mut ids = self.ids_of(BillingKind::Subscription);
        if ids.is_empty() {
            ids = self.ids_of(BillingKind::Invoice);
        }

        let notice = "Older events are left out here. Each invoice and payment shows its own.";
        let mut sections = vec![Section::Summary(notice.to_owned())];
        for id in ids {
            sections.push(Section::More(More {
                label: format!("All events of {id}"),
                href: links::filtered::<Event>(&[("search", id)]),
                command: format!(
                    "See also: hookledger events list --search {}",
                    shell_word(id)
                ),
            }));
        }
        sections
    }

    fn ids_of(&self, kind: BillingKind) -> BTreeSet<&str> {
        self.events
            .iter()
            .filter(|event| event.billing_kind.as_deref() == Some(kind.into_str()))
            .filter_map(|event| event.payment_id.as_deref())
            .collect()
    }
}

/// What the app and the operator have been told of one subscription or invoice.
#[derive(Serialize, JsonSchema)]
pub struct Notices {
    /// The latest, oldest first.
    pub messages: Vec<BillingMessage>,
    /// The latest, oldest first.
    pub deliveries: Vec<Delivery>,
    pub mismatches: Vec<Mismatch>,
    #[serde(skip)]
    older_deliveries: Option<More>,
}

impl Notices {
    pub async fn read(conn: &mut Session, kind: BillingKind, entity: &Entity) -> db::Result<Self> {
        let mut messages =
            messages::of_entity(conn, kind, &entity.id, &entity.scope, LATEST).await?;
        messages.reverse();

        // An invoice can have its payment's ID, and so the rows of both are found.
        let mut deliveries = entity.deliveries(conn).await?;
        let older_deliveries = entity.older(&deliveries);
        deliveries.retain(|delivery| links::kind_of_message(&delivery.kind) == Some(kind));
        let mut mismatches = entity.mismatches(conn).await?;
        mismatches.retain(|mismatch| mismatch.billing_kind.is_some());

        Ok(Self {
            messages,
            deliveries,
            mismatches,
            older_deliveries,
        })
    }

    /// What each open mismatch means, and what to do about it.
    pub fn problems(&self) -> impl Iterator<Item = Section<'_>> {
        mismatches::advice_on_open(&self.mismatches)
    }

    pub fn sections(&self) -> Vec<Section<'static>> {
        let mut sections = Vec::new();
        if !self.mismatches.is_empty() {
            sections.push(Section::Heading("Mismatches"));
            sections.push(Section::Table(
                Table::of(&self.mismatches).without(&["About"]),
            ));
        }
        let is_cut_off = self.messages.len() as i64 == LATEST.limit;
        let heading = if is_cut_off {
            "The latest messages"
        } else {
            "Messages"
        };
        sections.push(Section::Heading(heading));
        sections.push(Section::table(&self.messages));
        if !self.messages.is_empty() {
            sections.push(Section::Heading("Deliveries"));
            sections.push(Section::Table(
                Table::of(&self.deliveries).without(&["About"]),
            ));
            sections.extend(self.older_deliveries.clone().map(Section::More));
        }
        sections
    }
}

impl Row for BillingMessage {
    const IF_EMPTY: &str = "There is no message about it, or all have been pruned.";

    fn columns(&self) -> Vec<Column> {
        let withdrawn = self.withdrawn.then(|| Cell::status("withdrawn"));
        vec![
            Column::new("Created (UTC)", self.created_at),
            Column::new("Type", &self.kind),
            Column::new("Status", self.status.clone().map(Cell::BillingStatus)),
            Column::new("Event", links::event(self.inbox_id)).right_in_cli(),
            Column::new("Message ID", Cell::code(&self.message_id)),
            Column::new("Note", withdrawn).if_any(),
        ]
    }
}

/// The subscription, invoice or customer whose rows a page lists.
pub struct Owner<'a> {
    /// Its key in a list's filter, such as `customer`.
    pub key: &'static str,
    pub id: &'a str,
    pub scope: Scope,
    /// The headings of the columns that would only repeat what the page says above.
    pub repeated: &'static [&'static str],
}

impl Owner<'_> {
    /// A heading and the rows, with the way to the older ones if there may be any.
    pub fn list<L: List>(&self, rows: &[L]) -> Vec<Section<'static>> {
        let table = Table::of(rows).without(self.repeated);
        let mut sections = vec![Section::Heading(L::TITLE), Section::Table(table)];

        if let Some(cursor) = cursor_after(rows, NEWEST) {
            let mut filter = vec![(self.key, self.id)];
            filter.extend(links::keys_of(&self.scope));
            let label = format!("Older {}", L::NAME);
            sections.push(Section::More(More::of_list::<L>(label, &filter, cursor)));
        }
        sections
    }
}

pub fn buttons(kind: BillingKind, id: &str, scope: Scope) -> Section<'static> {
    let request = BillingLookUp {
        id: id.to_owned(),
        provider: scope.provider.clone(),
        account: scope.account.clone(),
        mode: scope.mode,
    };
    let look_up = match kind {
        BillingKind::Subscription => Action::LookUpSubscription(request),
        BillingKind::Invoice => Action::LookUpInvoice(request),
    };
    let erase = Action::erase_billing(kind, id.to_owned(), scope);
    Section::Buttons(vec![
        Button::new("Look up", look_up),
        Button::new("Derive again", Action::rebuild_billing(kind, id)),
        Button::new("Erase the bodies", erase),
    ])
}
