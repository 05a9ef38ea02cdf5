//! What each step of a story changes at Adyen. The webhooks and the report both tell of these.

use chrono::{DateTime, FixedOffset};

use crate::testkit::provider::stand_ins::common::in_zone;
use crate::testkit::provider::story::{Action, PaymentState, Story, StoryName};

const REFERENCE_DIGITS: usize = 15;
const CET_HOURS_EAST: i32 = 1;

/// The `Record Type` of a row in the accounting report.
#[derive(Clone, Copy, PartialEq, strum::Display)]
pub enum RecordType {
    Authorised,
    Refused,
    Cancelled,
    SentForSettle,
    CaptureFailed,
    SentForRefund,
    RefundFailed,
    Chargeback,
    ChargebackReversed,
}

pub struct Change {
    pub event_code: &'static str,
    /// `None` if the report has no row for it.
    pub record_type: Option<RecordType>,
    /// A modification's own reference. `None` for a change of the payment itself.
    pub modification: Option<String>,
    pub amount: i64,
    /// Adyen has made it again by itself, under the reference that failed.
    pub is_retry: bool,
}

impl Change {
    fn of_payment(event_code: &'static str, amount: i64) -> Self {
        Self {
            event_code,
            record_type: None,
            modification: None,
            amount,
            is_retry: false,
        }
    }

    fn of_modification(event_code: &'static str, reference: String, amount: i64) -> Self {
        Self {
            modification: Some(reference),
            ..Self::of_payment(event_code, amount)
        }
    }

    fn reported_as(self, record_type: RecordType) -> Self {
        Self {
            record_type: Some(record_type),
            ..self
        }
    }

    fn retried(self) -> Self {
        Self {
            is_retry: true,
            ..self
        }
    }

    /// In CET. A retry never shares its second with the failure.
    pub fn time(&self, state: &PaymentState) -> DateTime<FixedOffset> {
        in_zone(state.at + i64::from(self.is_retry), CET_HOURS_EAST)
    }
}

fn psp_reference(story: &Story, thing: &str, position: usize) -> String {
    let digits = &story.id(thing, position)[..REFERENCE_DIGITS];
    format!("T{}", digits.to_uppercase())
}

pub fn payment_reference(story: &Story) -> String {
    psp_reference(story, "payment", 0)
}

pub fn merchant_account(story: &Story) -> String {
    merchant_account_of(story.sub_account)
}

pub fn merchant_account_of(sub_account: Option<u8>) -> String {
    match sub_account {
        Some(number) => format!("TestShopStore{number}"),
        None => "TestShopECOM".to_owned(),
    }
}

/// What the step that led to `state` changes.
pub fn changes(story: &Story, state: &PaymentState) -> Vec<Change> {
    edge_case_changes(story, state).unwrap_or_else(|| usual_changes(story, state))
}

/// `None` if the step is told as in any other story.
fn edge_case_changes(story: &Story, state: &PaymentState) -> Option<Vec<Change>> {
    let changes = match (story.edge_case?, state.action) {
        (StoryName::Recaptured, Action::Pay) if state.step_index > 0 => {
            vec![capture(story, 0, story.amount).retried()]
        }
        (StoryName::RefundRetried, Action::Refund(amount)) if state.refunds.len() > 1 => {
            vec![refund(story, 0, amount).retried()]
        }
        (StoryName::ClosedOffer, Action::Pay) => vec![
            Change::of_payment("OFFER_CLOSED", story.amount),
            authorisation(story, RecordType::Authorised),
            capture(story, 0, story.amount),
        ],
        (StoryName::AdjustedHold, Action::Capture(amount)) => {
            let reference = psp_reference(story, "adjustment", 0);
            vec![
                Change::of_modification("AUTHORISATION_ADJUSTMENT", reference, amount),
                capture(story, 0, amount),
            ]
        }
        (StoryName::CanceledBeforeCapture, Action::Void) => {
            vec![cancellation(story, "CANCEL_OR_REFUND")]
        }
        _ => return None,
    };
    Some(changes)
}

fn usual_changes(story: &Story, state: &PaymentState) -> Vec<Change> {
    match state.action {
        // An open offer is not told of.
        Action::StartDebit | Action::CloseInquiry | Action::LoseDispute => vec![],
        Action::Decline => vec![authorisation(story, RecordType::Refused)],
        Action::Authorize => vec![authorisation(story, RecordType::Authorised)],
        Action::Pay => vec![
            authorisation(story, RecordType::Authorised),
            capture(story, 0, story.amount),
        ],
        Action::CapturePart(amount) | Action::Capture(amount) => {
            vec![capture(story, state.step_index, amount)]
        }
        Action::FailCapture => vec![failed_capture(story)],
        Action::Void => vec![cancellation(story, "CANCELLATION")],
        Action::Refund(amount) => vec![refund(story, state.refunds.len() - 1, amount)],
        Action::FailRefund(position) => {
            vec![failed_refund(
                story,
                position,
                state.refunds[position].amount,
            )]
        }
        Action::OpenInquiry(_) => vec![dispute(story, state, "REQUEST_FOR_INFORMATION")],
        Action::OpenDispute(_) => {
            vec![dispute(story, state, "CHARGEBACK").reported_as(RecordType::Chargeback)]
        }
        Action::WinDispute => {
            let reversal = dispute(story, state, "CHARGEBACK_REVERSED");
            vec![reversal.reported_as(RecordType::ChargebackReversed)]
        }
    }
}

fn authorisation(story: &Story, outcome: RecordType) -> Change {
    Change::of_payment("AUTHORISATION", story.amount).reported_as(outcome)
}

fn capture(story: &Story, position: usize, amount: i64) -> Change {
    let reference = psp_reference(story, "capture", position);
    Change::of_modification("CAPTURE", reference, amount).reported_as(RecordType::SentForSettle)
}

fn failed_capture(story: &Story) -> Change {
    let reference = psp_reference(story, "capture", 0);
    Change::of_modification("CAPTURE_FAILED", reference, story.amount)
        .reported_as(RecordType::CaptureFailed)
}

fn cancellation(story: &Story, event_code: &'static str) -> Change {
    let reference = psp_reference(story, "cancel", 0);
    Change::of_modification(event_code, reference, story.amount).reported_as(RecordType::Cancelled)
}

fn refund(story: &Story, position: usize, amount: i64) -> Change {
    let reference = psp_reference(story, "refund", position);
    Change::of_modification("REFUND", reference, amount).reported_as(RecordType::SentForRefund)
}

fn failed_refund(story: &Story, position: usize, amount: i64) -> Change {
    let reference = psp_reference(story, "refund", position);
    Change::of_modification("REFUND_FAILED", reference, amount)
        .reported_as(RecordType::RefundFailed)
}

fn dispute(story: &Story, state: &PaymentState, event_code: &'static str) -> Change {
    let dispute = state.changed_dispute().expect("a step of a dispute");
    let reference = psp_reference(story, "dispute", dispute.position);
    Change::of_modification(event_code, reference, dispute.amount)
}
