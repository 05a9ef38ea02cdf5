//! The stories that only some providers have, or tell in an odd way.
//!
//! An edge case can happen only at the stand-ins that list it in their abilities. Its steps are
//! ordinary ones, and a stand-in asks [`Story::is_edge_case`] to know how to tell them.

use super::{Action, Price, Story, StoryName};

impl StoryName {
    /// `None` for a story that is no edge case.
    pub(super) fn edge_case_actions(self, price: Price) -> Option<Vec<Action>> {
        use Action::*;
        let amount = price.amount;
        let tenths = |count| price.tenths(count);
        let actions = match self {
            Self::SlowPayment | Self::CreditedInvoice => vec![StartDebit, Pay],
            Self::Recaptured => vec![Pay, FailCapture, Pay],
            Self::RefundRetried => vec![Pay, Refund(tenths(3)), FailRefund(0), Refund(tenths(3))],
            Self::SlowRefund | Self::StoredValue => vec![Pay, Refund(tenths(3))],
            Self::AdjustedHold => vec![Authorize, Capture(tenths(7))],
            Self::CanceledBeforeCapture => vec![Authorize, Void],
            Self::CashOnDelivery => vec![StartDebit],
            Self::ConvertedDispute | Self::DisputePaidOut => {
                vec![Pay, OpenDispute(amount), WinDispute]
            }
            Self::CanceledByChargeback => vec![Pay, OpenDispute(amount)],
            Self::InstantMethod
            | Self::ClosedOffer
            | Self::DestinationCharge
            | Self::OrganizationEvents
            | Self::PaymentLink
            | Self::WalletPoints
            | Self::PaidInPoints
            | Self::Simulated => vec![Pay],
            _ => return None,
        };
        Some(actions)
    }

    /// Whether the provider's API confirms this edge case, as it does every random story. An API
    /// cannot explain a wallet's discount, and knows nothing of what a simulator sends.
    pub(super) fn can_be_reconciled(self) -> bool {
        !matches!(self, Self::WalletPoints | Self::Simulated)
    }
}

impl Story {
    pub(crate) fn is_edge_case(&self, name: StoryName) -> bool {
        self.edge_case == Some(name)
    }

    /// Whether its steps bring the merchant no new money, whatever its webhooks look like.
    pub fn moves_no_money(&self) -> bool {
        self.is_edge_case(StoryName::StoredValue)
    }

    /// Whether even the provider's own records leave a receiver in doubt, so that a mismatch stays
    /// open.
    pub fn stays_in_doubt(&self) -> bool {
        self.is_edge_case(StoryName::WalletPoints)
    }
}
