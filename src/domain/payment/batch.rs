//! Applies events to the payments that a transaction has locked, and collects what has to be written.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use strum::VariantArray;

use super::doubt::{Doubt, doubts};
use super::event_facts::EventFacts;
use super::milestones::Change;
use super::state::State;
use super::{Payment, Retracted, same_currency};
use crate::domain::account::{Account, PaymentKey};
use crate::domain::announce::AnnouncePolicy;
use crate::domain::failure::Failure;
use crate::domain::ledger::{Movement, Posting, Transfer, transfers};
use crate::domain::message::Message;
use crate::domain::outcome::Effect;
use crate::domain::{InboxId, Timestamp};

/// An event's evidence, and where it came from.
#[derive(Clone, Debug)]
pub struct SourcedFacts {
    pub inbox_id: InboxId,
    pub event_facts: EventFacts,
}

pub struct PaymentBatch {
    now: Timestamp,
    /// A payment that is absent here does not exist yet.
    pub payments: HashMap<PaymentKey, Payment>,
    /// The applied events of each payment that may turn out to be an alias.
    pub histories: HashMap<PaymentKey, Vec<SourcedFacts>>,
    /// Of payments that are absent because all their evidence was discarded.
    pub retracted: HashMap<PaymentKey, Retracted>,
    changed: BTreeSet<PaymentKey>,
    joined: Vec<PaymentKey>,
    pub transfers: Vec<Transfer>,
    pub messages: Vec<Message>,
    /// The payments whose sales changed without the app being told.
    pub sales_kept_back: BTreeSet<PaymentKey>,
    doubts_before: BTreeMap<PaymentKey, Vec<Doubt>>,
}

impl PaymentBatch {
    pub fn new(payments: HashMap<PaymentKey, Payment>, now: Timestamp) -> Self {
        Self {
            now,
            payments,
            histories: HashMap::new(),
            retracted: HashMap::new(),
            changed: BTreeSet::new(),
            joined: Vec::new(),
            transfers: Vec::new(),
            messages: Vec::new(),
            sales_kept_back: BTreeSet::new(),
            doubts_before: BTreeMap::new(),
        }
    }

    /// The payment that a name stands for.
    pub fn resolve(&self, mut key: PaymentKey) -> PaymentKey {
        while let Some(target) = self
            .payments
            .get(&key)
            .and_then(|payment| payment.alias_of.as_ref())
        {
            key.id.clone_from(target);
        }
        key
    }

    /// Merges one event and books the difference. On failure nothing has changed.
    pub fn apply(
        &mut self,
        account: &Account,
        proof: &SourcedFacts,
        announce: AnnouncePolicy,
    ) -> Result<Effect, Failure> {
        let key = self.resolve(account.payment(&proof.event_facts.payment));
        let aliases = self.new_aliases(&key, &proof.event_facts);
        let known = aliases
            .iter()
            .chain([&key])
            .filter_map(|name| self.payments.get(name));
        known
            .map(|payment| payment.record.facts.currency)
            .try_fold(proof.event_facts.currency, |seen, known| {
                same_currency(known, seen)
            })?;

        let mut proofs = Vec::new();
        for alias in &aliases {
            proofs.extend(self.absorb(alias, &key, proof, announce));
        }
        proofs.push(proof.clone());

        let payment = self.edit(&key);
        let (before, record) = (payment.state.clone(), payment.record.clone());
        let postings: Vec<Posting> = proofs
            .iter()
            .flat_map(|p| payment.merge(&p.event_facts, p.inbox_id))
            .collect();
        let waits = |movement| payment.record.facts.keeps_waiting(movement);
        let early = proof
            .event_facts
            .dependent_movement()
            .filter(|movement| waits(*movement));
        let is_early = early.is_some();
        if let Some(movement) = early.filter(|movement| announce.reports(*movement)) {
            payment.record.milestones.note_reported_early(movement);
        }
        for &movement in Movement::VARIANTS
            .iter()
            .filter(|movement| announce.reports(**movement))
        {
            if let Some(moved_at) = proof.event_facts.moved_at(movement) {
                payment
                    .record
                    .milestones
                    .note_reported_date(movement, moved_at);
            }
        }
        // Events that came from an alias may have been waiting there.
        payment.record.awaited |= is_early || proofs.len() > 1;

        let effect = match () {
            () if !postings.is_empty() => Effect::Booked,
            () if payment.state != before || payment.revision == 0 => Effect::Updated,
            () => Effect::NoChange,
        };
        if effect != Effect::NoChange
            || payment.record != record
            || proof.event_facts.item_keys().next().is_some()
        {
            self.changed.insert(key.clone());
        }
        if effect != Effect::NoChange {
            self.record(
                &key,
                &before,
                postings,
                (proof.inbox_id, proof.event_facts.at),
                announce,
            );
        }
        self.announce_own_news(&key, proof.inbox_id, announce);
        self.histories.entry(key).or_default().extend(proofs);
        Ok(if is_early {
            Effect::AwaitsCapture
        } else {
            effect
        })
    }

    /// Announces the money that a webhook reports, if that was booked in silence before it came.
    pub fn announce_own_news(
        &mut self,
        key: &PaymentKey,
        inbox_id: InboxId,
        announce: AnnouncePolicy,
    ) {
        let Some(payment) = self.payments.get_mut(key) else {
            return;
        };
        let milestones = payment.record.milestones.catch_up(&payment.state, announce);
        for milestone in milestones {
            payment.advance_revision(self.now);
            self.changed.insert(key.clone());
            self.messages.push(Message::of_milestone(
                milestone,
                key,
                payment,
                inbox_id,
                announce.cause,
            ));
        }
    }

    /// Puts `derived` in a payment's place, with the `postings` that take the ledger there. Returns
    /// whether its readers see a change.
    pub fn correct(
        &mut self,
        key: &PaymentKey,
        derived: Payment,
        postings: Vec<Posting>,
        by: InboxId,
        announce: AnnouncePolicy,
    ) -> bool {
        let payment = self.edit(key);
        let old = std::mem::replace(
            payment,
            Payment {
                revision: payment.revision,
                retracted_revision: payment.retracted_revision,
                ..derived
            },
        );
        payment.record.milestones = old.record.milestones.clone();
        let is_payment =
            |payment: &Payment| payment.alias_of.is_none() && payment.state != State::default();
        let visible = !postings.is_empty()
            || ((is_payment(&old) || is_payment(payment)) && old.state != payment.state);
        // The app has heard what the ledger held, whatever the payment's row says.
        let mut before = State {
            amounts: payment.state.amounts,
            ..old.state
        };
        postings
            .iter()
            .for_each(|posting| before.amounts[posting.movement] -= posting.change);
        // A message about reversed money names its currency, even if no fact is left that does.
        let derived_currency = payment.state.currency;
        payment.state.currency =
            derived_currency.or(before.currency.filter(|_| !postings.is_empty()));
        let is_new = payment.revision == 0 && payment.alias_of.is_none();
        self.changed.insert(key.clone());
        if visible || is_new {
            self.record(key, &before, postings, (by, self.now), announce);
        }
        self.edit(key).state.currency = derived_currency;
        visible
    }

    pub fn changed_payments(&self) -> Vec<(&PaymentKey, &Payment)> {
        self.changed
            .iter()
            .map(|key| (key, &self.payments[key]))
            .collect()
    }

    /// The payments that became aliases, with the ID that their events now belong to.
    pub fn joins(&self) -> Vec<(PaymentKey, String)> {
        self.joined
            .iter()
            .map(|alias| (alias.clone(), self.resolve(alias.clone()).id))
            .collect()
    }

    /// Whether an event about `movement` of this payment has to wait for the capture.
    pub fn keeps_waiting(&self, key: &PaymentKey, movement: Movement) -> bool {
        self.payments
            .get(key)
            .is_none_or(|payment| payment.record.facts.keeps_waiting(movement))
    }

    /// The payments and movements for which earlier events need wait no longer.
    pub fn end_waits(&mut self) -> Vec<(PaymentKey, Movement)> {
        let mut ended = Vec::new();
        for key in &self.changed {
            let Some(Payment { record, .. }) = self.payments.get_mut(key) else {
                continue;
            };
            if record.awaited {
                let over = [Movement::Refund, Movement::Dispute].into_iter();
                ended.extend(
                    over.filter(|m| !record.facts.keeps_waiting(*m))
                        .map(|m| (key.clone(), m)),
                );
                record.awaited = !record.facts.capture_known();
            }
        }
        ended
    }

    /// Each payment that the events spoke of, with its doubts before and after them.
    pub fn doubts(&self) -> impl Iterator<Item = (&PaymentKey, &[Doubt], Vec<Doubt>)> {
        let now = |key| doubts(&self.payments[key].record.facts);
        self.doubts_before
            .iter()
            .map(move |(key, before)| (key, before.as_slice(), now(key)))
    }

    /// The first alias of a name stands, so aliases never form a cycle.
    fn new_aliases(&self, key: &PaymentKey, event_facts: &EventFacts) -> BTreeSet<PaymentKey> {
        let names = event_facts
            .aliases
            .iter()
            .map(|alias| key.account.payment(alias));
        let is_free = |name: &PaymentKey| {
            self.payments
                .get(name)
                .is_none_or(|known| known.alias_of.is_none())
        };
        names.filter(|name| name != key && is_free(name)).collect()
    }

    /// Makes `alias` a name of `into`. Whatever was booked under it is reversed, and its events are
    /// returned to be applied again.
    fn absorb(
        &mut self,
        alias: &PaymentKey,
        into: &PaymentKey,
        proof: &SourcedFacts,
        announce: AnnouncePolicy,
    ) -> Vec<SourcedFacts> {
        let payment = self.edit(alias);
        let (before, existed) = (payment.state.clone(), payment.revision > 0);
        let reversals = payment.become_alias(&into.id, proof.event_facts.at, proof.inbox_id);
        self.changed.insert(alias.clone());
        if existed {
            self.joined.push(alias.clone());
            self.record(
                alias,
                &before,
                reversals,
                (proof.inbox_id, proof.event_facts.at),
                announce,
            );
        }
        self.histories.remove(alias).unwrap_or_default()
    }

    fn edit(&mut self, key: &PaymentKey) -> &mut Payment {
        let payment = self.payments.entry(key.clone()).or_default();
        if let Some(Retracted {
            revision,
            milestones,
        }) = self.retracted.remove(key)
        {
            payment.retracted_revision = revision;
            payment.record.milestones = milestones;
        }
        self.doubts_before
            .entry(key.clone())
            .or_insert_with(|| doubts(&payment.record.facts));
        payment
    }

    fn record(
        &mut self,
        key: &PaymentKey,
        before: &State,
        postings: Vec<Posting>,
        (inbox_id, at): (InboxId, Timestamp),
        mut announce: AnnouncePolicy,
    ) {
        let payment = self
            .payments
            .get_mut(key)
            .expect("the payment was just edited");
        let changes_a_sale = postings
            .iter()
            .any(|posting| posting.movement == Movement::Capture);
        // An app ships a sale when it learns of its order.
        let gains_its_order = before.reference.is_none() && payment.state.reference.is_some();
        let names_a_sale = gains_its_order && payment.state.amounts.captured > 0;
        if (changes_a_sale || names_a_sale) && announce.keeps_sales_back {
            self.sales_kept_back.insert(key.clone());
            announce = AnnouncePolicy::nothing(announce.cause);
        }
        let change = Change {
            before,
            after: &payment.state,
            postings: &postings,
            at,
        };
        let milestones = payment.record.milestones.pass(&change, announce);
        if milestones.is_empty() {
            payment.advance_revision(self.now);
        }
        // A revision for each, since an app drops a message whose revision is not above the last.
        for milestone in milestones {
            payment.advance_revision(self.now);
            self.messages.push(Message::of_milestone(
                milestone,
                key,
                payment,
                inbox_id,
                announce.cause,
            ));
        }
        self.transfers
            .extend(transfers(key, payment.revision, postings));
    }
}
