//! What has become of the events that an action left to the workers or to the provider.

use std::time::Duration;

use tokio::time::Instant;

use super::event_words::result_in_words;
use super::{Cell, Column, Row, links};
use crate::db;
use crate::db::browse::Scope;
use crate::db::browse::events::Event;
use crate::db::browse::payments::Payment;
use crate::domain::InboxId;
use crate::services::Context;
use crate::services::correction::{Correction, Verdict};

const LONGEST_WAIT: Duration = Duration::from_secs(5);
const POLL_PERIOD: Duration = Duration::from_millis(200);

pub struct Aftermath {
    pub events: Vec<EventNow>,
    /// How many more there are, which the result only counted.
    pub unlisted: u64,
}

pub struct EventNow {
    event: Event,
    payment: Option<Payment>,
}

impl Aftermath {
    /// Takes the notices about such events out of a result, since they no longer say how it stands.
    pub async fn take_from(context: &Context, result: &mut Correction) -> db::Result<Self> {
        let mut aftermath = Self {
            events: Vec::new(),
            unlisted: 0,
        };
        for id in left_open(result) {
            aftermath.events.extend(EventNow::read(context, id).await?);
        }

        let notices = result
            .notices
            .extract_if(.., |notice| notice.kind.ends_by_itself());
        let event_count: u64 = notices.map(|notice| notice.event_count).sum();
        aftermath.unlisted = event_count - aftermath.events.len() as u64;
        result.left_to_workers = 0;
        Ok(aftermath)
    }

    pub fn verdict(&self) -> Verdict {
        if self.events.iter().any(|now| has_failed(&now.event)) {
            return Verdict::ProblemsLeft;
        }
        if self.unlisted > 0 || self.events.iter().any(|now| is_open(&now.event)) {
            return Verdict::Pending;
        }
        Verdict::Done
    }
}

/// Gives those events a few seconds, so that the result can usually tell their end.
pub async fn wait_for(context: &Context, result: &Correction) -> db::Result<()> {
    let give_up_at = Instant::now() + LONGEST_WAIT;
    for id in left_open(result) {
        while Instant::now() < give_up_at && is_still_open(context, id).await? {
            tokio::time::sleep(POLL_PERIOD).await;
        }
    }
    Ok(())
}

async fn is_still_open(context: &Context, id: InboxId) -> db::Result<bool> {
    let event = context.event(id).await?;
    Ok(event.as_ref().is_some_and(is_open))
}

fn left_open(result: &Correction) -> Vec<InboxId> {
    let notices = result.notices.iter();
    let open = notices.filter(|notice| notice.kind.ends_by_itself());
    let events = open.flat_map(|notice| &notice.events);
    events.map(|event| event.id).collect()
}

fn is_open(event: &Event) -> bool {
    matches!(event.status.as_str(), "processing" | "waiting")
}

fn has_failed(event: &Event) -> bool {
    matches!(event.status.as_str(), "failed" | "retrying")
}

impl EventNow {
    async fn read(context: &Context, id: InboxId) -> db::Result<Option<Self>> {
        let Some(event) = context.event(id).await? else {
            return Ok(None);
        };
        let scope = Scope::of(&event.provider, &event.account, &event.mode);
        let payment = match &event.payment_id {
            Some(id) => context.find_payments(id, &scope).await?.pop(),
            None => None,
        };
        Ok(Some(Self { event, payment }))
    }

    fn state_in_words(&self) -> String {
        let event = &self.event;
        if has_failed(event) {
            let error = event.last_error.as_deref().unwrap_or_default();
            return format!("still fails: {error}");
        }
        if is_open(event) && event.outcome.is_none() {
            return "queued".to_owned();
        }
        result_in_words(event).to_owned()
    }
}

impl Row for EventNow {
    const IF_EMPTY: &str = "No events.";

    fn columns(&self) -> Vec<Column> {
        let event = &self.event;
        let payment = self.payment.as_ref();
        let amount = |amount: fn(&Payment) -> i64| {
            Cell::from(payment.map(|it| Cell::money_unless_zero(amount(it), it.currency.as_ref())))
        };
        let payment_link = payment.map(|it| Cell::link(links::row(it), Cell::code(&it.payment_id)));

        vec![
            Column::new(
                "Event",
                Cell::link(links::row(event), Cell::code(&event.event_id)),
            ),
            Column::new("Type", &event.event_type),
            Column::new("Now", self.state_in_words()),
            Column::new("Payment", payment_link).if_any(),
            Column::new("Captured", amount(|it| it.captured))
                .right()
                .if_any(),
            Column::new("Refunded", amount(|it| it.refunded))
                .right()
                .if_any(),
        ]
    }
}
