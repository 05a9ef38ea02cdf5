//! The attempts to collect a life's invoices: one by one, or as the story of one payment.

use super::Life;
use super::invoice::{Invoice, InvoiceReason};
use super::state::Attempt;
use super::truth::InvoiceStatus;
use crate::testkit::provider::story::{Action, Billed, ReferencePlace, Step, Story};

/// One attempt to collect an invoice.
#[derive(Clone, Copy)]
pub struct Try {
    /// Its position among all attempts of the life.
    pub position: usize,
    pub at: i64,
    pub outcome: Attempt,
    /// As it stood afterwards.
    pub invoice: Invoice,
}

impl Invoice {
    /// Tells the IDs of this invoice and its payment from the others of the life, whose own is 0.
    pub fn serial(&self) -> u64 {
        self.position as u64 + 1
    }
}

impl Life {
    /// Oldest first.
    pub(crate) fn tries(&self) -> Vec<Try> {
        let mut tries = Vec::new();
        for state in self.states() {
            if let (Some(outcome), Some(invoice)) = (state.attempt, state.invoice) {
                tries.push(Try {
                    position: tries.len(),
                    at: state.at,
                    outcome,
                    invoice,
                });
            }
        }
        tries
    }

    /// All attempts at an invoice, at a provider where they are one payment. `None` if there were
    /// none.
    pub(crate) fn payment_of(&self, invoice: &Invoice) -> Option<Story> {
        let mut steps = Vec::new();
        for tried in self.tries() {
            let action = match tried.outcome {
                Attempt::Paid => Action::Pay,
                Attempt::Declined => Action::Decline,
            };
            if tried.invoice.position == invoice.position {
                steps.push(Step {
                    at: tried.at,
                    action,
                });
            }
        }
        if steps.is_empty() {
            return None;
        }
        if let (InvoiceStatus::Void, Some(at)) = (invoice.status, invoice.closed_at) {
            steps.push(Step {
                at,
                action: Action::Void,
            });
        }

        let billed = Billed {
            customer_seed: self.customer_seed,
            invoiced_at: invoice.period.start,
            is_first: invoice.reason == InvoiceReason::FirstPeriod,
        };
        Some(Story {
            seed: self.seed,
            serial: invoice.serial(),
            currency: self.currency,
            amount: invoice.total,
            reference: String::new(),
            reference_place: ReferencePlace::Nowhere,
            sub_account: None,
            steps,
            edge_case: None,
            billed: Some(billed),
            settled: Vec::new(),
        })
    }
}
