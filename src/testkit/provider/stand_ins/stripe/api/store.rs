//! Everything that the Stripe stand-in knows, account by account.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use serde_json::{Value, json};

use super::billing::listings;
use super::expansions::write_expanded;
use super::index::{AccountIndex, Entry, IndexKey};
use super::ledger::Ledger;
use super::refusals::no_access;
use crate::testkit::provider::life::Life;
use crate::testkit::provider::settlement::Books;
use crate::testkit::provider::stand_ins::common::{Call, Refusal};
use crate::testkit::provider::stand_ins::stripe::billing::{LifeObjects, notices, write_event};
use crate::testkit::provider::stand_ins::stripe::events::render;
use crate::testkit::provider::stand_ins::stripe::objects::{ObjectRef, PaymentObjects};
use crate::testkit::provider::stand_ins::stripe::settlement::{account_of, payout_events};
use crate::testkit::provider::stand_ins::stripe::version::ApiVersion;
use crate::testkit::provider::stand_ins::stripe::writer::ObjectWriter;
use crate::testkit::provider::story::Story;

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
            let entry = Entry::Event {
                story_index,
                event_type: change.event_type,
            };
            account.add(event_key, entry, &[]);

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

    /// A life that is recorded again with more steps is the same subscription, later.
    pub fn record_life(&mut self, life: &Life, version: ApiVersion) {
        let objects = Arc::new(LifeObjects::new(life, version));
        for invoice in &objects.invoices {
            if let Some(payment) = life.payment_of(invoice) {
                self.record(&payment, version);
            }
        }

        for notice in notices(&objects) {
            let key = IndexKey::new("events", notice.created, &notice.id);
            let entry = Entry::BillingEvent(Arc::clone(&objects), Box::new(notice));
            self.own_account.add(key, entry, &[]);
        }
        for listing in listings(&objects) {
            let key = IndexKey::new(listing.resource, listing.created, &listing.id);
            let entry = Entry::BillingObject(Box::new(listing.object));
            self.own_account.add(key, entry, &listing.filters);
        }
    }

    /// Records an account's lines and payouts, in place of those that it had.
    pub fn record_lines(&mut self, books: &Books, version: ApiVersion) {
        let account = self.account_mut(account_of(books));
        for event in payout_events(books, version) {
            let key = IndexKey::new("events", event.created, &event.id);
            let body = serde_json::from_slice(&event.body).expect("rendered as JSON");
            account.add(key, Entry::GivenEvent(body), &[]);
        }
        account.ledger = Some(Ledger::of(books, version));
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

    /// The account that the `Stripe-Account` header names, or else the platform's own.
    pub(super) fn account_asked_in(&self, call: &Call) -> Result<&AccountIndex, Refusal> {
        match &call.account {
            Some(id) if !self.own_ids.contains(id) => {
                self.connected_accounts.get(id).ok_or_else(|| no_access(id))
            }
            _ => Ok(&self.own_account),
        }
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
            Entry::BillingEvent(objects, notice) => json!(write_event(objects, notice)),
            Entry::BillingObject(object) => object.show(version, expansions),
            Entry::Event { story_index, .. } => self.stories[*story_index].event(&key.id),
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
