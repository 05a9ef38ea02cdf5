//! What one event says, whatever its subject.

use serde::{Deserialize, Serialize};

use super::Timestamp;
use super::billing::facts::{BillingFacts, to_merge};
use super::order::registration::Registration;
use super::payment::event_facts::{EventFacts, Fact};
use super::settlement::facts::SettlementFacts;

/// It is stored with the event's outcome, in the column `evidence`, as the JSON of its variant.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(untagged)]
pub enum Facts {
    /// They can hold billing facts too.
    Payment(EventFacts),
    Order(Registration),
    /// For an event that is about no payment. The list is never empty.
    Billing {
        billing: Vec<BillingFacts>,
    },
    Settlement {
        settlement: SettlementFacts,
    },
}

#[derive(Deserialize)]
struct OnlySettlement {
    settlement: SettlementFacts,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct OnlyBilling {
    billing: Vec<BillingFacts>,
}

impl Facts {
    /// Most facts are a payment's, so the error for damaged ones is that of a payment's.
    pub fn from_json(json: &str) -> serde_json::Result<Self> {
        // They can be long, so they are not read in vain as a payment's first.
        if json.starts_with(r#"{"settlement":"#) {
            let OnlySettlement { settlement } = serde_json::from_str(json)?;
            return Ok(Self::Settlement { settlement });
        }

        let error = match serde_json::from_str(json) {
            Ok(facts) => return Ok(Self::Payment(facts)),
            Err(error) => error,
        };
        if let Ok(OnlyBilling { billing }) = serde_json::from_str(json)
            && !billing.is_empty()
        {
            return Ok(Self::Billing { billing });
        }
        serde_json::from_str(json)
            .map(Self::Order)
            .map_err(|_| error)
    }

    pub fn of_payment(&self) -> Option<&EventFacts> {
        match self {
            Self::Payment(facts) => Some(facts),
            Self::Order(_) | Self::Billing { .. } | Self::Settlement { .. } => None,
        }
    }

    pub fn of_settlement(&self) -> Option<&SettlementFacts> {
        match self {
            Self::Settlement { settlement } => Some(settlement),
            _ => None,
        }
    }

    pub fn of_billing(&self) -> &[BillingFacts] {
        match self {
            Self::Payment(facts) => &facts.billing,
            Self::Billing { billing } => billing,
            Self::Order(_) | Self::Settlement { .. } => &[],
        }
    }

    pub fn to_merge_into_billing(&self) -> impl Iterator<Item = &BillingFacts> {
        to_merge(self.of_billing())
    }

    /// Whether they hold anything that a release without billing did not read.
    pub fn has_billing_or_links(&self) -> bool {
        let mut links = self.of_payment().into_iter().flat_map(EventFacts::links);
        !self.of_billing().is_empty() || links.next().is_some()
    }

    /// The part that a release without billing would have read.
    pub fn without_billing_and_links(self) -> Option<Self> {
        match self {
            Self::Payment(mut facts) => {
                facts.billing.clear();
                facts.facts.retain(|fact| !matches!(fact, Fact::Link(_)));
                Some(Self::Payment(facts))
            }
            Self::Order(_) | Self::Settlement { .. } => Some(self),
            Self::Billing { .. } => None,
        }
    }

    /// The ID of the entity under which their event is filed.
    pub fn entity_id(&self) -> &str {
        match self {
            Self::Payment(facts) => &facts.payment,
            Self::Order(registration) => &registration.reference,
            Self::Billing { billing } => &billing[0].id,
            Self::Settlement { settlement } => &settlement.name,
        }
    }

    /// The ID of each entity that they are about, and the other IDs that they give a payment.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        let aliases = self.of_payment().into_iter().flat_map(|of| &of.aliases);
        let billing_ids = self.to_merge_into_billing().map(|facts| &facts.id);
        std::iter::once(self.entity_id()).chain(aliases.chain(billing_ids).map(String::as_str))
    }

    /// When the event happened, where that is not simply when we received it.
    pub fn at(&self) -> Option<Timestamp> {
        match self {
            Self::Payment(facts) => Some(facts.at),
            Self::Billing { billing } => Some(billing[0].snapshot.as_ref()?.position.at),
            Self::Settlement { settlement } => Some(settlement.told_at),
            Self::Order(_) => None,
        }
    }

    /// Whether both give the same state. A payment's may still differ in dates, links and sources.
    pub fn say_the_same_as(&self, other: &Self) -> bool {
        if self == other {
            return true;
        }
        match (self, other) {
            (Self::Payment(one), Self::Payment(other)) => {
                one.amounts_and_status() == other.amounts_and_status()
                    && one.billing == other.billing
            }
            _ => false,
        }
    }
}
