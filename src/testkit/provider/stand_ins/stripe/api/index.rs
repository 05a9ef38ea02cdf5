//! The objects and events of one account, indexed as Stripe's API lists them.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;
use std::sync::Arc;

use serde_json::Value;

use super::billing::BillingObject;
use super::ledger::Ledger;
use super::parameters::Parameters;
use crate::testkit::provider::stand_ins::stripe::billing::{LifeObjects, Notice};
use crate::testkit::provider::stand_ins::stripe::objects::{ObjectRef, PaymentObjects};

/// Where an object stands in the API's lists. Keys sort by these fields, in this order.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct IndexKey {
    pub resource: &'static str,
    pub created: i64,
    pub id: String,
}

impl IndexKey {
    pub fn new(resource: &'static str, created: i64, id: &str) -> Self {
        Self {
            resource,
            created,
            id: id.to_owned(),
        }
    }

    /// Sorts before every object that was created in this second.
    pub fn first_at(resource: &'static str, created: i64) -> Self {
        Self::new(resource, created, "")
    }
}

/// Objects are rendered when they are asked for, so that many stories take little memory.
pub enum Entry {
    Object {
        story_index: usize,
        object: ObjectRef,
    },
    Event {
        story_index: usize,
        event_type: &'static str,
    },
    BillingObject(Box<BillingObject>),
    BillingEvent(Arc<LifeObjects>, Box<Notice>),
    /// An event that belongs to no story.
    GivenEvent(Value),
}

/// The objects and events of one account.
#[derive(Default)]
pub struct AccountIndex {
    pub entries: BTreeMap<IndexKey, Entry>,
    /// `None` unless a simulated period was recorded.
    pub ledger: Option<Ledger>,
    by_id: HashMap<String, IndexKey>,
    /// The objects that each filter, such as `charge=ch_…`, finds.
    by_filter: HashMap<String, Vec<IndexKey>>,
}

impl AccountIndex {
    pub fn add(&mut self, key: IndexKey, entry: Entry, filters: &[String]) {
        let is_new = self.by_id.insert(key.id.clone(), key.clone()).is_none();
        if is_new {
            for filter in filters {
                let found = self.by_filter.entry(filter.clone()).or_default();
                found.push(key.clone());
            }
        }
        self.entries.insert(key, entry);
    }

    pub fn add_objects(&mut self, story_index: usize, objects: &PaymentObjects) {
        let entry = |object| Entry::Object {
            story_index,
            object,
        };

        let intent = &objects.intent;
        let intent_key = IndexKey::new("payment_intents", intent.created, &intent.id);
        self.add(intent_key, entry(ObjectRef::Intent), &[]);

        let mut filters = vec![format!("payment_intent={}", intent.id)];
        for (index, charge) in objects.charges.iter().enumerate() {
            let key = IndexKey::new("charges", charge.created, &charge.id);
            self.add(key, entry(ObjectRef::Charge(index)), &filters);
        }

        if let Some(charge) = objects.charges.last() {
            filters.push(format!("charge={}", charge.id));
        }
        for (index, refund) in objects.refunds.iter().enumerate() {
            let key = IndexKey::new("refunds", refund.created, &refund.id);
            self.add(key, entry(ObjectRef::Refund(index)), &filters);
        }
        for (index, dispute) in objects.disputes.iter().enumerate() {
            let key = IndexKey::new("disputes", dispute.created, &dispute.id);
            self.add(key, entry(ObjectRef::Dispute(index)), &filters);
        }
    }

    pub fn key_of(&self, id: &str) -> Option<&IndexKey> {
        self.by_id.get(id)
    }

    /// The last `count` keys in the range that the parameters ask for, newest first.
    pub fn newest(
        &self,
        range: Range<IndexKey>,
        parameters: &Parameters,
        count: usize,
    ) -> Vec<&IndexKey> {
        if range.is_empty() {
            return Vec::new();
        }
        let conditions = &parameters.conditions;
        let Some((filter, other_filters)) = parameters.filters.split_first() else {
            let newest_first = self.entries.range(range).rev();
            let wanted = newest_first.filter(|(_, entry)| entry.meets(conditions));
            return wanted.take(count).map(|(key, _)| key).collect();
        };

        let mut keys: Vec<_> = self.found_by(filter).iter().collect();
        keys.retain(|key| range.contains(*key) && self.entries[*key].meets(conditions));
        for other in other_filters {
            keys.retain(|key| self.found_by(other).contains(key));
        }
        keys.sort();
        keys.reverse();
        keys.truncate(count);
        keys
    }

    fn found_by(&self, filter: &str) -> &[IndexKey] {
        self.by_filter.get(filter).map_or(&[], Vec::as_slice)
    }
}

impl Entry {
    fn meets(&self, conditions: &[(&str, &str)]) -> bool {
        let event_type = match self {
            Self::Object { .. } => return true,
            Self::BillingObject(object) => return object.meets(conditions),
            Self::Event { event_type, .. } => event_type,
            Self::BillingEvent(_, notice) => notice.event_type,
            Self::GivenEvent(event) => event["type"].as_str().unwrap_or_default(),
        };

        // An event's only conditions are types, of which it needs one. Only `type` takes a `*`.
        let is_asked = |&(name, asked): &(&str, &str)| match asked.strip_suffix('*') {
            Some(prefix) if name == "type" => event_type.starts_with(prefix),
            _ => event_type == asked,
        };
        conditions.is_empty() || conditions.iter().any(is_asked)
    }
}
