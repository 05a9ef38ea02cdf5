//! What Stripe does in its edge cases, beyond the steps of their stories.

use super::objects::{BalanceTransaction, Change, ObjectRef, PaymentObjects};
use crate::testkit::provider::story::{Action, StoryName};

pub const EDGE_CASES: &[StoryName] = &[
    StoryName::SlowPayment,
    StoryName::SlowRefund,
    StoryName::ConvertedDispute,
    StoryName::DestinationCharge,
    StoryName::OrganizationEvents,
];

// The numbers from which `Ids::connected_account` makes these accounts' IDs.
const DESTINATION_ACCOUNT: u8 = 0;
const OWN_ACCOUNT: u8 = u8::MAX;

const WITHDRAWAL_RATE_PER_MILLE: i64 = 920;
const RETURN_RATE_PER_MILLE: i64 = 905;

/// An amount in the currency of the merchant's balance.
pub struct BalanceAmount {
    pub amount: i64,
    pub currency: String,
}

impl PaymentObjects<'_> {
    /// Lets happen what Stripe does by itself after a step, and returns the events that it sends.
    pub fn follow_up(&mut self, action: Action) -> Vec<Change> {
        match (self.story.edge_case, action) {
            (Some(StoryName::SlowRefund), Action::Refund(_)) => self.send_held_refund(),
            (Some(StoryName::DestinationCharge), Action::Pay) => {
                vec![ObjectRef::TransferCharge.event("payment.created")]
            }
            _ => Vec::new(),
        }
    }

    /// The balance covers the refund at last.
    fn send_held_refund(&mut self) -> Vec<Change> {
        let index = self.refunds.len() - 1;
        self.refunds[index].is_held = false;

        let refund = ObjectRef::Refund(index);
        let mut changes = vec![refund.event("charge.refund.updated")];
        if self.version.has_refund_events() {
            changes.push(refund.event("refund.updated"));
        }
        changes
    }

    /// The connected account to which the sale is transferred, if it is.
    pub fn destination(&self) -> Option<String> {
        if !self.story.is_edge_case(StoryName::DestinationCharge) {
            return None;
        }
        Some(self.ids.connected_account(DESTINATION_ACCOUNT))
    }

    /// The connected account that holds the object, if one does.
    pub fn account_of(&self, object: ObjectRef) -> Option<String> {
        match object {
            ObjectRef::TransferCharge => self.destination(),
            _ => self.account.clone(),
        }
    }

    /// The merchant's own account ID, which only an organisation's events show.
    pub fn organization_context(&self) -> Option<String> {
        if !self.story.is_edge_case(StoryName::OrganizationEvents) {
            return None;
        }
        Some(self.ids.connected_account(OWN_ACCOUNT))
    }

    /// The ID of the charge that the transfer creates in the connected account.
    pub fn transfer_charge_id(&self) -> String {
        self.intent.id.replacen("pi", "py", 1)
    }

    /// What a dispute's movement comes to in the balance. Where it is converted, the rate falls
    /// between withdrawal and return: 10.00 USD leaves as 9.20 CHF, and returns as 9.05 CHF.
    pub fn settled(&self, transaction: &BalanceTransaction) -> BalanceAmount {
        if let Some(simulated) = transaction.settled {
            return BalanceAmount {
                amount: simulated.gross,
                currency: simulated.currency.to_lowercase(),
            };
        }

        let amount = transaction.amount;
        if !self.story.is_edge_case(StoryName::ConvertedDispute) {
            return BalanceAmount {
                amount,
                currency: self.currency.clone(),
            };
        }
        let rate = if amount < 0 {
            WITHDRAWAL_RATE_PER_MILLE
        } else {
            RETURN_RATE_PER_MILLE
        };
        BalanceAmount {
            amount: amount * rate / 1000,
            currency: "chf".to_owned(),
        }
    }
}
