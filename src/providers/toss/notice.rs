//! The shapes of Toss's webhooks.

use super::catalog::{Content, DEPOSIT, EVENT_TYPES, STATUSES, Status};
use super::{api, payment, time};
use crate::domain::Timestamp;
use crate::domain::failure::Failure;
use crate::domain::ledger::Movement;
use crate::providers::api::LookupTarget;
use crate::providers::json::Object;

pub struct Notice<'a> {
    pub event_type: String,
    pub event: Object<'a>,
}

impl<'a> Notice<'a> {
    pub fn parse(body: &'a [u8]) -> Result<Self, Failure> {
        let event = Object::parse(body)?;
        // A deposit callback is flat, and does not name its type.
        let is_deposit = event.has("orderId") && event.has("status");
        let event_type = match event.get("eventType").id() {
            Err(_) if is_deposit => DEPOSIT.to_owned(),
            named => named?,
        };
        Ok(Self { event_type, event })
    }

    /// `None` for a type that is not booked.
    pub fn content(&self) -> Option<Content> {
        EVENT_TYPES.booked(&self.event_type)
    }

    pub fn made_at(&self) -> Option<Timestamp> {
        time(self.event.get("createdAt"))
    }

    /// The Payment or Cancel that it holds.
    pub fn object(&self) -> Result<Object<'a>, Failure> {
        let data = self.event.get("data").object()?;
        if self.content() == Some(Content::LinkOrder) {
            return data.get("payment").object();
        }
        Ok(data)
    }

    /// The status that it gives its payment.
    pub fn status(&self) -> Option<Status> {
        match self.content()? {
            Content::Payment | Content::LinkOrder => {
                STATUSES.status(self.object().ok()?.get("status")).ok()
            }
            Content::Deposit => STATUSES.status(self.event.get("status")).ok(),
            Content::Cancel => None,
        }
    }

    pub fn reported_movement(&self) -> Option<Movement> {
        if self.content()? == Content::Cancel {
            return payment::is_refund(&self.object().ok()?).then_some(Movement::Refund);
        }
        match self.status()? {
            Status::Paid => Some(Movement::Capture),
            Status::PartlyCanceled | Status::Canceled => Some(Movement::Refund),
            Status::Started | Status::AwaitsDeposit | Status::Failed => None,
        }
    }

    /// The payment that it names, or else the order, or else the cancel.
    pub fn subject(&self) -> Option<LookupTarget> {
        let object = self.object().ok();
        let id_in_object = |name| object.as_ref()?.get(name).id().ok();
        if let Some(key) = id_in_object("paymentKey") {
            return Some(LookupTarget::payment(&key));
        }
        if let Some(order) = self
            .event
            .get("orderId")
            .id()
            .ok()
            .or_else(|| id_in_object("orderId"))
        {
            return Some(LookupTarget::of_kind(api::ORDER, order));
        }
        let cancel =
            id_in_object("transactionKey").filter(|_| self.content() == Some(Content::Cancel))?;
        Some(LookupTarget::of_kind(api::CANCEL, cancel))
    }
}
