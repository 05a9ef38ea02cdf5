//! Stores the events that the provider lists, and that never reached us.

use std::collections::HashSet;

use super::importer::Importer;
use crate::db::{self, reconciliations};
use crate::domain::outcome::Source;
use crate::domain::{Timestamp, announce};
use crate::providers::api::ReadApi;
use crate::providers::arrival::{Arrival, LONGEST_RETRIES};
use crate::providers::{Envelope, Meaning, StoredEvent, Translated};
use crate::services::translation::translate;

/// Recovers one account's lost events during one run.
pub struct EventRecovery<'a> {
    importer: Importer<'a>,
    /// The end of the run's span. It stands in for the time of receipt of an event not yet stored.
    span_end: Timestamp,
    /// The event types that the account's webhooks have had. Read when first needed.
    received_types: Option<HashSet<String>>,
}

impl<'a> EventRecovery<'a> {
    pub fn new(importer: Importer<'a>, span_end: Timestamp) -> Self {
        Self {
            importer,
            span_end,
            received_types: None,
        }
    }

    /// Takes a page of events, newest first. Books those that were lost, and returns their number.
    pub async fn recover(&mut self, bodies: Vec<Vec<u8>>) -> db::Result<u64> {
        if bodies.is_empty() {
            return Ok(0);
        }

        let Importer {
            context,
            endpoint,
            account,
            quiet,
        } = self.importer;
        let oldest_first: Vec<Arrival> = bodies
            .into_iter()
            .rev()
            .map(|body| Arrival::recovered(endpoint, account, body))
            .collect();
        let possible_ids: Vec<String> = oldest_first
            .iter()
            .flat_map(|arrival| [envelope(arrival).event_id.clone(), silent_id(arrival)])
            .collect();

        let mut conn = context.db.conn().await?;
        let known_ids = reconciliations::known_events(&mut conn, account, &possible_ids).await?;
        let served_since = db::accounts::served_since(&mut conn, account).await?;
        let now = db::now(&mut conn).await?;
        drop(conn);
        let history_ends = announce::history_ends(endpoint.settings.announce_from, served_since);

        let mut lost = Vec::new();
        for arrival in oldest_first {
            let event = envelope(&arrival);
            let silent_id = silent_id(&arrival);
            let is_known = known_ids.contains(&event.event_id) || known_ids.contains(&silent_id);
            if is_known || !self.is_wanted(&arrival).await? {
                continue;
            }

            let is_silent = quiet || event.occurred_at.is_none_or(|at| at < history_ends);
            let webhook_may_come = event
                .occurred_at
                .is_none_or(|at| at > now - LONGEST_RETRIES);
            if is_silent && webhook_may_come {
                lost.push(arrival.under_id(silent_id));
            } else {
                lost.push(arrival);
            }
        }

        let count = lost.len() as u64;
        self.importer.store_and_book(lost).await?;
        Ok(count)
    }

    /// Whether the event may be about money, or is of a type that the account's webhooks have had.
    /// With `billing = true`, one about a subscription or invoice is wanted too.
    ///
    /// A provider also lists the events that the endpoint never subscribed to. Those were not lost,
    /// and can hold personal data that nobody asked us to keep.
    async fn is_wanted(&mut self, arrival: &Arrival) -> db::Result<bool> {
        let account = self.importer.account;
        let stored = StoredEvent::new(arrival.body(), account.mode, self.span_end);
        let meaning = translate(account, Source::Recovered, &stored);
        let is_always_wanted = match &meaning {
            // A sync finds each payout.
            Ok(Meaning::NoPayment | Meaning::WrongMode | Meaning::Settlement(_)) => false,
            _ if self.is_only_about_billing(&meaning) => {
                self.importer.endpoint.settings.has_billing_api
            }
            _ => true,
        };
        if is_always_wanted {
            return Ok(true);
        }

        let received_types = match &mut self.received_types {
            Some(types) => types,
            unread => {
                let mut conn = self.importer.context.db.conn().await?;
                unread.insert(reconciliations::received_types(&mut conn, account).await?)
            }
        };
        let event_type = envelope(arrival).event_type.as_ref();
        Ok(event_type.is_some_and(|event_type| received_types.contains(event_type)))
    }

    fn is_only_about_billing(&self, meaning: &Translated) -> bool {
        let untranslatable = match meaning {
            Ok(meaning) => return matches!(meaning, Meaning::Billing(_)),
            Err(untranslatable) => untranslatable,
        };
        let billing = self
            .importer
            .endpoint
            .provider
            .api()
            .and_then(ReadApi::billing);
        match (billing, &untranslatable.entity_id) {
            (Some(billing), Some(id)) => billing.kind_of_id(id).is_some(),
            _ => false,
        }
    }
}

/// What the API gives is always one event.
fn envelope(arrival: &Arrival) -> &Envelope {
    &arrival.events()[0].envelope
}

/// The ID of an event that is booked in silence while its webhook may still come. Under its own ID
/// it would make that webhook a duplicate, and the app would never hear of it.
fn silent_id(arrival: &Arrival) -> String {
    format!("silent:{}", envelope(arrival).event_id)
}
