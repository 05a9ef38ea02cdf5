//! How much money a problem is about, where that is known.

use std::collections::BTreeMap;

use strum::VariantArray;

use super::ServiceStatus;
use super::settlement::stake_of_check;
use crate::config::Config;
use crate::db::browse::stakes;
use crate::db::{self, Tx};
use crate::domain::account::{Account, PaymentKey};
use crate::domain::attention::{Cause, Stake};
use crate::domain::failure::Reason;
use crate::domain::five_checks::Check;
use crate::domain::ledger::Movement;
use crate::domain::order::discrepancy::DiscrepancyKind;
use crate::domain::outcome::EventStatus;
use crate::domain::payment::batch::PaymentBatch;
use crate::domain::payment::doubt::DoubtKind;
use crate::domain::payment::event_facts::EventFacts;
use crate::domain::payment::{Payment, same_currency};
use crate::domain::{InboxId, Timestamp};
use crate::services::reconcile::DifferenceKind;
use crate::services::translation;

// Past these there is no amount, since the sum of a part would pass for the whole.
/// Each event's body has to be read again.
const MOST_EVENTS: i64 = 1000;
const MOST_MISMATCHES: i64 = 100_000;

/// The kinds of mismatch whose two sides are both figures of one payment.
const KINDS_WITH_FIGURES: [&str; 10] = [
    DoubtKind::RefundsExceedCapture.into_str(),
    DoubtKind::UnlistedRefunds.into_str(),
    DoubtKind::UnprovenRelease.into_str(),
    DoubtKind::UnorderedEvents.into_str(),
    DoubtKind::UnmatchedDispute.into_str(),
    DoubtKind::UnbookedMoney.into_str(),
    DoubtKind::ConflictingSources.into_str(),
    DifferenceKind::MissingPayment.into_str(),
    DifferenceKind::WrongAmount.into_str(),
    DifferenceKind::UnknownToProvider.into_str(),
];

pub async fn of_cause(
    tx: &mut Tx,
    config: &Config,
    status: &ServiceStatus,
    cause: Cause,
) -> db::Result<Stake> {
    let counts = &status.counts;
    let of_check = |check| Ok(stake_of_check(check, &status.settlement.mismatches));
    let kinds: &[&str] = match cause {
        Cause::DeadLetters if counts.dead_letters <= MOST_EVENTS => {
            return of_events(tx, config, EventStatus::Failed, counts.now).await;
        }
        Cause::HeldEvents if counts.held <= MOST_EVENTS => {
            return of_events(tx, config, EventStatus::Held, counts.now).await;
        }

        Cause::UnexplainedLines => return of_check(Check::Lines),
        Cause::SettledAmounts => return of_check(Check::Payments),
        Cause::Payouts => return of_check(Check::Payouts),
        Cause::ProviderBalance => return of_check(Check::Balance),
        Cause::Deposits => return of_check(Check::Deposits),

        Cause::Underpaid => &[DiscrepancyKind::Underpaid.into_str()],
        Cause::Overpaid => &[DiscrepancyKind::Overpaid.into_str()],
        Cause::PaidTwice => &[DiscrepancyKind::PaidTwice.into_str()],
        Cause::WrongCurrency => &[DiscrepancyKind::WrongCurrency.into_str()],
        Cause::OtherAccount => &[DiscrepancyKind::OtherAccount.into_str()],
        Cause::Mismatches => &KINDS_WITH_FIGURES,
        _ => return Ok(Stake::default()),
    };

    if counts.mismatches > MOST_MISMATCHES {
        return Ok(Stake::default());
    }
    of_mismatches(tx, kinds).await
}

async fn of_mismatches(tx: &mut Tx, kinds: &[&str]) -> db::Result<Stake> {
    let mut stake = Stake::default();
    for sum in stakes::of_mismatches(tx, kinds).await? {
        if let Ok(currency) = sum.currency.parse() {
            stake.add(sum.mode, currency, sum.amount);
        }
    }
    Ok(stake)
}

/// An event that is not booked, and whose facts can be read.
struct Unapplied {
    inbox_id: InboxId,
    account: Account,
    facts: EventFacts,
}

/// What these events would change in their payments' totals. So two dead letters that tell of the
/// same sale of 1000 give 1000, and one whose sale another event has booked gives nothing.
async fn of_events(
    tx: &mut Tx,
    config: &Config,
    status: EventStatus,
    now: Timestamp,
) -> db::Result<Stake> {
    let events = read_unapplied(tx, config, status).await?;
    let stored = read_payments(tx, &events, now).await?;

    let mut copies: BTreeMap<PaymentKey, Payment> = BTreeMap::new();
    for event in &events {
        let key = stored.resolve(event.account.payment(&event.facts.payment));
        if is_booked_under_another_name(&stored, event, &key) {
            continue;
        }

        let as_stored = stored.payments.get(&key).cloned().unwrap_or_default();
        let copy = copies.entry(key).or_insert(as_stored);
        if same_currency(copy.record.facts.currency, event.facts.currency).is_ok() {
            copy.merge(&event.facts, event.inbox_id);
        }
    }

    let mut stake = Stake::default();
    for (key, copy) in copies {
        let Some(currency) = copy.state.currency else {
            continue;
        };
        let booked = stored.payments.get(&key).map(|one| one.state.amounts);
        let booked = booked.unwrap_or_default();
        for &movement in Movement::VARIANTS {
            let change = copy.state.amounts[movement] - booked[movement];
            stake.add(key.account.mode, currency, change);
        }
    }
    Ok(stake)
}

async fn read_unapplied(
    tx: &mut Tx,
    config: &Config,
    status: EventStatus,
) -> db::Result<Vec<Unapplied>> {
    let ids = stakes::events_with_status(tx, status, MOST_EVENTS).await?;

    let mut events = Vec::new();
    db::events::load_each(tx, &ids, |event| {
        // Such an event may be the very one that kills a process.
        if event.outcome.reason == Some(Reason::Crashed) {
            return;
        }
        let meaning = translation::meaning(config, &event);
        if let Some(facts) = translation::facts_in(&meaning) {
            events.push(Unapplied {
                inbox_id: event.outcome.inbox_id,
                account: event.account,
                facts: facts.clone(),
            });
        }
    })
    .await?;
    Ok(events)
}

/// The payments that the events name, directly or by an alias. They are never saved.
async fn read_payments(
    tx: &mut Tx,
    events: &[Unapplied],
    now: Timestamp,
) -> db::Result<PaymentBatch> {
    let names = events.iter().flat_map(|event| event.facts.names());
    let names: Vec<String> = names.map(str::to_owned).collect();
    let mut payments = db::payments::read_with_all_items(tx, &names).await?;

    let targets = payments.values().filter_map(|one| one.alias_of.clone());
    let targets: Vec<String> = targets.collect();
    payments.extend(db::payments::read_with_all_items(tx, &targets).await?);
    Ok(PaymentBatch::new(payments, now))
}

/// Booking such an event would join two payments, and only that tells what is new.
fn is_booked_under_another_name(
    stored: &PaymentBatch,
    event: &Unapplied,
    key: &PaymentKey,
) -> bool {
    let mut names = event.facts.names().map(|name| event.account.payment(name));
    names.any(|name| stored.payments.contains_key(&name) && stored.resolve(name) != *key)
}
