//! The app's word of what it expects: reading its request, and the bytes that are kept of that.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;

use super::terms::{Accounts, Terms};
use crate::domain::account::Mode;
use crate::domain::money::{Currency, MoneyError};

/// In characters. No payment keeps a longer reference.
const LONGEST_REFERENCE: usize = 255;
/// In bytes. That has room for hundreds of accounts.
pub const LONGEST_REQUEST: usize = 16 << 10;

/// The facts of one registration. They are stored with its outcome, so their keys are part of the
/// storage format.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Registration {
    #[serde(rename = "order")]
    pub reference: String,
    pub terms: Terms,
}

// The fields are read loosely, so that each mistake gets an error that names its field. The doc
// comments are published in the OpenAPI description.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RequestBody {
    /// An ISO 4217 code, such as USD
    #[schemars(with = "String")]
    currency: Value,
    /// In whole minor units: 1250 is $12.50
    #[schemars(with = "i64", range(min = 1))]
    amount: Value,
    /// By default live, or test where no endpoint is live
    #[schemars(with = "Option<Mode>")]
    mode: Option<Value>,
    /// The only accounts whose payments count, each as `account` or `provider:account`
    #[schemars(with = "Option<Vec<String>>")]
    accounts: Option<Value>,
}

/// A request that is valid in itself.
pub struct Request {
    pub reference: String,
    pub mode: Option<Mode>,
    pub accounts: Option<BTreeSet<String>>,
    currency: Currency,
    amount: i64,
    as_it_came: Box<RawValue>,
}

/// A registration's body in the inbox. Its keys are part of the storage format.
#[derive(Serialize, Deserialize)]
struct StoredBody<'a> {
    reference: String,
    #[serde(borrow)]
    request: &'a RawValue,
    /// What the request's `accounts`, or their absence, meant under the configuration of that day.
    accounts: Accounts,
}

impl Request {
    /// The error names the field, and what is wrong with it.
    pub fn read(reference: &str, json: &[u8]) -> Result<Self, String> {
        check_reference(reference)?;
        if json.len() > LONGEST_REQUEST {
            return Err(format!("the body is over {LONGEST_REQUEST} bytes"));
        }

        let as_it_came: Box<RawValue> = serde_json::from_slice(json)
            .map_err(|error| format!("the body is not JSON: {error}"))?;
        // serde would also take a list of the values.
        if !as_it_came.get().starts_with('{') {
            return Err(r#"the body must be like {"currency": "USD", "amount": 1250}"#.into());
        }
        let body: RequestBody = serde_json::from_str(as_it_came.get())
            .map_err(|error| format!("the body is wrong: {error}"))?;

        let currency = read_currency(&body.currency)?;
        Ok(Self {
            reference: reference.to_owned(),
            amount: read_amount(&body.amount, currency)?,
            mode: body.mode.map(read_mode).transpose()?,
            accounts: body.accounts.map(read_accounts).transpose()?,
            currency,
            as_it_came,
        })
    }

    pub fn size(&self) -> usize {
        self.as_it_came.get().len()
    }

    /// Whether it asks for what an order with these terms has already.
    pub fn asks_for(&self, terms: &Terms) -> bool {
        self.currency == terms.currency
            && self.amount == terms.amount
            && self.accounts.as_ref() == terms.accounts.named()
    }

    pub fn terms(&self, accounts: Accounts) -> Terms {
        Terms {
            currency: self.currency,
            amount: self.amount,
            accounts,
        }
    }

    pub fn registration(&self, terms: Terms) -> Registration {
        Registration {
            reference: self.reference.clone(),
            terms,
        }
    }

    /// The bytes from which [`Registration::from_stored_body`] gives these terms again.
    pub fn stored_body(&self, terms: &Terms) -> Vec<u8> {
        let body = StoredBody {
            reference: self.reference.clone(),
            request: &self.as_it_came,
            accounts: terms.accounts.clone(),
        };
        serde_json::to_vec(&body).expect("plain fields serialise")
    }
}

impl Registration {
    pub fn from_stored_body(bytes: &[u8]) -> Result<Self, String> {
        let body: StoredBody = serde_json::from_slice(bytes).map_err(|error| error.to_string())?;
        let request = Request::read(&body.reference, body.request.get().as_bytes())?;
        Ok(Self {
            terms: request.terms(body.accounts),
            reference: body.reference,
        })
    }
}

/// A reference is any text that a payment can carry.
pub fn check_reference(reference: &str) -> Result<(), String> {
    if reference.trim().is_empty() {
        return Err("the reference is empty".into());
    }
    if reference.chars().count() > LONGEST_REFERENCE {
        return Err(format!(
            "the reference is too long. It can have {LONGEST_REFERENCE} characters"
        ));
    }
    if reference.contains('\0') {
        return Err("the reference holds a NUL character".into());
    }
    Ok(())
}

fn read_currency(value: &Value) -> Result<Currency, String> {
    let code = value.as_str().unwrap_or_default();
    match code.parse::<Currency>() {
        Ok(currency) if currency.is_money() => Ok(currency),
        _ => Err(format!(
            "`currency` {value} {}, such as \"USD\"",
            MoneyError::UnknownCurrency
        )),
    }
}

fn read_amount(value: &Value, currency: Currency) -> Result<i64, String> {
    let Some(number) = value.as_f64() else {
        return Err(format!("`amount` {value} is not a number"));
    };
    if number < 0.0 {
        return Err(format!("`amount` {value} {}", MoneyError::Negative));
    }
    if number >= i64::MAX as f64 {
        return Err(format!("`amount` {value} {}", MoneyError::TooLarge));
    }

    // Even 12.0 is refused, since whoever writes that means twelve dollars and not twelve cents.
    let Some(amount) = value.as_i64() else {
        return Err(format!(
            "`amount` {value} is not a whole number. Give minor units: 1250 is {}",
            currency.pretty(1250)
        ));
    };
    if amount == 0 {
        return Err("`amount` is 0. No payment will come for such an order".into());
    }
    currency
        .minor_units(amount, currency.decimals())
        .map_err(|error| format!("`amount` {value} {error}"))
}

fn read_mode(value: Value) -> Result<Mode, String> {
    let word = value.as_str().unwrap_or_default();
    word.parse()
        .map_err(|error| format!("`mode` {value} is unknown: {error}"))
}

fn read_accounts(value: Value) -> Result<BTreeSet<String>, String> {
    let Ok(names) = serde_json::from_value::<BTreeSet<String>>(value) else {
        return Err(r#"`accounts` must be a list of names, like ["default"]"#.into());
    };
    if names.is_empty() {
        return Err("`accounts` is empty, so no payment could count".into());
    }
    if names.iter().any(|name| name.contains('\0')) {
        return Err("`accounts` holds a NUL character".into());
    }
    Ok(names)
}
