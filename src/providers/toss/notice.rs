//! Reads a Toss webhook, in each of its shapes.

use super::catalog::{
    DEPOSIT_CALLBACK, EVENT_TYPES, EventContent, PAYMENT_STATUSES, PaymentStatus,
};
use super::dates::read_time;
use super::payment::is_refund;
use crate::domain::Timestamp;
use crate::domain::failure::Failure;
use crate::domain::ledger::Movement;
use crate::providers::Envelope;
use crate::providers::api::LookupTarget;
use crate::providers::content_hash::{VolatileFields, content_hash};
use crate::providers::json::Object;

/// The kind of a look-up by the merchant's order ID.
pub const ORDER_KIND: &str = "order";
/// The kind of a look-up by a cancel's transaction key.
pub const CANCEL_KIND: &str = "cancel";

/// The body of a webhook, signed or not.
pub struct Notice<'a> {
    pub event_type: String,
    pub event: Object<'a>,
}

impl<'a> Notice<'a> {
    pub fn parse(body: &'a [u8]) -> Result<Self, Failure> {
        let event = Object::parse(body)?;
        // A deposit callback is flat, and does not name its type.
        let looks_like_deposit = event.has("orderId") && event.has("status");
        let event_type = match event.get("eventType").id() {
            Ok(event_type) => event_type,
            Err(_) if looks_like_deposit => DEPOSIT_CALLBACK.to_owned(),
            Err(failure) => return Err(failure),
        };
        Ok(Self { event_type, event })
    }

    /// An event without an ID is known by its content.
    pub fn envelope(&self, body: &[u8]) -> Envelope {
        let event_type = self.event_type.clone();
        let identified = match self.event.get("eventId").id() {
            Ok(event_id) => {
                let hash = content_hash(body, &VolatileFields::NONE);
                Envelope::new(event_id, Some(event_type), hash)
            }
            Err(_) => Envelope::by_content(event_type, body),
        };
        let version = self.event.at("/data/version", |version| version.id());
        Envelope {
            occurred_at: self.created_at(),
            schema_version: version.ok(),
            object_id: self.object_id(),
            ..identified
        }
    }

    /// The payment as the notice names it, or else the payout or seller that it holds.
    fn object_id(&self) -> Option<String> {
        match self.lookup_target() {
            Some(target) => Some(target.id),
            None => self.event.at("/entityBody/id", |id| id.id()).ok(),
        }
    }

    /// `None` for a type that is not booked.
    pub fn content(&self) -> Option<EventContent> {
        EVENT_TYPES.booked(&self.event_type)
    }

    pub fn created_at(&self) -> Option<Timestamp> {
        read_time(self.event.get("createdAt"))
    }

    /// The Payment or Cancel in the notice.
    pub fn object(&self) -> Result<Object<'a>, Failure> {
        let data = self.event.get("data").object()?;
        if self.content() == Some(EventContent::LinkOrder) {
            return data.get("payment").object();
        }
        Ok(data)
    }

    /// The status that the notice gives its payment.
    pub fn payment_status(&self) -> Option<PaymentStatus> {
        match self.content()? {
            EventContent::Payment | EventContent::LinkOrder => {
                let payment = self.object().ok()?;
                PAYMENT_STATUSES.status(payment.get("status")).ok()
            }
            EventContent::Deposit => PAYMENT_STATUSES.status(self.event.get("status")).ok(),
            EventContent::Cancel => None,
        }
    }

    /// The movement that the notice is sent to report.
    pub fn reported_movement(&self) -> Option<Movement> {
        if self.content()? == EventContent::Cancel {
            let cancel = self.object().ok()?;
            return is_refund(&cancel).then_some(Movement::Refund);
        }
        match self.payment_status()? {
            PaymentStatus::Paid => Some(Movement::Capture),
            PaymentStatus::PartlyCanceled | PaymentStatus::Canceled => Some(Movement::Refund),
            PaymentStatus::Started | PaymentStatus::AwaitsDeposit | PaymentStatus::Failed => None,
        }
    }

    /// The payment that the notice names, or else the order, or else the cancel.
    pub fn lookup_target(&self) -> Option<LookupTarget> {
        let object = self.object().ok();
        let id_in_object = |name| object.as_ref()?.get(name).id().ok();

        if let Some(payment_key) = id_in_object("paymentKey") {
            return Some(LookupTarget::payment(&payment_key));
        }

        let order_id_at_top = self.event.get("orderId").id().ok();
        if let Some(order_id) = order_id_at_top.or_else(|| id_in_object("orderId")) {
            return Some(LookupTarget::of_kind(ORDER_KIND, order_id));
        }

        if self.content() != Some(EventContent::Cancel) {
            return None;
        }
        let cancel_key = id_in_object("transactionKey")?;
        Some(LookupTarget::of_kind(CANCEL_KIND, cancel_key))
    }
}
