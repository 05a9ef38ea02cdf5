//! The items of a batch, and the fields that their signatures cover.

use serde_json::{Value, json};

use crate::domain::failure::Failure;
use crate::providers::envelope::LARGEST_BATCH;
use crate::providers::json::{Field, Object, is_usable_id};

/// Each as the text that is signed, and empty if it is absent. Nothing else in an item is trusted.
pub struct Notice {
    pub psp_reference: String,
    pub original_reference: String,
    merchant: String,
    pub reference: String,
    pub value: String,
    pub currency: String,
    pub code: String,
    pub success: String,
}

/// The bytes of each `NotificationRequestItem`.
pub fn split(body: &[u8]) -> Result<Vec<&[u8]>, Failure> {
    let batch = Object::parse(body)?;
    let items = batch.get("notificationItems").list()?;
    if !(1..=LARGEST_BATCH).contains(&items.len()) {
        return Err(Failure::format(format!("notificationItems must hold 1 to {LARGEST_BATCH} items")));
    }
    items
        .into_iter()
        .map(|item| Ok(Object::of(item)?.get("NotificationRequestItem").raw()?.get().as_bytes()))
        .collect()
}

impl Notice {
    pub fn read(item: &Object) -> Result<Self, Failure> {
        let text = |field: Field| field.optional(Field::scalar).map(Option::unwrap_or_default);
        // With colons in only one field, no two sets of fields give the same signed text.
        let plain = |field: Field| {
            Some(text(field)?).filter(|text| !text.contains(':')).ok_or_else(|| field.error("holds a colon"))
        };
        let amount = item.get("amount").optional(Field::object)?;
        let of_amount = |name| amount.as_ref().map_or(Ok(String::new()), |amount| plain(amount.get(name)));
        Ok(Self {
            psp_reference: plain(item.get("pspReference"))?,
            original_reference: plain(item.get("originalReference"))?,
            merchant: plain(item.get("merchantAccountCode"))?,
            reference: text(item.get("merchantReference"))?,
            value: of_amount("value")?,
            currency: of_amount("currency")?,
            code: plain(item.get("eventCode"))?,
            success: plain(item.get("success"))?,
        })
    }

    pub fn signed_text(&self) -> String {
        let Self { psp_reference, original_reference, merchant, reference, value, currency, code, success } =
            self;
        format!(
            "{psp_reference}:{original_reference}:{merchant}:{reference}:{value}:{currency}:{code}:{success}"
        )
    }

    /// An item with these fields alone.
    pub fn to_json(&self) -> String {
        let value = self.value.parse::<i64>().map_or_else(|_| json!(self.value), Value::from);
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
        item.as_object_mut().expect("an object").retain(|_, field| field != "");
        item.to_string()
    }

    /// The event's ID, and its merchant account.
    pub fn identity(&self) -> Option<(String, &str)> {
        let id = format!("{}:{}:{}", self.code, self.psp_reference, self.success);
        [&id, &self.code, &self.psp_reference, &self.merchant]
            .iter()
            .all(|text| is_usable_id(text))
            .then_some((id, &self.merchant))
    }
}
