//! The transaction that stores registrations and applies them, whatever their orders have had.

use std::collections::BTreeMap;

use super::served::ServedAccounts;
use crate::db::intake::IncomingEvent;
use crate::db::locks::IfBusy;
use crate::db::{self, Db, Tx};
use crate::domain::announce::{AnnouncePolicy, Cause, Trigger};
use crate::domain::effect::Effect;
use crate::domain::entries::NewEntries;
use crate::domain::facts::Facts;
use crate::domain::order::message::OrderSummary;
use crate::domain::order::registration::Request;
use crate::domain::order::terms::Terms;
use crate::domain::order::{Order, OrderKey};
use crate::domain::outcome::Outcome;
use crate::domain::{InboxId, Timestamp};
use crate::providers::arrival::Arrival;
use crate::services::Error;
use crate::services::booking::write_entries;
use crate::services::subjects::LockedOrders;

pub enum Answer {
    Decided(Result<OrderSummary, Error>),
    /// Another transaction has the order, so nothing was done.
    Busy,
}

/// What a group does about one of its requests.
enum Verdict {
    /// Once the group has committed, the order has the request's terms.
    Stands,
    Refused(Error),
    Busy,
}

/// A request that gives its order new terms.
struct NewTerms<'a> {
    request: &'a Request,
    terms: Terms,
}

/// Gives one answer for each request.
pub async fn register(
    db: &Db,
    requests: &[(OrderKey, &Request)],
    served: &ServedAccounts,
    now: Timestamp,
) -> db::Result<Vec<Answer>> {
    if requests.is_empty() {
        return Ok(Vec::new());
    }
    let keys = || requests.iter().map(|(key, _)| key);

    // Lock and read the orders.
    let mut tx = db.begin().await?;
    let mut orders = LockedOrders::default();
    orders
        .lock(&mut tx, keys().cloned().collect(), IfBusy::Skip)
        .await?;

    // Decide, with no I/O.
    let mut new_terms = BTreeMap::new();
    let mut verdicts = Vec::new();
    for (key, request) in requests {
        verdicts.push(judge(key, request, &orders, served, &mut new_terms));
    }

    // Write the evidence, and then all its effects.
    store_and_merge(&mut tx, new_terms, &mut orders, now).await?;
    let mut entries = NewEntries::default();
    let settled = orders.save(&mut tx, now, &mut entries).await?;
    write_entries(&mut tx, &entries).await?;
    tx.commit().await?;

    let answer = |(key, verdict): (&OrderKey, Verdict)| match verdict {
        Verdict::Stands => Answer::Decided(Ok(settled.orders[key].summary(key))),
        Verdict::Refused(error) => Answer::Decided(Err(error)),
        Verdict::Busy => Answer::Busy,
    };
    Ok(keys().zip(verdicts).map(answer).collect())
}

/// Adds the request to `new_terms` if it changes its order.
fn judge<'a>(
    key: &'a OrderKey,
    request: &'a Request,
    orders: &LockedOrders,
    served: &ServedAccounts,
    new_terms: &mut BTreeMap<&'a OrderKey, NewTerms<'a>>,
) -> Verdict {
    if orders.is_busy(key) {
        return Verdict::Busy;
    }
    // Whether other terms may follow those of this group depends on how the order stands after it.
    if let Some(earlier) = new_terms.get(key) {
        if request.asks_for(&earlier.terms) {
            return Verdict::Stands;
        }
        return Verdict::Busy;
    }

    if let Some(order) = orders.registered(key) {
        if request.asks_for(&order.terms) {
            return Verdict::Stands;
        }
        if !order.takes_other_terms() {
            return Verdict::Refused(too_late(key, order));
        }
    }

    match served.accounts_of(request, key.account.mode) {
        Ok(accounts) => {
            let terms = request.terms(accounts);
            new_terms.insert(key, NewTerms { request, terms });
            Verdict::Stands
        }
        Err(problem) => Verdict::Refused(Error::Invalid(problem)),
    }
}

fn too_late(key: &OrderKey, order: &Order) -> Error {
    let currency = order.terms.currency;
    Error::Refused(format!(
        "the order {} expects {}, and {} is captured, so its terms can no longer change. Register \
         another order, or have an operator discard this one's registration",
        key.id,
        currency.pretty(order.terms.amount),
        currency.pretty(order.state.amounts.captured),
    ))
}

/// Puts each registration into the inbox with its marker, and gives its order the terms.
async fn store_and_merge(
    tx: &mut Tx,
    new_terms: BTreeMap<&OrderKey, NewTerms<'_>>,
    orders: &mut LockedOrders,
    now: Timestamp,
) -> db::Result<()> {
    if new_terms.is_empty() {
        return Ok(());
    }
    let arrivals: Vec<Arrival> = new_terms
        .iter()
        .map(|(key, new)| {
            let body = new.request.stored_body(&new.terms);
            Arrival::registration(&key.account, body, now)
        })
        .collect();
    let inbox_ids = insert(tx, &arrivals).await?;

    let mut outcomes = Vec::new();
    for ((key, new), inbox_id) in new_terms.into_iter().zip(inbox_ids) {
        let policy = AnnouncePolicy::everything(Cause::Registration);
        let trigger = Trigger::of_event(inbox_id, now, policy);
        orders.register(key, &new.terms, inbox_id, trigger);

        let registration = new.request.registration(new.terms);
        outcomes.push(outcome_of(inbox_id, Facts::Order(registration)));
    }
    db::outcomes::mark(tx, &outcomes, &[]).await
}

async fn insert(tx: &mut Tx, arrivals: &[Arrival]) -> db::Result<Vec<InboxId>> {
    let arrivals = Vec::from_iter(arrivals);
    let mut incoming_events = Vec::new();
    for (arrival_index, arrival) in arrivals.iter().enumerate() {
        let event = &arrival.events()[0];
        incoming_events.push(IncomingEvent {
            arrival_index,
            arrival,
            account: &event.account,
            envelope: &event.envelope,
        });
    }
    db::intake::insert_unqueued(tx, &arrivals, &incoming_events).await
}

fn outcome_of(inbox_id: InboxId, facts: Facts) -> Outcome {
    let mut outcome = Outcome {
        attempts: 1,
        entity_id: Some(facts.entity_id().to_owned()),
        event_facts: Some(facts),
        ..Outcome::pending(inbox_id)
    };
    outcome.succeed(Effect::Registered);
    outcome
}
