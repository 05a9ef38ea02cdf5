//! The eight fields of an item that its signature covers.

use serde_json::{Value, json};

use super::catalog::EVENT_CODES;
use crate::domain::failure::Failure;
use crate::domain::money::{Currency, Money};
use crate::providers::json::{Field, Object};

/// Each field as the text that is signed, in the order of signing. An absent field is empty.
pub struct SignedFields {
    pub psp_reference: String,
    pub original_reference: String,
    pub merchant_account: String,
    pub merchant_reference: String,
    value: String,
    currency: String,
    pub event_code: String,
    pub success: String,
}

impl SignedFields {
    /// Refuses the colons that would let one signature fit two items.
    ///
    /// Colons join the signed fields, so a colon within one could move text into its neighbour. The
    /// last four never hold any, so a signed text has one event code, and a signature fits no item
    /// of another code. If that code is booked, only `merchantReference` can hold any, so the text
    /// has one set of fields.
    pub fn read(item: &Object) -> Result<Self, Failure> {
        let amount = item.get("amount").optional(Field::object)?;
        let event_code = text_without_colon(item.get("eventCode"))?;
        let original_reference = text_without_colon(item.get("originalReference"))?;

        // An item that is about no payment can have a file name for a reference, with a time in it.
        let may_name_a_file =
            original_reference.is_empty() && EVENT_CODES.booked(&event_code).is_none();
        let psp_reference = if may_name_a_file {
            text_or_empty(item.get("pspReference"))?
        } else {
            text_without_colon(item.get("pspReference"))?
        };

        let amount_part = |name| match &amount {
            Some(amount) => text_without_colon(amount.get(name)),
            None => Ok(String::new()),
        };
        Ok(Self {
            psp_reference,
            original_reference,
            merchant_account: text_without_colon(item.get("merchantAccountCode"))?,
            merchant_reference: text_or_empty(item.get("merchantReference"))?,
            value: amount_part("value")?,
            currency: amount_part("currency")?,
            event_code,
            success: text_without_colon(item.get("success"))?,
        })
    }

    pub fn succeeded(&self) -> bool {
        self.success == "true"
    }

    /// Whether the item has neither money nor a payment, like the test events of the Customer Area.
    pub fn has_no_money_or_payment(&self) -> bool {
        self.original_reference.is_empty() && matches!(self.value.as_str(), "0" | "")
    }

    /// The amount in ISO 4217 minor units. Adyen counts four currencies with other decimals: it
    /// writes 5 ISK as 500, which is 5 minor units.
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

        let Ok(units) = self.value.parse() else {
            return Err(Failure::format(
                "amount.value is missing, or not a whole number",
            ));
        };
        Money::from_units(units, decimals, currency)
            .map_err(|problem| Failure::format(format!("amount.value {problem}")))
    }

    /// The text that the item's signature is made of.
    pub fn signed_text(&self) -> String {
        let fields: [&str; 8] = [
            &self.psp_reference,
            &self.original_reference,
            &self.merchant_account,
            &self.merchant_reference,
            &self.value,
            &self.currency,
            &self.event_code,
            &self.success,
        ];
        fields.join(":")
    }

    /// An item with these fields alone.
    pub fn to_json(&self) -> String {
        let value = match self.value.parse::<i64>() {
            Ok(number) => Value::from(number),
            Err(_) => Value::from(self.value.as_str()),
        };
        let mut item = json!({
            "pspReference": self.psp_reference,
            "originalReference": self.original_reference,
            "merchantAccountCode": self.merchant_account,
            "merchantReference": self.merchant_reference,
            "amount": { "value": value, "currency": self.currency },
            "eventCode": self.event_code,
            "success": self.success,
        });

        // An absent field is signed as empty text.
        let fields = item.as_object_mut().expect("an object");
        fields.retain(|_, field| field != "");
        item.to_string()
    }
}

fn text_or_empty(field: Field) -> Result<String, Failure> {
    let text = field.optional(Field::scalar)?;
    Ok(text.unwrap_or_default())
}

fn text_without_colon(field: Field) -> Result<String, Failure> {
    let text = text_or_empty(field)?;
    if text.contains(':') {
        return Err(field.error("holds a colon"));
    }
    Ok(text)
}
