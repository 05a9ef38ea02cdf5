//! What an operator must know of an action beyond its counts: what is still open, and why.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::db::browse::events::Event;
use crate::domain::InboxId;

/// Its words fit a preview and a result alike.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct Notice {
    pub kind: NoticeKind,
    pub text: String,
    /// How many events it is about.
    pub event_count: u64,
    /// The first of those.
    pub events: Vec<NamedEvent>,
    pub destination: Option<String>,
    /// The action that would settle it.
    pub offer: Option<Offer>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum NoticeKind {
    Queued,
    AwaitsLookup,
    AwaitsCapture,
    Held,
    StillFails,
    BecomesDeadLetter,
    MoneyStays,
    DestinationPaused,
    NoSender,
    AwaitsRestore,
}

/// An event, as people know it.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct NamedEvent {
    /// Its number in the inbox.
    pub id: InboxId,
    /// The provider's ID.
    pub event_id: String,
    pub event_type: Option<String>,
    pub payment_id: Option<String>,
}

// Not an `Action` itself, since the actions are built on what this file is part of.
/// An action, as the body of a request.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "action", rename_all = "snake_case")]
pub enum Offer {
    DiscardEvents { events: Vec<InboxId> },
    Resume { destination: String },
}

impl Notice {
    /// It names nothing yet.
    pub fn new(kind: NoticeKind) -> Self {
        Self {
            kind,
            text: kind.explanation().to_owned(),
            event_count: 0,
            events: Vec::new(),
            destination: None,
            offer: None,
        }
    }

    pub fn about_destination(kind: NoticeKind, name: &str) -> Self {
        Self {
            text: format!("Destination {name}: {}", kind.explanation()),
            destination: Some(name.to_owned()),
            ..Self::new(kind)
        }
    }
}

impl NoticeKind {
    /// Whether it takes an operator to put it right. The others only say that the end is not known.
    pub fn is_problem(self) -> bool {
        matches!(
            self,
            Self::StillFails | Self::BecomesDeadLetter | Self::MoneyStays
        )
    }

    /// Whether a worker or the provider will soon settle its events.
    pub fn ends_by_itself(self) -> bool {
        matches!(self, Self::Queued | Self::AwaitsLookup)
    }

    fn explanation(self) -> &'static str {
        match self {
            Self::Queued => {
                "These events are queued for the workers. They may book money, or fail again."
            }
            Self::AwaitsLookup => {
                "The provider will be asked about these events, and money may be booked when it \
                 answers."
            }
            Self::AwaitsCapture => {
                "These events tell of a refund or dispute whose payment has no capture. They wait \
                 for one, and become dead letters if none comes. Where there is an API key, the \
                 provider is asked first, and money may be booked."
            }
            Self::Held => "These events are held, and stay unapplied.",
            Self::StillFails => {
                "These events still cannot be applied. Mend the cause, and replay them."
            }
            Self::BecomesDeadLetter => {
                "These events no longer fit their payment, and become dead letters."
            }
            Self::MoneyStays => {
                "These other events prove the same money, so it does not move unless they are \
                 discarded too."
            }
            Self::DestinationPaused => "it is paused, so nothing is sent until it is resumed.",
            Self::NoSender => {
                "no replica sends to it, so nothing is sent until a worker runs with it."
            }
            Self::AwaitsRestore => "nothing is sent until the restore is finished.",
        }
    }
}

impl From<Event> for NamedEvent {
    fn from(event: Event) -> Self {
        Self {
            id: event.id,
            event_id: event.event_id,
            event_type: event.event_type,
            payment_id: event.payment_id,
        }
    }
}
