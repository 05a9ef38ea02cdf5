//! Says what a stored PortOne event or look-up means. An event only ever prompts a look-up.

use super::catalog::{Change, EVENT_TYPES};
use super::notice::Notice;
use super::{PortOne, payment, stores};
use crate::domain::Timestamp;
use crate::domain::failure::Failure;
use crate::domain::ledger::Movement;
use crate::providers::catalog::Handling;
use crate::providers::json::Object;
use crate::providers::translator::Translator;
use crate::providers::{Meaning, StoredEvent, Translated};

impl Translator for PortOne {
    fn translate_event(&self, stored: &StoredEvent) -> Translated {
        let notice = Notice::parse(stored.body)?;
        let is_about_payment = match EVENT_TYPES.get(&notice.event_type) {
            Some(Handling::Book(_) | Handling::Mismatch(_)) => true,
            Some(Handling::Ignore(_)) => false,
            // PortOne adds types without warning. A look-up shows whatever one did to its payment.
            None => notice.payment_id.is_some(),
        };
        if !is_about_payment {
            return Ok(Meaning::NoPayment);
        }

        let Some(payment_id) = notice.payment_id else {
            return Err(Failure::format("data.paymentId is missing or unusable").into());
        };
        let target = stores::lookup_target(payment_id, notice.store_id.as_deref());
        Ok(Meaning::NeedsLookup(target))
    }

    fn translate_answers(
        &self,
        answers: &Object,
        began_at: Timestamp,
        stored: &StoredEvent,
    ) -> Translated {
        let payments = answers.get("payments").objects()?;
        payment::translate(payments, began_at, stored)
    }

    fn reported_movement(&self, event_type: &str, _: &[u8]) -> Option<Movement> {
        match EVENT_TYPES.booked(event_type)? {
            Change::Paid => Some(Movement::Capture),
            Change::Cancelled | Change::PartlyCancelled => Some(Movement::Refund),
            _ => None,
        }
    }

    fn store_named(&self, body: &[u8]) -> Option<String> {
        Notice::parse(body).ok()?.store_id
    }
}
