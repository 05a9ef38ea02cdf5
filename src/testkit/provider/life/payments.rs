//! An invoice's attempts as the story of a payment, for a provider that tells both alike.

use super::invoice::{Invoice, InvoiceReason};
use super::state::Attempt;
use super::{Change, Life};
use crate::testkit::provider::story::{Action, Billed, ReferencePlace, Step, Story};

impl Invoice {
    /// Tells the IDs of this invoice and its payment from the others of the life, whose own is 0.
    pub fn serial(&self) -> u64 {
        self.position as u64 + 1
    }
}

impl Life {
    /// `None` for an invoice that nobody tried to collect.
    pub(crate) fn payment_of(&self, invoice: &Invoice) -> Option<Story> {
        let mut steps = Vec::new();
        for state in self.states() {
            if state.invoice.map(|latest| latest.position) != Some(invoice.position) {
                continue;
            }
            let action = match (state.attempt, state.change) {
                (Some(Attempt::Paid), _) => Action::Pay,
                (Some(Attempt::Declined), _) => Action::Decline,
                (None, Change::Expire) => Action::Void,
                (None, _) => continue,
            };
            steps.push(Step {
                at: state.at,
                action,
            });
        }
        if steps.is_empty() {
            return None;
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
        })
    }
}
