//! Replaces payments by what their events give now, and books the difference as new transfers.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::correction::Correction;
use super::discredited::Discredited;
use super::{Reread, movement_of, replay, reread, shortfalls};
use crate::config::Config;
use crate::db::events::Selection;
use crate::db::payments::{Locks, Payments};
use crate::db::proof::Booked;
use crate::db::{self, Tx};
use crate::domain::account::PaymentKey;
use crate::domain::announce::{AnnouncePolicy, Cause};
use crate::domain::failure::Failure;
use crate::domain::ledger::{Movement, Posting};
use crate::domain::outcome::{Effect, EventStatus, Outcome};
use crate::domain::payment::batch::PaymentBatch;
use crate::domain::{InboxId, Timestamp};
use crate::services::booking::write_book;
use crate::services::{Error, announcement, translation};

/// Payments that share names or events, and so have to be derived together. All of them are locked.
#[derive(Default)]
pub struct Family {
    names: BTreeSet<PaymentKey>,
    stored: Payments,
    booked: HashMap<PaymentKey, Vec<Booked>>,
    events: Vec<Reread>,
    /// Answers of the provider that are filed, and take effect only now.
    pub new_answers: Vec<InboxId>,
    /// Events whose first body has made way for another. What that has told the app is in doubt, as after a discard.
    pub replaced: Vec<InboxId>,
    /// The app is to hear nothing.
    pub quiet: bool,
    /// Or nothing of the sales that change because their events have another meaning now.
    pub keeps_old_sales_back: bool,
}

impl Family {
    /// The payments under which these events are filed.
    pub async fn of_events(tx: &mut Tx, config: &Config, ids: &[InboxId]) -> db::Result<Self> {
        let events = reread(tx, config, Selection::These(ids)).await?;
        Self::lock(
            tx,
            config,
            events.iter().filter_map(Reread::filed_under).collect(),
        )
        .await
    }

    /// Follows aliases and both the stored and the present evidence until they lead nowhere new.
    pub async fn lock(
        tx: &mut Tx,
        config: &Config,
        mut wanted: BTreeSet<PaymentKey>,
    ) -> db::Result<Self> {
        let mut family = Self::default();
        while !wanted.is_empty() {
            db::payments::lock(tx, &wanted).await?;
            let ids: Vec<String> = wanted.iter().map(|key| key.id.clone()).collect();
            let mut stored = db::payments::read_whole(tx, &ids).await?;
            let mut booked = db::proof::booked(tx, &ids).await?;
            let mut events = reread(tx, config, Selection::OfPayments(&ids)).await?;
            stored.retain(|key, _| wanted.contains(key));
            booked.retain(|key, _| wanted.contains(key));
            events.retain(|event| event.filed_under().is_some_and(|key| wanted.contains(&key)));
            family.names.append(&mut wanted);

            wanted.extend(stored.iter().filter_map(|(key, payment)| {
                Some(key.account.payment(payment.alias_of.as_ref()?))
            }));
            wanted.extend(events.iter().flat_map(Reread::payments));
            wanted.retain(|key| !family.names.contains(key));
            family.stored.extend(stored);
            family.booked.extend(booked);
            family.events.extend(events);
        }
        Ok(family)
    }

    /// Derives the payments without the `retracted` events, whose outcomes are left to the caller.
    pub async fn rederive(
        mut self,
        tx: &mut Tx,
        config: &Config,
        retracted: &[InboxId],
        correction: &mut Correction,
    ) -> Result<(), Error> {
        self.require_settings(config)?;
        let now = db::now(tx).await?;
        let discredited = self.discredited(retracted);
        let occasions = self.occasions(config, retracted);
        let moved = self.payments_of(Reread::moves);
        let read_anew = self.payments_of(Reread::has_other_facts);
        self.events.retain(|event| !retracted.contains(&event.id()));
        let (derived, refused) = replay(&self.events, now);
        let outcomes: Vec<_> = self
            .events
            .iter()
            .filter_map(|event| new_outcome(event, &derived, refused.get(&event.id()), config, now))
            .collect();

        // Corrections are dated now, so only money that a new answer has found can be history.
        let answers = self
            .events
            .iter()
            .filter(|event| self.new_answers.contains(&event.id()));
        let history_ends = answers
            .map(|answer| announcement::history_ends(config, &answer.event))
            .min();
        let history_ends = history_ends.unwrap_or(Timestamp::MIN_UTC).min(now);

        correction.deliveries_canceled += discredited
            .take_back_messages(tx, config, &self.events, now)
            .await?;
        db::reconciliations::note_retracted(tx, &discredited.payments()).await?;

        let locks = Locks::held(self.stored.keys());
        let mut book = PaymentBatch::new(std::mem::take(&mut self.stored), now);
        book.retracted = db::payments::retracted(tx, &self.names, &book.payments).await?;
        let mut vanished = Vec::new();
        for key in &self.names {
            let booked = self.booked.get(key).map_or(&[][..], Vec::as_slice);
            let fallback = || {
                (
                    booked.iter().map(|b| b.last_inbox_id).max().unwrap_or(0),
                    true,
                )
            };
            let occasion = occasions
                .get(key)
                .or_else(|| occasions.get(&derived.resolve(key.clone())));
            let (inbox_id, announced) = occasion.copied().unwrap_or_else(fallback);
            let payment = derived.payments.get(key).cloned();
            if payment.is_none() && !book.payments.contains_key(key) && booked.is_empty() {
                continue;
            }
            if payment.is_none() {
                vanished.push(key.clone());
            }
            let payment = payment.unwrap_or_default();
            let has_new_meaning = read_anew.contains(key) && !moved.contains(key);
            let posting = |((movement, currency), change)| {
                let was_never_booked = has_new_meaning && !is_booked(booked, movement);
                let moved_at = self
                    .moved_at(&derived, key, movement, was_never_booked)
                    .filter(|_| change > 0);
                Posting {
                    movement,
                    change,
                    currency,
                    effective_at: moved_at.unwrap_or(now),
                    inbox_id,
                }
            };
            let postings = shortfalls(booked, &payment.state)
                .into_iter()
                .map(posting)
                .collect();

            // A sale that only changes its account is no news, and would be shipped again.
            let announce = if announced && !self.quiet && !moved.contains(key) {
                let keeps_sales_back = self.keeps_old_sales_back && has_new_meaning;
                AnnouncePolicy {
                    history_ends,
                    keeps_sales_back,
                    ..AnnouncePolicy::everything(Cause::Rebuild)
                }
            } else {
                AnnouncePolicy::nothing(Cause::Rebuild)
            };
            correction.payments +=
                u64::from(book.correct(key, payment, postings, inbox_id, announce));
        }
        correction.add(&book);

        db::outcomes::mark(tx, &outcomes, &[]).await?;
        db::payments::delete_items(tx, &Vec::from_iter(self.names)).await?;
        write_book(tx, &locks, &mut book).await?;
        db::payments::retract(tx, &vanished).await?;
        db::mismatches::close_all(tx, &vanished).await?;

        let left = moved
            .iter()
            .filter(|key| key.account.sub_account().is_some());
        for sub_account in left.map(|key| &key.account).collect::<BTreeSet<_>>() {
            db::reconciliations::forget_account(tx, sub_account).await?;
        }
        Ok(())
    }

    /// Whether the app may hear of a correction depends on the events' `announce_from`.
    fn require_settings(&self, config: &Config) -> Result<(), Error> {
        let unknown = self
            .events
            .iter()
            .find(|reread| !translation::knows_settings(config, &reread.event));
        match unknown {
            Some(reread) if !self.quiet => Err(Error::lacks_endpoint(&reread.event.endpoint)),
            _ => Ok(()),
        }
    }

    fn discredited(&self, retracted: &[InboxId]) -> Discredited {
        let ids: HashSet<InboxId> = retracted.iter().chain(&self.replaced).copied().collect();
        Discredited::of(
            self.events
                .iter()
                .filter(|reread| ids.contains(&reread.id())),
        )
    }

    fn payments_of(&self, is_wanted: impl Fn(&Reread) -> bool) -> BTreeSet<PaymentKey> {
        self.events
            .iter()
            .filter(|event| is_wanted(event))
            .flat_map(Reread::payments)
            .collect()
    }

    /// When the money moved, if it was never booked or a new answer tells of it. Any other correction is
    /// dated now.
    fn moved_at(
        &self,
        derived: &PaymentBatch,
        key: &PaymentKey,
        movement: Movement,
        was_never_booked: bool,
    ) -> Option<Timestamp> {
        let of_payment = derived
            .transfers
            .iter()
            .filter(|transfer| transfer.payment == *key);
        let of_movement = of_payment
            .map(|transfer| &transfer.posting)
            .filter(|p| p.movement == movement);
        let found = of_movement
            .filter(|posting| was_never_booked || self.new_answers.contains(&posting.inbox_id));
        found.map(|posting| posting.effective_at).max()
    }

    /// For each name: the event that its corrections cite, and whether the app may hear of them. It may
    /// unless all of the payment was booked in silence.
    fn occasions(
        &self,
        config: &Config,
        retracted: &[InboxId],
    ) -> HashMap<PaymentKey, (InboxId, bool)> {
        let mut events: Vec<_> = self.events.iter().collect();
        events.sort_by_key(|event| (retracted.contains(&event.id()), event.id()));
        let mut occasions = HashMap::new();
        for reread @ Reread {
            event, event_facts, ..
        } in events
        {
            for event_facts in event_facts.iter().chain(&event.outcome.event_facts) {
                let announced = announcement::of(config, event, None).covers_event(event_facts.at);
                for key in reread
                    .filed_under()
                    .into_iter()
                    .chain([reread.account.payment(&event_facts.payment)])
                {
                    let known: &mut (InboxId, bool) = occasions.entry(key).or_default();
                    *known = (reread.id(), known.1 || announced);
                }
            }
        }
        occasions
    }
}

fn is_booked(booked: &[Booked], movement: Movement) -> bool {
    booked
        .iter()
        .filter_map(movement_of)
        .any(|(booked_movement, ..)| booked_movement == movement)
}

/// The event's outcome under the derived payments, if that differs from the one that it has.
fn new_outcome(
    reread: &Reread,
    derived: &PaymentBatch,
    refused: Option<&Failure>,
    config: &Config,
    now: Timestamp,
) -> Option<Outcome> {
    let old = &reread.event.outcome;
    let booked_in = if reread.moves() {
        Some(reread.account.name.clone())
    } else {
        old.booked_in.clone()
    };
    if old.event_facts.is_none() {
        return reread.moves().then(|| Outcome {
            booked_in,
            ..old.clone()
        });
    }
    let mut outcome = Outcome {
        event_facts: reread.event_facts.clone().filter(|_| refused.is_none()),
        early: None,
        booked_in,
        ..old.clone()
    };
    match (&outcome.event_facts, refused) {
        (_, Some(failure)) => outcome.fail(failure, &config.worker.retry, now, 0.0),
        (None, _) => {
            outcome.payment_id = None;
            outcome.succeed(Effect::NoPayment);
        }
        (Some(event_facts), _) => {
            let payment = derived.resolve(reread.account.payment(&event_facts.payment));
            outcome.early = event_facts
                .dependent_movement()
                .filter(|movement| derived.keeps_waiting(&payment, *movement));
            outcome.payment_id = Some(payment.id);
            match (old.early, outcome.early) {
                (Some(_), None) => outcome.succeed(Effect::AppliedLate),
                (None, Some(_)) if old.status == EventStatus::Succeeded => {
                    outcome.wait(
                        Effect::AwaitsCapture,
                        Some(now + config.worker.wait_for_payment),
                    );
                }
                _ => {}
            }
        }
    }
    let parts = |o: &Outcome| {
        (
            o.status,
            o.early,
            o.payment_id.clone(),
            o.event_facts.clone(),
        )
    };
    (reread.moves() || parts(&outcome) != parts(old)).then_some(outcome)
}
