//! Everything that the test provider's Stripe knows, indexed as its API lists it.

use std::collections::{BTreeMap, HashMap, HashSet};

use serde_json::{Value, json};

use crate::testkit::provider::Story;
use crate::testkit::provider::stripe::objects::{Objects, Refund, Subject};
use crate::testkit::provider::stripe::shapes::Shapes;
use crate::testkit::provider::stripe::{ApiVersion, render};

/// A route, a creation time and an ID.
pub type Place = (&'static str, i64, String);

/// Objects are rendered when they are asked for, so that many stories take little memory.
#[derive(Clone)]
pub(super) enum Entry {
    Object(usize, Subject),
    Event(usize),
    Given(Value),
}

#[derive(Default)]
pub(super) struct Account {
    pub by_time: BTreeMap<Place, Entry>,
    pub by_id: HashMap<String, Place>,
    /// The objects that each filter, such as `charge=ch_…`, finds.
    pub children: HashMap<String, Vec<Place>>,
}

#[derive(Default)]
pub struct Books {
    stories: Vec<(Story, ApiVersion)>,
    /// The platform's own account is `None`.
    pub(super) accounts: HashMap<Option<String>, Account>,
    /// The IDs by which an organisation knows the platform's own account. A request may name them too.
    pub(super) own_ids: HashSet<String>,
}

impl Account {
    fn add(&mut self, place: Place, entry: Entry, parents: &[&String]) {
        if self.by_id.insert(place.2.clone(), place.clone()).is_none() {
            parents.iter().for_each(|parent| {
                self.children
                    .entry((*parent).clone())
                    .or_default()
                    .push(place.clone())
            });
        }
        self.by_time.insert(place, entry);
    }
}

impl Books {
    /// A story that is recorded again with more steps is the same payment, later.
    pub fn record(&mut self, story: &Story, version: ApiVersion) {
        let number = self.stories.len();
        self.stories.push((story.clone(), version));
        let mut objects = Objects::new(story, version);
        objects.play(|objects, (kind, subject)| {
            let account = self
                .accounts
                .entry(objects.account_of(subject))
                .or_default();
            account.add(
                ("events", objects.now, objects.ids.event(kind)),
                Entry::Event(number),
                &[],
            );
            if matches!(subject, Subject::TransferCharge) {
                let place = ("charges", objects.now, objects.transfer_charge_id());
                account.add(place, Entry::Object(number, subject), &[]);
            }
        });
        self.own_ids.extend(objects.context());

        let account = self.accounts.entry(objects.account.clone()).or_default();
        let Objects {
            intent,
            charges,
            refunds,
            disputes,
            ..
        } = &objects;
        let of_intent = format!("payment_intent={}", intent.id);
        let of_charge = charges.last().map(|charge| format!("charge={}", charge.id));
        let mut add = |route, created, id: &String, subject, parents: &[&String]| {
            account.add(
                (route, created, id.clone()),
                Entry::Object(number, subject),
                parents,
            );
        };
        add(
            "payment_intents",
            intent.created,
            &intent.id,
            Subject::Intent,
            &[],
        );
        for (n, charge) in charges.iter().enumerate() {
            add(
                "charges",
                charge.created,
                &charge.id,
                Subject::Charge(n),
                &[&of_intent],
            );
        }
        let parents: Vec<_> = of_charge.iter().chain([&of_intent]).collect();
        for (n, refund) in refunds.iter().enumerate() {
            add(
                "refunds",
                refund.created,
                &refund.id,
                Subject::Refund(n),
                &parents,
            );
        }
        for (n, dispute) in disputes.iter().enumerate() {
            add(
                "disputes",
                dispute.created,
                &dispute.id,
                Subject::Dispute(n),
                &parents,
            );
        }
    }

    pub fn record_event(&mut self, event: Value) {
        let place = (
            "events",
            event["created"].as_i64().unwrap_or(0),
            event["id"].as_str().unwrap_or_default().to_owned(),
        );
        self.accounts
            .entry(None)
            .or_default()
            .add(place, Entry::Given(event), &[]);
    }

    /// An event keeps the version in which it was sent. `expansions` are fields to replace by their objects.
    pub(super) fn show(
        &self,
        id: &str,
        entry: &Entry,
        version: ApiVersion,
        expansions: &[&str],
    ) -> Value {
        match *entry {
            Entry::Given(ref event) => event.clone(),
            Entry::Event(story) => {
                let (story, sent_in) = &self.stories[story];
                let event = render(story, *sent_in)
                    .events
                    .into_iter()
                    .find(|event| event.id == id);
                let body = event.expect("indexed from this story").body;
                let mut event: Value = serde_json::from_slice(&body).expect("rendered as JSON");
                // The account's own key needs no context to read it.
                event
                    .as_object_mut()
                    .expect("an event is an object")
                    .remove("context");
                event
            }
            Entry::Object(story, subject) => {
                let (story, merchants) = &self.stories[story];
                let mut objects = Objects::new(story, *merchants);
                objects.play(|_, _| {});
                expanded(
                    Shapes {
                        objects: &objects,
                        version,
                    },
                    subject,
                    expansions,
                )
            }
        }
    }
}

fn expanded(shapes: Shapes, subject: Subject, expansions: &[&str]) -> Value {
    let objects = shapes.objects;
    let mut shown = json!(shapes.of(subject));
    for &field in expansions {
        let nested = |subject| json!(shapes.of(subject));
        let object = match field {
            "payment_intent" if shown[field].is_string() => nested(Subject::Intent),
            "charge" | "latest_charge" if shown[field].is_string() => {
                nested(Subject::Charge(objects.charges.len() - 1))
            }
            _ => match transaction(objects, subject, field) {
                Some(transaction) => transaction,
                None => continue,
            },
        };
        shown[field] = object;
    }
    shown
}

fn transaction(objects: &Objects, subject: Subject, field: &str) -> Option<Value> {
    let partly_captured = objects.intent.received > 0;
    let (id, created, amount, category, kind) = match (subject, field) {
        (Subject::Charge(n), "balance_transaction") => {
            let charge = &objects.charges[n];
            // Where a release is a refund, the whole hold is credited and the rest taken back.
            let released = objects
                .refunds
                .iter()
                .filter(|refund| refund.balance_transaction.is_none());
            let amount = charge.amount_captured + released.map(|refund| refund.amount).sum::<i64>();
            (
                charge.balance_transaction.clone()?,
                charge.captured_at,
                amount,
                "charge",
                "charge",
            )
        }
        (Subject::Refund(n), "balance_transaction") => match &objects.refunds[n] {
            refund @ Refund {
                balance_transaction: Some(id),
                ..
            } => (
                id.clone(),
                refund.created,
                -refund.amount,
                "refund",
                "refund",
            ),
            release if partly_captured => (
                release.id.replacen("re", "txn", 1),
                release.created,
                -release.amount,
                "partial_capture_reversal",
                "refund",
            ),
            _ => return None,
        },
        (Subject::Refund(n), "failure_balance_transaction") => {
            let refund = &objects.refunds[n];
            (
                refund.failure.clone()?,
                refund.failed_at,
                refund.amount,
                "refund_failure",
                "refund_failure",
            )
        }
        _ => return None,
    };
    Some(json!({
        "id": id, "object": "balance_transaction", "amount": amount, "available_on": created, "created": created,
        "currency": objects.currency, "fee": 0, "fee_details": [], "net": amount, "reporting_category": category,
        "status": "available", "type": kind,
    }))
}
