//! Where a payment stands at the end of its story, which is what the service must arrive at.

use serde::Serialize;

use super::{Action, Story};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, strum::IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub(crate) enum Status {
    Pending,
    Failed,
    Authorized,
    Canceled,
    Captured,
    PartiallyRefunded,
    Refunded,
}

impl Status {
    pub(crate) fn as_str(self) -> &'static str {
        self.into()
    }
}

/// Where a payment stands once its whole story has happened.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Truth {
    pub(crate) status: Status,
    pub currency: &'static str,
    pub captured: i64,
    pub refunded: i64,
    pub disputed: i64,
}

impl Story {
    /// What a ledger should hold of this payment.
    pub fn truth(&self) -> Truth {
        if self.moves_no_money() {
            return Truth {
                status: Status::Pending,
                currency: self.currency,
                captured: 0,
                refunded: 0,
                disputed: 0,
            };
        }
        self.face_value()
    }

    /// Where the provider's objects stand, whether or not their money is real.
    pub(super) fn face_value(&self) -> Truth {
        let mut unpaid_status = Status::Pending;
        let mut captured = 0;
        let mut refunds = Vec::new();
        let mut disputes = Vec::new();
        for step in &self.steps {
            match step.action {
                Action::Decline => unpaid_status = Status::Failed,
                Action::StartDebit => unpaid_status = Status::Pending,
                Action::Authorize => unpaid_status = Status::Authorized,
                Action::Void => unpaid_status = Status::Canceled,
                Action::Pay => captured = self.amount,
                Action::FailCapture => {
                    unpaid_status = Status::Failed;
                    captured = 0;
                }
                Action::CapturePart(amount) | Action::Capture(amount) => captured += amount,
                Action::Refund(amount) => refunds.push(amount),
                Action::FailRefund(position) => refunds[position] = 0,
                Action::OpenDispute(amount) => disputes.push(amount),
                Action::WinDispute => {
                    disputes.pop();
                }
                Action::OpenInquiry(_) | Action::CloseInquiry | Action::LoseDispute => {}
            }
        }

        let refunded = refunds.iter().sum();
        let status = if captured == 0 {
            unpaid_status
        } else if refunded == 0 {
            Status::Captured
        } else if refunded < captured {
            Status::PartiallyRefunded
        } else {
            Status::Refunded
        };
        Truth {
            status,
            currency: self.currency,
            captured,
            refunded,
            disputed: disputes.iter().sum(),
        }
    }
}
