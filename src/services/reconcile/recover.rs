//! Stores the events that the provider lists, and that never reached us.

use super::mend::Mender;
use crate::db::{self, reconciliations};
use crate::domain::announce;
use crate::providers::Envelope;
use crate::providers::arrival::{Arrival, LONGEST_RETRIES};

impl Mender<'_> {
    /// Takes a page of events, newest first, and returns how many were new.
    pub async fn recover(&self, bodies: Vec<Vec<u8>>) -> db::Result<u64> {
        if bodies.is_empty() {
            return Ok(0);
        }
        let listed =
            bodies.into_iter().rev().map(|body| Arrival::recovered(self.endpoint, self.account, body));
        let listed: Vec<Arrival> = listed.collect();
        let both_ids = |arrival| [envelope(arrival).event_id.clone(), silent_id(arrival)];
        let ids: Vec<String> = listed.iter().flat_map(both_ids).collect();

        let mut conn = self.context.db.conn().await?;
        let known = reconciliations::known_events(&mut conn, self.account, &ids).await?;
        let served_since = db::accounts::served_since(&mut conn, self.account).await?;
        let now = db::now(&mut conn).await?;
        drop(conn);

        let history_ends = announce::history_ends(self.endpoint.announce_from, served_since);
        let mut arrivals = Vec::new();
        for arrival in listed {
            let (Envelope { event_id, occurred_at, .. }, silent_id) =
                (envelope(&arrival), silent_id(&arrival));
            if known.contains(event_id) || known.contains(&silent_id) {
                continue;
            }
            let is_silent = self.quiet || occurred_at.is_none_or(|at| at < history_ends);
            let may_still_come = occurred_at.is_none_or(|at| at > now - LONGEST_RETRIES);
            arrivals.push(if is_silent && may_still_come { arrival.under_id(silent_id) } else { arrival });
        }
        let count = arrivals.len() as u64;
        self.store_and_book(arrivals).await?;
        Ok(count)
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
