//! Where the engine meets its subjects.
//!
//! A **subject** has facts, a merge that ignores order, a state, and the transfers and messages
//! that follow from a change of state. Each of its **entities**, such as one payment, has a key.
//! All else is the engine's, and is written once: claiming, isolation of bad events, dead letters,
//! holds, look-ups, mismatches, `audit`, `rebuild` and `discard`.
//!
//! This file lists all that the engine asks of a subject. A new subject is a private folder here,
//! and a field or an arm in each item below. ARCHITECTURE.md says what else it has to widen.

// What the subjects share.
mod corrections;
mod outcomes;

// The subjects.
mod payments;

use std::collections::BTreeSet;

pub use payments::lookups::{API_BEHIND, Lag};
use strum::VariantArray;

use super::correction::Correction;
use super::lookup_requests::LookupRequests;
use super::translation::{RereadEvent, TranslatedEvent};
use crate::config::Config;
use crate::db::{self, Session, Tx};
use crate::domain::account::{Account, EntityKey};
use crate::domain::effect::Effect;
use crate::domain::entries::NewEntries;
use crate::domain::failure::Failure;
use crate::domain::ledger::Movement;
use crate::domain::outcome::Outcome;
use crate::domain::payment::event_facts::EventFacts;
use crate::domain::{InboxId, Timestamp};
use crate::providers::api::Answers;
use payments::booking::LockedPayments;
use payments::rederive::StoredPayments;

// Booking

/// The entities that a batch of events is about, locked and read.
pub struct LockedEntities {
    payments: LockedPayments,
}

impl LockedEntities {
    /// Only tries each lock, so that a busy entity holds up no other.
    pub async fn try_lock(
        tx: &mut Tx,
        events: &[TranslatedEvent],
        now: Timestamp,
    ) -> db::Result<Self> {
        let payments = LockedPayments::try_lock(tx, events, now).await?;
        Ok(Self { payments })
    }

    /// The entity that a name stands for.
    pub fn resolve(&self, name: EntityKey) -> EntityKey {
        self.payments.resolve(name)
    }

    /// Whether another transaction has the entity with this name.
    pub fn is_busy(&self, name: EntityKey) -> bool {
        self.payments.is_busy(name)
    }

    /// Merges an event's facts, and adds the messages and transfers that follow to `entries`. On
    /// failure nothing has changed.
    pub fn apply(
        &mut self,
        event: &TranslatedEvent,
        facts: &EventFacts,
        entries: &mut NewEntries,
    ) -> Result<Effect, Failure> {
        self.payments.apply(event, facts, entries)
    }

    /// For an event whose look-up's answer is booked by now. That answer may have taken for history
    /// what the event reports as news.
    pub fn announce_what_was_found(&mut self, event: &TranslatedEvent, entries: &mut NewEntries) {
        self.payments.announce_what_was_found(event, entries);
    }

    /// For each merged event, once the whole batch is applied. The subject can have the event wait,
    /// and can ask for look-ups.
    pub fn follow_up(
        &self,
        key: &EntityKey,
        event: &TranslatedEvent,
        outcome: &mut Outcome,
        lookups: &mut LookupRequests,
        config: &Config,
    ) {
        self.payments
            .follow_up(key, event, outcome, lookups, config);
    }

    /// Writes the entities that have changed, and their mismatches.
    pub async fn save(self, tx: &mut Tx) -> db::Result<()> {
        self.payments.save(tx).await
    }
}

/// The keys of the entities that these names are aliases of.
pub async fn alias_targets(tx: &mut Tx, names: &BTreeSet<EntityKey>) -> db::Result<Vec<EntityKey>> {
    db::payments::alias_targets(tx, names).await
}

// Look-ups

/// Finds out whether the answer about `target_id`, which gives these facts, is behind a signed
/// notice.
pub async fn find_lag(
    conn: &mut Session,
    account: &Account,
    target_id: &str,
    answers: &Answers,
    facts: &EventFacts,
) -> db::Result<Option<Lag>> {
    payments::lookups::find_lag(conn, account, target_id, answers, facts).await
}

/// The revision of the entity that these facts are about, or 0 if it is not stored.
pub async fn revision(tx: &mut Tx, account: &Account, facts: &EventFacts) -> db::Result<i64> {
    payments::lookups::revision(tx, account, facts).await
}

/// Names what an event with a weak signature claims, and the provider's answer does not bear out.
/// `reported` is the movement that the event was sent to report.
pub fn contradiction(
    claim: &EventFacts,
    reported: Option<Movement>,
    answer: Option<&EventFacts>,
) -> Option<&'static str> {
    payments::lookups::contradiction(claim, reported, answer)
}

// Audit

/// In the order in which they are audited and rebuilt.
#[derive(Clone, Copy, VariantArray)]
pub enum Subject {
    Payments,
}

/// What an audit has found on one page of entities.
#[derive(Default)]
pub struct CheckedEntities {
    pub count: u64,
    pub problems: Vec<Problem>,
}

/// A difference between an entity and what its events give.
pub struct Problem {
    pub entity: EntityKey,
    pub text: String,
    /// Whether `rebuild` can mend it.
    pub is_mendable: bool,
}

impl Subject {
    /// The next IDs that any of the subject's tables knows, in order.
    pub async fn ids_after(self, tx: &mut Tx, after: &str, limit: i64) -> db::Result<Vec<String>> {
        match self {
            Self::Payments => db::audit::payment_ids_after(tx, after, limit).await,
        }
    }

    /// This ID, and those that it is an alias of in any account.
    pub async fn ids_meant_by(self, tx: &mut Tx, id: &str) -> db::Result<Vec<String>> {
        match self {
            Self::Payments => payments::audit::ids_meant_by(tx, id).await,
        }
    }

    /// Compares the entities with these IDs with what `events`, which are all of theirs, give.
    pub async fn check(
        self,
        tx: &mut Tx,
        ids: &[String],
        events: &[RereadEvent],
    ) -> db::Result<CheckedEntities> {
        match self {
            Self::Payments => payments::audit::check(tx, ids, events).await,
        }
    }
}

// Rebuild and discard

/// Why some entities are derived again, and what the app is to hear of it.
#[derive(Default)]
pub struct Rederivation<'a> {
    /// The events that no longer count. Their own outcomes are left to the caller.
    pub discarded: &'a [InboxId],
    /// The events whose first body has made way for another. What that body has told the app is in
    /// doubt, as after a discard.
    pub replaced: &'a [InboxId],
    /// The provider's answers that are filed under the entities, and take effect only now.
    pub new_answers: &'a [InboxId],
    pub announcing: Announcing,
}

/// Which corrections the app hears of.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Announcing {
    #[default]
    All,
    /// All but the sales that change because their events have another meaning now. The app has
    /// long dealt with those orders.
    AllButOldSales,
    Nothing,
}

/// Entities as they are stored, to be replaced by what their events give. The caller has locked
/// them.
#[derive(Default)]
pub struct StoredEntities {
    payments: StoredPayments,
}

impl StoredEntities {
    /// Reads these entities too. Returns the keys of the entities that they are aliases of.
    pub async fn read(
        &mut self,
        tx: &mut Tx,
        keys: &BTreeSet<EntityKey>,
    ) -> db::Result<Vec<EntityKey>> {
        self.payments.read(tx, keys).await
    }

    /// Replaces the entities by what `events`, which are all of theirs, give now. Returns the
    /// messages and transfers that make up the difference.
    pub async fn rederive(
        self,
        tx: &mut Tx,
        config: &Config,
        events: Vec<RereadEvent>,
        request: &Rederivation<'_>,
        correction: &mut Correction,
    ) -> db::Result<NewEntries> {
        self.payments
            .rederive(tx, config, events, request, correction)
            .await
    }
}
