//! What each action asks of whoever takes it.

use super::action::Action;
use crate::domain::access::Right;

impl Action {
    pub fn right(&self) -> Right {
        match self {
            Self::LookUp(_) | Self::LookUpSubscription(_) | Self::LookUpInvoice(_) => Right::LookUp,

            Self::Replay { .. }
            | Self::ReplayMatching { .. }
            | Self::Hold { .. }
            | Self::Release { .. }
            | Self::KeepFirst { .. }
            | Self::CloseMismatch { .. }
            | Self::ImportStatement { .. }
            | Self::MatchEntry(_)
            | Self::UnmatchEntry { .. }
            | Self::RejectSuggestion(_)
            | Self::RetryDelivery { .. }
            | Self::RetryDeliveries { .. }
            | Self::Backfill(_)
            | Self::Pause { .. }
            | Self::SendNow { .. }
            | Self::Resume { .. } => Right::Repair,

            Self::Discard { .. }
            | Self::DiscardEvents { .. }
            | Self::DiscardByKey { .. }
            | Self::DiscardAccount { .. }
            | Self::TakeOther { .. }
            | Self::Rebuild { .. }
            | Self::ApplySettings { .. }
            | Self::TakeBackImport { .. }
            | Self::ForgetDestination { .. }
            | Self::Prune {}
            | Self::EraseEvent { .. }
            | Self::ErasePayment { .. }
            | Self::ErasePaymentById { .. }
            | Self::EraseSubscription { .. }
            | Self::EraseInvoice { .. }
            | Self::EraseCustomer { .. } => Right::Retract,

            Self::CloseMonth { .. } => Right::CloseMonths,

            Self::RevokeToken { .. } | Self::EndSessions { .. } => Right::ManageAccess,
        }
    }
}
