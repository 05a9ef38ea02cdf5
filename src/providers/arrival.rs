//! What may enter the inbox: a verified webhook, what the provider's own API said, or an order that
//! the app has registered.

use std::sync::Arc;

use bytes::Bytes;
use chrono::{TimeDelta, Utc};

use super::api::{Answers, billing, lookup_body};
use super::empty_fields;
use super::endpoint::Endpoint;
use super::envelope::{Envelope, Headers};
use super::settings::EventSettings;
use super::verification::VerifiedBody;
use crate::domain::Timestamp;
use crate::domain::account::{Account, Mode};
use crate::domain::outcome::Source;

/// A webhook can arrive this long after its event was made.
pub const LONGEST_RETRIES: TimeDelta = TimeDelta::days(4);

/// Where registrations come in. No configured endpoint can have this name.
pub const ORDERS_ENDPOINT: &str = "/api/v1/orders";

/// One request's bytes, and the events in them.
pub struct Arrival {
    /// The name of the endpoint.
    pub endpoint: String,
    pub source: Source,
    /// Book it, but tell the app nothing.
    pub quiet: bool,
    /// The key that gave a webhook's signature.
    pub key_id: Option<String>,
    /// A webhook's stored headers, as JSON.
    pub headers: Option<String>,
    pub single_use: Option<SingleUse>,
    /// Names the request, where its event's ID could be changed without breaking its signature.
    pub fingerprint: Option<String>,
    pub settings: EventSettings,
    /// The mode that an unsigned part of the request claims.
    pub marked_mode: Option<Mode>,
    /// The endpoint of a webhook, which knows how its sender's content is compared.
    posted_to: Option<Arc<Endpoint>>,
    body: Bytes,
    events: Vec<ArrivedEvent>,
}

/// One event of an arrival, with the account that it belongs to.
pub struct ArrivedEvent {
    pub account: Account,
    pub envelope: Envelope,
}

/// A signature that is good for one body only.
pub struct SingleUse {
    pub id: String,
    /// From then on it is too old for any body.
    pub expires_at: Timestamp,
}

impl Arrival {
    /// A webhook. Each of its events belongs to the sub-account that it names, if it names one.
    pub fn webhook(endpoint: &Arc<Endpoint>, verified: &VerifiedBody) -> Self {
        let mut events = Vec::with_capacity(verified.events().len());
        for event in verified.events() {
            let sub_account = event.sub_account.as_deref();
            let account = endpoint.account.with_sub_account(sub_account);
            events.push(ArrivedEvent {
                account,
                envelope: event.clone(),
            });
        }

        let headers = serde_json::to_string(verified.headers()).expect("headers are text");
        let expires_at = signature_expires_at(endpoint, verified);
        let verifier = endpoint.provider.verifier();
        Self {
            endpoint: endpoint.name.clone(),
            source: Source::Webhook,
            quiet: false,
            key_id: Some(verified.key_id().to_owned()),
            headers: Some(headers),
            single_use: verified.single_use().map(|id| SingleUse {
                id: id.to_owned(),
                expires_at,
            }),
            fingerprint: verified.fingerprint().map(str::to_owned),
            settings: endpoint.settings.clone(),
            marked_mode: verifier.marked_mode(verified.headers(), verified.body()),
            posted_to: Some(endpoint.clone()),
            body: verified.body().clone(),
            events,
        }
    }

    /// An answer of the provider's API. The same answer on the same `occasion` is a duplicate.
    pub fn lookup(
        endpoint: &Endpoint,
        account: &Account,
        answers: &Answers,
        began_at: Timestamp,
        occasion: i64,
    ) -> Self {
        let content = billing::without_date(answers);
        let envelope = Envelope {
            occurred_at: Some(began_at),
            ..Envelope::of_our_own("lookup", occasion, content.as_bytes())
        };

        let body = lookup_body(began_at, answers);
        let events = vec![ArrivedEvent {
            account: account.clone(),
            envelope,
        }];
        Self::from_api(endpoint, Source::Lookup, body, events)
    }

    /// An event from the provider's list. It belongs to the account that was asked, whatever it
    /// says.
    pub fn recovered(endpoint: &Endpoint, account: &Account, body: Vec<u8>) -> Self {
        let envelopes = endpoint.envelopes(&Headers::new(), &body);
        let events = envelopes
            .into_iter()
            .map(|envelope| ArrivedEvent {
                account: account.clone(),
                envelope,
            })
            .collect();
        Self::from_api(endpoint, Source::Recovered, body, events)
    }

    /// An order's registration. The app may go back to earlier terms, so each is a new event.
    pub fn registration(account: &Account, body: Vec<u8>, at: Timestamp) -> Self {
        let events = vec![ArrivedEvent {
            account: account.clone(),
            envelope: Envelope::of_our_own("registration", at.timestamp_micros(), &body),
        }];
        Self::unsigned(ORDERS_ENDPOINT, Source::Registration, body, events)
    }

    fn from_api(
        endpoint: &Endpoint,
        source: Source,
        body: Vec<u8>,
        events: Vec<ArrivedEvent>,
    ) -> Self {
        Self {
            settings: endpoint.settings.clone(),
            ..Self::unsigned(&endpoint.name, source, body, events)
        }
    }

    fn unsigned(endpoint: &str, source: Source, body: Vec<u8>, events: Vec<ArrivedEvent>) -> Self {
        Self {
            endpoint: endpoint.to_owned(),
            source,
            quiet: false,
            key_id: None,
            headers: None,
            single_use: None,
            fingerprint: None,
            settings: EventSettings::default(),
            marked_mode: None,
            posted_to: None,
            body: body.into(),
            events,
        }
    }

    /// Sets whether the app is told nothing of it.
    pub fn quiet(self, quiet: bool) -> Self {
        Self { quiet, ..self }
    }

    /// Gives the answer to a look-up the settings of the event that asked for it. Whichever replica
    /// made the look-up, it then announces no more than that event would, and finds the same order
    /// reference.
    pub fn asked_under(mut self, asker: Option<&EventSettings>) -> Self {
        let Some(asker) = asker else { return self };

        self.settings.announce_from = self.settings.announce_from.max(asker.announce_from);
        if self.settings.reference_from.is_none() {
            self.settings.reference_from = asker.reference_from.clone();
        }
        self
    }

    /// Replaces the event's ID. Only for what the API gave, which is always one event.
    pub fn under_id(mut self, event_id: String) -> Self {
        self.events[0].envelope.event_id = event_id;
        self
    }

    /// Whether one of this webhook's events has the content of `known`, but for fields without a
    /// value.
    pub fn differs_only_in_empty_fields(&self, event: &Envelope, known: &[u8]) -> bool {
        let Some(endpoint) = &self.posted_to else {
            return false;
        };
        let Some(headers_json) = &self.headers else {
            return false;
        };
        let headers = serde_json::from_str(headers_json).expect("they were written as JSON");

        let hash =
            |payload| empty_fields::hash_without_empty_fields(endpoint, &headers, event, payload);
        let Some(known_hash) = hash(known) else {
            return false;
        };
        hash(event.payload(&self.body)) == Some(known_hash)
    }

    pub fn body(&self) -> &[u8] {
        &self.body
    }

    pub fn events(&self) -> &[ArrivedEvent] {
        &self.events
    }
}

/// When the signature becomes too old to be accepted. One without a time counts from now.
fn signature_expires_at(endpoint: &Endpoint, verified: &VerifiedBody) -> Timestamp {
    let signed_at = verified
        .signed_at()
        .and_then(|seconds| Timestamp::from_timestamp(seconds, 0))
        .unwrap_or_else(Utc::now);
    signed_at + endpoint.tolerance.unwrap_or_default()
}
