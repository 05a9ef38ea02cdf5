//! What a webhook says, in either of PortOne's formats.

use std::collections::HashMap;

use super::catalog::CONFIRM;
use crate::domain::Timestamp;
use crate::domain::failure::Failure;
use crate::providers::json::{Field, Object, is_usable_id};

#[derive(Default)]
pub struct Notice {
    pub event_type: String,
    pub payment: Option<String>,
    /// PortOne's ID of one attempt to pay.
    pub attempt: Option<String>,
    // The format of 2024-01-01 has none of the rest.
    pub store: Option<String>,
    pub cancellation: Option<String>,
    pub happened_at: Option<Timestamp>,
}

impl Notice {
    pub fn parse(body: &[u8]) -> Result<Self, Failure> {
        match Object::parse(body) {
            Ok(event) if event.has("type") => Self::of_2024_04_25(&event),
            Ok(event) => {
                let notice = Self::of_2024_01_01(|name| event.get(name).scalar().ok());
                notice.ok_or_else(|| event.get("type").error("is missing"))
            }
            Err(not_json) => {
                let form: HashMap<String, String> =
                    serde_urlencoded::from_bytes(body).unwrap_or_default();
                Self::of_2024_01_01(|name| form.get(name).cloned()).ok_or(not_json)
            }
        }
    }

    fn of_2024_04_25(event: &Object) -> Result<Self, Failure> {
        let data = event.get("data").object().ok();
        let id = |name| data.as_ref()?.get(name).id().ok();
        Ok(Self {
            event_type: event.get("type").id()?,
            payment: id("paymentId"),
            attempt: id("transactionId"),
            store: id("storeId"),
            cancellation: id("cancellationId"),
            happened_at: exact_time(event.get("timestamp")),
        })
    }

    /// It is flat, and may be a form.
    fn of_2024_01_01(field: impl Fn(&str) -> Option<String>) -> Option<Self> {
        let id = |name| field(name).filter(|text| is_usable_id(text));
        let event_type = match id("status") {
            Some(status) => format!("Transaction.{status}"),
            // Its request for leave to charge has an amount in place of a status.
            None => field("total_amount").map(|_| CONFIRM.to_owned())?,
        };
        Some(Self {
            event_type,
            payment: id("payment_id"),
            attempt: id("tx_id"),
            ..Self::default()
        })
    }
}

/// With its fraction of a second, which orders two changes in quick succession.
pub fn exact_time(field: Field) -> Option<Timestamp> {
    field.text().ok()?.parse().ok()
}
