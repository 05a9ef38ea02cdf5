//! Everything that the Stripe stand-in knows, indexed as its API lists it.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ops::Range;

use serde_json::Value;

use super::expansions::write_expanded;
use crate::testkit::provider::stand_ins::stripe::events::render;
use crate::testkit::provider::stand_ins::stripe::objects::{ObjectRef, PaymentObjects};
use crate::testkit::provider::stand_ins::stripe::version::ApiVersion;
use crate::testkit::provider::stand_ins::stripe::writer::ObjectWriter;
use crate::testkit::provider::story::Story;

/// Where an object stands in the API's lists. Keys sort by these fields, in this order.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct IndexKey {
    pub resource: &'static str,
    pub created: i64,
    id: String,
}

impl IndexKey {
    fn new(resource: &'static str, created: i64, id: &str) -> Self {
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
enum Entry {
    Object {
        story_index: usize,
        object: ObjectRef,
    },
    Event {
        story_index: usize,
    },
    /// An event that belongs to no story.
    GivenEvent(Value),
}

/// The objects and events of one account.
#[derive(Default)]
pub struct AccountIndex {
    entries: BTreeMap<IndexKey, Entry>,
    by_id: HashMap<String, IndexKey>,
    /// The objects that each filter, such as `charge=ch_…`, finds.
    by_filter: HashMap<String, Vec<IndexKey>>,
}

impl AccountIndex {
    fn add(&mut self, key: IndexKey, entry: Entry, filters: &[String]) {
        let is_new = self.by_id.insert(key.id.clone(), key.clone()).is_none();
        if is_new {
            for filter in filters {
                let found = self.by_filter.entry(filter.clone()).or_default();
                found.push(key.clone());
            }
        }
        self.entries.insert(key, entry);
    }

    fn add_objects(&mut self, story_index: usize, objects: &PaymentObjects) {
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

    /// The last `count` keys in the range that pass the filter, newest first.
    pub fn newest(
        &self,
        range: Range<IndexKey>,
        filter: Option<&str>,
        count: usize,
    ) -> Vec<&IndexKey> {
        if range.is_empty() {
            return Vec::new();
        }
        let Some(filter) = filter else {
            let newest_first = self.entries.range(range).rev();
            return newest_first.take(count).map(|(key, _)| key).collect();
        };

        let Some(filtered) = self.by_filter.get(filter) else {
            return Vec::new();
        };
        let mut keys: Vec<_> = filtered.iter().filter(|key| range.contains(*key)).collect();
        keys.sort();
        keys.reverse();
        keys.truncate(count);
        keys
    }
}

struct RecordedStory {
    story: Story,
    /// The merchant's API version, in which the story's events were sent.
    version: ApiVersion,
}

/// The stories of a platform and of its connected accounts.
#[derive(Default)]
pub struct ObjectStore {
    stories: Vec<RecordedStory>,
    own_account: AccountIndex,
    /// The IDs by which an organisation knows the platform's own account. A request may use them.
    own_ids: HashSet<String>,
    connected_accounts: HashMap<String, AccountIndex>,
}

impl ObjectStore {
    /// A story that is recorded again with more steps is the same payment, later.
    pub fn record(&mut self, story: &Story, version: ApiVersion) {
        let story_index = self.stories.len();
        self.stories.push(RecordedStory {
            story: story.clone(),
            version,
        });

        let mut objects = PaymentObjects::new(story, version);
        objects.play(|objects, change| {
            let account = self.account_mut(objects.account_of(change.object));
            let event_id = objects.ids.event(change.event_type);
            let event_key = IndexKey::new("events", objects.now, &event_id);
            account.add(event_key, Entry::Event { story_index }, &[]);

            // This is the only object that is in another account than its payment.
            if let object @ ObjectRef::TransferCharge = change.object {
                let key = IndexKey::new("charges", objects.now, &objects.transfer_charge_id());
                account.add(
                    key,
                    Entry::Object {
                        story_index,
                        object,
                    },
                    &[],
                );
            }
        });

        if let Some(own_id) = objects.organization_context() {
            self.own_ids.insert(own_id);
        }
        let account = self.account_mut(objects.account.clone());
        account.add_objects(story_index, &objects);
    }

    /// Records an event that belongs to no story.
    pub fn record_event(&mut self, event: Value) {
        let created = event["created"].as_i64().unwrap_or(0);
        let id = event["id"].as_str().unwrap_or_default();
        let key = IndexKey::new("events", created, id);
        self.own_account.add(key, Entry::GivenEvent(event), &[]);
    }

    fn account_mut(&mut self, connected_id: Option<String>) -> &mut AccountIndex {
        match connected_id {
            Some(id) => self.connected_accounts.entry(id).or_default(),
            None => &mut self.own_account,
        }
    }

    pub(super) fn own_account(&self) -> &AccountIndex {
        &self.own_account
    }

    /// The account that a `Stripe-Account` header names.
    pub(super) fn account(&self, id: &str) -> Option<&AccountIndex> {
        if self.own_ids.contains(id) {
            return Some(&self.own_account);
        }
        self.connected_accounts.get(id)
    }

    /// Newest first. Like Stripe's search, this ignores case.
    pub(super) fn intents_of_order<'a>(
        &self,
        account: &'a AccountIndex,
        reference: &str,
    ) -> Vec<&'a IndexKey> {
        let mut keys = Vec::new();
        for (key, entry) in account.entries.iter().rev() {
            if let Entry::Object {
                story_index,
                object: ObjectRef::Intent,
            } = entry
                && self.stories[*story_index]
                    .story
                    .reference
                    .eq_ignore_ascii_case(reference)
            {
                keys.push(key);
            }
        }
        keys
    }

    /// An object is written in `version`, with its `expansions`. An event stays as it was sent.
    pub(super) fn show(
        &self,
        account: &AccountIndex,
        key: &IndexKey,
        version: ApiVersion,
        expansions: &[&str],
    ) -> Value {
        match &account.entries[key] {
            Entry::GivenEvent(event) => event.clone(),
            Entry::Event { story_index } => self.stories[*story_index].event(&key.id),
            Entry::Object {
                story_index,
                object,
            } => {
                let objects = &self.stories[*story_index].final_objects();
                write_expanded(ObjectWriter { objects, version }, *object, expansions)
            }
        }
    }
}

impl RecordedStory {
    fn event(&self, id: &str) -> Value {
        let events = render(&self.story, self.version).events;
        let sent = events.iter().find(|event| event.id == id);
        let body = &sent.expect("indexed from this story").body;

        let mut event: serde_json::Map<String, Value> =
            serde_json::from_slice(body).expect("rendered as a JSON object");
        // The account's own key needs no context to read it.
        event.remove("context");
        event.into()
    }

    fn final_objects(&self) -> PaymentObjects<'_> {
        let mut objects = PaymentObjects::new(&self.story, self.version);
        objects.play(|_, _| {});
        objects
    }
}
