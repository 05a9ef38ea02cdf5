//! What differs from one provider to the next. Nothing here does I/O.

mod adyen;
pub mod api;
pub mod arrival;
pub mod catalog;
mod content;
pub mod endpoint;
mod envelope;
mod gather;
pub mod hmac;
pub mod json;
mod paddle;
mod paypal;
mod portone;
mod razorpay;
mod rendering;
pub mod report;
pub mod settings;
pub mod sheet;
mod square;
mod standard_webhooks;
mod stripe;
#[cfg(test)]
mod tests;
mod toss;
pub mod verification;

use std::time::Duration;

use crate::domain::Timestamp;
use crate::domain::account::Mode;
use crate::domain::failure::Failure;
use crate::domain::ledger::Movement;
use crate::domain::payment::event_facts::EventFacts;
use crate::domain::payment::question::Unbooked;
use api::{LookupTarget, ReadApi};
use endpoint::{Endpoint, Key};
pub use envelope::{Envelope, Headers, Received};
use json::Object;
use report::ReadReport;
use settings::Capture;
use verification::{Delivery, Refusal, Signed};

const OWN_CODE: &[&dyn Provider] = &[
    &stripe::Stripe,
    &toss::Toss,
    &portone::PortOne,
    &adyen::Adyen,
    &paypal::PayPal,
    &square::Square,
    &razorpay::Razorpay,
    &paddle::Paddle,
    &standard_webhooks::StandardWebhooks,
];

pub fn all() -> impl Iterator<Item = &'static dyn Provider> {
    OWN_CODE.iter().copied().chain(hmac::senders())
}

pub fn named(name: &str) -> Option<&'static dyn Provider> {
    all().find(|provider| provider.name() == name)
}

pub fn api_of(name: &str) -> Option<&'static dyn ReadApi> {
    named(name)?.api()
}

pub trait Provider: Sync {
    fn name(&self) -> &str;

    fn profile(&self) -> Profile;

    /// Names a setting that is missing or unfit, and says why.
    fn check_endpoint(&self, _endpoint: &Endpoint) -> Result<(), (&'static str, &'static str)> {
        Ok(())
    }

    /// Says what is wrong with text that cannot be one of this provider's signing keys.
    fn check_secret(&self, _endpoint: &Endpoint, _secret: &str) -> Result<(), &'static str> {
        Ok(())
    }

    /// For a key that carries its own end date.
    fn secret_ends(&self, _secret: &str) -> Option<Timestamp> {
        None
    }

    /// Reads the signature, without judging it.
    fn signature<'a>(
        &'a self,
        endpoint: &'a Endpoint,
        delivery: &Delivery<'a>,
    ) -> Result<Signed<'a>, Refusal>;

    /// For a sender that puts its signing time into the body, which has been verified by now.
    fn time_in_body(&self, _endpoint: &Endpoint, _body: &[u8]) -> Result<Option<i64>, Refusal> {
        Ok(None)
    }

    /// What a request without a signature gets, other than a refusal.
    fn unsigned(&self, _endpoint: &Endpoint, _body: &[u8]) -> Option<Unsigned> {
        None
    }

    /// For a verified request that is a question and not an event.
    fn question(&self, _endpoint: &Endpoint, _key: &Key, _body: &[u8]) -> Option<Reply> {
        None
    }

    /// The events in a verified request; at least one.
    fn envelopes(&self, received: &Received) -> Vec<Envelope>;

    /// The mode that an unsigned part of a request claims. It can stop a booking, but never cause one.
    fn marked_mode(&self, _headers: &Headers, _body: &[u8]) -> Option<Mode> {
        None
    }

    fn translate(&self, _event: &StoredEvent) -> Translated {
        Ok(Meaning::NoPayment)
    }

    /// The movement that an event of this type is sent to report, whatever date its money has.
    fn reported_movement(&self, _event_type: &str, _body: &[u8]) -> Option<Movement> {
        None
    }

    /// For an event whose key has a sub-account: whether its money is that of the account above.
    fn is_of_parent_account(&self, _body: &[u8]) -> bool {
        false
    }

    /// For a provider whose one key reads several stores: the store that a webhook is about.
    fn store_named(&self, _body: &[u8]) -> Option<String> {
        None
    }

    /// Whether a look-up's answer does not yet show what this signed notice tells of. `None` where the two cannot be
    /// compared.
    fn is_behind(&self, _notice: &[u8], _answers: &api::Answers) -> Option<bool> {
        None
    }

    /// For an event that books nothing and tells of money, where the signature is too weak to forward it on:
    /// the look-up that brings the provider's own copy of it.
    fn copy_to_ask_for(&self, _event_id: &str, _event_type: &str) -> Option<api::LookupTarget> {
        None
    }

    /// Whether that look-up's answer is this event.
    fn matches_copy(&self, _body: &[u8], _answers: &api::Answers) -> bool {
        false
    }

    /// What to forward in place of a body that is only partly signed, as JSON.
    fn signed_part(&self, _event: &StoredEvent) -> Option<String> {
        None
    }

    /// Reads what the API or a report gave. The asking began at `began_at`, so it has seen all before that.
    fn translate_answers(
        &self,
        _answers: &Object,
        _began_at: Timestamp,
        _stored: &StoredEvent,
    ) -> Translated {
        Ok(Meaning::NoPayment)
    }

    fn api(&self) -> Option<&'static dyn ReadApi> {
        None
    }

    /// For a provider that is reconciled from a file.
    fn report_reader(&self) -> Option<ReadReport> {
        None
    }
}

#[derive(Clone, Copy)]
pub struct Profile {
    /// Its events reach the ledger. Otherwise they are only stored and forwarded.
    pub books: bool,
    /// Its events can be about money, whether or not they are booked.
    pub tells_of_money: bool,
    /// Its events, its API or its signing key show whether money is live.
    pub shows_mode: bool,
    /// Only an unsigned field shows that, and the same signature is good at any URL.
    pub mode_can_be_altered: bool,
    /// All merchants' events are verified with one key, which thus says nothing of the account.
    pub shares_keys: bool,
    /// An event about money may be forged, or of the other mode, until a look-up has borne it out.
    pub needs_confirming: bool,
    pub signs_time: bool,
    /// The event's identity is covered by the signature, so a captured request cannot count twice.
    pub signs_id: bool,
    /// How far the signing time may be from our clock. It follows the provider's retry contract.
    pub tolerance: Option<Duration>,
    /// A refusal would also hold back other events: those of a batch, or of a queue that it blocks.
    pub batches: bool,
    /// Its secrets are chosen by people, or are documents, so they can hold blanks.
    pub free_secrets: bool,
    /// Those endpoint settings that only some providers have.
    pub settings: &'static [&'static str],
    /// The body of a success answer, which is the same for a duplicate.
    pub acknowledgement: &'static str,
}

impl Profile {
    /// A payment provider that signs each attempt anew.
    const USUAL: Self = Self {
        books: true,
        tells_of_money: true,
        shows_mode: true,
        mode_can_be_altered: false,
        shares_keys: false,
        needs_confirming: false,
        signs_time: true,
        signs_id: true,
        tolerance: Some(Duration::from_secs(300)),
        batches: false,
        free_secrets: false,
        settings: &[],
        acknowledgement: "{\"received\":true}",
    };
    const UNTIMED: Self = Self {
        signs_time: false,
        tolerance: None,
        ..Self::USUAL
    };
}

pub enum Unsigned {
    /// It only checks that the URL answers.
    Ping,
    Hint(Hint),
}

/// It may prompt a look-up, and nothing else.
pub struct Hint {
    pub subject: LookupTarget,
    /// The money that it claims has moved.
    pub movement: Option<Movement>,
}

#[derive(Debug, PartialEq)]
pub enum Reply {
    /// With this JSON.
    Answer(String),
    /// A success would grant something. The text tells the operator what to change.
    Decline(&'static str),
}

/// An inbox row, with the settings of its endpoint that bear on its meaning.
#[derive(Clone, Copy)]
pub struct StoredEvent<'a> {
    /// Of a batch, only this event's part.
    pub body: &'a [u8],
    pub mode: Mode,
    pub received_at: Timestamp,
    pub occurred_at: Option<Timestamp>,
    pub reference_from: Option<&'a str>,
    pub capture: Option<Capture>,
    pub basic_auth: bool,
}

impl<'a> StoredEvent<'a> {
    pub fn new(body: &'a [u8], mode: Mode, received_at: Timestamp) -> Self {
        Self {
            body,
            mode,
            received_at,
            occurred_at: None,
            reference_from: None,
            capture: None,
            basic_auth: false,
        }
    }
}

pub type Translated = Result<Meaning, Untranslatable>;

#[derive(Clone, Debug, PartialEq)]
pub enum Meaning {
    Facts(EventFacts),
    /// It says only that this object has changed, so the provider has to be asked.
    NeedsLookup(LookupTarget),
    /// Its signature is too weak to prove this, so the provider is asked. Only a test can do without.
    Unconfirmed(EventFacts, LookupTarget),
    /// It may move money, and belongs to no payment.
    Unbooked(Unbooked),
    NoPayment,
    /// A test event on a live endpoint, or the reverse.
    WrongMode,
}

impl Meaning {
    pub fn event_facts(&self) -> Option<&EventFacts> {
        match self {
            Self::Facts(event_facts) => Some(event_facts),
            _ => None,
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Untranslatable {
    pub failure: Failure,
    /// The payment that the event is about, if that much could be read.
    pub payment: Option<String>,
}

impl From<Failure> for Untranslatable {
    fn from(failure: Failure) -> Self {
        Self {
            failure,
            payment: None,
        }
    }
}
