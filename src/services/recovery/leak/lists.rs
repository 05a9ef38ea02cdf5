//! What the provider's lists show of the suspect payments, beyond what a look-up can.

use std::collections::{HashMap, HashSet};

use super::cannot_ask;
use crate::db;
use crate::domain::failure::Failure;
use crate::domain::{InboxId, Timestamp};
use crate::providers::api::{Answers, Cursors, ListQuery, PartialAnswers};
use crate::providers::arrival::Arrival;
use crate::services::provider_api::ApiClient;
use crate::services::{Context, Error, translation};

/// What one account's lists show.
#[derive(Default)]
pub struct ListedSuspects {
    /// By payment ID.
    parts: HashMap<String, Vec<Answers>>,
    /// The events of ours that mean the same as the provider's own copy of them.
    matching_events: HashSet<InboxId>,
}

impl ListedSuspects {
    /// Reads each of the provider's lists to its end.
    pub async fn read(
        context: &Context,
        client: &ApiClient<'_>,
        since: Timestamp,
        until: Timestamp,
        suspect_payments: &HashSet<&str>,
    ) -> Result<Self, Error> {
        let refused = |failure: Failure| cannot_ask(&client.account, failure);
        let mut listed = Self::default();
        for listing in client.api.provider.listings() {
            let mut cursor = None;
            let mut seen_cursors = Cursors::default();
            loop {
                let query = ListQuery {
                    listing,
                    since,
                    until,
                    after: cursor.as_deref(),
                    journal_start: None,
                };
                let page = client.list(&query).await.map_err(refused)?;

                listed.keep_parts(page.partial_answers, suspect_payments);
                let matching = events_matching(context, client, page.events).await?;
                listed.matching_events.extend(matching);

                let Some(next) = page.next else { break };
                seen_cursors
                    .follow(&format!("the list of {listing}"), &next)
                    .map_err(refused)?;
                cursor = Some(next);
            }
        }
        Ok(listed)
    }

    fn keep_parts(&mut self, parts: Vec<PartialAnswers>, suspect_payments: &HashSet<&str>) {
        for PartialAnswers { payment, answers } in parts {
            if suspect_payments.contains(payment.as_str()) {
                self.parts.entry(payment).or_default().push(answers);
            }
        }
    }

    /// The payment's movements that only the lists show.
    pub fn parts_of(&self, payment: &str) -> &[Answers] {
        match self.parts.get(payment) {
            Some(parts) => parts,
            None => &[],
        }
    }

    /// Whether the provider lists this event of ours, with the same meaning.
    pub fn confirms(&self, event: InboxId) -> bool {
        self.matching_events.contains(&event)
    }
}

/// The events of ours that mean the same as their copies in a page of the provider's list.
async fn events_matching(
    context: &Context,
    client: &ApiClient<'_>,
    listed_bodies: Vec<Vec<u8>>,
) -> db::Result<Vec<InboxId>> {
    let mut copies = HashMap::new();
    for body in listed_bodies {
        let copy = Arrival::recovered(client.endpoint, &client.account, body);
        let envelope = &copy.events()[0].envelope;
        copies.insert(envelope.event_id.clone(), copy);
    }

    let event_ids: Vec<&str> = copies.keys().map(String::as_str).collect();
    let mut conn = context.db.conn().await?;
    let inbox_ids = db::events::inbox_ids(&mut conn, &client.account, &event_ids).await?;

    let config = &context.config;
    let mut matching = Vec::new();
    for mut event in db::events::load(&mut conn, &inbox_ids).await? {
        // With settings of its own, an event is read from its bytes alone.
        event.settings = Some(translation::settings(config, &event).into_owned());
        let ours = translation::meaning(config, &event);
        event.body = Some(copies[&event.event_id].body().to_vec());
        let theirs = translation::meaning(config, &event);
        if theirs == ours {
            matching.push(event.outcome.inbox_id);
        }
    }
    Ok(matching)
}
