//! The suspect events of one account, and what is asked about them.

use std::collections::BTreeMap;

use super::billing::{self, FoundBilling};
use super::lookups::{self, FoundPayment};
use crate::db::events::Event;
use crate::domain::Timestamp;
use crate::domain::account::Account;
use crate::domain::failure::Failure;
use crate::providers::api::Answers;
use crate::providers::arrival::Arrival;
use crate::providers::endpoint::Endpoint;
use crate::services::provider_api::ApiClient;

/// The suspect events of one account in one group.
pub struct AccountSuspects<'a> {
    pub endpoint: &'a Endpoint,
    pub account: Account,
    /// By the ID of the payment to which they gave facts.
    pub by_payment: BTreeMap<String, Vec<Event>>,
    /// Those that gave facts to subscriptions and invoices alone.
    without_payment: Vec<Event>,
    /// When the questions about the group began.
    pub asked_at: Timestamp,
}

impl<'a> AccountSuspects<'a> {
    pub fn new(
        endpoint: &'a Endpoint,
        account: Account,
        events: Vec<Event>,
        asked_at: Timestamp,
    ) -> Self {
        let mut by_payment: BTreeMap<String, Vec<Event>> = BTreeMap::new();
        let mut without_payment = Vec::new();
        for event in events {
            match event.outcome.payment_facts() {
                Some(facts) => by_payment
                    .entry(facts.payment.clone())
                    .or_default()
                    .push(event),
                None => without_payment.push(event),
            }
        }
        Self {
            endpoint,
            account,
            by_payment,
            without_payment,
            asked_at,
        }
    }

    pub fn events(&self) -> impl Iterator<Item = &Event> {
        let with_payment = self.by_payment.values().flatten();
        with_payment.chain(&self.without_payment)
    }

    /// Gives one result for each payment, in order, and the subscriptions and invoices that the
    /// provider knows. Without `billing = true`, it is asked about none of those.
    pub async fn look_up(
        &self,
        client: &ApiClient<'_>,
    ) -> Result<(Vec<Option<FoundPayment>>, FoundBilling), Failure> {
        let ids: Vec<&str> = self.by_payment.keys().map(String::as_str).collect();
        let payments = lookups::look_up_all(client, &ids, self.asked_at).await?;
        if client.billing().is_none() {
            return Ok((payments, FoundBilling::new()));
        }

        let mut targets = billing::targets_of(self.events());
        targets.retain(|target| {
            let is_answered = client.is_a_payment_too(target) && ids.contains(&target.id.as_str());
            !is_answered
        });
        let billing = billing::look_up_all(client, targets, self.asked_at).await?;
        Ok((payments, billing))
    }

    /// The occasion is the time, so that an answer is no duplicate of an earlier run's.
    pub fn arrival_of(&self, answers: &Answers) -> Arrival {
        let asked_at = self.asked_at;
        let occasion = asked_at.timestamp_micros();
        Arrival::lookup(self.endpoint, &self.account, answers, asked_at, occasion)
    }
}

/// Leaves out the events that gave no facts, since they have nothing to confirm.
pub fn group_by_account(events: Vec<Event>) -> BTreeMap<Account, Vec<Event>> {
    let mut by_account: BTreeMap<Account, Vec<Event>> = BTreeMap::new();
    for event in events {
        if event.outcome.event_facts.is_some() {
            by_account
                .entry(event.account.clone())
                .or_default()
                .push(event);
        }
    }
    by_account
}
