//! Finds out what the provider confirms of all that a leaked key has touched.

use std::collections::{HashMap, HashSet};

use super::lists::ListedSuspects;
use super::report::ReportedSuspects;
use super::suspects::{AccountSuspects, group_by_account};
use super::{Leak, billing, cannot_ask, lookups};
use crate::db;
use crate::db::events::Event;
use crate::domain::account::Account;
use crate::domain::failure::{Failure, Reason};
use crate::domain::payment::event_facts::{EventFacts, Fact};
use crate::domain::{InboxId, Timestamp};
use crate::providers::arrival::{Arrival, LONGEST_RETRIES};
use crate::providers::endpoint::Endpoint;
use crate::services::provider_api::ApiClient;
use crate::services::reconcile::report::ReportFile;
use crate::services::{Context, Error};

/// What the provider confirms of a group of suspect events.
#[derive(Default)]
pub struct Confirmed {
    /// The provider's answers, which take the events' place.
    pub answers: Vec<Arrival>,
    /// How many of the payments the provider knows.
    pub payments: u64,
    /// Events that the provider lists itself, and that tell something which its answers do not.
    pub events_to_keep: HashSet<InboxId>,
    /// Events of subscriptions and invoices about which the API key may not ask. They stay too, or
    /// the app would be told that each honest subscription since the leak has ended.
    pub unchecked: HashSet<InboxId>,
}

/// Asks about one group of events after another, and keeps what is costly to read twice.
pub struct Confirmer<'a> {
    context: &'a Context,
    leak: &'a Leak<'a>,
    /// The IDs of the payments of all groups.
    suspect_payments: HashSet<&'a str>,
    /// Read once for each account, and only if they are needed.
    lists: HashMap<Account, ListedSuspects>,
    /// Read once for all accounts.
    report: Option<ReportedSuspects<'a>>,
}

impl<'a> Confirmer<'a> {
    pub fn new(context: &'a Context, leak: &'a Leak, suspect_payments: HashSet<&'a str>) -> Self {
        Self {
            context,
            leak,
            suspect_payments,
            lists: HashMap::new(),
            report: None,
        }
    }

    /// Asks about the entities of these events. Nothing is confirmed for an account that has
    /// neither an API nor a report.
    pub async fn confirm(&mut self, ids: &[InboxId]) -> Result<Confirmed, Error> {
        let mut conn = self.context.db.conn().await?;
        let asked_at = db::now(&mut conn).await?;
        let events = db::events::load(&mut conn, ids).await?;
        drop(conn);

        let mut confirmed = Confirmed::default();
        for (account, events) in group_by_account(events) {
            let suspects =
                AccountSuspects::new(self.endpoint_of(&account)?, account, events, asked_at);
            if suspects.endpoint.settings.has_api {
                self.confirm_by_api(&suspects, &mut confirmed).await?;
                if !suspects.endpoint.settings.has_billing_api {
                    let of_billing = suspects
                        .events()
                        .filter(|event| billing::is_only_about_billing(event));
                    confirmed
                        .unchecked
                        .extend(of_billing.map(|event| event.outcome.inbox_id));
                }
            } else if let Some(file) = self.leak.report {
                self.confirm_by_report(file, &suspects, &mut confirmed)?;
            }
        }
        Ok(confirmed)
    }

    /// Prefers an endpoint that has an API key.
    fn endpoint_of(&self, account: &Account) -> Result<&'a Endpoint, Error> {
        let config = &self.context.config;
        config
            .endpoint_with_api(account)
            .or_else(|| config.endpoint_of(account))
            .ok_or_else(|| cannot_ask(account, "no endpoint in --config has it"))
    }

    async fn confirm_by_api(
        &mut self,
        suspects: &AccountSuspects<'_>,
        confirmed: &mut Confirmed,
    ) -> Result<(), Error> {
        let context = self.context;
        let account = &suspects.account;
        let client = ApiClient::with_retries(context, suspects.endpoint, account)
            .map_err(|error| cannot_ask(account, error))?;

        let (payments, billing) = match suspects.look_up(&client).await {
            Ok(found) => found,
            Err(failure) => {
                let is_forbidden = matches!(failure, Failure::Permanent(Reason::Permission, _));
                if is_forbidden && lookups::is_invented_sub_account(context, &client).await {
                    return Ok(());
                }
                return Err(cannot_ask(account, failure));
            }
        };
        // Either all of them are forged, or the API key is the wrong one.
        if payments.iter().all(Option::is_none) && billing.is_empty() {
            let all_suspects = &self.suspect_payments;
            return lookups::check_key(context, &client, all_suspects, suspects.asked_at).await;
        }

        for entity in billing.values() {
            confirmed.answers.push(suspects.arrival_of(&entity.answers));
        }
        for event in suspects.events() {
            if !billing::tells_more_than_lookup(event, &billing) {
                continue;
            }
            let listed = self.lists_of(&client, suspects.asked_at).await?;
            if listed.confirms(event.outcome.inbox_id) {
                confirmed.events_to_keep.insert(event.outcome.inbox_id);
            }
        }

        for ((payment, events), found) in suspects.by_payment.iter().zip(payments) {
            let Some(found) = found else { continue };
            confirmed.payments += 1;
            confirmed.answers.push(suspects.arrival_of(&found.answers));

            // What the look-up cannot confirm, the provider's lists may.
            let beyond_lookup: Vec<InboxId> = events
                .iter()
                .filter(|event| tells_more_than_lookup(&client, event, &found.facts))
                .map(|event| event.outcome.inbox_id)
                .collect();
            if beyond_lookup.is_empty() {
                continue;
            }
            let listed = self.lists_of(&client, suspects.asked_at).await?;
            for part in listed.parts_of(payment) {
                confirmed.answers.push(suspects.arrival_of(part));
            }
            let honest = beyond_lookup.into_iter().filter(|id| listed.confirms(*id));
            confirmed.events_to_keep.extend(honest);
        }
        Ok(())
    }

    async fn lists_of(
        &mut self,
        client: &ApiClient<'_>,
        until: Timestamp,
    ) -> Result<&ListedSuspects, Error> {
        let account = &client.account;
        if !self.lists.contains_key(account) {
            // A webhook that came after the leak can be about an event from days before.
            let since = self.leak.since - LONGEST_RETRIES;
            let listed =
                ListedSuspects::read(self.context, client, since, until, &self.suspect_payments)
                    .await?;
            self.lists.insert(account.clone(), listed);
        }
        Ok(&self.lists[account])
    }

    fn confirm_by_report(
        &mut self,
        file: &'a ReportFile,
        suspects: &AccountSuspects<'_>,
        confirmed: &mut Confirmed,
    ) -> Result<(), Error> {
        let report = match &mut self.report {
            Some(report) => report,
            unread => {
                let read = ReportedSuspects::read(file, suspects.endpoint, &self.suspect_payments)?;
                unread.insert(read)
            }
        };

        for payment in suspects.by_payment.keys() {
            if let Some(rows) = report.rows_of(&suspects.account, payment)? {
                confirmed.payments += 1;
                confirmed.answers.push(suspects.arrival_of(&rows));
            }
        }
        Ok(())
    }
}

/// Whether the event tells of something that only the provider's lists can confirm: a movement
/// that it cannot look up by payment, or a reference or link from another object, such as a
/// Checkout Session.
fn tells_more_than_lookup(client: &ApiClient, event: &Event, looked_up: &EventFacts) -> bool {
    let Some(event_facts) = event.outcome.payment_facts() else {
        return false;
    };

    let unlisted = client.api.provider.movements_not_in_lookup();
    event_facts.facts.iter().any(|fact| match fact {
        Fact::Reference(reference) => !has_reference(looked_up, &reference.text),
        Fact::Link(_) => client.billing().is_some() && !looked_up.facts.contains(fact),
        _ => fact
            .movement()
            .is_some_and(|movement| unlisted.contains(&movement)),
    })
}

fn has_reference(event_facts: &EventFacts, text: &str) -> bool {
    event_facts
        .facts
        .iter()
        .any(|fact| matches!(fact, Fact::Reference(reference) if reference.text == text))
}
