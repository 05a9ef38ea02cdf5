//! What truly happened to one payment, in no provider's words.

use serde::Serialize;

use super::StoryName;

/// Amounts are in ISO 4217 minor units.
#[derive(Clone, Debug, PartialEq)]
pub struct Story {
    /// With `serial`, decides every ID and incidental detail.
    pub(crate) seed: u64,
    /// Tells apart the stories of one seed. Below 2^40.
    pub(crate) serial: u64,
    /// Upper case.
    pub(crate) currency: &'static str,
    pub amount: i64,
    pub reference: String,
    /// Which of the platform's sub-accounts took the payment, if any did.
    pub sub_account: Option<u8>,
    pub steps: Vec<Step>,
    /// The odd way in which the provider tells these steps, if there is one.
    pub corner: Option<StoryName>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Step {
    /// Unix time. Neighbours can share a second.
    pub at: i64,
    pub action: Action,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Action {
    /// An attempt fails: the pending debit if there is one, or else a card.
    Decline,
    /// A delayed method starts. `Pay` or `Decline` ends it.
    StartDebit,
    /// The whole amount is taken, with no separate authorization.
    Pay,
    Authorize,
    /// Takes part of the authorization, and keeps the rest on hold.
    CapturePart(i64),
    /// Takes this much, and releases whatever is still on hold.
    Capture(i64),
    /// The money that was paid turns out not to have arrived.
    FailCapture,
    /// Ends a payment of which nothing was captured.
    Void,
    Refund(i64),
    /// The refund with this position among the story's refunds fails.
    FailRefund(usize),
    /// The bank asks about this amount, and holds nothing.
    OpenInquiry(i64),
    CloseInquiry,
    /// The bank withdraws this amount. An open inquiry becomes this dispute.
    OpenDispute(i64),
    WinDispute,
    LoseDispute,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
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
        match self {
            Self::Pending => "pending",
            Self::Failed => "failed",
            Self::Authorized => "authorized",
            Self::Canceled => "canceled",
            Self::Captured => "captured",
            Self::PartiallyRefunded => "partially_refunded",
            Self::Refunded => "refunded",
        }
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
    /// What a ledger should hold of it.
    pub fn truth(&self) -> Truth {
        let told = self.as_told();
        if self.moves_no_money() {
            return Truth {
                status: Status::Pending,
                captured: 0,
                refunded: 0,
                disputed: 0,
                ..told
            };
        }
        told
    }

    /// Where the provider's objects stand, whether or not their money is real.
    pub(super) fn as_told(&self) -> Truth {
        let mut status = Status::Pending;
        let mut captured = 0;
        let mut refunds = Vec::new();
        let mut disputes = Vec::new();
        for step in &self.steps {
            match step.action {
                Action::Decline => status = Status::Failed,
                Action::StartDebit => status = Status::Pending,
                Action::Authorize => status = Status::Authorized,
                Action::Void => status = Status::Canceled,
                Action::Pay => captured = self.amount,
                Action::FailCapture => (status, captured) = (Status::Failed, 0),
                Action::CapturePart(amount) | Action::Capture(amount) => captured += amount,
                Action::Refund(amount) => refunds.push(amount),
                Action::FailRefund(position) => refunds[position] = 0,
                Action::OpenDispute(amount) => disputes.push(amount),
                Action::WinDispute => _ = disputes.pop(),
                Action::OpenInquiry(_) | Action::CloseInquiry | Action::LoseDispute => {}
            }
        }
        let refunded = refunds.iter().sum();
        let status = match (captured, refunded) {
            (0, _) => status,
            (_, 0) => Status::Captured,
            _ if refunded < captured => Status::PartiallyRefunded,
            _ => Status::Refunded,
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
