//! Applies events to the payments that a transaction has locked, and collects what it must write.

mod linking;

use std::collections::{BTreeMap, BTreeSet, HashMap};

use strum::VariantArray;

pub use linking::Linking;

use super::doubt::{Doubt, doubts};
use super::event_facts::{EventFacts, SourcedFacts};
use super::milestones::StateChange;
use super::state::{Amounts, PaymentState};
use super::{Payment, Retracted, same_currency};
use crate::domain::account::{Account, Mode, PaymentKey};
use crate::domain::announce::{AnnouncePolicy, Trigger};
use crate::domain::billing::batch::BillingBatch;
use crate::domain::effect::Effect;
use crate::domain::entries::NewEntries;
use crate::domain::failure::Failure;
use crate::domain::ledger::{CitedEvent, Movement, Posting, transfers};
use crate::domain::{InboxId, Timestamp};

pub struct PaymentBatch {
    now: Timestamp,
    /// A payment that is absent here does not exist yet.
    pub payments: HashMap<PaymentKey, Payment>,
    /// The applied events of each payment that may turn out to be an alias.
    pub histories: HashMap<PaymentKey, Vec<SourcedFacts>>,
    /// What is left of the payments that are absent because all their events were discarded.
    pub retracted: HashMap<PaymentKey, Retracted>,
    pub entries: NewEntries,
    /// In the order of their changes. One reference can come several times.
    pub touched_references: Vec<TouchedReference>,
    /// The payments and aliases whose rows must be saved.
    changed: BTreeSet<PaymentKey>,
    /// The stored payments that have turned out to be aliases.
    became_aliases: Vec<PaymentKey>,
    /// The doubts that each payment had before the batch first touched it.
    doubts_before: BTreeMap<PaymentKey, Vec<Doubt>>,
}

/// The reference of a payment whose money has changed, or has come to or left that reference.
pub struct TouchedReference {
    pub mode: Mode,
    pub text: String,
    pub trigger: Trigger,
}

impl TouchedReference {
    /// `None` for a payment that has no reference in this state, or no money.
    fn of(key: &PaymentKey, state: &PaymentState, trigger: Trigger) -> Option<Self> {
        if state.amounts.captured == 0 {
            return None;
        }
        Some(Self {
            mode: key.account.mode,
            text: state.reference.clone()?,
            trigger,
        })
    }
}

/// A payment's doubts before and after a batch.
pub struct DoubtChange<'a> {
    pub payment: &'a PaymentKey,
    pub before: &'a [Doubt],
    pub after: Vec<Doubt>,
}

impl PaymentBatch {
    pub fn new(payments: HashMap<PaymentKey, Payment>, now: Timestamp) -> Self {
        Self {
            now,
            payments,
            histories: HashMap::new(),
            retracted: HashMap::new(),
            entries: NewEntries::default(),
            touched_references: Vec::new(),
            changed: BTreeSet::new(),
            became_aliases: Vec::new(),
            doubts_before: BTreeMap::new(),
        }
    }

    /// The payment that a name stands for.
    pub fn resolve(&self, mut name: PaymentKey) -> PaymentKey {
        while let Some(target) = self.alias_target(&name) {
            name.id.clone_from(target);
        }
        name
    }

    fn alias_target(&self, name: &PaymentKey) -> Option<&String> {
        self.payments.get(name)?.alias_of.as_ref()
    }

    /// Like [`Self::apply_linked`], where only the money matters.
    pub fn apply(
        &mut self,
        account: &Account,
        event: SourcedFacts,
        policy: AnnouncePolicy,
    ) -> Result<Effect, Failure> {
        let billing = &BillingBatch::default();
        self.apply_linked(account, event, policy, Linking { billing, policy })
    }

    /// Fails if [`Self::apply_linked`] would.
    pub fn check(&self, account: &Account, facts: &EventFacts) -> Result<(), Failure> {
        let key = self.resolve(account.payment(&facts.payment));
        self.check_currency(&key, &self.new_aliases(&key, facts), facts)
    }

    /// Merges one event, and books the difference. On failure nothing has changed.
    pub fn apply_linked(
        &mut self,
        account: &Account,
        event: SourcedFacts,
        policy: AnnouncePolicy,
        linking: Linking,
    ) -> Result<Effect, Failure> {
        let facts = &event.event_facts;
        let key = self.resolve(account.payment(&facts.payment));
        let aliases = self.new_aliases(&key, facts);
        self.check_currency(&key, &aliases, facts)?;

        // What was booked under a name that this event makes an alias moves to the payment.
        let cited = CitedEvent {
            inbox_id: event.inbox_id,
            at: facts.at,
        };
        let mut moved_events = Vec::new();
        for alias in &aliases {
            moved_events.extend(self.make_alias(alias, &key, cited, policy));
        }

        let is_saved_anyway = self.changed.contains(&key);
        let payment = self.edit(&key);
        let state_before = payment.state.clone();
        let record_before = (!is_saved_anyway).then(|| payment.record.clone());
        let mut postings = Vec::new();
        for moved in &moved_events {
            postings.extend(payment.merge(&moved.event_facts, moved.inbox_id));
        }
        postings.extend(payment.merge(facts, event.inbox_id));
        let links = payment.links_in(&key, linking.billing);
        let has_new_links = links != payment.links;
        payment.links = links;

        let early_movement = payment.early_movement(facts);
        note_reported_money(payment, facts, early_movement, policy);
        // The events that came from an alias may have been waiting there.
        payment.record.has_waiting_events |= early_movement.is_some() || !moved_events.is_empty();

        let effect = if !postings.is_empty() {
            Effect::Booked
        } else if payment.state != state_before || has_new_links || payment.revision == 0 {
            Effect::Updated
        } else {
            Effect::NoChange
        };

        let has_new_facts =
            record_before.is_some_and(|before| payment.record != before || facts.is_about_items());
        let message_count = self.entries.messages.len();
        if effect != Effect::NoChange {
            self.record_change(&key, &state_before, postings, cited, policy);
        } else if has_new_facts {
            // Nobody sees a change, but the row must keep the new facts.
            self.changed.insert(key.clone());
        }
        self.announce_reported_money(&key, event.inbox_id, policy);
        // Any other message carries the links too.
        if has_new_links && self.entries.messages.len() == message_count {
            self.announce_links(&key, linking.trigger(&event));
        }

        let history = self.histories.entry(key).or_default();
        history.extend(moved_events);
        history.push(event);

        match early_movement {
            Some(_) => Ok(Effect::AwaitsCapture),
            None => Ok(effect),
        }
    }

    /// The event's other names for the payment that are no aliases yet. A name that is one keeps
    /// its first target, so aliases never form a cycle.
    fn new_aliases(&self, key: &PaymentKey, facts: &EventFacts) -> BTreeSet<PaymentKey> {
        facts
            .aliases
            .iter()
            .map(|alias| key.account.payment(alias))
            .filter(|name| name != key && self.alias_target(name).is_none())
            .collect()
    }

    fn check_currency(
        &self,
        key: &PaymentKey,
        aliases: &BTreeSet<PaymentKey>,
        facts: &EventFacts,
    ) -> Result<(), Failure> {
        let mut currency = facts.currency;
        for name in aliases.iter().chain([key]) {
            if let Some(known) = self.payments.get(name) {
                currency = same_currency(known.record.facts.currency, currency)?;
            }
        }
        Ok(())
    }

    /// Makes `alias` a name of `target`. Whatever was booked under it is reversed, and its events
    /// are returned, to be applied again.
    fn make_alias(
        &mut self,
        alias: &PaymentKey,
        target: &PaymentKey,
        cited: CitedEvent,
        policy: AnnouncePolicy,
    ) -> Vec<SourcedFacts> {
        let payment = self.edit(alias);
        let state_before = payment.state.clone();
        let was_a_payment = payment.revision > 0;
        let reversals = payment.become_alias(&target.id, cited);

        self.changed.insert(alias.clone());
        if was_a_payment {
            self.became_aliases.push(alias.clone());
            self.record_change(alias, &state_before, reversals, cited, policy);
        }
        self.histories.remove(alias).unwrap_or_default()
    }

    /// Announces the money that a webhook reports, if that was booked in silence before it came.
    pub fn announce_reported_money(
        &mut self,
        key: &PaymentKey,
        inbox_id: InboxId,
        policy: AnnouncePolicy,
    ) {
        let Some(payment) = self.payments.get_mut(key) else {
            return;
        };
        for milestone in payment.record.milestones.catch_up(&payment.state, policy) {
            let trigger = Trigger {
                is_news: true,
                ..Trigger::of_event(inbox_id, milestone.happened_at, policy)
            };
            self.touched_references
                .extend(TouchedReference::of(key, &payment.state, trigger));

            let message = payment.announce(milestone, key, inbox_id, policy.cause, self.now);
            self.entries.messages.push(message);
            self.changed.insert(key.clone());
        }
    }

    /// Puts `derived` in a payment's place, with the `postings` that take the ledger there. Returns
    /// whether the payment's readers see a change.
    pub fn correct(
        &mut self,
        key: &PaymentKey,
        derived: Payment,
        postings: Vec<Posting>,
        inbox_id: InboxId,
        policy: AnnouncePolicy,
    ) -> bool {
        let payment = self.edit(key);
        let old = std::mem::replace(payment, derived);
        // These cannot be derived.
        payment.revision = old.revision;
        payment.retracted_revision = old.retracted_revision;
        payment.record.milestones = old.record.milestones.clone();

        let is_shown = old.has_visible_state() || payment.has_visible_state();
        let has_new_links = old.links != payment.links;
        let is_visible_change =
            !postings.is_empty() || has_new_links || (is_shown && old.state != payment.state);
        let is_new = payment.revision == 0 && !payment.is_alias();

        // The app has heard what the ledger held, whatever the payment's row said.
        let state_before = PaymentState {
            amounts: amounts_before(&postings, payment.state.amounts),
            ..old.state
        };

        // A message about reversed money names its currency, even if no fact is left that does. The
        // payment has that currency only until the message is written.
        let derived_currency = payment.state.currency;
        if derived_currency.is_none() && !postings.is_empty() {
            payment.state.currency = state_before.currency;
        }

        self.changed.insert(key.clone());
        let message_count = self.entries.messages.len();
        if is_visible_change || is_new {
            let at = self.now;
            let cited = CitedEvent { inbox_id, at };
            self.record_change(key, &state_before, postings, cited, policy);
        }
        let is_kept_back = self.entries.unannounced_sales.contains(key);
        if has_new_links && !is_kept_back && self.entries.messages.len() == message_count {
            self.announce_links(key, Trigger::of_event(inbox_id, self.now, policy));
        }
        self.edit(key).state.currency = derived_currency;
        is_visible_change
    }

    /// The payment, which is created if need be. Every change of its facts goes through here.
    fn edit(&mut self, key: &PaymentKey) -> &mut Payment {
        if self.doubts_before.contains_key(key) {
            return self.payments.get_mut(key).expect("it was edited before");
        }

        let payment = self.payments.entry(key.clone()).or_default();
        if let Some(retracted) = self.retracted.remove(key) {
            payment.retracted_revision = retracted.revision;
            payment.record.milestones = retracted.milestones;
        }
        self.doubts_before
            .insert(key.clone(), doubts(&payment.record.facts));
        payment
    }

    /// Gives a changed payment its new revision, its messages and its transfers.
    fn record_change(
        &mut self,
        key: &PaymentKey,
        state_before: &PaymentState,
        postings: Vec<Posting>,
        cited: CitedEvent,
        mut policy: AnnouncePolicy,
    ) {
        self.changed.insert(key.clone());
        let payment = self.payments.get_mut(key).expect("it was just edited");
        let change = StateChange {
            before: state_before,
            after: &payment.state,
            postings: &postings,
            at: cited.at,
        };

        if policy.keeps_sales_back && changes_what_to_ship(&change) {
            self.entries.unannounced_sales.insert(key.clone());
            policy = AnnouncePolicy::nothing(policy.cause);
        }

        let milestones = payment.record.milestones.pass(&change, policy);
        let trigger = Trigger {
            is_news: !milestones.is_empty(),
            ..Trigger::of_event(cited.inbox_id, cited.at, policy)
        };
        for state in [state_before, &payment.state] {
            self.touched_references
                .extend(TouchedReference::of(key, state, trigger));
        }

        if milestones.is_empty() {
            payment.advance_revision(self.now);
        }
        for milestone in milestones {
            let message = payment.announce(milestone, key, cited.inbox_id, policy.cause, self.now);
            self.entries.messages.push(message);
        }

        let transfers = transfers(key, payment.revision, postings);
        self.entries.transfers.extend(transfers);
    }

    /// The event's movement that has to wait for this payment's capture, if there is one.
    pub fn early_movement(&self, key: &PaymentKey, facts: &EventFacts) -> Option<Movement> {
        match self.payments.get(key) {
            Some(payment) => payment.early_movement(facts),
            None => facts.dependent_movement(),
        }
    }

    pub fn changed_payments(&self) -> Vec<(&PaymentKey, &Payment)> {
        self.changed
            .iter()
            .map(|key| (key, &self.payments[key]))
            .collect()
    }

    /// The payments that became aliases, each with the ID that its events now belong to.
    pub fn new_alias_targets(&self) -> Vec<(PaymentKey, String)> {
        self.became_aliases
            .iter()
            .map(|alias| (alias.clone(), self.resolve(alias.clone()).id))
            .collect()
    }

    /// The payments and movements for which earlier events need wait no longer.
    pub fn end_waits(&mut self) -> Vec<(PaymentKey, Movement)> {
        let mut ended = Vec::new();
        for key in &self.changed {
            let Some(Payment { record, .. }) = self.payments.get_mut(key) else {
                continue;
            };
            if !record.has_waiting_events {
                continue;
            }
            for movement in Movement::AFTER_CAPTURE {
                if !record.facts.keeps_waiting(movement) {
                    ended.push((key.clone(), movement));
                }
            }
            record.has_waiting_events = !record.facts.capture_known();
        }
        ended
    }

    /// The doubts of each payment that the batch has touched.
    pub fn doubt_changes(&self) -> impl Iterator<Item = DoubtChange<'_>> {
        self.doubts_before.iter().map(|(key, before)| DoubtChange {
            payment: key,
            before,
            after: doubts(&self.payments[key].record.facts),
        })
    }
}

/// If a refund of -200 leaves 300 refunded, 500 were refunded before it.
fn amounts_before(postings: &[Posting], after: Amounts) -> Amounts {
    let mut amounts = after;
    for posting in postings {
        amounts[posting.movement] -= posting.change;
    }
    amounts
}

/// Notes what the event was sent to report, for the message that can only follow later.
fn note_reported_money(
    payment: &mut Payment,
    facts: &EventFacts,
    early_movement: Option<Movement>,
    policy: AnnouncePolicy,
) {
    let milestones = &mut payment.record.milestones;
    for &movement in Movement::VARIANTS {
        if !policy.reports(movement) {
            continue;
        }
        if early_movement == Some(movement) {
            milestones.note_reported_early(movement);
        }
        if let Some(moved_at) = facts.moved_at(movement) {
            milestones.note_reported_date(movement, moved_at);
        }
    }
}

/// An app ships when it hears of a sale, or when it learns which order a sale was for.
fn changes_what_to_ship(change: &StateChange) -> bool {
    let is_capture = |posting: &Posting| posting.movement == Movement::Capture;
    if change.postings.iter().any(is_capture) {
        return true;
    }
    let gains_its_order = change.before.reference.is_none() && change.after.reference.is_some();
    gains_its_order && change.after.amounts.captured > 0
}
