//! Reads a PortOne webhook, in the format of either 2024-04-25 or 2024-01-01.

use std::collections::HashMap;

use super::catalog::CONFIRM_REQUEST;
use crate::domain::Timestamp;
use crate::domain::failure::Failure;
use crate::providers::json::{Field, Object, is_usable_id};

/// What a webhook says.
#[derive(Default)]
pub struct Notice {
    pub event_type: String,
    pub payment_id: Option<String>,
    /// PortOne's ID of one attempt to pay.
    pub attempt_id: Option<String>,
    // The format of 2024-01-01 has none of the fields below.
    pub store_id: Option<String>,
    pub cancellation_id: Option<String>,
    pub happened_at: Option<Timestamp>,
}

impl Notice {
    pub fn parse(body: &[u8]) -> Result<Self, Failure> {
        let event = match Object::parse(body) {
            Ok(event) => event,
            Err(not_json) => return Self::from_form(body).ok_or(not_json),
        };
        if event.has("type") {
            return Self::from_2024_04_25(&event);
        }
        let notice = Self::from_2024_01_01(|name| event.get(name).scalar().ok());
        notice.ok_or_else(|| event.get("type").error("is missing"))
    }

    fn from_2024_04_25(event: &Object) -> Result<Self, Failure> {
        let data = event.get("data").object().ok();
        let id_in_data = |name| data.as_ref()?.get(name).id().ok();
        Ok(Self {
            event_type: event.get("type").id()?,
            payment_id: id_in_data("paymentId"),
            attempt_id: id_in_data("transactionId"),
            store_id: id_in_data("storeId"),
            cancellation_id: id_in_data("cancellationId"),
            happened_at: exact_time(event.get("timestamp")),
        })
    }

    /// Only the older format can come as a form.
    fn from_form(body: &[u8]) -> Option<Self> {
        let form: HashMap<String, String> = serde_urlencoded::from_bytes(body).ok()?;
        Self::from_2024_01_01(|name| form.get(name).cloned())
    }

    /// This format is flat, so `field` can read it from JSON or from a form.
    fn from_2024_01_01(field: impl Fn(&str) -> Option<String>) -> Option<Self> {
        let id = |name| field(name).filter(|text| is_usable_id(text));
        let event_type = match id("status") {
            Some(status) => format!("Transaction.{status}"),
            // A request to confirm a charge has an amount in place of a status.
            None if field("total_amount").is_some() => CONFIRM_REQUEST.to_owned(),
            None => return None,
        };
        Some(Self {
            event_type,
            payment_id: id("payment_id"),
            attempt_id: id("tx_id"),
            ..Self::default()
        })
    }
}

/// A time with its fraction of a second, which orders two changes in quick succession.
pub fn exact_time(field: Field) -> Option<Timestamp> {
    field.text().ok()?.parse().ok()
}
