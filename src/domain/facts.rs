//! What one event says, whatever its subject.

use serde::Serialize;

use super::Timestamp;
use super::order::registration::Registration;
use super::payment::event_facts::EventFacts;

/// It is stored with the event's outcome, in the column `evidence`, as the JSON of its variant.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(untagged)]
pub enum Facts {
    Payment(EventFacts),
    Order(Registration),
}

impl Facts {
    /// Nearly all facts are a payment's, so the error for damaged ones is that of a payment's.
    pub fn from_json(json: &str) -> serde_json::Result<Self> {
        match serde_json::from_str(json) {
            Ok(facts) => Ok(Self::Payment(facts)),
            Err(error) => serde_json::from_str(json)
                .map(Self::Order)
                .map_err(|_| error),
        }
    }

    pub fn of_payment(&self) -> Option<&EventFacts> {
        match self {
            Self::Payment(facts) => Some(facts),
            Self::Order(_) => None,
        }
    }

    /// The ID of the entity that they are about.
    pub fn entity_id(&self) -> &str {
        match self {
            Self::Payment(facts) => &facts.payment,
            Self::Order(registration) => &registration.reference,
        }
    }

    /// The entity's ID, and the other IDs that they give it.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        let aliases = self.of_payment().into_iter().flat_map(|of| &of.aliases);
        std::iter::once(self.entity_id()).chain(aliases.map(String::as_str))
    }

    /// When the event happened, where that is not simply when we received it.
    pub fn at(&self) -> Option<Timestamp> {
        Some(self.of_payment()?.at)
    }

    /// Whether both give the same state. A payment's may still differ in dates and sources.
    pub fn say_the_same_as(&self, other: &Self) -> bool {
        if self == other {
            return true;
        }
        match (self, other) {
            (Self::Payment(one), Self::Payment(other)) => {
                one.amounts_and_status() == other.amounts_and_status()
            }
            _ => false,
        }
    }
}
