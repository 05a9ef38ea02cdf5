//! Reads the fields that many PayPal objects have, in the shapes of both v1 and v2.

use url::Url;

use crate::domain::failure::Failure;
use crate::domain::money::Money;
use crate::providers::catalog::Catalog;
use crate::providers::facts_builder::unknown_status;
use crate::providers::json::{Field, Object};

/// As an order reference, the merchant's invoice ID outranks their custom field.
pub const INVOICE_ID_RANK: u8 = 2;
pub const CUSTOM_FIELD_RANK: u8 = 1;

/// v1 calls the status `state`, and writes it in lower case.
pub fn status_field<'o, 'a>(resource: &'o Object<'a>) -> Field<'o, 'a> {
    let is_v1 = resource.has("state");
    resource.get(if is_v1 { "state" } else { "status" })
}

pub fn read_status<T: Copy>(resource: &Object, statuses: &Catalog<T>) -> Result<T, Failure> {
    let field = status_field(resource);
    let status = field.text()?.to_ascii_uppercase();
    statuses
        .booked(&status)
        .ok_or_else(|| unknown_status(field))
}

/// An amount object, whose value may be negative.
pub fn signed_money(field: Field) -> Result<Money, Failure> {
    let amount = field.object()?;
    let is_v1 = amount.has("total");
    if is_v1 {
        let currency = amount.get("currency").currency()?;
        return amount.get("total").signed_decimal_money(currency);
    }
    let currency = amount.get("currency_code").currency()?;
    amount.get("value").signed_decimal_money(currency)
}

/// The target of a link, which is read and never fetched.
pub fn link(object: &Object, relation: &str) -> Option<Url> {
    let links = object.get("links").objects().ok()?;
    let link = links.iter().find(|link| link.get("rel").is(relation))?;
    let href = link.get("href").text().ok()?;
    href.parse().ok()
}
