//! Replaces payments by what their events give now, and books the difference as new transfers.

use std::collections::{BTreeSet, HashMap};

use super::ledger::{self, MoneyChange};
use super::replay::{Replay, replay};
use super::save::save;
use super::withdrawal::Discredited;
use crate::config::Config;
use crate::db::audit::TransferTotal;
use crate::db::payments::{PaymentLocks, Payments};
use crate::db::{self, Tx};
use crate::domain::account::{Account, PaymentKey};
use crate::domain::announce::{AnnouncePolicy, Cause};
use crate::domain::effect::Effect;
use crate::domain::entries::NewEntries;
use crate::domain::ledger::Posting;
use crate::domain::outcome::{EventStatus, Outcome};
use crate::domain::payment::batch::PaymentBatch;
use crate::domain::payment::state::PaymentState;
use crate::domain::{InboxId, Timestamp};
use crate::services::correction::Correction;
use crate::services::subjects::{Announcing, Rederivation};
use crate::services::translation::{RereadEvent, announcement};

#[derive(Default)]
pub struct StoredPayments {
    /// All that were asked for, with or without a row.
    names: BTreeSet<PaymentKey>,
    rows: Payments,
    totals: HashMap<PaymentKey, Vec<TransferTotal>>,
}

impl StoredPayments {
    pub async fn read(
        &mut self,
        tx: &mut Tx,
        keys: &BTreeSet<PaymentKey>,
    ) -> db::Result<Vec<PaymentKey>> {
        // These read by ID, in all accounts.
        let ids: Vec<String> = keys.iter().map(|key| key.id.clone()).collect();
        let mut rows = db::payments::read_with_all_items(tx, &ids).await?;
        let mut totals = db::audit::transfer_totals(tx, &ids).await?;
        rows.retain(|key, _| keys.contains(key));
        totals.retain(|key, _| keys.contains(key));

        let mut alias_targets = Vec::new();
        for (key, payment) in &rows {
            if let Some(target) = &payment.alias_of {
                alias_targets.push(key.account.payment(target));
            }
        }

        self.names.extend(keys.iter().cloned());
        self.rows.extend(rows);
        self.totals.extend(totals);
        Ok(alias_targets)
    }

    pub async fn rederive(
        self,
        tx: &mut Tx,
        config: &Config,
        mut events: Vec<RereadEvent>,
        request: &Rederivation<'_>,
        correction: &mut Correction,
    ) -> db::Result<NewEntries> {
        let now = db::now(tx).await?;

        // What the corrections say depends on the discarded events too. What they book does not.
        let discredited = Discredited::new(&events, request);
        let rules = CorrectionRules::new(config, &events, request, now);
        events.retain(|event| !request.discarded.contains(&event.id()));
        let derived = replay(&events, now);

        let canceled = discredited.take_back_messages(tx, config, &events, now);
        correction.deliveries_canceled += canceled.await?;
        db::reconciliations::note_retracted(tx, &discredited.payments()).await?;

        // Put each derived payment in the place of the stored one.
        let locks = PaymentLocks::held(self.rows.keys());
        let mut batch = PaymentBatch::new(self.rows, now);
        batch.retracted = db::payments::retracted(tx, &self.names, &batch.payments).await?;
        let mut vanished = Vec::new();
        for key in &self.names {
            let totals = self.totals.get(key).map(Vec::as_slice).unwrap_or_default();
            if !derived.batch.payments.contains_key(key) {
                let has_existed = batch.payments.contains_key(key) || !totals.is_empty();
                if !has_existed {
                    continue;
                }
                vanished.push(key.clone());
            }
            if rules.correct(&mut batch, key, &derived.batch, totals) {
                correction.payments += 1;
            }
        }

        let outcomes = changed_outcomes(&events, &derived, config, now);
        db::outcomes::mark(tx, &outcomes, &[]).await?;
        db::payments::delete_items(tx, &Vec::from_iter(self.names)).await?;
        save(tx, &locks, &mut batch).await?;
        db::payments::retract(tx, &vanished).await?;
        db::mismatches::close_all(tx, &vanished).await?;
        for sub_account in rules.sub_accounts_left() {
            db::reconciliations::forget_account(tx, sub_account).await?;
        }
        Ok(batch.entries)
    }
}

/// The event that a payment's corrections cite.
#[derive(Clone, Copy, Default)]
struct Citation {
    inbox_id: InboxId,
    /// The app may hear of the corrections, unless all of the payment was booked in silence.
    is_announced: bool,
}

/// Decides which event a correction cites, which date it gets, and whether the app hears of it.
struct CorrectionRules<'a> {
    request: &'a Rederivation<'a>,
    now: Timestamp,
    history_ends: Timestamp,
    citations: HashMap<PaymentKey, Citation>,
    /// The payments that change their account, under their old keys and their new ones.
    changing_account: BTreeSet<PaymentKey>,
    /// The payments with an event that gives other facts than it did.
    with_other_facts: BTreeSet<PaymentKey>,
}

impl<'a> CorrectionRules<'a> {
    fn new(
        config: &Config,
        events: &[RereadEvent],
        request: &'a Rederivation<'a>,
        now: Timestamp,
    ) -> Self {
        // Corrections are dated now, so only money that a new answer has found can be history.
        let answers_history_ends = events
            .iter()
            .filter(|event| request.new_answers.contains(&event.id()))
            .map(|answer| announcement::history_ends(config, &answer.stored))
            .min();

        Self {
            request,
            now,
            history_ends: answers_history_ends.unwrap_or(Timestamp::MIN_UTC).min(now),
            citations: citations(config, events, request.discarded),
            changing_account: payments_of(events, RereadEvent::changes_account),
            with_other_facts: payments_of(events, RereadEvent::has_other_facts),
        }
    }

    /// Replaces one payment of `batch`. Returns whether its readers see a change.
    fn correct(
        &self,
        batch: &mut PaymentBatch,
        key: &PaymentKey,
        derived: &PaymentBatch,
        totals: &[TransferTotal],
    ) -> bool {
        let payment = derived.payments.get(key).cloned().unwrap_or_default();
        let citation = self.citation(key, derived, totals);
        let postings = self.postings(key, &payment.state, derived, totals, citation);
        let policy = self.policy(key, citation);
        batch.correct(key, payment, postings, citation.inbox_id, policy)
    }

    fn citation(
        &self,
        key: &PaymentKey,
        derived: &PaymentBatch,
        totals: &[TransferTotal],
    ) -> Citation {
        if let Some(own) = self.citations.get(key) {
            return *own;
        }
        if let Some(of_target) = self.citations.get(&derived.resolve(key.clone())) {
            return *of_target;
        }

        // No event is left at all, so the reversal cites what the last transfer cited.
        let last_cited = totals.iter().map(|transfers| transfers.last_inbox_id).max();
        Citation {
            inbox_id: last_cited.unwrap_or(0),
            is_announced: true,
        }
    }

    fn postings(
        &self,
        key: &PaymentKey,
        state: &PaymentState,
        derived: &PaymentBatch,
        totals: &[TransferTotal],
        citation: Citation,
    ) -> Vec<Posting> {
        let mut postings = Vec::new();
        for shortfall in ledger::shortfalls(totals, state) {
            let found_date = self.date_of_found_money(key, &shortfall, derived, totals);
            postings.push(Posting {
                movement: shortfall.movement,
                change: shortfall.change,
                currency: shortfall.currency,
                effective_at: found_date.unwrap_or(self.now),
                inbox_id: citation.inbox_id,
            });
        }
        postings
    }

    /// Money that was never booked, or that a new answer tells of, is dated when it moved. Any
    /// other correction is dated now.
    fn date_of_found_money(
        &self,
        key: &PaymentKey,
        shortfall: &MoneyChange,
        derived: &PaymentBatch,
        totals: &[TransferTotal],
    ) -> Option<Timestamp> {
        if shortfall.change < 0 {
            return None;
        }
        let movement = shortfall.movement;
        let was_never_booked = self.has_new_meaning(key) && !ledger::has_any(totals, movement);
        let is_found = |posting: &Posting| {
            was_never_booked || self.request.new_answers.contains(&posting.inbox_id)
        };

        let transfers = derived.entries.transfers.iter();
        transfers
            .filter(|transfer| transfer.payment == *key && transfer.posting.movement == movement)
            .filter(|transfer| is_found(&transfer.posting))
            .map(|transfer| transfer.posting.effective_at)
            .max()
    }

    fn policy(&self, key: &PaymentKey, citation: Citation) -> AnnouncePolicy {
        let announcing = self.request.announcing;
        // A sale that only changes its account is no news, and would be shipped again.
        let changes_account = self.changing_account.contains(key);
        if announcing == Announcing::Nothing || !citation.is_announced || changes_account {
            return AnnouncePolicy::nothing(Cause::Rebuild);
        }

        AnnouncePolicy {
            history_ends: self.history_ends,
            keeps_sales_back: announcing == Announcing::AllButOldSales && self.has_new_meaning(key),
            ..AnnouncePolicy::everything(Cause::Rebuild)
        }
    }

    fn has_new_meaning(&self, key: &PaymentKey) -> bool {
        self.with_other_facts.contains(key) && !self.changing_account.contains(key)
    }

    /// The sub-accounts whose payments move to the parent account.
    fn sub_accounts_left(&self) -> BTreeSet<&Account> {
        self.changing_account
            .iter()
            .map(|key| &key.account)
            .filter(|account| account.sub_account().is_some())
            .collect()
    }
}

fn payments_of(
    events: &[RereadEvent],
    is_wanted: fn(&RereadEvent) -> bool,
) -> BTreeSet<PaymentKey> {
    events
        .iter()
        .filter(|event| is_wanted(event))
        .flat_map(RereadEvent::names)
        .collect()
}

/// A payment's corrections cite its newest discarded event, or else its newest event.
fn citations(
    config: &Config,
    events: &[RereadEvent],
    discarded: &[InboxId],
) -> HashMap<PaymentKey, Citation> {
    let mut last_wins = Vec::from_iter(events);
    last_wins.sort_by_key(|event| (discarded.contains(&event.id()), event.id()));

    let mut citations: HashMap<PaymentKey, Citation> = HashMap::new();
    for event in last_wins {
        let fresh_and_stored = event.facts.iter().chain(&event.stored.outcome.event_facts);
        for facts in fresh_and_stored {
            let policy = announcement::policy(config, &event.stored, None);
            let named = event.account.payment(&facts.payment);

            for key in event.filed_under().into_iter().chain([named]) {
                let citation = citations.entry(key).or_default();
                citation.inbox_id = event.id();
                citation.is_announced |= policy.covers_event(facts.at);
            }
        }
    }
    citations
}

/// The outcomes that the events have under the derived payments, where those differ from before.
fn changed_outcomes(
    events: &[RereadEvent],
    derived: &Replay,
    config: &Config,
    now: Timestamp,
) -> Vec<Outcome> {
    let wait_until = now + config.worker.wait_for_payment;

    let mut changed = Vec::new();
    for event in events {
        let old = &event.stored.outcome;
        let mut new = old.clone();
        if event.changes_account() {
            new.booked_in = Some(event.account.name.clone());
        }
        if old.event_facts.is_some() {
            refile(&mut new, event, derived, wait_until);
        }

        let is_unchanged = new.status == old.status
            && new.early == old.early
            && new.entity_id == old.entity_id
            && new.event_facts == old.event_facts;
        if event.changes_account() || !is_unchanged {
            changed.push(new);
        }
    }
    changed
}

/// Brings the outcome of an event that had given facts up to date with the facts that it gives now.
fn refile(outcome: &mut Outcome, event: &RereadEvent, derived: &Replay, wait_until: Timestamp) {
    let was_early = outcome.early.take().is_some();
    outcome.event_facts = None;

    if let Some(failure) = derived.refused.get(&event.id()) {
        outcome.give_up(failure);
        return;
    }
    let Some(facts) = &event.facts else {
        outcome.entity_id = None;
        outcome.succeed(Effect::NoPayment);
        return;
    };

    let key = derived.batch.resolve(event.account.payment(&facts.payment));
    outcome.early = derived.batch.early_movement(&key, facts);
    outcome.entity_id = Some(key.id);
    outcome.event_facts = Some(facts.clone());

    let is_early = outcome.early.is_some();
    if was_early && !is_early {
        outcome.succeed(Effect::AppliedLate);
    } else if is_early && !was_early && outcome.status == EventStatus::Succeeded {
        // Its capture has been discarded.
        outcome.wait(Effect::AwaitsCapture, Some(wait_until));
    }
}
