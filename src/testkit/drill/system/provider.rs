//! Makes up the drill's payments, and remembers what truly happened to each.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::sync::{Mutex, MutexGuard};

use bytes::Bytes;
use serde_json::json;

use super::config::API_KEY;
use crate::testkit::provider::api::ReadApi;
use crate::testkit::provider::stripe::{self, ApiVersion, Event, PaymentEvents};
use crate::testkit::provider::{Dialect, Story, StoryName, Truth};

/// Every payment that it makes must be booked by the end of the drill.
pub struct TestProvider {
    pub api: ReadApi,
    seed: u64,
    stories_end_at: Option<i64>,
    next_story_index: AtomicU32,
    truths: Mutex<HashMap<String, Truth>>,
}

/// A payment, and the one event that proves its capture.
pub struct Capture {
    pub payment_id: String,
    pub event: Event,
}

/// An event for the endpoint `asking` that gives only a payment's ID, so that it needs a look-up.
pub struct ThinEvent {
    pub id: String,
    pub payment_id: String,
    pub body: Bytes,
}

impl TestProvider {
    pub fn new(seed: u64, stories_end_at: Option<i64>) -> Self {
        Self {
            api: ReadApi::new(&[API_KEY]),
            seed,
            stories_end_at,
            next_story_index: AtomicU32::new(0),
            truths: Mutex::default(),
        }
    }

    /// What happened at the provider, by payment ID.
    pub fn truths(&self) -> MutexGuard<'_, HashMap<String, Truth>> {
        self.truths.lock().expect("not poisoned")
    }

    /// Makes a payment that only its webhooks tell of, and gives them.
    pub fn new_payment(&self, name: StoryName, version: ApiVersion) -> PaymentEvents {
        let story = self.next_story(name);
        self.render_and_remember(&story, version)
    }

    /// Makes a payment in the account of the endpoint `asking`, where the read API knows it too.
    pub fn new_payment_in_api(&self, name: StoryName) -> PaymentEvents {
        let story = self.next_story(name);
        let version = ApiVersion::default();
        self.api.record(&story, Dialect::Stripe(version));
        self.render_and_remember(&story, version)
    }

    pub fn new_capture(&self) -> Capture {
        let payment = self.new_payment(StoryName::Paid, ApiVersion::default());
        let event = payment
            .events
            .into_iter()
            .find(|event| event.event_type == "charge.succeeded")
            .expect("a paid story has a charge");
        Capture {
            payment_id: payment.payment_id,
            event,
        }
    }

    pub fn new_thin_event(&self) -> ThinEvent {
        let payment_id = self.new_payment_in_api(StoryName::Paid).payment_id;
        let id = format!("evt_thin_{payment_id}");
        let body = json!({
            "id": id,
            "object": "v2.core.event",
            "type": "v1.payment_intent.succeeded",
            "related_object": { "id": payment_id, "type": "payment_intent" },
        });
        ThinEvent {
            id,
            payment_id,
            body: body.to_string().into(),
        }
    }

    fn next_story(&self, name: StoryName) -> Story {
        let index = self.next_story_index.fetch_add(1, SeqCst);
        let story = name.story(self.seed, index);
        match self.stories_end_at {
            Some(end) => story.ending_at(end),
            None => story,
        }
    }

    fn render_and_remember(&self, story: &Story, version: ApiVersion) -> PaymentEvents {
        let rendered = stripe::render(story, version);
        self.truths()
            .insert(rendered.payment_id.clone(), story.truth());
        rendered
    }
}
