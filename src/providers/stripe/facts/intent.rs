//! The facts that a PaymentIntent proves: its price, and what is authorised or captured.

use super::{FactCollector, ReferenceRank};
use crate::domain::failure::Failure;
use crate::domain::payment::event_facts::{Fact, Price, Release};
use crate::providers::json::Object;
use crate::providers::stripe::amounts::{read_amount, read_currency, read_optional_amount};
use crate::providers::stripe::catalog::{EventPurpose, INTENT_STATUSES, IntentStatus};
use crate::providers::stripe::objects::{EmbeddedList, expanded, linked_id};

impl FactCollector<'_> {
    pub(super) fn add_intent(&mut self, intent: &Object) -> Result<(), Failure> {
        self.add_configured_reference(intent, ReferenceRank::PaymentIntent);
        self.add_links(intent);
        let status = INTENT_STATUSES.status(intent.get("status"))?;
        let holds_money = matches!(status, IntentStatus::Succeeded | IntentStatus::Authorized);

        // Until it holds money, an intent's amount and currency can be changed.
        let currency = if holds_money {
            self.adopt_currency(intent)?
        } else {
            read_currency(intent)?
        };
        let price = Price {
            firm: holds_money,
            amount: read_amount(intent.get("amount"), currency)?,
            currency,
        };
        self.add(Fact::Price(price));

        if status == IntentStatus::Canceled {
            self.add(Fact::Canceled);
        }
        if self.source.purpose == EventPurpose::FailedAttempt {
            self.add(Fact::AttemptFailed);
        }

        // Only old versions embed the charges.
        let charges = EmbeddedList::read(intent.get("charges"))?;
        if holds_money {
            self.add_intent_money(intent, status, price)?;
        }
        for charge in &charges.objects {
            self.add_charge(charge)?;
        }
        Ok(())
    }

    /// Adds the money of an intent that is authorised or has succeeded.
    fn add_intent_money(
        &mut self,
        intent: &Object,
        status: IntentStatus,
        price: Price,
    ) -> Result<(), Failure> {
        let latest_charge = intent.get("latest_charge");
        let charge_id = linked_id(latest_charge)?;

        // An authorised intent has received money if the first of several captures is made.
        let amount_received = intent.get("amount_received");
        let received = if status == IntentStatus::Succeeded {
            read_amount(amount_received, price.currency)?
        } else {
            read_optional_amount(amount_received, price.currency)?.unwrap_or(0)
        };

        if status == IntentStatus::Authorized {
            self.add(Fact::Authorized);
        } else if received < price.amount {
            let uncaptured = price.amount - received;
            self.add(Fact::Release(Release::Uncaptured(uncaptured)));
        }

        let captured_at = match expanded(latest_charge) {
            Some(charge) => self.capture_time(&charge),
            None => self.source.at,
        };
        self.add_capture(charge_id.clone(), received, captured_at);
        if let Some(charge_id) = charge_id {
            self.add_alias(charge_id);
        }
        Ok(())
    }
}
