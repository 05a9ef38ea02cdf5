//! Where a payment stands after each step of its story.

use super::{Action, Status, Step, Story, Truth};

/// A payment just after one step.
pub struct PaymentState {
    /// The step's position in the story.
    pub step_index: usize,
    pub at: i64,
    pub action: Action,
    /// What the provider's objects show, whether or not their money is real.
    pub totals: Truth,
    pub captured_at: Option<i64>,
    pub refunds: Vec<Refund>,
    /// Only the last one changes.
    pub disputes: Vec<Dispute>,
}

#[derive(Clone, Copy)]
pub struct Refund {
    /// Its position among the story's refunds.
    pub position: usize,
    pub amount: i64,
    pub created_at: i64,
    pub has_failed: bool,
}

#[derive(Clone, Copy)]
pub struct Dispute {
    /// Its position among the story's disputes.
    pub position: usize,
    pub amount: i64,
    pub created_at: i64,
    pub is_inquiry: bool,
}

impl Story {
    /// The payment after each of its steps, in order.
    pub(in crate::testkit::provider) fn states(&self) -> Vec<PaymentState> {
        let mut states: Vec<PaymentState> = Vec::new();
        for (step_index, &step) in self.steps.iter().enumerate() {
            let before = states.last();
            let totals = self.first_steps(step_index + 1).face_value();
            let captured_at = if totals.captured > 0 {
                let earlier_capture = before.and_then(|before| before.captured_at);
                Some(earlier_capture.unwrap_or(step.at))
            } else {
                None
            };
            let state = PaymentState {
                step_index,
                at: step.at,
                action: step.action,
                totals,
                captured_at,
                refunds: refunds_after(step, before),
                disputes: disputes_after(step, before),
            };
            states.push(state);
        }
        states
    }
}

fn refunds_after(step: Step, before: Option<&PaymentState>) -> Vec<Refund> {
    let mut refunds = before.map_or_else(Vec::new, |before| before.refunds.clone());
    match step.action {
        Action::Refund(amount) => refunds.push(Refund {
            position: refunds.len(),
            amount,
            created_at: step.at,
            has_failed: false,
        }),
        Action::FailRefund(position) => refunds[position].has_failed = true,
        _ => {}
    }
    refunds
}

fn disputes_after(step: Step, before: Option<&PaymentState>) -> Vec<Dispute> {
    let mut disputes = before.map_or_else(Vec::new, |before| before.disputes.clone());
    let (Action::OpenInquiry(amount) | Action::OpenDispute(amount)) = step.action else {
        return disputes;
    };

    let is_inquiry = matches!(step.action, Action::OpenInquiry(_));
    let follows_inquiry =
        before.is_some_and(|before| matches!(before.action, Action::OpenInquiry(_)));
    if !is_inquiry
        && follows_inquiry
        && let Some(escalated) = disputes.last_mut()
    {
        escalated.amount = amount;
        escalated.is_inquiry = false;
        return disputes;
    }

    disputes.push(Dispute {
        position: disputes.len(),
        amount,
        created_at: step.at,
        is_inquiry,
    });
    disputes
}

impl PaymentState {
    pub fn is_paid(&self) -> bool {
        self.totals.captured > 0
    }

    pub(crate) fn status(&self) -> Status {
        self.totals.status
    }

    /// The refund that this step made or failed.
    pub fn changed_refund(&self) -> Option<Refund> {
        match self.action {
            Action::Refund(_) => self.refunds.last().copied(),
            Action::FailRefund(position) => Some(self.refunds[position]),
            _ => None,
        }
    }

    /// The dispute that this step opened or ended.
    pub fn changed_dispute(&self) -> Option<Dispute> {
        if !self.action.concerns_dispute() {
            return None;
        }
        self.disputes.last().copied()
    }
}
