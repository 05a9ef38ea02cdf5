//! What an operator's action did, or would do.

use std::collections::BTreeMap;

use serde::Serialize;

use super::findings::{Findings, NoteKind};
use crate::domain::entries::NewEntries;
use crate::domain::ledger::Transfer;
use crate::domain::outcome::{EventStatus, Outcome};
use crate::domain::words::count;

/// Problems, transfers and messages past this many are only counted.
const MOST_LISTED: usize = 100;

#[derive(Clone, Default, Serialize, schemars::JsonSchema)]
pub struct Correction {
    pub dry_run: bool,
    pub events: u64,
    pub payments: u64,
    pub orders: u64,
    pub subscriptions: u64,
    pub invoices: u64,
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
    pub tokens_revoked: u64,
    pub sessions_ended: u64,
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
    pub totals: BTreeMap<String, BTreeMap<String, i64>>,
    pub transfers: Vec<NewTransfer>,
    pub messages: Vec<NewMessage>,
    /// Only a look-up has this.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub found: Option<Findings>,
}

#[derive(Clone, Serialize, schemars::JsonSchema)]
pub struct NewTransfer {
    pub account: String,
    pub payment_id: String,
    pub kind: String,
    pub amount: i64,
    pub currency: String,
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

    pub fn is_empty(&self) -> bool {
        self.phrases().is_empty()
    }

    /// Such as `2 events, 1 payment corrected, 1 new transfer`.
    pub fn summary(&self) -> String {
        let phrases = self.phrases();
        if phrases.is_empty() {
            return "nothing to change".to_owned();
        }
        phrases.join(", ")
    }

    /// One for each count that is not 0.
    fn phrases(&self) -> Vec<String> {
        let counts = [
            (self.events, "event", ""),
            (self.confirmed, "payment", " known to the provider"),
            (self.payments, "payment", " corrected"),
            (self.orders, "order", " corrected"),
            (self.subscriptions, "subscription", " corrected"),
            (self.invoices, "invoice", " corrected"),
            (self.balances_mended, "balance", " mended"),
            (self.resolved, "case", " closed"),
            (self.destinations, "destination", " switched"),
            (self.destinations_forgotten, "destination", " forgotten"),
            (self.deliveries_queued, "delivery", " queued"),
            (self.deliveries_canceled, "delivery", " canceled"),
            (self.bodies_removed, "body", " removed"),
            (self.messages_removed, "message", " removed"),
            (self.tokens_revoked, "token", " revoked"),
            (self.sessions_ended, "session", " ended"),
            (self.left_to_workers, "event", " queued for the workers"),
            (self.transfer_count, "new transfer", ""),
            (self.message_count, "new message", ""),
            (self.unannounced_sales, "old sale", " not announced"),
            (self.unmended, "problem", " left"),
        ];

        let mut phrases = Vec::new();
        for (number, noun, what_happened) in counts {
            if number > 0 {
                phrases.push(count(number, noun) + what_happened);
            }
        }
        phrases
    }

    pub fn add_problem(&mut self, problem: String) {
        self.unmended += 1;
        if self.problems.len() < MOST_LISTED {
            self.problems.push(problem);
        }
    }

    /// Counts the events that were applied again.
    pub fn add_outcomes(&mut self, outcomes: &[Outcome]) {
        for outcome in outcomes {
            match (outcome.status, &outcome.last_error) {
                (EventStatus::Failed | EventStatus::Retrying, Some(error)) => {
                    self.add_problem(format!("event {} fails: {error}", outcome.inbox_id));
                }
                (EventStatus::Held, _) => {}
                _ => self.events += 1,
            }
        }
    }

    pub fn add_entries(&mut self, entries: &NewEntries) {
        self.unannounced_sales += entries.unannounced_sales.len() as u64;
        for transfer in &entries.transfers {
            self.add_transfer(NewTransfer::of(transfer));
        }

        for message in &entries.messages {
            self.add_message(NewMessage {
                kind: message.kind.clone(),
                payment_id: message.entity_id.clone(),
            });
        }
    }

    pub fn add_transfer(&mut self, transfer: NewTransfer) {
        self.transfer_count += 1;
        let totals_of_kind = self.totals.entry(transfer.kind.clone()).or_default();
        let total = totals_of_kind.entry(transfer.currency.clone()).or_default();
        *total = total.saturating_add(transfer.amount);

        if self.transfers.len() < MOST_LISTED {
            self.transfers.push(transfer);
        }
    }

    pub fn add_message(&mut self, message: NewMessage) {
        self.message_count += 1;
        if self.messages.len() < MOST_LISTED {
            self.messages.push(message);
        }
    }

    /// An account that could not answer is a problem, since it may have a payment too.
    pub fn add_findings(&mut self, findings: Findings) {
        let confirmed = findings.payments.iter().filter(|found| found.confirmed);
        self.confirmed = confirmed.count() as u64;

        for note in &findings.notes {
            if matches!(note.kind, NoteKind::Failed | NoteKind::Busy) {
                self.add_problem(note.in_words());
            }
        }
        self.found = Some(findings);
    }
}

impl NewTransfer {
    fn of(transfer: &Transfer) -> Self {
        Self {
            account: transfer.payment.account.to_string(),
            payment_id: transfer.payment.id.clone(),
            kind: transfer.posting.kind().to_owned(),
            amount: transfer.posting.change.abs(),
            currency: transfer.posting.currency.code().to_owned(),
        }
    }
}
