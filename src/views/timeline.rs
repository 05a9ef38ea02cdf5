//! The story of one thing: its events in order, each with the money that it moved.

use strum::VariantArray;

use super::billing_words::money;
use super::event_words::{facts_in_words, result_in_words};
use super::table::{Column, Row};
use super::{Cell, links};
use crate::db::browse::events::Event;
use crate::db::browse::ledger::Transfer;
use crate::domain::Timestamp;
use crate::domain::account::APP;
use crate::domain::ledger::Movement;

pub struct TimelineEntry<'a> {
    pub event: &'a Event,
    /// The transfers that this event booked.
    pub transfers: Vec<&'a Transfer>,
    of: StoryOf,
}

#[derive(Clone, Copy)]
enum StoryOf {
    OnePayment,
    /// Each entry says which it is about.
    SeveralPayments,
    /// Subscriptions, invoices and payments. That spans months, and can all be received in one
    /// backfill, so it goes by when things happened.
    Billing,
}

pub fn of<'a>(events: &'a [Event], transfers: &'a [Transfer]) -> Vec<TimelineEntry<'a>> {
    entries(events, transfers, StoryOf::OnePayment)
}

pub fn of_several_payments<'a>(
    events: &'a [Event],
    transfers: &'a [Transfer],
) -> Vec<TimelineEntry<'a>> {
    entries(events, transfers, StoryOf::SeveralPayments)
}

pub fn of_billing<'a>(events: &'a [Event], transfers: &'a [Transfer]) -> Vec<TimelineEntry<'a>> {
    entries(events, transfers, StoryOf::Billing)
}

fn entries<'a>(
    events: &'a [Event],
    transfers: &'a [Transfer],
    of: StoryOf,
) -> Vec<TimelineEntry<'a>> {
    let mut entries = Vec::new();
    for event in events {
        let booked = transfers
            .iter()
            .filter(|transfer| transfer.inbox_id == event.id);
        entries.push(TimelineEntry {
            event,
            transfers: booked.collect(),
            of,
        });
    }
    entries
}

pub fn happened_at(event: &Event) -> Timestamp {
    event.occurred_at.unwrap_or(event.received_at)
}

impl TimelineEntry<'_> {
    /// The time by which the entries are in order.
    pub fn time(&self) -> Timestamp {
        match self.of {
            StoryOf::OnePayment | StoryOf::SeveralPayments => self.event.received_at,
            StoryOf::Billing => happened_at(self.event),
        }
    }

    /// How it changed the payment's totals, like `refunded +$10.00`. That can differ from the
    /// refund that it tells of, if a total has come before it.
    pub fn booked(&self) -> Option<String> {
        let changes: Vec<String> = self.transfers.iter().copied().map(change).collect();
        (!changes.is_empty()).then(|| changes.join(", "))
    }

    /// Whether other events had already booked all that it says.
    pub fn only_repeats(&self) -> bool {
        self.transfers.is_empty() && self.event.outcome.as_deref() == Some("no_change")
    }

    /// What it is about, on a timeline of several things. A registration names nothing.
    pub fn about(&self) -> Option<Cell> {
        let event = self.event;
        if matches!(self.of, StoryOf::OnePayment) || event.provider == APP {
            return None;
        }
        let id = event.payment_id.as_deref()?;
        Some(links::payment_or_billing(id, &event.billing_kind))
    }
}

fn change(transfer: &Transfer) -> String {
    let (kind, sign) = match transfer.kind.strip_suffix("_reversal") {
        Some(reversed) => (reversed, '-'),
        None => (transfer.kind.as_str(), '+'),
    };
    let movement = Movement::VARIANTS.iter().find(|one| one.into_str() == kind);
    let total = movement.map_or(kind, |movement| movement.figure());
    let amount = money(transfer.amount, transfer.currency.parse().ok());
    format!("{total} {sign}{amount}")
}

impl Row for TimelineEntry<'_> {
    const IF_EMPTY: &'static str = "No events.";

    fn columns(&self) -> Vec<Column> {
        let event = self.event;
        let time_heading = match self.of {
            StoryOf::OnePayment | StoryOf::SeveralPayments => "Received (UTC)",
            StoryOf::Billing => "Happened (UTC)",
        };
        let about_or_key = match self.of {
            StoryOf::OnePayment => Column::new("Key", &event.key_id),
            StoryOf::SeveralPayments => Column::new("Payment", self.about()),
            StoryOf::Billing => Column::new("About", self.about()),
        };
        vec![
            Column::number("Event", event.id),
            Column::new(time_heading, self.time()),
            Column::new("Type", &event.event_type),
            about_or_key,
            Column::new("Booked", self.booked()).if_any(),
            Column::new("Says", facts_in_words(event)),
            Column::new("Result", result_in_words(event)),
        ]
    }
}
