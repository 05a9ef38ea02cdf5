//! What a provider can do whose payments are booked: say what a stored event means.

use super::api::LookupTarget;
use super::json::Object;
use super::settings::Capture;
use crate::domain::Timestamp;
use crate::domain::account::Mode;
use crate::domain::billing::facts::BillingFacts;
use crate::domain::facts::Facts;
use crate::domain::failure::Failure;
use crate::domain::ledger::Movement;
use crate::domain::order::registration::Registration;
use crate::domain::payment::event_facts::EventFacts;
use crate::domain::payment::question::Unbooked;
use crate::domain::settlement::facts::SettlementFacts;

/// Turns a provider's events and answers into facts about payments. It sees only what is stored,
/// so that an audit can translate the same bytes again.
pub trait Translator {
    /// Reads a webhook, or an event from the provider's list. If its signed bytes show that it is
    /// not of `stored.mode`, this must give [`Meaning::WrongMode`].
    fn translate_event(&self, stored: &StoredEvent) -> Translated;

    /// Reads what the API or a report gave. The asking began at `began_at`, so the answers show
    /// all that happened before that. Only a provider with neither can leave this out.
    fn translate_answers(
        &self,
        _answers: &Object,
        _began_at: Timestamp,
        _stored: &StoredEvent,
    ) -> Translated {
        Err(Failure::format("this provider has no API and no report").into())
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

    /// What to forward in place of a body that is only partly signed, as JSON.
    fn signed_part(&self, _stored: &StoredEvent) -> Option<String> {
        None
    }
}

/// An inbox row, with the settings of its endpoint that bear on its meaning.
#[derive(Clone, Copy)]
pub struct StoredEvent<'a> {
    /// This event's own bytes, which are only a part of the request if that was a batch.
    pub body: &'a [u8],
    pub mode: Mode,
    pub received_at: Timestamp,
    pub occurred_at: Option<Timestamp>,
    /// The path to the merchant's own order reference.
    pub reference_from: Option<&'a str>,
    pub capture: Option<Capture>,
    /// The request carried the endpoint's password, which vouches for its unsigned fields.
    pub basic_auth: bool,
}

impl<'a> StoredEvent<'a> {
    /// An event without a date of its own, and with no settings.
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

/// The result of a translation.
pub type Translated = Result<Meaning, Untranslatable>;

/// What an event means to the ledger.
#[derive(Clone, Debug, PartialEq)]
pub enum Meaning {
    /// The event proves these facts about one payment.
    Facts(EventFacts),
    /// The event is about no payment, and says this of one or more subscriptions and invoices. It is
    /// filed under the first of them.
    Billing(Vec<BillingFacts>),
    /// The event tells of lines, payouts or the balance.
    Settlement(SettlementFacts),
    /// The app expects this of an order. No provider's event means that.
    Registration(Registration),
    /// The event says only that this object has changed, so the provider has to be asked.
    NeedsLookup(LookupTarget),
    /// The signature is too weak to prove these facts, so the provider is asked. Only a test
    /// endpoint can do without that.
    Unconfirmed(EventFacts, LookupTarget),
    /// The event may move money, and belongs to no payment.
    Unbooked(Unbooked),
    NoPayment,
    /// A test event on a live endpoint, or the reverse.
    WrongMode,
}

impl Meaning {
    /// The facts that are proven. Unconfirmed ones do not count.
    pub fn event_facts(&self) -> Option<&EventFacts> {
        match self {
            Self::Facts(event_facts) => Some(event_facts),
            _ => None,
        }
    }

    /// What is proven of subscriptions and invoices, with or without a payment.
    pub fn billing_facts(&self) -> &[BillingFacts] {
        match self {
            Self::Facts(event_facts) => &event_facts.billing,
            Self::Billing(billing) => billing,
            _ => &[],
        }
    }

    /// The facts that are proven, whatever their subject.
    pub fn into_facts(self) -> Option<Facts> {
        match self {
            Self::Facts(facts) => Some(Facts::Payment(facts)),
            Self::Billing(billing) => Some(Facts::Billing { billing }),
            Self::Settlement(settlement) => Some(Facts::Settlement { settlement }),
            Self::Registration(registration) => Some(Facts::Order(registration)),
            _ => None,
        }
    }
}

impl From<Facts> for Meaning {
    fn from(facts: Facts) -> Self {
        match facts {
            Facts::Payment(facts) => Self::Facts(facts),
            Facts::Billing { billing } => Self::Billing(billing),
            Facts::Settlement { settlement } => Self::Settlement(settlement),
            Facts::Order(registration) => Self::Registration(registration),
        }
    }
}

/// Why an event could not be translated.
#[derive(Clone, Debug, PartialEq)]
pub struct Untranslatable {
    pub failure: Failure,
    /// The ID of the entity that the event is about, if that much could be read.
    pub entity_id: Option<String>,
}

impl From<Failure> for Untranslatable {
    fn from(failure: Failure) -> Self {
        Self {
            failure,
            entity_id: None,
        }
    }
}
