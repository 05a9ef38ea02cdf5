//! The stories of the providers' odd corners. Each can happen only at the providers that list it in their
//! abilities, and their dialects find it in [`Story::corner`].

use super::StoryName;
use super::story::{Action, Story};

/// How long a bank takes over a slow payment.
const SLOW_SECONDS: i64 = 5 * 86_400;

impl StoryName {
    /// `None` for a story that is no corner.
    pub(super) fn corner_actions(self, amount: i64) -> Option<Vec<Action>> {
        use Action::*;
        let tenth = amount / 10;
        Some(match self {
            Self::SlowPayment | Self::CreditedInvoice => vec![StartDebit, Pay],
            Self::Recaptured => vec![Pay, FailCapture, Pay],
            Self::RefundRetried => vec![Pay, Refund(3 * tenth), FailRefund(0), Refund(3 * tenth)],
            Self::SlowRefund | Self::StoredValue => vec![Pay, Refund(3 * tenth)],
            Self::AdjustedHold => vec![Authorize, Capture(7 * tenth)],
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
        })
    }

    /// Whether the provider's API bears the corner out, as it does every random story. It cannot explain a
    /// wallet's discount, and knows nothing of what its simulator sends.
    pub(super) fn can_be_reconciled(self) -> bool {
        !matches!(self, Self::WalletPoints | Self::Simulated)
    }
}

impl Story {
    /// Makes it the story of this corner, whose actions it has.
    pub(super) fn in_corner(mut self, corner: StoryName) -> Self {
        if corner == StoryName::SlowPayment {
            self.steps[0].at -= SLOW_SECONDS;
        }
        Self {
            corner: Some(corner),
            ..self
        }
    }

    /// Whether its steps bring the merchant no new money, whatever its webhooks look like.
    pub fn moves_no_money(&self) -> bool {
        self.corner == Some(StoryName::StoredValue)
    }

    /// Whether even the provider's own books leave a receiver in doubt, so that a mismatch stays open.
    pub fn stays_in_doubt(&self) -> bool {
        matches!(self.corner, Some(StoryName::WalletPoints))
    }
}
