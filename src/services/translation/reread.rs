//! Finished events, translated again by today's code, for `audit`, `rebuild` and `discard`.

use std::collections::HashSet;

use futures_util::TryStreamExt;

use crate::config::Config;
use crate::db::billing::upgrade::Remaining;
use crate::db::events::{Event, Selection};
use crate::db::{self, Tx};
use crate::domain::InboxId;
use crate::domain::account::{Account, EntityKey, Subject};
use crate::domain::effect::Effect;
use crate::domain::facts::Facts;
use crate::domain::failure::{FAILED_IN_LOOKUP, Reason};
use crate::domain::outcome::{EventStatus, Outcome, Source};
use crate::domain::payment::event_facts::EventFacts;
use crate::domain::settlement::facts::SettlementFacts;
use crate::providers::api::LookupTarget;
use crate::providers::{self, Meaning, Untranslatable};

pub struct RereadEvent {
    /// The inbox row, with the outcome that it has. Its body is dropped.
    pub stored: Event,
    /// The account in which the event belongs now.
    pub account: Account,
    /// The facts that it gives its entity now.
    pub facts: Option<Facts>,
    /// Why it has to be applied anew, as a worker would apply it.
    pub why_unapplied: Option<&'static str>,
    /// The entity that it will then be about, where it names one.
    pub unapplied_entity_id: Option<String>,
    /// What is wrong with it that no rebuild can mend.
    pub problem: Option<String>,
    /// The upgrade has yet to read its links, subscriptions and invoices. Until then it has none.
    awaits_upgrade: bool,
}

/// Reads and translates the selected events. It holds one body at a time.
pub async fn reread(
    tx: &mut Tx,
    config: &Config,
    selection: Selection<'_>,
) -> db::Result<Vec<RereadEvent>> {
    let upgrade = db::billing::upgrade::remaining(tx).await?;
    let mut events: Vec<RereadEvent> = db::events::stream(tx, selection)
        .map_ok(|stored| RereadEvent::new(config, stored, upgrade))
        .try_collect()
        .await?;

    move_entities_whole(&mut events);

    let is_in_sub_account = |event: &RereadEvent| event.account.sub_account().is_some();
    if events.iter().any(is_in_sub_account) {
        let member_accounts = db::member_accounts::awaiting_rebuild(tx).await?;
        move_entities_without_webhook(&mut events, &member_accounts);
    }
    Ok(events)
}

/// Only some of an entity's events show that it is the parent account's. Its look-ups, for one, do
/// not. They all move with the ones that do.
fn move_entities_whole(events: &mut [RereadEvent]) {
    let moving: HashSet<EntityKey> = events
        .iter()
        .filter(|event| event.changes_account())
        .filter_map(RereadEvent::filed_under)
        .collect();
    if moving.is_empty() {
        return;
    }

    for event in events {
        if event.filed_under().is_some_and(|key| moving.contains(&key)) {
            event.move_to_parent_account();
        }
    }
}

/// An entity that was only found through the API has no event to show whose it is. It moves too, if
/// it is in one of the `member_accounts`: the sub-accounts that have turned out to be their parent.
fn move_entities_without_webhook(events: &mut [RereadEvent], member_accounts: &HashSet<Account>) {
    let with_webhook: HashSet<EntityKey> = events
        .iter()
        .filter(|event| event.stored.source == Source::Webhook && event.facts.is_some())
        .filter_map(RereadEvent::filed_under)
        .collect();

    for event in events {
        if member_accounts.contains(&event.stored.account)
            && let Some(key) = event.filed_under()
            && !with_webhook.contains(&key)
        {
            event.move_to_parent_account();
        }
    }
}

impl RereadEvent {
    /// Bytes that were altered, erased or can no longer be read never replace the facts that they
    /// once gave.
    fn new(config: &Config, stored: Event, upgrade: Option<Remaining>) -> Self {
        let facts = stored.outcome.event_facts.as_ref();
        let awaits_upgrade = upgrade.is_some_and(|left| left.contains(stored.outcome.inbox_id))
            && !facts.is_some_and(Facts::has_billing_or_links);

        let mut event = Self {
            account: stored.account.clone(),
            facts: stored.outcome.event_facts.clone(),
            why_unapplied: None,
            unapplied_entity_id: None,
            problem: None,
            awaits_upgrade,
            stored,
        };

        if !event.stored.intact {
            event.problem = Some("its stored body was altered or deleted".to_owned());
        } else if event.stored.body.is_some() {
            event.read_body(config);
        }
        event.stored.body = None;
        event
    }

    fn read_body(&mut self, config: &Config) {
        if self.stored.outcome.event_facts.is_some() {
            return self.read_applied(config);
        }
        match self.stored.outcome.status {
            EventStatus::Succeeded => self.read_passed_over(config),
            EventStatus::Failed => self.read_dead_letter(config),
            _ => {}
        }
    }

    /// For an event whose facts are booked.
    fn read_applied(&mut self, config: &Config) {
        if let Some(parent) = super::parent_account(&self.stored) {
            self.account = parent;
        }
        match super::meaning(config, &self.stored) {
            Ok(
                proven @ (Meaning::Facts(_)
                | Meaning::Billing(_)
                | Meaning::Settlement(_)
                | Meaning::Registration(_)),
            ) => {
                self.facts = proven.into_facts();
                if self.awaits_upgrade {
                    self.facts = self.facts.take().and_then(Facts::without_billing_and_links);
                }
            }
            Ok(Meaning::NoPayment) => self.facts = None,
            Ok(_) => {
                self.facts = None;
                self.why_unapplied = Some("it does not prove the facts that it gave");
            }
            Err(untranslatable) => self.note_unreadable(&untranslatable),
        }
    }

    /// For an event that succeeded and gave no facts.
    fn read_passed_over(&mut self, config: &Config) {
        let effect = match self.stored.outcome.effect {
            Some(effect @ (Effect::NoPayment | Effect::WrongMode | Effect::Unbooked)) => effect,
            _ => return,
        };
        match super::meaning(config, &self.stored) {
            // It was its look-up that showed its mode.
            Ok(Meaning::NeedsLookup(_)) if effect == Effect::WrongMode => {}
            // The provider finds such an object only while it is new. Reconciliation finds its
            // payment.
            Ok(Meaning::NeedsLookup(target)) if is_alias(&self.account, &target) => {}
            Ok(meaning @ (Meaning::Facts(_) | Meaning::NeedsLookup(_))) => {
                self.unapplied_entity_id = meaning.event_facts().map(|facts| facts.payment.clone());
                self.why_unapplied = Some("it is about a payment, and was not applied");
            }
            Ok(Meaning::Billing(_)) | Err(_) if self.awaits_upgrade => {}
            Ok(Meaning::Billing(billing)) => {
                self.unapplied_entity_id = billing.first().map(|facts| facts.id.clone());
                self.why_unapplied = Some("it is about billing, and was not applied");
            }
            Ok(Meaning::Unbooked(_)) if effect != Effect::Unbooked => {
                self.why_unapplied = Some("it may move money, and was passed over");
            }
            Ok(_) => {}
            Err(untranslatable) => self.note_unreadable(&untranslatable),
        }
    }

    fn read_dead_letter(&mut self, config: &Config) {
        let outcome = &self.stored.outcome;
        let could_not_be_read = could_not_be_read(outcome);
        let could_not_be_looked_up =
            matches!(outcome.reason, Some(Reason::Permission | Reason::NotFound));
        if !could_not_be_read && !could_not_be_looked_up {
            return;
        }

        let would_pass_now = match super::as_written(config, &self.stored) {
            Ok(Meaning::Facts(_)) => true,
            // If it was its look-up that failed, it may still need that.
            Ok(_) => could_not_be_read,
            Err(_) => false,
        };
        if would_pass_now {
            self.why_unapplied = Some("it is a dead letter that can now be read");
        }
    }

    fn note_unreadable(&mut self, untranslatable: &Untranslatable) {
        let failure = &untranslatable.failure;
        self.problem = Some(format!("it can no longer be read: {failure}"));
    }

    fn move_to_parent_account(&mut self) {
        self.account = self.stored.account.without_sub_account();
    }

    pub fn id(&self) -> InboxId {
        self.stored.outcome.inbox_id
    }

    pub fn subject(&self) -> Subject {
        self.account.subject()
    }

    /// The facts that it gives to a payment now.
    pub fn payment_facts(&self) -> Option<&EventFacts> {
        self.facts.as_ref()?.of_payment()
    }

    /// The settlement facts that it gives now.
    pub fn settlement_facts(&self) -> Option<&SettlementFacts> {
        self.facts.as_ref()?.of_settlement()
    }

    /// The settlement facts that it gave when it was booked.
    pub fn stored_settlement_facts(&self) -> Option<&SettlementFacts> {
        self.stored.outcome.event_facts.as_ref()?.of_settlement()
    }

    /// The entity that its stored outcome names.
    pub fn filed_under(&self) -> Option<EntityKey> {
        let id = self.stored.outcome.entity_id.as_ref()?;
        Some(self.stored.account.entity(id))
    }

    /// Whether it is booked in another account than the one in which it belongs.
    pub fn changes_account(&self) -> bool {
        self.account != self.stored.account
    }

    /// Whether its body now gives other amounts, or another status, than the facts that are stored.
    pub fn has_other_facts(&self) -> bool {
        match (&self.facts, &self.stored.outcome.event_facts) {
            (Some(fresh), Some(stored)) => !fresh.say_the_same_as(stored),
            (None, None) => false,
            (Some(_), None) | (None, Some(_)) => true,
        }
    }

    /// The names of the entities that it gave facts to, and of the ones that it gives facts to now.
    pub fn names(&self) -> impl Iterator<Item = EntityKey> {
        let stored = keys_in(&self.stored.account, &self.stored.outcome.event_facts);
        let fresh = keys_in(&self.account, &self.facts);
        self.filed_under().into_iter().chain(stored).chain(fresh)
    }
}

fn keys_in(account: &Account, facts: &Option<Facts>) -> impl Iterator<Item = EntityKey> {
    let ids = facts.iter().flat_map(Facts::names);
    ids.map(|id| account.entity(id))
}

fn is_alias(account: &Account, target: &LookupTarget) -> bool {
    providers::api_of(&account.provider).is_some_and(|api| api.is_alias(target))
}

/// Whether it was the event's own body that could not be read, and not its look-up's answer.
fn could_not_be_read(outcome: &Outcome) -> bool {
    let failed_in_reading = matches!(
        outcome.reason,
        Some(Reason::Unreadable | Reason::Format | Reason::UnknownStatus)
    );
    let error = outcome.last_error.as_deref().unwrap_or_default();
    failed_in_reading && !error.starts_with(FAILED_IN_LOOKUP)
}
