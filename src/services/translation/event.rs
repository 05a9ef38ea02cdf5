//! A stored event together with what it means, ready to be booked.

use super::announcement;
use crate::config::Config;
use crate::db::events::Event;
use crate::domain::InboxId;
use crate::domain::account::{Account, EntityKey, Mode, Subject};
use crate::domain::announce::AnnouncePolicy;
use crate::domain::billing::facts::BillingFacts;
use crate::domain::outcome::Source;
use crate::domain::payment::event_facts::EventFacts;
use crate::domain::settlement::facts::SettlementFacts;
use crate::providers::{Meaning, Translated};

pub struct TranslatedEvent {
    /// The inbox row. Its body is dropped, so that a batch holds no more than it needs.
    pub stored: Event,
    pub meaning: Translated,
    pub announce: AnnouncePolicy,
    /// What to forward in place of the body, if only part of that is signed.
    pub signed_part: Option<String>,
    /// The account above the event's own, if its money belongs there and is not yet sent there.
    pub parent_account: Option<Account>,
    /// The store that the event names, at a provider that has stores.
    pub store: Option<String>,
    /// The event is held if an earlier one of its entity is a dead letter.
    pub yields_to_dead_letters: bool,
}

impl TranslatedEvent {
    pub fn new(config: &Config, mut stored: Event) -> Self {
        // Facts that are booked already move to another account only with a `rebuild`.
        let parent_account = match stored.outcome.event_facts {
            Some(_) => None,
            None => super::parent_account(&stored),
        };
        let store = super::store_named(&stored);
        let meaning = super::meaning(config, &stored);
        let announce = announcement::policy(config, &stored, super::facts_in(&meaning));
        let signed_part = super::signed_part(config, &stored);
        let yields_to_dead_letters = super::settings(config, &stored).holds_behind_dead_letters;

        stored.body = None;
        Self {
            stored,
            meaning,
            announce,
            signed_part,
            parent_account,
            store,
            yields_to_dead_letters,
        }
    }

    pub fn id(&self) -> InboxId {
        self.stored.outcome.inbox_id
    }

    pub fn subject(&self) -> Subject {
        self.stored.account.subject()
    }

    /// The facts that it gives to a payment.
    pub fn facts(&self) -> Option<&EventFacts> {
        super::facts_in(&self.meaning)
    }

    pub fn billing_facts(&self) -> &[BillingFacts] {
        self.meaning.as_ref().map_or(&[], Meaning::billing_facts)
    }

    pub fn settlement_facts(&self) -> Option<&SettlementFacts> {
        match &self.meaning {
            Ok(Meaning::Settlement(facts)) => Some(facts),
            _ => None,
        }
    }

    /// Whether the name under which it is filed is, or may be, a payment's.
    pub fn may_be_about_a_payment(&self) -> bool {
        let is_about_another_subject = matches!(
            self.meaning,
            Ok(Meaning::Billing(_) | Meaning::Settlement(_))
        );
        self.subject() == Subject::Payments && !is_about_another_subject
    }

    pub fn billing_policy(&self) -> AnnouncePolicy {
        announcement::for_billing(self.announce, &self.stored)
    }

    /// The ID of the entity that the event is about, as far as that is known.
    pub fn entity_id(&self) -> Option<&str> {
        let named_in_body = match &self.meaning {
            Ok(Meaning::Registration(registration)) => Some(registration.reference.as_str()),
            Ok(Meaning::Billing(billing)) => billing.first().map(|facts| facts.id.as_str()),
            Ok(Meaning::Settlement(facts)) => Some(facts.name.as_str()),
            Ok(meaning) => meaning.event_facts().map(|facts| facts.payment.as_str()),
            Err(untranslatable) => untranslatable.entity_id.as_deref(),
        };
        // A look-up files the events that waited for it.
        named_in_body.or(self.stored.outcome.entity_id.as_deref())
    }

    pub fn entity(&self) -> Option<EntityKey> {
        Some(self.stored.account.entity(self.entity_id()?))
    }

    /// The other names that the event gives its entity.
    pub fn aliases(&self) -> impl Iterator<Item = EntityKey> {
        let ids = self.facts().into_iter().flat_map(|facts| &facts.aliases);
        ids.map(|id| self.stored.account.entity(id))
    }

    /// Every name by which the event reaches an entity. The entity's own comes first.
    pub fn names(&self) -> impl Iterator<Item = EntityKey> {
        self.entity().into_iter().chain(self.aliases())
    }

    /// Whether the event is of the other mode than its endpoint, and may be live money. Only a test
    /// that is signed as one is surely not.
    pub fn is_misdirected(&self) -> bool {
        // A look-up's answer is left to the event that asked for it.
        if self.meaning != Ok(Meaning::WrongMode) || self.stored.source != Source::Webhook {
            return false;
        }
        let came_to_test_endpoint = self.stored.account.mode == Mode::Test;
        let has_unsigned_test_marker = self.stored.marked_mode == Some(Mode::Test);
        came_to_test_endpoint || has_unsigned_test_marker
    }
}
