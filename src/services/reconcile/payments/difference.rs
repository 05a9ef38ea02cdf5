//! The ways in which our payment can differ from the provider's.

use serde_json::{Value, json};
use strum::{IntoStaticStr, VariantArray};

use super::provider_view::ProviderView;
use crate::db::mismatches::Mismatch;
use crate::db::reconciliations::PaymentSummary;
use crate::domain::account::PaymentKey;
use crate::domain::payment::state::{Amounts, PaymentState};

/// Each is stored as the kind of a mismatch.
#[derive(Clone, Copy, PartialEq, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "snake_case", const_into_str)]
pub enum DifferenceKind {
    /// Only the provider has the payment.
    MissingPayment,
    /// The amounts or the currency differ.
    WrongAmount,
    /// The amounts agree, and our status is behind.
    WrongStatus,
    /// Only we have the payment.
    UnknownToProvider,
    UnreadableAtProvider,
}

impl DifferenceKind {
    /// `None` if the two sides agree.
    pub fn between(ours: Option<&PaymentSummary>, theirs: &ProviderView) -> Option<Self> {
        match (ours, theirs) {
            (Some(ours), ProviderView::Known(known)) => Self::of_states(&ours.state, &known.state),
            (None, ProviderView::Known(_)) => Some(Self::MissingPayment),
            (Some(_), ProviderView::Unknown) => Some(Self::UnknownToProvider),
            (None, ProviderView::Unknown) => None,
            (_, ProviderView::Unreadable(_)) => Some(Self::UnreadableAtProvider),
            (_, ProviderView::Unbooked(_)) => None,
        }
    }

    fn of_states(ours: &PaymentState, theirs: &PaymentState) -> Option<Self> {
        if ours.amounts != theirs.amounts {
            return Some(Self::WrongAmount);
        }

        // 100 EUR captured is not 100 USD captured, but nothing captured is the same in both.
        let has_moved_money = theirs.amounts != Amounts::default();
        if has_moved_money && ours.currency != theirs.currency {
            return Some(Self::WrongAmount);
        }

        // To be ahead is no difference: we can know more than a list shows, such as an earlier
        // attempt's failure.
        if ours.status < theirs.status {
            return Some(Self::WrongStatus);
        }
        None
    }

    /// The record of this difference, with the figures of both sides.
    pub fn to_mismatch(
        self,
        payment: PaymentKey,
        ours: Option<&PaymentSummary>,
        theirs: &ProviderView,
    ) -> Mismatch {
        Mismatch {
            entity: payment,
            kind: self.into_str(),
            ours: match ours {
                Some(ours) => figures(&ours.state),
                None => Value::Null,
            },
            theirs: match theirs {
                ProviderView::Known(known) => figures(&known.state),
                ProviderView::Unknown | ProviderView::Unbooked(_) => Value::Null,
                ProviderView::Unreadable(error) => json!({ "error": error }),
            },
        }
    }
}

fn figures(state: &PaymentState) -> Value {
    json!({
        "status": state.status,
        "currency": state.currency,
        "captured": state.amounts.captured,
        "refunded": state.amounts.refunded,
        "disputed": state.amounts.disputed,
    })
}
