//! What an API said about one subscription or invoice, in the form in which the inbox stores it:
//! `{"subscription": [OBJECT], "answered_at": ["2026-03-01T12:00:00Z"]}`.
//!
//! The object is the provider's own, without the envelope of its response. The names of the lists
//! are part of the storage format.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde_json::value::{RawValue, to_raw_value};

use super::answers::{Answers, RawJson, answers_from};
use super::request::rfc3339;
use crate::domain::Timestamp;
use crate::domain::billing::state::BillingKind;
use crate::domain::failure::Failure;
use crate::providers::json::Object;

pub const SUBSCRIPTION: &str = "subscription";
pub const INVOICE: &str = "invoice";
/// Stripe's objects that join a payment to an invoice. They can stand beside either.
pub const INVOICE_PAYMENTS: &str = "invoice_payments";
/// The `Date` of the response, which is the snapshot's time. Where a payment is an invoice too, its
/// answer has this list if it is to count as that invoice's snapshot.
pub const ANSWERED_AT: &str = "answered_at";

/// One subscription or invoice as the API gave it.
pub struct BillingAnswer {
    pub kind: BillingKind,
    pub object: RawJson,
    /// Left out of the answers while it is empty.
    pub invoice_payments: Vec<RawJson>,
    pub answered_at: Timestamp,
}

impl BillingAnswer {
    pub fn new(kind: BillingKind, object: RawJson, answered_at: Timestamp) -> Self {
        Self {
            kind,
            object,
            invoice_payments: Vec::new(),
            answered_at,
        }
    }

    pub fn into_answers(self) -> Answers {
        let name = match self.kind {
            BillingKind::Subscription => SUBSCRIPTION,
            BillingKind::Invoice => INVOICE,
        };
        let object = [self.object];
        let date = [date_as_json(self.answered_at)];

        let mut lists = vec![(name, &object[..]), (ANSWERED_AT, &date[..])];
        if !self.invoice_payments.is_empty() {
            lists.push((INVOICE_PAYMENTS, &self.invoice_payments));
        }
        answers_from(&lists)
    }
}

/// The one element of the list [`ANSWERED_AT`].
pub fn date_as_json(answered_at: Timestamp) -> RawJson {
    to_raw_value(&rfc3339(answered_at)).expect("text serialises")
}

/// Reads [`ANSWERED_AT`]. `None` for answers that have no such list, as most of a payment's do not.
pub fn answered_at(answers: &Object) -> Result<Option<Timestamp>, Failure> {
    let field = answers.get(ANSWERED_AT);
    let Some(date) = field.list()?.pop() else {
        return Ok(None);
    };
    let date = serde_json::from_str(date.get()).map_err(|_| field.error("is not a time"))?;
    Ok(Some(date))
}

/// What makes two answers the same. Their dates do not count, or none would ever be a duplicate.
pub fn without_date(answers: &Answers) -> Cow<'_, str> {
    let whole = answers.get();
    let Ok(mut lists) = serde_json::from_str::<BTreeMap<&str, &RawValue>>(whole) else {
        return whole.into();
    };
    if lists.remove(ANSWERED_AT).is_none() {
        return whole.into();
    }
    let rest = serde_json::to_string(&lists).expect("JSON in a map with text keys serialises");
    rest.into()
}
