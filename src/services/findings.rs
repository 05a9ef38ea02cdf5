//! What a look-up on request has found.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::IntoStaticStr;

use crate::db::browse::payments::Payment;
use crate::domain::account::Account;
use crate::domain::order::message::OrderSummary;

#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct Findings {
    /// The registered orders that the reference or a payment belongs to.
    pub orders: Vec<OrderSummary>,
    /// As they stand once the answers are booked.
    pub payments: Vec<FoundPayment>,
    /// One for each account that was not asked, or that gave less than a full answer.
    pub notes: Vec<Note>,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct FoundPayment {
    #[serde(flatten)]
    pub payment: Payment,
    /// The provider has just given an up-to-date answer about it.
    pub confirmed: bool,
}

#[derive(Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Note {
    pub account: String,
    pub kind: NoteKind,
    pub detail: String,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema, IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case", const_into_str)]
pub enum NoteKind {
    /// The provider has no such payment.
    NotFound,
    /// The account cannot be searched by a reference.
    NotSearched,
    /// No endpoint of the account has an `api` that can be used.
    NoApi,
    /// The answer does not yet show what a signed webhook tells of.
    Behind,
    /// Too many requests wait for this account's API.
    Busy,
    /// The provider is down, has refused the key, or gave an answer that cannot be read.
    Failed,
}

impl Findings {
    /// A payment that was reached by two of its names is listed once.
    pub fn add_payment(&mut self, found: FoundPayment) {
        let is_same = |listed: &&mut FoundPayment| listed.payment.id == found.payment.id;
        match self.payments.iter_mut().find(is_same) {
            Some(listed) => listed.confirmed |= found.confirmed,
            None => self.payments.push(found),
        }
    }
}

impl Note {
    pub fn new(account: &Account, kind: NoteKind, detail: impl Into<String>) -> Self {
        Self {
            account: account.to_string(),
            kind,
            detail: detail.into(),
        }
    }

    /// Like `stripe:default:live: it does not exist`.
    pub fn in_words(&self) -> String {
        format!("{}: {}", self.account, self.detail)
    }
}
