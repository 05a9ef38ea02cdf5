//! What a repair did, or would do.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::domain::outcome::{EventStatus, Outcome};
use crate::domain::payment::batch::PaymentBatch;
use crate::domain::words::count;
use crate::services::booking::Applied;

/// More transfers and messages than this are only counted.
const LISTED: usize = 100;

#[derive(Clone, Default, Serialize, schemars::JsonSchema)]
pub struct Correction {
    pub dry_run: bool,
    pub events: u64,
    pub payments: u64,
    /// Payments that the provider knows. They keep as much money as it confirms.
    pub confirmed: u64,
    pub balances_mended: u64,
    /// Conflicts or mismatches.
    pub resolved: u64,
    pub destinations: u64,
    pub destinations_forgotten: u64,
    pub deliveries_queued: u64,
    /// Of messages that a discard has made untrue, or to a destination that is forgotten.
    pub deliveries_canceled: u64,
    pub bodies_removed: u64,
    pub messages_removed: u64,
    /// Events that were queued, and not applied at once.
    pub left_to_workers: u64,
    /// Events that failed again, and findings of an audit that cannot be mended.
    pub unmended: u64,
    /// What is wrong with the first of those.
    pub problems: Vec<String>,
    /// Old sales that were booked or taken back, and of which the app is not told.
    pub unannounced_sales: u64,
    pub transfer_count: u64,
    pub message_count: u64,
    /// The sum of the transfers, by kind and currency.
    pub totals: BTreeMap<&'static str, BTreeMap<&'static str, i64>>,
    pub transfers: Vec<NewTransfer>,
    pub messages: Vec<NewMessage>,
}

#[derive(Clone, Serialize, schemars::JsonSchema)]
pub struct NewTransfer {
    pub account: String,
    pub payment_id: String,
    pub kind: &'static str,
    pub amount: i64,
    pub currency: &'static str,
}

#[derive(Clone, Serialize, schemars::JsonSchema)]
pub struct NewMessage {
    #[serde(rename = "type")]
    pub kind: String,
    pub payment_id: Option<String>,
}

impl Correction {
    pub fn new(dry_run: bool) -> Self {
        Self {
            dry_run,
            ..Self::default()
        }
    }

    fn parts(&self) -> Vec<String> {
        let parts = [
            (self.events, "event", ""),
            (self.confirmed, "payment", " known to the provider"),
            (self.payments, "payment", " corrected"),
            (self.balances_mended, "balance", " mended"),
            (self.resolved, "case", " closed"),
            (self.destinations, "destination", " switched"),
            (self.destinations_forgotten, "destination", " forgotten"),
            (self.deliveries_queued, "delivery", " queued"),
            (self.deliveries_canceled, "delivery", " canceled"),
            (self.bodies_removed, "body", " removed"),
            (self.messages_removed, "message", " removed"),
            (self.left_to_workers, "event", " queued for the workers"),
            (self.transfer_count, "new transfer", ""),
            (self.message_count, "new message", ""),
            (self.unannounced_sales, "old sale", " not announced"),
            (self.unmended, "problem", " left"),
        ];
        parts
            .into_iter()
            .filter(|part| part.0 > 0)
            .map(|(number, noun, what)| count(number, noun) + what)
            .collect()
    }

    pub fn is_empty(&self) -> bool {
        self.parts().is_empty()
    }

    pub fn summary(&self) -> String {
        if self.is_empty() {
            "nothing to change".to_owned()
        } else {
            self.parts().join(", ")
        }
    }

    pub fn add_problem(&mut self, problem: String) {
        self.unmended += 1;
        self.problems
            .extend((self.problems.len() < LISTED).then_some(problem));
    }

    pub fn add_applied(
        &mut self,
        Applied {
            book,
            outcomes,
            left_to_workers,
        }: &Applied,
    ) {
        self.add(book);
        self.left_to_workers += *left_to_workers as u64;
        for Outcome {
            inbox_id,
            status,
            last_error,
            ..
        } in outcomes
        {
            match (status, last_error) {
                (EventStatus::Failed | EventStatus::Retrying, Some(error)) => {
                    self.add_problem(format!("event {inbox_id} fails: {error}"))
                }
                (EventStatus::Held, _) => {}
                _ => self.events += 1,
            }
        }
    }

    pub fn add(&mut self, book: &PaymentBatch) {
        self.transfer_count += book.transfers.len() as u64;
        self.message_count += book.messages.len() as u64;
        self.unannounced_sales += book.sales_kept_back.len() as u64;
        for transfer in &book.transfers {
            let (kind, amount, currency) = (
                transfer.posting.kind(),
                transfer.posting.change.abs(),
                transfer.posting.currency.code(),
            );
            let total = self
                .totals
                .entry(kind)
                .or_default()
                .entry(currency)
                .or_default();
            *total = total.saturating_add(amount);
            if self.transfers.len() < LISTED {
                let (account, payment_id) = (
                    transfer.payment.account.to_string(),
                    transfer.payment.id.clone(),
                );
                self.transfers.push(NewTransfer {
                    account,
                    payment_id,
                    kind,
                    amount,
                    currency,
                });
            }
        }
        let messages = book.messages.iter().take(LISTED - self.messages.len());
        self.messages.extend(messages.map(|message| NewMessage {
            kind: message.kind.clone(),
            payment_id: message.payment_id.clone(),
        }));
    }
}
