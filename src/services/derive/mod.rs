//! Deriving payments again from the stored bytes. `audit` compares the result with what is booked;
//! `rebuild` and `discard` book the difference.

pub mod audit;
pub mod correction;
mod discredited;
pub mod rebuild;
pub(super) mod rederive;
pub mod repair;
mod reread;

use std::collections::{BTreeMap, HashMap};

use strum::VariantArray;

use crate::db::proof::Booked;
use crate::domain::announce::{AnnouncePolicy, Cause};
use crate::domain::failure::Failure;
use crate::domain::ledger::{Movement, Posting};
use crate::domain::money::Currency;
use crate::domain::payment::batch::{PaymentBatch, SourcedFacts};
use crate::domain::payment::state::State;
use crate::domain::{InboxId, Timestamp};
use reread::{Reread, reread};

/// Applies the events, in order of receipt, to payments that start from nothing. Returns those refused.
fn replay<'a>(
    events: impl IntoIterator<Item = &'a Reread>,
    now: Timestamp,
) -> (PaymentBatch, HashMap<InboxId, Failure>) {
    replay_announcing(events, now, |_| AnnouncePolicy::nothing(Cause::Rebuild))
}

/// The same, with the messages that `announce` allows each event.
fn replay_announcing<'a>(
    events: impl IntoIterator<Item = &'a Reread>,
    now: Timestamp,
    announce: impl Fn(&Reread) -> AnnouncePolicy,
) -> (PaymentBatch, HashMap<InboxId, Failure>) {
    let mut events: Vec<_> = events.into_iter().collect();
    events.sort_by_key(|reread| reread.id());
    let (mut book, mut refused) = (PaymentBatch::new(HashMap::new(), now), HashMap::new());

    for reread in events {
        let Some(event_facts) = reread.event_facts.clone() else {
            continue;
        };
        if let Err(failure) = book.apply(
            &reread.account,
            &SourcedFacts {
                inbox_id: reread.id(),
                event_facts,
            },
            announce(reread),
        ) {
            refused.insert(reread.id(), failure);
        }
    }
    (book, refused)
}

/// The movement, the currency and the signed amount, if these are transfers that we could have booked.
fn movement_of(booked: &Booked) -> Option<(Movement, Currency, i64)> {
    let currency = booked.currency?;
    let candidates = Movement::VARIANTS
        .iter()
        .flat_map(|&movement| [1, -1].map(|sign| (movement, currency, sign * booked.amount)));
    candidates
        .into_iter()
        .find(|&(movement, currency, change)| {
            let posting = Posting {
                movement,
                change,
                currency,
                effective_at: Timestamp::UNIX_EPOCH,
                inbox_id: 0,
            };
            (posting.kind(), posting.debit_and_credit())
                == (
                    &*booked.kind,
                    (&*booked.debit_account, &*booked.credit_account),
                )
        })
}

/// What the ledger lacks for a payment to be in this state, by movement and currency.
fn shortfalls(booked: &[Booked], state: &State) -> BTreeMap<(Movement, Currency), i64> {
    let due = state.currency.into_iter().flat_map(|currency| {
        Movement::VARIANTS
            .iter()
            .map(move |&m| ((m, currency), state.amounts[m]))
    });
    let mut lacking: BTreeMap<_, _> = due.collect();
    for (movement, currency, amount) in booked.iter().filter_map(movement_of) {
        *lacking.entry((movement, currency)).or_default() -= amount;
    }
    lacking.retain(|_, amount| *amount != 0);
    lacking
}
