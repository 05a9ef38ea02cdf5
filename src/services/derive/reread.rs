//! Stored events, read again under today's translation.

use std::collections::HashSet;

use futures_util::TryStreamExt;

use crate::config::Config;
use crate::db::events::{Event, Selection};
use crate::db::{self, Tx};
use crate::domain::InboxId;
use crate::domain::account::{Account, PaymentKey};
use crate::domain::failure::Reason;
use crate::domain::outcome::{Effect, EventStatus, Outcome, Source};
use crate::domain::payment::event_facts::EventFacts;
use crate::providers::api::LookupTarget;
use crate::providers::{self, Meaning};
use crate::services::lookups::FAILED_IN_LOOKUP;
use crate::services::translation;

/// Its body is not kept.
pub struct Reread {
    pub event: Event,
    /// The account in which it belongs now.
    pub account: Account,
    /// What it gives its payment now.
    pub event_facts: Option<EventFacts>,
    /// Why it has to be applied anew, as a worker would.
    pub unapplied: Option<&'static str>,
    /// The payment that it will then be about, where it names one.
    pub unapplied_payment: Option<String>,
    pub problem: Option<String>,
}

/// Holds one body at a time.
pub async fn reread(
    tx: &mut Tx,
    config: &Config,
    selection: Selection<'_>,
) -> db::Result<Vec<Reread>> {
    let stream = db::events::stream(tx, selection).map_ok(|event| Reread::new(config, event));
    let mut events: Vec<Reread> = stream.try_collect().await?;
    move_payments_whole(&mut events);
    if events
        .iter()
        .any(|reread| reread.account.sub_account().is_some())
    {
        move_what_was_only_found(
            &mut events,
            &db::member_accounts::awaiting_rebuild(tx).await?,
        );
    }
    Ok(events)
}

/// Only some of a payment's events show that it is the parent account's. Its look-ups, for one, do not.
fn move_payments_whole(events: &mut [Reread]) {
    let moving = events.iter().filter(|reread| reread.moves());
    let moving: HashSet<PaymentKey> = moving.filter_map(Reread::filed_under).collect();
    if moving.is_empty() {
        return;
    }
    for reread in events {
        if reread
            .filed_under()
            .is_some_and(|payment| moving.contains(&payment))
        {
            reread.account = reread.event.account.without_sub_account();
        }
    }
}

/// A payment that was only found through the API has no event to show whose it is. In a sub-account that has
/// turned out to be its parent, it moves too.
fn move_what_was_only_found(events: &mut [Reread], members: &HashSet<Account>) {
    let is_proof_by_webhook =
        |reread: &&Reread| reread.event.source == Source::Webhook && reread.event_facts.is_some();
    let told_of: HashSet<PaymentKey> = events
        .iter()
        .filter(is_proof_by_webhook)
        .filter_map(Reread::filed_under)
        .collect();
    for reread in events
        .iter_mut()
        .filter(|reread| members.contains(&reread.event.account))
    {
        if reread
            .filed_under()
            .is_some_and(|payment| !told_of.contains(&payment))
        {
            reread.account = reread.event.account.without_sub_account();
        }
    }
}

impl Reread {
    /// Bytes that were altered, or can no longer be read, never replace the facts that they once gave.
    fn new(config: &Config, event: Event) -> Self {
        let (account, event_facts) = (event.account.clone(), event.outcome.event_facts.clone());
        let mut reread = Self {
            event,
            account,
            event_facts,
            unapplied: None,
            unapplied_payment: None,
            problem: None,
        };
        let outcome = &reread.event.outcome;

        if !reread.event.intact {
            reread.problem = Some("its stored body was altered or deleted".to_owned());
        } else if reread.event.body.is_none() {
            // What it gave stands.
        } else if outcome.event_facts.is_some() {
            reread.read_applied(config);
        } else if outcome.status == EventStatus::Succeeded {
            reread.read_passed_over(config);
        } else if outcome.status == EventStatus::Failed {
            reread.read_dead_letter(config);
        }
        reread.event.body = None;
        reread
    }

    fn read_applied(&mut self, config: &Config) {
        if let Some(parent) = translation::parent_account(&self.event) {
            self.account = parent;
        }
        match translation::meaning(config, &self.event) {
            Ok(Meaning::Facts(fresh)) => self.event_facts = Some(fresh),
            Ok(Meaning::NoPayment) => self.event_facts = None,
            Ok(_) => {
                self.event_facts = None;
                self.unapplied = Some("it does not prove the facts that it gave");
            }
            Err(error) => {
                self.problem = Some(format!("it can no longer be read: {}", error.failure))
            }
        }
    }

    fn read_passed_over(&mut self, config: &Config) {
        let Some(effect @ (Effect::NoPayment | Effect::WrongMode | Effect::Unbooked)) =
            self.event.outcome.effect
        else {
            return;
        };
        match translation::meaning(config, &self.event) {
            // It is its look-up that showed its mode.
            Ok(Meaning::NeedsLookup(_)) if effect == Effect::WrongMode => {}
            // The provider finds such an object only while it is new. Reconciliation finds its payment.
            Ok(Meaning::NeedsLookup(subject)) if is_alias(&self.account, &subject) => {}
            Ok(meaning @ (Meaning::Facts(_) | Meaning::NeedsLookup(_))) => {
                self.unapplied_payment = meaning
                    .event_facts()
                    .map(|event_facts| event_facts.payment.clone());
                self.unapplied = Some("it is about a payment, and was not applied");
            }
            Ok(Meaning::Unbooked(_)) if effect != Effect::Unbooked => {
                self.unapplied = Some("it may move money, and was passed over");
            }
            Ok(_) => {}
            Err(error) => {
                self.problem = Some(format!("it can no longer be read: {}", error.failure))
            }
        }
    }

    fn read_dead_letter(&mut self, config: &Config) {
        let outcome = &self.event.outcome;
        let could_not_be_read = could_not_be_read(outcome);
        let could_not_be_looked_up =
            matches!(outcome.reason, Some(Reason::Permission | Reason::NotFound));
        if !could_not_be_read && !could_not_be_looked_up {
            return;
        }
        let is_readable = match translation::as_written(config, &self.event) {
            Ok(Meaning::Facts(_)) => true,
            // It may still need the look-up that failed.
            Ok(_) => could_not_be_read,
            Err(_) => false,
        };
        self.unapplied = is_readable.then_some("it is a dead letter that can now be read");
    }

    pub fn id(&self) -> InboxId {
        self.event.outcome.inbox_id
    }

    pub fn filed_under(&self) -> Option<PaymentKey> {
        self.event
            .outcome
            .payment_id
            .as_ref()
            .map(|id| self.event.account.payment(id))
    }

    /// Whether it was booked in another account than its own.
    pub fn moves(&self) -> bool {
        self.account != self.event.account
    }

    /// Whether its body gives other amounts or another status than those stored.
    pub fn has_other_facts(&self) -> bool {
        let (fresh, stored) = (&self.event_facts, &self.event.outcome.event_facts);
        fresh != stored
            && fresh.as_ref().map(EventFacts::substance)
                != stored.as_ref().map(EventFacts::substance)
    }

    /// The payments that it gave facts to, and those that it gives them to now.
    pub fn payments(&self) -> impl Iterator<Item = PaymentKey> {
        let stored = self
            .event
            .outcome
            .event_facts
            .iter()
            .flat_map(EventFacts::names);
        let fresh = self.event_facts.iter().flat_map(EventFacts::names);
        let stored = stored.map(|name| self.event.account.payment(name));
        let fresh = fresh.map(|name| self.account.payment(name));
        self.filed_under().into_iter().chain(stored).chain(fresh)
    }
}

fn is_alias(account: &Account, subject: &LookupTarget) -> bool {
    providers::api_of(&account.provider).is_some_and(|api| api.is_alias(subject))
}

fn could_not_be_read(outcome: &Outcome) -> bool {
    let is_of_reading = matches!(
        outcome.reason,
        Some(Reason::Unreadable | Reason::Format | Reason::UnknownStatus)
    );
    let is_of_lookup = outcome
        .last_error
        .as_ref()
        .is_some_and(|error| error.starts_with(FAILED_IN_LOOKUP));
    is_of_reading && !is_of_lookup
}
