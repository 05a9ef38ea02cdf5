//! Stores the events that the provider lists, and that never reached us.

use super::pass::Pass;
use crate::db::{self, reconciliations};
use crate::domain::announce;
use crate::domain::outcome::Source;
use crate::providers::arrival::{Arrival, LONGEST_RETRIES};
use crate::providers::{Envelope, Meaning, StoredEvent};
use crate::services::translation::translate;

impl Pass<'_> {
    /// Takes a page of events, newest first, and returns how many were new.
    pub(super) async fn recover(&mut self, bodies: Vec<Vec<u8>>) -> db::Result<u64> {
        if bodies.is_empty() {
            return Ok(0);
        }
        let (endpoint, account) = (self.mender.endpoint, self.mender.account);
        let listed = bodies
            .into_iter()
            .rev()
            .map(|body| Arrival::recovered(endpoint, account, body));
        let listed: Vec<Arrival> = listed.collect();
        let both_ids = |arrival| [envelope(arrival).event_id.clone(), silent_id(arrival)];
        let ids: Vec<String> = listed.iter().flat_map(both_ids).collect();

        let mut conn = self.context.db.conn().await?;
        let known = reconciliations::known_events(&mut conn, account, &ids).await?;
        let served_since = db::accounts::served_since(&mut conn, account).await?;
        let now = db::now(&mut conn).await?;
        drop(conn);

        let history_ends = announce::history_ends(endpoint.settings.announce_from, served_since);
        let mut arrivals = Vec::new();
        for arrival in listed {
            let (
                Envelope {
                    event_id,
                    occurred_at,
                    ..
                },
                silent_id,
            ) = (envelope(&arrival), silent_id(&arrival));
            if known.contains(event_id) || known.contains(&silent_id) {
                continue;
            }
            if !self.is_wanted(&arrival).await? {
                continue;
            }
            let is_silent = self.mender.quiet || occurred_at.is_none_or(|at| at < history_ends);
            let may_still_come = occurred_at.is_none_or(|at| at > now - LONGEST_RETRIES);
            arrivals.push(if is_silent && may_still_come {
                arrival.under_id(silent_id)
            } else {
                arrival
            });
        }
        let count = arrivals.len() as u64;
        self.mender.store_and_book(arrivals).await?;
        Ok(count)
    }

    /// A provider also lists the events that the endpoint never subscribed to. Those were not lost, and can
    /// hold personal data that nobody asked us to keep.
    async fn is_wanted(&mut self, arrival: &Arrival) -> db::Result<bool> {
        let account = self.mender.account;
        let stored = StoredEvent::new(arrival.body(), account.mode, self.run.until);
        let meaning = translate(account, Source::Recovered, &stored);
        if !matches!(meaning, Ok(Meaning::NoPayment | Meaning::WrongMode)) {
            return Ok(true);
        }
        if self.received_types.is_none() {
            let mut conn = self.context.db.conn().await?;
            self.received_types = Some(reconciliations::received_types(&mut conn, account).await?);
        }
        let types = self
            .received_types
            .as_ref()
            .zip(envelope(arrival).event_type.as_ref());
        Ok(types.is_some_and(|(received, listed)| received.contains(listed)))
    }
}

fn envelope(arrival: &Arrival) -> &Envelope {
    &arrival.events()[0].1
}

/// The ID of an event that is booked in silence while its webhook may still come. Under its own ID it would
/// make that webhook a duplicate, and the app would never hear of it.
fn silent_id(arrival: &Arrival) -> String {
    format!("silent:{}", envelope(arrival).event_id)
}
