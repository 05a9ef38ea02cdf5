//! The worker's transaction.

pub mod chores;
mod decide;
pub mod isolation;
mod members;
mod mismatches;
mod report;

use std::collections::BTreeSet;

use super::fleet::Fleet;
use super::{announcement, translation};
use crate::config::Config;
use crate::db::events::Event;
use crate::db::payments::Locks;
use crate::db::{self, Tx};
use crate::domain::account::{Account, Mode, PaymentKey};
use crate::domain::announce::AnnouncePolicy;
use crate::domain::outcome::{EventStatus, Outcome, Source};
use crate::domain::payment::batch::PaymentBatch;
use crate::domain::{InboxId, Timestamp};

use crate::providers::{Meaning, Untranslatable};
use decide::{Decided, Known, decide};

/// An event, and what it means.
pub struct TranslatedEvent {
    pub event: Event,
    pub meaning: Result<Meaning, Untranslatable>,
    pub announce: AnnouncePolicy,
    /// What to forward in place of its body, if only part of that is signed.
    pub signed_part: Option<String>,
    /// The account above its own, while its money belongs there and it is not yet [redirected](members::redirect).
    parent: Option<Account>,
    /// The store that it names, at a provider that has them.
    pub store: Option<String>,
    /// It is held if an earlier event of its payment is a dead letter.
    pub yields_to_dead_letters: bool,
}

/// Applies events whose queue rows `tx` has locked. Marker, payment, outbox and ledger commit together
/// or not at all, and nothing in here touches any network but Postgres.
async fn apply_batch(
    tx: &mut Tx,
    config: &Config,
    readings: &[TranslatedEvent],
    now: Timestamp,
) -> db::Result<(PaymentBatch, Decided)> {
    let (locks, mut book) = open_book(tx, readings, now).await?;
    let known = Known {
        dead_letters: db::holds::first_dead_letters(tx, &holding(&book, readings)).await?,
        in_both_modes: db::wrong_mode::received_in_both(tx, &misdirected(readings)).await?,
        fleet: fleet_if_needed(tx, config, readings).await?,
    };
    let decided = decide(
        &mut book,
        readings,
        known,
        |key| locks.is_busy(key),
        config,
        now,
    ); // pure: no I/O
    db::outcomes::mark(tx, &decided.outcomes, &decided.finished).await?;
    db::stores::note(tx, stores_named(readings)).await?;
    db::lookups::request(tx, &decided.lookups).await?;
    db::mismatches::open(tx, &decided.mismatches).await?;
    write_book(tx, &locks, &mut book).await?;
    Ok((book, decided))
}

/// What an operator's action has applied.
pub struct Applied {
    pub book: PaymentBatch,
    pub outcomes: Vec<Outcome>,
    /// How many events stay in the queue.
    pub left_to_workers: usize,
}

/// For an operator: applies events whose queue rows `tx` has locked, after `prepare` has had each of them. An event
/// is left in the queue if its payment stays busy, or its endpoint is not in this configuration.
pub(super) async fn apply_now(
    tx: &mut Tx,
    config: &Config,
    ids: &[InboxId],
    prepare: impl Fn(&mut TranslatedEvent),
) -> db::Result<Applied> {
    let mut readings = Vec::new();
    readings.extend(
        db::events::load(tx, ids)
            .await?
            .into_iter()
            .map(|event| TranslatedEvent::new(config, event)),
    );
    members::redirect(tx, &mut readings).await?;
    readings.iter_mut().for_each(prepare);
    db::payments::lock(
        tx,
        &readings.iter().flat_map(TranslatedEvent::names).collect(),
    )
    .await?;
    let prepared = readings
        .iter()
        .map(|reading| reading.event.outcome.clone())
        .filter(Outcome::is_open);
    db::outcomes::mark(tx, &prepared.collect::<Vec<_>>(), &[]).await?;

    readings.retain(|reading| config.endpoints.contains_key(&reading.event.endpoint));
    let now = db::now(tx).await?;
    let (book, decided) = apply_batch(tx, config, &readings, now).await?;
    db::mismatches::close_without_dead_letter(tx).await?;
    Ok(Applied {
        book,
        outcomes: decided.outcomes,
        left_to_workers: ids.len() - decided.finished.len(),
    })
}

/// Read only for an event that is about to be given up for want of an API key, which another replica may have.
async fn fleet_if_needed(
    tx: &mut Tx,
    config: &Config,
    readings: &[TranslatedEvent],
) -> db::Result<Fleet> {
    let needs_another_key = |TranslatedEvent { event, meaning, .. }: &TranslatedEvent| {
        let needs_look_up = event.outcome.status == EventStatus::Waiting
            || matches!(meaning, Ok(Meaning::NeedsLookup(_)));
        needs_look_up && !translation::can_ask(config, event)
    };
    if readings.iter().any(needs_another_key) {
        Fleet::read(tx).await
    } else {
        Ok(Fleet::default())
    }
}

impl TranslatedEvent {
    fn new(config: &Config, mut event: Event) -> Self {
        // Facts that are booked already move only with a `rebuild`.
        let parent =
            translation::parent_account(&event).filter(|_| event.outcome.event_facts.is_none());
        let store = translation::store_named(&event);
        let meaning = translation::meaning(config, &event);
        let event_facts = meaning.as_ref().ok().and_then(Meaning::event_facts);
        let announce = announcement::of(config, &event, event_facts);
        let signed_part = translation::signed_part(config, &event);
        event.body = None;
        let yields_to_dead_letters = translation::settings(config, &event).holds;
        Self {
            event,
            meaning,
            announce,
            signed_part,
            parent,
            store,
            yields_to_dead_letters,
        }
    }

    /// Whether it is of the other mode, and may be live money. Only a test that is signed as one is surely not.
    fn is_misdirected(&self) -> bool {
        // A look-up's answer is left to the event that asked for it.
        if self.meaning != Ok(Meaning::WrongMode) || self.event.source != Source::Webhook {
            return false;
        }
        let came_to_test_endpoint = self.event.account.mode == Mode::Test;
        let has_unsigned_test_marker = self.event.marked_mode == Some(Mode::Test);
        came_to_test_endpoint || has_unsigned_test_marker
    }

    fn event_facts(&self) -> Option<&crate::domain::payment::event_facts::EventFacts> {
        self.meaning.as_ref().ok()?.event_facts()
    }

    fn payment_id(&self) -> Option<&str> {
        let unbookable = || self.meaning.as_ref().err()?.payment.as_deref();
        let looked_up = self.event.outcome.payment_id.as_deref();
        self.event_facts()
            .map(|event_facts| event_facts.payment.as_str())
            .or_else(unbookable)
            .or(looked_up)
    }

    /// Every name by which the event reaches a payment.
    fn names(&self) -> impl Iterator<Item = PaymentKey> {
        self.payment_id()
            .map(|id| self.event.account.payment(id))
            .into_iter()
            .chain(self.aliases())
    }

    fn aliases(&self) -> impl Iterator<Item = PaymentKey> {
        self.event_facts()
            .into_iter()
            .flat_map(|e| &e.aliases)
            .map(|alias| self.event.account.payment(alias))
    }
}

/// Locks the payments that the events name, and reads as much of them as the events can touch.
async fn open_book(
    tx: &mut Tx,
    readings: &[TranslatedEvent],
    now: Timestamp,
) -> db::Result<(Locks, PaymentBatch)> {
    let names: BTreeSet<PaymentKey> = readings.iter().flat_map(TranslatedEvent::names).collect();
    let (locks, payments) = db::payments::try_lock(tx, names.clone()).await?;
    let mut book = PaymentBatch::new(payments, now);
    book.retracted = db::payments::retracted(tx, &names, &book.payments).await?;

    let stands_alone = |alias: &PaymentKey| {
        book.payments
            .get(alias)
            .is_some_and(|known| known.alias_of.is_none())
    };
    let joining: BTreeSet<_> = readings
        .iter()
        .flat_map(TranslatedEvent::aliases)
        .filter(stands_alone)
        .collect();
    book.histories = db::outcomes::histories(tx, &Vec::from_iter(joining)).await?;

    let earlier = book
        .histories
        .values()
        .flatten()
        .map(|proof| &proof.event_facts);
    let items: BTreeSet<_> = readings
        .iter()
        .filter_map(TranslatedEvent::event_facts)
        .chain(earlier)
        .flat_map(|e| e.item_keys())
        .collect();
    locks
        .load_items(tx, &mut book.payments, &Vec::from_iter(items))
        .await?;
    Ok((locks, book))
}

/// The payments whose dead letters would hold these events.
fn holding(book: &PaymentBatch, readings: &[TranslatedEvent]) -> Vec<PaymentKey> {
    let yielding = readings
        .iter()
        .filter(|reading| reading.yields_to_dead_letters);
    yielding
        .flat_map(TranslatedEvent::names)
        .map(|name| book.resolve(name))
        .collect::<BTreeSet<_>>()
        .into_iter()
        .collect()
}

fn stores_named(readings: &[TranslatedEvent]) -> BTreeSet<(&Account, &str)> {
    readings
        .iter()
        .filter_map(|reading| Some((&reading.event.account, reading.store.as_deref()?)))
        .collect()
}

fn misdirected(readings: &[TranslatedEvent]) -> Vec<InboxId> {
    let misdirected = readings.iter().filter(|reading| reading.is_misdirected());
    misdirected
        .map(|reading| reading.event.outcome.inbox_id)
        .collect()
}

pub(super) async fn write_book(
    tx: &mut Tx,
    locks: &Locks,
    book: &mut PaymentBatch,
) -> db::Result<()> {
    db::outcomes::refile(tx, &book.joins()).await?;
    db::outcomes::end_waits(tx, &book.end_waits()).await?;
    locks.save(tx, &book.changed_payments()).await?;
    mismatches::write_doubts(tx, book).await?;
    db::outbox::append(tx, &book.messages).await?;
    db::ledger::append(tx, &book.transfers).await
}
