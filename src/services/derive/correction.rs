//! What a repair did, or would do.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::domain::book::Book;

/// More transfers and messages than this are only counted.
const LISTED: usize = 100;

#[derive(Default, Serialize)]
pub struct Correction {
    pub dry_run: bool,
    pub events: u64,
    pub payments: u64,
    pub balances_mended: u64,
    pub transfer_count: u64,
    pub message_count: u64,
    /// The sum of the transfers, by kind and currency.
    pub totals: BTreeMap<&'static str, BTreeMap<&'static str, i64>>,
    pub transfers: Vec<NewTransfer>,
    pub messages: Vec<NewMessage>,
}

#[derive(Serialize)]
pub struct NewTransfer {
    pub account: String,
    pub payment_id: String,
    pub kind: &'static str,
    pub amount: i64,
    pub currency: &'static str,
}

#[derive(Serialize)]
pub struct NewMessage {
    #[serde(rename = "type")]
    pub kind: String,
    pub payment_id: Option<String>,
}

impl Correction {
    pub fn new(dry_run: bool) -> Self {
        Self { dry_run, ..Self::default() }
    }

    pub fn is_empty(&self) -> bool {
        self.events + self.payments + self.balances_mended == 0
    }

    pub fn add(&mut self, book: &Book) {
        self.transfer_count += book.transfers.len() as u64;
        self.message_count += book.messages.len() as u64;
        for transfer in &book.transfers {
            let (kind, amount, currency) =
                (transfer.posting.kind(), transfer.posting.change.abs(), transfer.posting.currency.code());
            let total = self.totals.entry(kind).or_default().entry(currency).or_default();
            *total = total.saturating_add(amount);
            if self.transfers.len() < LISTED {
                let (account, payment_id) =
                    (transfer.payment.account.to_string(), transfer.payment.id.clone());
                self.transfers.push(NewTransfer { account, payment_id, kind, amount, currency });
            }
        }
        let messages = book.messages.iter().take(LISTED - self.messages.len());
        self.messages.extend(messages.map(|message| NewMessage {
            kind: message.kind.clone(),
            payment_id: message.payment_id.clone(),
        }));
    }
}
