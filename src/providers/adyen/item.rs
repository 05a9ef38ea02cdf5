//! The items of a batch, and the fields that their signatures cover.

use serde_json::{Value, json};

use super::catalog::EVENT_CODES;
use crate::domain::failure::Failure;
use crate::domain::money::{Currency, Money};
use crate::providers::envelope::LARGEST_BATCH;
use crate::providers::json::{Field, Object, is_usable_id};

/// Each as the text that is signed, and empty if it is absent.
pub struct Notice {
    pub psp_reference: String,
    pub original_reference: String,
    merchant: String,
    pub reference: String,
    value: String,
    currency: String,
    pub code: String,
    success: String,
}

/// The bytes of each `NotificationRequestItem`.
pub fn split(body: &[u8]) -> Result<Vec<&[u8]>, Failure> {
    let batch = Object::parse(body)?;
    let items = batch.get("notificationItems").list()?;
    if !(1..=LARGEST_BATCH).contains(&items.len()) {
        return Err(Failure::format(format!(
            "notificationItems must hold 1 to {LARGEST_BATCH} items"
        )));
    }
    items
        .into_iter()
        .map(|item| {
            Ok(Object::of(item)?
                .get("NotificationRequestItem")
                .raw()?
                .get()
                .as_bytes())
        })
        .collect()
}

impl Notice {
    /// Colons join the signed fields, so a colon within one could move text into its neighbour. The last four
    /// never hold any, so a signed text has one event code, and a signature fits no item of another code. If
    /// that code is booked, only `merchantReference` can hold any, so the text has one set of fields.
    pub fn read(item: &Object) -> Result<Self, Failure> {
        let text = |field: Field| field.optional(Field::scalar).map(Option::unwrap_or_default);
        let plain = |field: Field| {
            Some(text(field)?)
                .filter(|text| !text.contains(':'))
                .ok_or_else(|| field.error("holds a colon"))
        };
        let amount = item.get("amount").optional(Field::object)?;
        let of_amount = |name| {
            amount
                .as_ref()
                .map_or(Ok(String::new()), |amount| plain(amount.get(name)))
        };
        let code = plain(item.get("eventCode"))?;
        let original_reference = plain(item.get("originalReference"))?;

        // A notice that is about no payment can have a file name for a reference, with a time in it.
        let may_be_a_name = original_reference.is_empty() && EVENT_CODES.booked(&code).is_none();
        let psp_reference = item.get("pspReference");
        let psp_reference = if may_be_a_name {
            text(psp_reference)?
        } else {
            plain(psp_reference)?
        };

        Ok(Self {
            psp_reference,
            original_reference,
            merchant: plain(item.get("merchantAccountCode"))?,
            reference: text(item.get("merchantReference"))?,
            value: of_amount("value")?,
            currency: of_amount("currency")?,
            code,
            success: plain(item.get("success"))?,
        })
    }

    pub fn succeeded(&self) -> bool {
        self.success == "true"
    }

    /// Whether it has neither money nor a payment, like the test events of the Customer Area.
    pub fn is_about_nothing(&self) -> bool {
        self.original_reference.is_empty() && matches!(self.value.as_str(), "0" | "")
    }

    /// In ISO 4217 minor units. Adyen counts four currencies with other decimals.
    pub fn money(&self) -> Result<Money, Failure> {
        let currency: Currency = self
            .currency
            .parse()
            .map_err(|problem| Failure::format(format!("amount.currency {problem}")))?;
        let decimals = match currency.code() {
            "CLP" | "ISK" => 2,
            "CVE" | "IDR" => 0,
            _ => currency.decimals(),
        };
        let value = self
            .value
            .parse()
            .map_err(|_| Failure::format("amount.value is missing, or not a whole number"))?;
        Money::from_units(value, decimals, currency)
            .map_err(|problem| Failure::format(format!("amount.value {problem}")))
    }

    pub fn signed_text(&self) -> String {
        let Self {
            psp_reference,
            original_reference,
            merchant,
            reference,
            value,
            currency,
            code,
            success,
        } = self;
        format!(
            "{psp_reference}:{original_reference}:{merchant}:{reference}:{value}:{currency}:{code}:{success}"
        )
    }

    /// An item with these fields alone.
    pub fn to_json(&self) -> String {
        let value = self
            .value
            .parse::<i64>()
            .map_or_else(|_| json!(self.value), Value::from);
        let mut item = json!({
            "pspReference": self.psp_reference,
            "originalReference": self.original_reference,
            "merchantAccountCode": self.merchant,
            "merchantReference": self.reference,
            "amount": { "value": value, "currency": self.currency },
            "eventCode": self.code,
            "success": self.success,
        });
        // An absent field is signed as empty text.
        item.as_object_mut()
            .expect("an object")
            .retain(|_, field| field != "");
        item.to_string()
    }

    /// The event's ID, and its merchant account. A retry has an ID of its own, or it would be a duplicate.
    pub fn identity(&self, is_retry: bool) -> Option<(String, &str)> {
        let attempt = if is_retry { ":retried" } else { "" };
        let id = format!(
            "{}:{}:{}{attempt}",
            self.code, self.psp_reference, self.success
        );
        [&id, &self.code, &self.psp_reference, &self.merchant]
            .iter()
            .all(|text| is_usable_id(text))
            .then_some((id, &self.merchant))
    }
}
