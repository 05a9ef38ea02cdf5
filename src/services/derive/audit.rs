//! Compares payments and ledger with what the stored bytes give. It reads a page at a time, each in a
//! snapshot of its own, so memory stays small and workers can go on.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::{Reread, movement_of, replay, reread, shortfalls};
use crate::db::events::Selection;
use crate::db::payments::Payments;
use crate::db::proof::Booked;
use crate::db::{self, Tx};
use crate::domain::account::{Account, PaymentKey};
use crate::domain::outcome::EventStatus;
use crate::domain::payment::Payment;
use crate::domain::payment::doubt::doubts;
use crate::domain::payment::event_facts::EventFacts;
use crate::domain::payment::state::State;
use crate::domain::{InboxId, Timestamp};
use crate::services::Context;

const PAYMENT_IDS_A_PAGE: i64 = 400;
const EVENTS_A_PAGE: i64 = 5000;

#[derive(Clone, Serialize)]
pub struct Finding {
    #[serde(skip)]
    pub payment: Option<PaymentKey>,
    pub account: Option<String>,
    pub payment_id: Option<String>,
    pub inbox_id: Option<InboxId>,
    pub problem: String,
    /// Whether `rebuild` can mend it.
    pub mendable: bool,
    /// To mend it, its event has to be applied as a worker would.
    #[serde(skip)]
    pub needs_applying: bool,
}

#[derive(Clone, Copy, Default, Serialize)]
pub struct Checked {
    pub payments: u64,
    pub events: u64,
}

enum Stage {
    /// These come first, so that a rebuild applies a lost event before it corrects that event's payment.
    OtherEvents {
        after: InboxId,
    },
    Payments {
        after: String,
    },
    Only(String),
    Balances,
    Done,
}

pub struct Audit<'a> {
    context: &'a Context,
    stage: Stage,
    pub checked: Checked,
}

impl Finding {
    fn new(
        account: Option<&Account>,
        payment: Option<&PaymentKey>,
        inbox_id: Option<InboxId>,
        problem: String,
        mendable: bool,
    ) -> Self {
        let (account, payment_id) = (
            account.map(Account::to_string),
            payment.map(|key| key.id.clone()),
        );
        Self {
            payment: payment.cloned(),
            account,
            payment_id,
            inbox_id,
            problem,
            mendable,
            needs_applying: false,
        }
    }
}

impl<'a> Audit<'a> {
    /// Of everything, or only of the payments with one ID.
    pub fn new(context: &'a Context, only: Option<String>) -> Self {
        Self {
            context,
            stage: only.map_or(Stage::OtherEvents { after: 0 }, Stage::Only),
            checked: Checked::default(),
        }
    }

    /// The findings of the next page, or `None` at the end.
    pub async fn next_page(&mut self) -> db::Result<Option<Vec<Finding>>> {
        let stage = std::mem::replace(&mut self.stage, Stage::Done);
        let mut tx = match stage {
            Stage::Done => return Ok(None),
            Stage::Balances => self.context.db.begin_long().await?,
            _ => self.context.db.snapshot().await?,
        };
        let findings = match stage {
            Stage::Payments { after } => {
                let ids = db::proof::payment_ids_after(&mut tx, &after, PAYMENT_IDS_A_PAGE).await?;
                // A short page is the last. Under live traffic, an empty one might never come.
                let is_full = ids.len() as i64 == PAYMENT_IDS_A_PAGE;
                self.stage = match ids.last() {
                    Some(last) if is_full => Stage::Payments {
                        after: last.clone(),
                    },
                    _ => Stage::Balances,
                };
                self.payments(&mut tx, &ids).await?
            }
            Stage::Only(id) => {
                let known = db::payments::read_whole(&mut tx, std::slice::from_ref(&id)).await?;
                let ids: Vec<_> = known
                    .into_values()
                    .filter_map(|payment| payment.alias_of)
                    .chain([id])
                    .collect();
                self.payments(&mut tx, &ids).await?
            }
            Stage::OtherEvents { after } => {
                let page_end = db::events::counting_on(&mut tx, after, EVENTS_A_PAGE).await?;
                self.stage = match page_end {
                    Some(after) => Stage::OtherEvents { after },
                    None => Stage::Payments {
                        after: String::new(),
                    },
                };
                let last = page_end.unwrap_or(InboxId::MAX);
                let events = reread(
                    &mut tx,
                    &self.context.config,
                    Selection::WithoutPayment { after, last },
                )
                .await?;
                self.checked.events += events.len() as u64;
                events.iter().filter_map(check_event).collect()
            }
            _ => {
                let wrong = db::proof::wrong_balances(&mut tx).await?.into_iter();
                wrong
                    .map(|problem| Finding::new(None, None, None, problem, true))
                    .collect()
            }
        };
        tx.commit().await?;
        Ok(Some(findings))
    }

    async fn payments(&mut self, tx: &mut Tx, ids: &[String]) -> db::Result<Vec<Finding>> {
        let events = reread(tx, &self.context.config, Selection::OfPayments(ids)).await?;
        let booked = db::proof::booked(tx, ids).await?;
        let aliases = events
            .iter()
            .flat_map(|event| &event.event_facts)
            .flat_map(EventFacts::names);
        let names: BTreeSet<&str> = aliases.chain(ids.iter().map(String::as_str)).collect();
        let stored = db::payments::read_whole(
            tx,
            &names.into_iter().map(str::to_owned).collect::<Vec<_>>(),
        )
        .await?;

        let mut by_payment: BTreeMap<PaymentKey, Vec<&Reread>> = BTreeMap::new();
        let on_page: BTreeSet<&String> = ids.iter().collect();
        for key in stored
            .keys()
            .chain(booked.keys())
            .filter(|key| on_page.contains(&key.id))
        {
            by_payment.entry(key.clone()).or_default();
        }
        events.iter().for_each(|event| {
            by_payment
                .entry(event.filed_under().expect("selected by it"))
                .or_default()
                .push(event)
        });

        let mut findings: Vec<_> = events.iter().filter_map(check_event).collect();
        for (key, events) in &by_payment {
            self.checked.payments += u64::from(
                stored
                    .get(key)
                    .is_some_and(|payment| payment.alias_of.is_none()),
            );
            let problems = check_payment(
                key,
                events,
                &stored,
                booked.get(key).map_or(&[], Vec::as_slice),
            );
            findings.extend(problems.into_iter().map(|(problem, mendable)| {
                Finding::new(Some(&key.account), Some(key), None, problem, mendable)
            }));
        }
        self.checked.events += events.len() as u64;
        Ok(findings)
    }
}

fn check_event(reread: &Reread) -> Option<Finding> {
    let Reread {
        event, event_facts, ..
    } = reread;
    let is_lost = event.outcome.status == EventStatus::Processing && !event.queued;
    let unapplied = reread
        .unapplied
        .or(is_lost.then_some("it is neither queued nor finished"));
    let finding = |problem: &str, mendable| {
        let problem = format!("event {}: {problem}", event.event_id);
        Finding::new(
            Some(&event.account),
            reread.filed_under().as_ref(),
            Some(reread.id()),
            problem,
            mendable,
        )
    };

    if let Some(problem) = &reread.problem {
        return Some(finding(problem, false));
    }
    if let Some(problem) = unapplied {
        let payment_id = event
            .outcome
            .payment_id
            .clone()
            .or_else(|| reread.unapplied_payment.clone());
        return Some(Finding {
            needs_applying: true,
            payment_id,
            ..finding(problem, true)
        });
    }
    if event_facts.is_some() && event.outcome.payment_id.is_none() {
        return Some(finding("it is filed under no payment", false));
    }
    reread
        .has_other_facts()
        .then(|| finding("its body gives other facts than those stored", true))
}

/// Each problem, and whether `rebuild` can mend it.
fn check_payment(
    key: &PaymentKey,
    events: &[&Reread],
    stored: &Payments,
    booked: &[Booked],
) -> Vec<(String, bool)> {
    if let Some(moving) = events.iter().find(|reread| reread.moves()) {
        return vec![(
            format!("it belongs in the account {}", moving.account.name),
            true,
        )];
    }
    let (book, refused) = replay(events.iter().copied(), Timestamp::UNIX_EPOCH);
    let mut problems: Vec<String> = refused
        .iter()
        .map(|(id, failure)| format!("event {id} cannot be applied: {failure}"))
        .collect();
    for (name, derived) in book.payments.iter().filter(|(name, _)| *name != key) {
        if derived.alias_of.is_none() {
            problems.push(format!("some of its events belong to {}", name.id));
        } else if stored
            .get(name)
            .is_none_or(|known| known.alias_of.is_none())
        {
            problems.push(format!("its other name {} does not lead to it", name.id));
        }
    }

    let is_payment = |payment: &&Payment| payment.alias_of.is_none();
    let derived = book.payments.get(key).filter(is_payment);
    match (stored.get(key).filter(is_payment), derived) {
        (None, Some(_)) => problems.push("its events give a payment that is not stored".into()),
        (Some(_), None) => problems.push("no event proves it".into()),
        (Some(stored), Some(derived)) if stored.state != derived.state => {
            problems.push(state_difference(&stored.state, &derived.state))
        }
        (Some(stored), Some(derived)) if !has_same_facts(stored, derived) => {
            problems.push("its merged facts are not those that its events give".into());
        }
        _ => {}
    }

    for ((movement, currency), lacking) in shortfalls(
        booked,
        derived.map_or(&State::default(), |payment| &payment.state),
    ) {
        let (amount, side) = (
            currency.decimal(lacking.abs()),
            if lacking > 0 { "less" } else { "more" },
        );
        problems.push(format!(
            "the ledger holds {amount} {currency} {side} in {movement}s than its events give"
        ));
    }
    let mut problems: Vec<_> = problems
        .into_iter()
        .map(|problem| (problem, true))
        .collect();
    for transfers in booked {
        if movement_of(transfers).is_none() {
            problems.push((
                format!(
                    "a transfer of the kind {} has the wrong accounts or currency",
                    transfers.kind
                ),
                false,
            ));
        } else if !transfers.has_evidence {
            problems.push((
                format!(
                    "a transfer of the kind {} leads to no event of its account",
                    transfers.kind
                ),
                false,
            ));
        }
    }
    problems
}

/// The reference is compared as part of the state, and the doubts show where sources disagree.
fn has_same_facts(stored: &Payment, derived: &Payment) -> bool {
    let substance = |payment: &Payment| {
        let facts = &payment.record.facts;
        let items = payment
            .items
            .iter()
            .map(|(key, item)| (key.clone(), item.without_sources()));
        (
            facts.without_sources(),
            doubts(facts),
            items.collect::<Vec<_>>(),
        )
    };
    substance(stored) == substance(derived)
}

fn state_difference(stored: &State, derived: &State) -> String {
    let (stored, derived) = (serde_json::json!(stored), serde_json::json!(derived));
    let fields = stored
        .as_object()
        .into_iter()
        .flatten()
        .filter(|(name, value)| derived[name] != **value);
    let parts: Vec<_> = fields
        .map(|(name, value)| format!("{name} is {value}, but its events give {}", derived[name]))
        .collect();
    parts.join("; ")
}
