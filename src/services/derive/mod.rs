//! Deriving payments again from the stored bytes. `audit` compares the result with what is booked;
//! `rebuild` and `discard` book the difference.

pub mod audit;
pub mod correction;
pub(super) mod rederive;
pub mod repair;

use std::collections::{BTreeMap, HashMap};

use futures_util::TryStreamExt;

use super::translation;
use crate::config::Config;
use crate::db::events::{Event, Selection};
use crate::db::proof::Booked;
use crate::db::{self, Tx};
use crate::domain::account::PaymentKey;
use crate::domain::announce::{Announce, Cause};
use crate::domain::book::{Book, Proof};
use crate::domain::evidence::Evidence;
use crate::domain::failure::Failure;
use crate::domain::ledger::{Movement, Posting};
use crate::domain::money::Currency;
use crate::domain::outcome::{Effect, EventStatus};
use crate::domain::state::State;
use crate::domain::{InboxId, Timestamp};
use crate::providers::Meaning;

/// An event, read again under today's translation. Its body is not kept.
struct Reread {
    event: Event,
    /// What it gives its payment now.
    evidence: Option<Evidence>,
    /// It was taken to prove nothing, and now proves something.
    overlooked: bool,
    problem: Option<String>,
}

impl Reread {
    /// Bytes that were altered, or can no longer be read, never replace the facts that they once gave.
    fn new(config: &Config, mut event: Event) -> Self {
        let (stored, was_applied) = (event.outcome.evidence.clone(), event.outcome.evidence.is_some());
        let proved_nothing = event.outcome.status == EventStatus::Succeeded
            && matches!(event.outcome.effect, Some(Effect::NoPayment | Effect::WrongMode));
        let (mut evidence, mut overlooked, mut problem) = (stored, false, None);
        if !event.intact {
            problem = Some("its stored body was altered or deleted".to_owned());
        } else if event.body.is_some() && (was_applied || proved_nothing) {
            match translation::meaning(config, &event) {
                // It is its look-up that showed its mode.
                Ok(Meaning::PointsAt(_)) if event.outcome.effect == Some(Effect::WrongMode) => {}
                Ok(Meaning::Proves(_) | Meaning::PointsAt(_)) if proved_nothing => overlooked = true,
                Ok(Meaning::Proves(fresh)) => evidence = Some(fresh),
                Ok(_) => evidence = None,
                Err(error) => problem = Some(format!("it can no longer be read: {}", error.failure)),
            }
        }
        event.body = None;
        Self { event, evidence, overlooked, problem }
    }

    fn id(&self) -> InboxId {
        self.event.outcome.inbox_id
    }

    fn filed_under(&self) -> Option<PaymentKey> {
        self.event.outcome.payment_id.as_ref().map(|id| self.event.account.payment(id))
    }
}

/// Holds one body at a time.
async fn reread(tx: &mut Tx, config: &Config, selection: Selection<'_>) -> db::Result<Vec<Reread>> {
    db::events::stream(tx, selection).map_ok(|event| Reread::new(config, event)).try_collect().await
}

/// Applies the events, in order of receipt, to payments that start from nothing. Returns those refused.
fn replay<'a>(
    events: impl IntoIterator<Item = &'a Reread>,
    now: Timestamp,
) -> (Book, HashMap<InboxId, Failure>) {
    let mut events: Vec<_> = events.into_iter().collect();
    events.sort_by_key(|reread| reread.id());
    let (mut book, mut refused) = (Book::new(HashMap::new(), now), HashMap::new());
    let silently = Announce::nothing(Cause::Rebuild);
    for reread in events {
        let Some(evidence) = reread.evidence.clone() else { continue };
        if let Err(failure) =
            book.apply(&reread.event.account, &Proof { inbox_id: reread.id(), evidence }, silently)
        {
            refused.insert(reread.id(), failure);
        }
    }
    (book, refused)
}

/// The movement, the currency and the signed amount, if these are transfers that we could have booked.
fn movement_of(booked: &Booked) -> Option<(Movement, Currency, i64)> {
    let currency = booked.currency?;
    let candidates = Movement::ALL
        .iter()
        .flat_map(|&movement| [1, -1].map(|sign| (movement, currency, sign * booked.amount)));
    candidates.into_iter().find(|&(movement, currency, change)| {
        let posting =
            Posting { movement, change, currency, effective_at: Timestamp::UNIX_EPOCH, inbox_id: 0 };
        (posting.kind(), posting.debit_and_credit())
            == (&*booked.kind, (&*booked.debit_account, &*booked.credit_account))
    })
}

/// What the ledger lacks for a payment to be in this state, by movement and currency.
fn shortfalls(booked: &[Booked], state: &State) -> BTreeMap<(Movement, Currency), i64> {
    let due = state
        .currency
        .into_iter()
        .flat_map(|currency| Movement::ALL.iter().map(move |&m| ((m, currency), state.amounts[m])));
    let mut lacking: BTreeMap<_, _> = due.collect();
    for (movement, currency, amount) in booked.iter().filter_map(movement_of) {
        *lacking.entry((movement, currency)).or_default() -= amount;
    }
    lacking.retain(|_, amount| *amount != 0);
    lacking
}
