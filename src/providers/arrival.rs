//! What may enter the inbox: a verified webhook, or what the provider's own API said.

use std::sync::Arc;

use bytes::Bytes;
use chrono::TimeDelta;
use sha2::{Digest, Sha256};

use super::api::{Answers, lookup_body};
use super::endpoint::Endpoint;
use super::settings::EventSettings;
use super::verification::VerifiedBody;
use super::{Envelope, rendering};
use crate::domain::Timestamp;
use crate::domain::account::{Account, Mode};
use crate::domain::outcome::Source;

/// A webhook can arrive this long after its event was made.
pub const LONGEST_RETRIES: TimeDelta = TimeDelta::days(4);

/// One request's bytes, and the events in them.
pub struct Arrival {
    pub endpoint: String,
    pub source: Source,
    /// Book it, but tell the app nothing.
    pub quiet: bool,
    pub key_id: Option<String>,
    /// As JSON.
    pub headers: Option<String>,
    /// The ID of a signature that is good for one body only, and when it is too old for any.
    pub single_use: Option<(String, Timestamp)>,
    /// Names the request, where its event's ID could be changed without breaking its signature.
    pub fingerprint: Option<String>,
    pub settings: EventSettings,
    /// What an unsigned part of the request says.
    pub marked_mode: Option<Mode>,
    /// The endpoint of a webhook, which knows how its sender's content is compared.
    posted_to: Option<Arc<Endpoint>>,
    body: Bytes,
    events: Vec<(Account, Envelope)>,
}

impl Arrival {
    pub fn webhook(endpoint: &Arc<Endpoint>, verified: &VerifiedBody) -> Self {
        let signed_at = verified
            .signed_at()
            .and_then(|at| Timestamp::from_timestamp(at, 0))
            .unwrap_or_else(chrono::Utc::now);
        let expires_at = signed_at + endpoint.tolerance.unwrap_or_default();
        let place = |event: &Envelope| {
            (
                endpoint
                    .account
                    .with_sub_account(event.sub_account.as_deref()),
                event.clone(),
            )
        };
        Self {
            endpoint: endpoint.name.clone(),
            source: Source::Webhook,
            quiet: false,
            key_id: Some(verified.key_id().to_owned()),
            headers: Some(serde_json::to_string(verified.headers()).expect("headers are text")),
            single_use: verified.single_use().map(|id| (id.to_owned(), expires_at)),
            fingerprint: verified.fingerprint().map(str::to_owned),
            settings: endpoint.settings.clone(),
            marked_mode: endpoint
                .provider
                .verifier()
                .marked_mode(verified.headers(), verified.body()),
            posted_to: Some(endpoint.clone()),
            body: verified.body().clone(),
            events: verified.events().iter().map(place).collect(),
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
        let content_hash: [u8; 32] = Sha256::digest(answers.get()).into();
        let envelope = Envelope {
            event_id: format!("lookup:{occasion}:{}", hex::encode(&content_hash[..16])),
            sub_account: None,
            event_type: Some("lookup".to_owned()),
            schema_version: None,
            occurred_at: Some(began_at),
            content_hash,
            part: None,
        };
        Self::from_api(
            endpoint,
            Source::Lookup,
            lookup_body(began_at, answers),
            vec![(account.clone(), envelope)],
        )
    }

    /// An event from the provider's list. It belongs to the account that was asked, whatever it says.
    pub fn recovered(endpoint: &Endpoint, account: &Account, body: Vec<u8>) -> Self {
        let events = endpoint
            .envelopes(&Default::default(), &body)
            .into_iter()
            .map(|event| (account.clone(), event))
            .collect();
        Self::from_api(endpoint, Source::Recovered, body, events)
    }

    fn from_api(
        endpoint: &Endpoint,
        source: Source,
        body: Vec<u8>,
        events: Vec<(Account, Envelope)>,
    ) -> Self {
        Self {
            endpoint: endpoint.name.clone(),
            source,
            quiet: false,
            key_id: None,
            headers: None,
            single_use: None,
            fingerprint: None,
            settings: endpoint.settings.clone(),
            marked_mode: None,
            posted_to: None,
            body: body.into(),
            events,
        }
    }

    pub fn quiet(self, quiet: bool) -> Self {
        Self { quiet, ..self }
    }

    /// For the answer to a look-up that an event has asked for. Whichever replica made it, it is no less silent
    /// than that event, and has its order.
    pub fn asked_under(mut self, asker: Option<&EventSettings>) -> Self {
        let Some(asker) = asker else { return self };
        self.settings.announce_from = self.settings.announce_from.max(asker.announce_from);
        self.settings.reference_from = self
            .settings
            .reference_from
            .or_else(|| asker.reference_from.clone());
        self
    }

    /// For what the API gave, which is always one event.
    pub fn under_id(mut self, event_id: String) -> Self {
        self.events[0].1.event_id = event_id;
        self
    }

    /// Whether one of this webhook's events has the content of `known`, but for fields without a value.
    pub fn differs_only_in_empty_fields(&self, event: &Envelope, known: &[u8]) -> bool {
        let (Some(endpoint), Some(headers)) = (&self.posted_to, &self.headers) else {
            return false;
        };
        let headers = serde_json::from_str(headers).expect("they were written as JSON");
        rendering::differ_only_in_empty_fields(
            endpoint,
            &headers,
            event,
            [known, event.payload(&self.body)],
        )
    }

    pub fn body(&self) -> &[u8] {
        &self.body
    }

    pub fn events(&self) -> &[(Account, Envelope)] {
        &self.events
    }
}
